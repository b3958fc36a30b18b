//! `vsl verify`

use serde::Serialize;
use vsl_ledger::{Spelling, Verification};

use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, counted, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    chain: &'a Verification,
    completeness: &'static str,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let chain = vsl_ledger::verify(&args.ledger.place(cx)?.store())?;
    let report = Report {
        chain: &chain,
        completeness: "unproven",
    };
    cx.out.either(&report, |out| {
        let entries = counted(chain.entries(), "entry", "entries");
        if let Some(at) = chain.broken() {
            out.line(&Line::styled(style::BAD, "The chain is broken").then(format_args!(" at {at}.")));
            return out.say(format_args!("Before that line, {entries} verified."));
        }
        out.line(&Line::styled(style::GOOD, "The chain is intact").then(format_args!(": {entries}.")));
        if let Some(tip) = chain.tip() {
            let (sequence, hash) = (tip.sequence(), tip.entry_hash());
            out.say(format_args!("Its tip is entry {sequence}, {hash}."));
        }
        remark_on(&chain, out);
        out.say("Completeness is unproven: only a checkpoint kept elsewhere shows a ledger that was cut short or written anew.");
    });
    Ok(chain.is_intact().into())
}

/// Says what is unusual about a chain, though no break.
pub(super) fn remark_on(chain: &Verification, out: &mut Output) {
    if let Some(torn) = chain.torn() {
        let what = format!("Line {} is an interrupted write", torn.line());
        out.line(&Line::styled(style::WARN, what).then(
            ", not tampering. The next writer keeps its bytes aside and records the repair.",
        ));
    }
    if chain.spelling() != Spelling::Python {
        out.say(format_args!(
            "The ledger is in {}, which can be read but not extended.",
            chain.spelling()
        ));
    }
}
