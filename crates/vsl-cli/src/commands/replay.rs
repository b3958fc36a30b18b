//! `vsl replay`

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use vsl_governor::replay::{Finding, FindingKind, MAX_LISTED, Replay, VerdictAndRule};
use vsl_policy::PolicyFile;

use super::{Exit, verify};
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, counted, style, with_ok};

const MAX_ROWS_SHOWN: usize = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// Show what this policy file would have decided instead
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
    /// Exit with 0 even if some decisions cannot be recomputed
    #[arg(long)]
    accept_unverifiable: bool,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let target = args.ledger.target(cx)?;
    let reader = target.reader();
    let replay = &match &args.with {
        Some(file) => reader.replay_with(PolicyFile::load(file)?.policy())?,
        None => reader.replay()?,
    };
    target.store().locate(&replay.chain);
    let ok = replay.confirms_all() || (args.accept_unverifiable && replay.agrees());
    cx.out.either(&with_ok(ok, replay), |out| {
        summarise(replay, args, out);
        let of = |kind| replay.findings.iter().filter(move |it| it.kind == kind);
        list("Changed", of(FindingKind::Changed), replay.changed, out);
        list("Faults", of(FindingKind::Fault), replay.faults, out);
        let unverifiable = of(FindingKind::Unverifiable);
        group("Unverifiable", unverifiable, replay.unverifiable, out);
        let masked = "Judged but for the rules that need a masked or erased value";
        group(masked, of(FindingKind::Masked), replay.masked, out);
        if args.with.is_some() {
            out.totals(&replay.totals, &[]);
            if !replay.halts.is_empty() {
                out.heading("Would be halted");
            }
            replay.halts.iter().for_each(|halt| out.halt(halt));
        }
    });
    Ok(ok.into())
}

fn summarise(replay: &Replay, args: &Args, out: &mut Output) {
    let (colour, result) = match (&args.with, replay.agrees(), replay.confirms_all()) {
        _ if !replay.chain.is_intact() => (style::BAD, "The replay stopped short"),
        (None, false, _) => (style::BAD, "The record does not follow from its policy"),
        (Some(_), false, _) => (style::WARN, "That policy would have decided otherwise"),
        (_, true, false) => (style::WARN, "Not every decision can be recomputed"),
        (None, true, true) if replay.masked > 0 => {
            (style::GOOD, "Every rule that needs no masked value agrees")
        }
        (None, true, true) if replay.erased > 0 => (
            style::GOOD,
            "Every decision that is not erased follows from its policy",
        ),
        (None, true, true) => (style::GOOD, "Every decision follows from its policy"),
        (Some(_), true, true) => (style::GOOD, "That policy would have decided the same"),
    };
    let mut counts = format!(
        "{} confirmed, {} changed, {} unverifiable",
        replay.confirmed, replay.changed, replay.unverifiable
    );
    if replay.masked > 0 {
        counts = format!("{counts}, {} masked", replay.masked);
    }
    if replay.erased > 0 {
        counts = format!("{counts}, {} erased", replay.erased);
    }
    if replay.faults > 0 {
        counts = format!("{counts}, {}", counted(replay.faults, "fault", "faults"));
    }
    out.line(&Line::styled(colour, result).then(format_args!(": {counts}.")));
    if replay.chain.is_intact() {
        verify::remark_on(&replay.chain, out);
    } else {
        verify::show(&replay.chain, out);
    }
    if replay.agrees() && !replay.confirms_all() && !args.accept_unverifiable {
        out.say("To accept that, add --accept-unverifiable.");
    }
}

fn list<'a>(heading: &str, all: impl Iterator<Item = &'a Finding>, count: u64, out: &mut Output) {
    let row = |finding: &Finding| {
        let verdicts = match (&finding.recorded, &finding.recomputed) {
            (Some(was), Some(due)) if was != due => result(was).then(" -> ").join(&result(due)),
            (was, _) => was.as_ref().map(result).unwrap_or_default(),
        };
        [
            Line::new(format_args!("entry {}", finding.sequence)),
            Line::new(format!("{} {}", finding.agent, finding.tool).trim_end()),
            verdicts,
            Line::new(&finding.why),
        ]
    };
    let rows = all.map(|finding| (1, row(finding)));
    section(heading, rows, count, out);
}

fn result(result: &VerdictAndRule) -> Line {
    let verdict = Line::styled(style::of_verdict(result.verdict), result.verdict);
    match &result.rule {
        Some(rule) => verdict.then(format_args!(" ({rule})")),
        None => verdict,
    }
}

fn group<'a>(heading: &str, all: impl Iterator<Item = &'a Finding>, count: u64, out: &mut Output) {
    let mut causes = BTreeMap::new();
    for finding in all {
        let (count, _) = causes.entry(&finding.why).or_insert((0, finding.sequence));
        *count += 1;
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, (count, first))| (Reverse(*count), *first));
    let rows = causes.into_iter().map(|(why, (count, first))| {
        let decisions = Line::new(counted(count, "decision", "decisions"));
        let first = Line::new(format_args!("from entry {first}"));
        (count, [decisions, first, Line::new(why)])
    });
    section(heading, rows, count, out);
}

/// Each row comes with how many of the `total` findings it stands for.
fn section<const N: usize>(
    heading: &str,
    rows: impl Iterator<Item = (u64, [Line; N])>,
    total: u64,
    out: &mut Output,
) {
    if total == 0 {
        return;
    }
    let (counts, rows): (Vec<u64>, Vec<_>) = rows.take(MAX_ROWS_SHOWN).unzip();
    out.heading(heading);
    out.table(rows);
    if let more @ 1.. = total.saturating_sub(counts.iter().sum()) {
        out.say(format_args!(
            "  and {more} more; --json lists the first {MAX_LISTED}"
        ));
    }
}
