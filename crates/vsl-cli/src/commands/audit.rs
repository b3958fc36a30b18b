//! `vsl audit`

use vsl_ledger::{Audit, Check, CheckName};

use super::{Exit, verify};
use crate::args::AuditArgs;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, counted, style};

const MAX_VIOLATIONS_SHOWN: usize = 10;

pub(super) fn run(args: &AuditArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let target = args.ledger.target(cx)?;
    let audit = target.reader().audit(args.max_gap)?;
    target.store().locate(audit.chain());
    cx.out.either(&audit, |out| {
        audit.checks().iter().for_each(|check| show(check, out));
        summarise(&audit, out);
    });
    Ok(audit.passed().into())
}

fn show(check: &Check, out: &mut Output) {
    let lack = match check.name() {
        CheckName::NoMonitoringGaps => " (needs --max-gap)".to_owned(),
        CheckName::SealIsTrue => " (needs --archive)".to_owned(),
        _ => format!(" ({})", check.lack()),
    };
    let (style, word, remark) = match (check.was_run(), check.failed()) {
        (false, _) => (style::WARN, "not run", &*lack),
        (true, true) => (style::BAD, "FAILED", ""),
        (true, false) => (style::GOOD, "ok", ""),
    };
    out.line(
        &Line::default()
            .label(style, word)
            .then(check.name())
            .then(remark),
    );
    let violations = check.violations();
    for violation in violations.iter().take(MAX_VIOLATIONS_SHOWN) {
        out.say(format_args!("            {violation}"));
    }
    if let more @ 1.. = violations.len().saturating_sub(MAX_VIOLATIONS_SHOWN) {
        out.say(format_args!(
            "            and {more} more, which --json lists"
        ));
    }
}

fn summarise(audit: &Audit, out: &mut Output) {
    let outcome = if audit.passed() {
        Line::styled(style::GOOD, "The audit passed")
    } else {
        Line::styled(style::BAD, "The audit failed")
    };
    let entries = counted(audit.chain().entries(), "entry", "entries");
    out.line(&outcome.then(format_args!(", on {entries}.")));
    if !audit.chain().is_intact() {
        out.say("The other checks cover only what comes before the break.");
    }
    if !audit.violations(CheckName::ActsAreAuthorised).is_empty() {
        out.say(
            "Entries that lack authority had no effect; `vsl log` says what is wrong with each.",
        );
    }
    if !audit.violations(CheckName::ValuesAreIntact).is_empty() {
        out.say("Those entries' values are missing or altered with no order, or are back after one. Restore them from a backup and run `vsl expire`, or put their loss on record with `vsl erase`.");
    }
    verify::remark_on(audit.chain(), out);
    if let count @ 1.. = audit.decisions_not_enforced() {
        out.say(format_args!(
            "Some rules were only observed: {} would have been stricter.",
            counted(count, "decision", "decisions")
        ));
    }
}
