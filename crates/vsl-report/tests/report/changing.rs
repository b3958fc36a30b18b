//! A ledger file that changes between the report's passes.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use vsl_governor::orders::EraseOrder;
use vsl_governor::{Action, Operator as _, standing_run};
use vsl_ledger::store::{JsonlStore, Source, Store, StoreError, Transaction, Visit};
use vsl_report::{Error, Report};

use crate::contents::OPEN_POLICY;
use crate::support::*;

/// A probe, a look for the end, and three passes.
const READS: usize = 5;

#[test]
fn what_is_appended_meanwhile_is_in_no_part_of_the_page() {
    let world = world(&["early", "later"]);
    let whole = world.lines().join("\n") + "\n";
    let (three, _) = whole.match_indices('\n').nth(2).unwrap();
    // At the start: a whole last line, one without its line feed, and half of the next.
    for length in [three + 1, three, three + 100] {
        for at_read in 2..READS {
            let report =
                report(whole.split_at(length).0, &whole, &world.values(), at_read).unwrap();
            assert!(report.passed() && !report.html().contains("by <bdi>later"));
            says(&report, "ledger", &["3 entries, with 1 decision"]);
            says(&report, "replay", &["Confirmed 1 "]);
            says(&report, "latest", &["by early"]);
        }
    }
}

#[test]
fn a_ledger_that_is_cut_or_rewritten_meanwhile_gives_no_page() {
    let before = ledger(&["first", "second"]);
    let cut = before.split_inclusive('\n').take(3).collect();
    let longer = ledger(&["a much longer name", "second", "third"]);
    let same_length = ledger(&["other", "second"]);
    let edited = before.replace("second", "edited");
    // A change that keeps each line's place, and precedes every pass, leaves them all agreeing.
    for (after, first_read) in [(cut, 2), (longer, 2), (same_length, 3), (edited, 3)] {
        for at_read in first_read..READS {
            let error = report(&before, &after, "", at_read)
                .unwrap_err()
                .to_string();
            assert!(
                error.ends_with("cut or rewritten while the report was being made"),
                "{error}"
            );
        }
    }
}

#[test]
fn an_erasure_meanwhile_is_not_reported_as_a_loss() {
    let world = world(&["first"]);
    let before = world.lines().join("\n") + "\n";
    let order = EraseOrder::of_run(standing_run("first"), "Asked.");
    let erased = world
        .open(OPEN_POLICY)
        .carry_out(order.into(), "dana".into());
    assert_eq!(erased.unwrap().erased(), 1);
    let after = world.lines().join("\n") + "\n";
    let error = report(&before, &after, &world.values(), 2).unwrap_err();
    assert!(matches!(error, Error::Erased), "{error}");
}

fn ledger(agents: &[&str]) -> String {
    world(agents).lines().join("\n") + "\n"
}

fn world(agents: &[&str]) -> World {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    for agent in agents {
        act(&governor, Action::new(*agent, "lookup"));
    }
    world
}

fn report(before: &str, after: &str, values: &str, at_read: usize) -> Result<Report, Error> {
    let folder = tempfile::tempdir().unwrap();
    let file = JsonlStore::new(folder.path().join("ledger.jsonl"));
    fs::write(file.path(), before).unwrap();
    fs::write(folder.path().join("ledger.jsonl.values"), values).unwrap();
    let changing = Changing {
        file: file.clone(),
        after: after.to_owned(),
        at_read,
        reads: AtomicUsize::new(0),
    };
    let report = Report::builder(changing).build(equip);
    assert_eq!(fs::read_to_string(file.path()).unwrap(), after);
    report
}

#[derive(Debug)]
struct Changing {
    file: JsonlStore,
    after: String,
    at_read: usize,
    reads: AtomicUsize,
}

impl Source for Changing {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let read = self.reads.fetch_add(1, SeqCst);
        // Only missing values call for a look at what came after the end.
        assert!(read < READS || from > 0);
        if read == self.at_read {
            fs::write(self.file.path(), &self.after).unwrap();
        }
        self.file.read(from, visit)
    }
}

impl Store for Changing {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        panic!("a report must not write");
    }
}
