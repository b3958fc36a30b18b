//! The ledgers in `conformance-fixtures/` give their results from any store.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use vsl_ledger::store::{Line, Source, Store, StoreError, Visit};
use vsl_ledger::{Break, CheckName, Draft, Enforcement, Error, Ledger, Torn, audit, read, verify};

use super::harness::{Checked, Ledgers, Problem, require};

macro_rules! embedded {
    ($($name:literal)*) => {
        &[$((concat!("ledgers/", $name, ".jsonl"), include_str!(concat!("../../fixtures/ledgers/", $name, ".jsonl")))),*]
    };
}

const FILES: &[(&str, &str)] = embedded! {
    "added-key" "allow-while-halted" "beyond-json" "cut-line" "doubled-key" "early-authorisation"
    "edited" "empty" "every-type" "gap" "integer-to-float" "nine-key" "nine-key-with-cause"
    "no-update" "numbers" "one-answer-for-two" "removed" "reordered" "resaved" "respelt"
    "reused-id" "text" "torn" "typescript" "unanswered-drift" "unauthorised-re-enablement"
    "unguarded-actions" "unknown-type" "unlinked" "unverified-pre-node"
};

#[derive(Deserialize)]
struct Cases {
    max_gap_seconds: u64,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    file: String,
    expect: Value,
}

pub(super) fn give_their_results(ledgers: &mut Ledgers<'_>) -> Checked {
    let Cases {
        max_gap_seconds,
        cases,
    } = serde_json::from_str(include_str!("../../fixtures/ledger-cases.json"))?;
    cases.iter().try_for_each(|case| {
        results(ledgers, &case.file, Duration::from_secs(max_gap_seconds))
            .and_then(|found| {
                require(
                    found == case.expect,
                    format_args!("expected {}, got {found}", case.expect),
                )
            })
            .map_err(|Problem(problem)| Problem(format!("{}: {problem}", case.file)))
    })
}

fn results(ledgers: &mut Ledgers<'_>, file: &str, max_gap: Duration) -> Checked<Value> {
    let embedded = FILES.iter().find(|(name, _)| *name == file);
    let (_, text) = embedded.ok_or(Problem("the suite does not embed it".to_owned()))?;
    let mut lines: Vec<_> = text.split('\n').collect();
    let tail = lines.pop().unwrap_or_default();
    let store = ledgers.create(&lines)?;
    let source = WithTail {
        store: &*store,
        tail,
    };

    let mut enforcement = Enforcement::new();
    let chain = read(&source, |entry| enforcement.observe(entry))?;
    let audit = audit(&source, Some(max_gap))?;
    let failed = audit
        .checks()
        .iter()
        .filter(|check| check.failed() && check.name() != CheckName::ChainIsIntact);
    let violations: BTreeMap<_, _> = failed
        .map(|check| (check.name().as_str(), check.violations()))
        .collect();

    let before = verify(&*store)?.entries();
    let extendable = match Ledger::new(store.clone()).append(Draft::monitor("conformance", false)) {
        Ok(_) => true,
        Err(Error::Broken(_) | Error::ReadOnly(_)) => false,
        Err(other) => return Err(other.into()),
    };
    let added = verify(&*store)?.entries() == before + 1;
    require(added == extendable, "an appended entry does not verify")?;

    Ok(json!({
        "broken_line": chain.broken().map(Break::line),
        "certificate": audit.certify().is_ok(),
        "enforcement": BTreeMap::from_iter(enforcement.verdicts()),
        "entries": chain.entries(),
        "extendable": extendable,
        "spelling": chain.spelling(),
        "tip": chain.tip(),
        "torn_line": chain.torn().map(Torn::line),
        "violations": violations,
    }))
}

/// A store's lines, and then an unterminated one, which no transaction can append.
struct WithTail<'a> {
    store: &'a dyn Store,
    tail: &'a str,
}

impl Source for WithTail<'_> {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let mut flow = ControlFlow::Continue(());
        self.store.read(from, &mut |line| {
            flow = visit(line);
            flow
        })?;
        if flow.is_continue() && !self.tail.is_empty() {
            let _ = visit(Line::unterminated(u64::MAX, self.tail.as_bytes()));
        }
        Ok(())
    }
}
