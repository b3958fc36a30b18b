//! The commands that show what was handed over.

use serde_json::json;
use vsl_cstl::Quoted;
use vsl_handover::Delivery;

use super::{Exit, desk};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Line, Output, style};

#[derive(clap::Args)]
pub(crate) struct FetchArgs {
    /// The receiver
    agent: String,
    /// Start at the delivery with this number
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    from: u64,
}

#[derive(clap::Args)]
pub(crate) struct AgentsArgs {
    /// Only those that claim this, by the trust that they claim
    #[arg(long, value_name = "WORD")]
    capability: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct EmergenceArgs {
    /// The hash of the message with the joint decision
    joint: String,
    /// The hashes of the messages in which agents decided alone
    #[arg(required = true)]
    solo: Vec<String>,
}

pub(super) fn fetch(args: &FetchArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let desk = desk(&cx.existing_target()?)?;
    let mut deliveries = desk.fetch(&args.agent, args.from)?.peekable();
    if deliveries.peek().is_none() {
        if !desk.agents()?.iter().any(|agent| agent.name == args.agent) {
            let unknown = format_args!("no agent is registered as {}", Quoted(&args.agent));
            return Err(Failure::new(unknown).help("`vsl cstl agents` lists them"));
        }
        output::note("there is no message to fetch");
    }
    for delivery in deliveries {
        let delivery = delivery?;
        cx.out.either(&delivery, |out| print(&delivery, out));
    }
    Ok(Exit::Yes)
}

/// The text is indented, so that none of it can pass for provenance.
fn print(delivery: &Delivery, out: &mut Output) {
    let Delivery {
        seq, hash, sender, ..
    } = delivery;
    let title = Line::styled(style::STRONG, format_args!("Message {seq} from {sender}"));
    out.line(&title.then(format_args!(": {hash}")));
    out.say(format_args!("Decision: {}", delivery.decision_id));
    for conflict in &delivery.conflicts.details {
        out.say(format_args!("Conflict: {conflict}"));
    }
    if !delivery.voters.is_empty() {
        out.say(format_args!("Released by: {}", delivery.voters.join(", ")));
    }
    if !delivery.sealed {
        out.say("Not sealed: only META, INTENT_PAYLOAD and the relations are signed.");
    }
    for line in vsl_ledger::without_bom(&delivery.text).lines() {
        out.say(format_args!("    {line}"));
    }
}

pub(super) fn agents(args: &AgentsArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let desk = desk(&cx.existing_target()?)?;
    let (mut agents, mut accuracy) = (desk.agents()?, desk.accuracy()?);
    if let Some(wanted) = &args.capability {
        agents.retain(|agent| agent.capabilities.contains(wanted));
        accuracy.retain(|it| {
            agents
                .binary_search_by(|agent| agent.name.cmp(&it.sender))
                .is_ok()
        });
        agents.sort_by(|one, other| other.trust_score.total_cmp(&one.trust_score));
    }
    let report = json!({ "agents": agents, "accuracy": accuracy });
    cx.out.either(&report, |out| {
        out.line(&Line::styled(style::STRONG, "Agents"));
        out.table(
            agents
                .iter()
                .map(|it| [&it.name, &it.public_key, &it.capabilities.join(", ")].map(Line::new)),
        );
        if !accuracy.is_empty() {
            out.heading("Accuracy, from the council's verdicts");
        }
        out.table(accuracy.iter().map(|it| {
            let score = format!("{:.2}", it.accuracy);
            let counts = format!("{} of {}", it.right, it.total);
            [&it.sender, &it.domain, &score, &counts].map(Line::new)
        }));
    });
    Ok(Exit::Yes)
}

pub(super) fn emergence(args: &EmergenceArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let solo: Vec<_> = args.solo.iter().map(String::as_str).collect();
    let positions = desk(&cx.existing_target()?)?.emergence(&args.joint, &solo)?;
    cx.out.either(&json!({ "positions": positions }), |out| {
        out.table(positions.iter().map(|it| {
            let change = if it.revised { "revised" } else { "kept" };
            let decisions = format!("{} -> {}", Quoted(&it.solo), Quoted(&it.joint));
            let sigma = format!("sigma {:+.2}", it.delta_sigma);
            let signed = if it.signed { "" } else { "unsigned" };
            [&it.agent, change, &decisions, &sigma, signed].map(Line::new)
        }));
        if positions.iter().any(|position| !position.signed) {
            out.say("CSTL's signature leaves DECISION out: a relay could have written those marked unsigned.");
        }
    });
    Ok(Exit::Yes)
}
