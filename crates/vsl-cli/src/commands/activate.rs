//! `vsl activate`

use serde_json::json;
use vsl_governor::orders::ActivateOrder;
use vsl_governor::{Change, Error, Order};
use vsl_policy::CheckReport;

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, style};
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    person: Person,
    /// Accept the loss of what this rule has counted or remembered, or of a rule added in code; may be repeated
    #[arg(long, value_name = "RULE")]
    reset: Vec<String>,
    /// Accept a policy that was active before
    #[arg(long)]
    roll_back: bool,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let file = cx.paths.load_policy()?;
    let (policy, target) = (file.policy(), cx.target()?);
    require_passed(&file.check())?;
    let order = Order::Activate(ActivateOrder {
        policy: policy.into(),
        reset: args.reset.clone(),
        roll_back: args.roll_back,
    });
    let activation = args.person.act(|by| {
        let voted = target.creating(|operator| operator.carry_out(order.clone(), by.clone()));
        voted.map_err(|error| explain(&error, args, &target))
    })?;
    let tally = activation.tally();
    let report = json!({
        "done": tally.is_done(),
        "votes": tally.votes(),
        "quorum": tally.quorum(),
        "already_active": activation.was_needless(),
        "changes": activation.changes(),
        "voided_requests": activation.voided_requests(),
        "voided_approvals": activation.voided_approvals(),
    });
    Ok(cx.out.order(&activation, report, |out| {
        let policy = format!("Policy {}, version {},", policy.name(), policy.version());
        if activation.was_needless() {
            return out.say(format_args!("{policy} is already active."));
        }
        show(activation.changes(), out);
        out.vote(tally, format_args!("{policy} is active."));
    }))
}

fn require_passed(report: &CheckReport) -> Result<(), Failure> {
    if report.passed() {
        return Ok(());
    }
    let tests = report.tests().iter().filter(|test| !test.passed());
    let rules = report.dead_rules().iter();
    Err(
        Failure::new("the policy fails `vsl check`, so it was not activated")
            .details(report.refusal().map(|refusal| format!("FAILED  {refusal}")))
            .details(tests)
            .details(rules.map(|rule| format!("FAILED  {rule}"))),
    )
}

/// Offers the command that would go through, where a further option is all it takes.
fn explain(error: &Error, args: &Args, target: &Target) -> Failure {
    let (resets, rolls_back) = match error {
        Error::ResetNeeded(rules) => (rules.as_slice(), args.roll_back),
        Error::EarlierPolicy => ([].as_slice(), true),
        _ => return Failure::new(error),
    };
    let mut again = target.command("activate").signed(target.has_members());
    for rule in args.reset.iter().chain(resets) {
        again = again.option("--reset", rule);
    }
    Failure::new(error).help(if rolls_back {
        again.flag("--roll-back")
    } else {
        again
    })
}

fn show(changes: &[Change], out: &mut Output) {
    for change in changes {
        let sides = [
            (style::BAD, '-', &change.before),
            (style::GOOD, '+', &change.after),
        ];
        for (style, sign, value) in sides {
            if let Some(value) = value {
                let what = Line::styled(style, format_args!("{sign} {}", change.what));
                out.line(&what.then(format_args!(": {value}")));
            }
        }
    }
}
