//! `vsl activate`

use vsl_governor::{Change, Error};
use vsl_policy::CheckReport;

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, Succeeded, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    person: Person,
    /// Drop this limit's totals; may be repeated
    #[arg(long, value_name = "RULE")]
    reset: Vec<String>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let file = cx.paths.load_policy()?;
    let (policy, place) = (file.policy(), cx.place()?);
    require_passed(&file.check())?;
    let reset: Vec<&str> = args.reset.iter().map(String::as_str).collect();
    let activate = || (place.operator()).activate(policy, args.person.credential(), &reset);
    let activation = place.announcing_creation(activate).map_err(|error| {
        let Error::ResetNeeded(rules) = &error else {
            return error.into();
        };
        let resets = args.reset.iter().chain(rules);
        let again = place.command("activate").signed();
        Failure::new(&error).help(resets.fold(again, |again, rule| again.option("--reset", rule)))
    })?;
    cx.out.either(&Succeeded::with(&activation), |out| {
        let policy = format!("Policy {}, version {},", policy.name(), policy.version());
        if activation.was_already_active() {
            return out.say(format_args!("{policy} is already active."));
        }
        show(activation.changes(), out);
        out.vote(activation.tally(), format_args!("{policy} is active."));
    });
    Ok(Exit::Yes)
}

fn require_passed(report: &CheckReport) -> Result<(), Failure> {
    if report.passed() {
        return Ok(());
    }
    let tests = report.tests().iter().filter(|test| !test.passed());
    let rules = report.dead_rules().iter();
    Err(
        Failure::new("the policy fails `vsl check`, so it was not activated")
            .details(tests)
            .details(rules.map(|rule| format!("FAILED  {rule}"))),
    )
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
