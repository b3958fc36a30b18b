use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::{fs, thread};

use vsl_conformance::store::run;
use vsl_ledger::store::{JsonlStore, MemoryStore, StoreError};

use crate::broken_store::{Flaw, opener};
use crate::careless_store::{self, Lapse};

/// A flaw, the check that must catch it, and words that its message must have.
#[rustfmt::skip]
const CAUGHT: &[(Flaw, &str, &str)] = &[
    (Flaw::MixesUpNames, "ledgers_start_empty", "a second ledger"),
    (Flaw::SortsLines, "order_is_kept", "line 2 should be \"7\""),
    (Flaw::ReadsOnePage, "order_is_kept", "should be 2500, and is 1000"),
    (Flaw::TrimsLines, "bytes_are_exact", "line 3"),
    (Flaw::ReplacesInvalidText, "bytes_are_exact", "line 5"),
    (Flaw::CutsLongLines, "bytes_are_exact", "(16777216 bytes)"),
    (Flaw::ForgetsOnReopening, "lines_survive_reopening", "a reopened store"),
    (Flaw::KeepsTheFirstSnapshot, "snapshot_is_the_latest", "not the one last saved"),
    (Flaw::PanicsOnSnapshots, "snapshot_is_the_latest", "the store panicked"),
    (Flaw::LosesSidecars, "sidecars_are_the_latest", "after a commit: the Tip"),
    (Flaw::CreatesOnLooking, "looking_creates_nothing", "created the ledger"),
    (Flaw::StartsAtOne, "positions_rise_from_zero", "the first position"),
    (Flaw::PromisesWrongPositions, "positions_rise_from_zero", "what `append` returned"),
    (Flaw::RoundsPositionsDown, "reading_starts_anywhere", "read from 1 "),
    (Flaw::TakesPositionsAsSigned, "reading_starts_anywhere", "read from 18446744073709551615"),
    (Flaw::IgnoresBreaks, "visitor_is_in_control", "up to a break"),
    (Flaw::SeesItsOwnLines, "queued_lines_are_unseen", "the transaction itself"),
    (Flaw::ShowsQueuedLines, "queued_lines_are_unseen", "a reader"),
    (Flaw::CommitsOnDrop, "dropping_appends_nothing", "after a drop"),
    (Flaw::LocksOnlyItsHandle, "writers_take_turns", "another handle"),
    (Flaw::ReadsBeforeLocking, "writers_take_turns", "a writer that waited"),
    (Flaw::CommitsLineByLine, "commits_are_whole", "an unfinished commit"),
    (Flaw::HoldsBookmarksAlone, "bookmarks_have_one_holder", "two holders"),
    (Flaw::SkipsRepeatedHashes, "ledger_fixtures", "ledgers/unlinked.jsonl"),
];

/// The same, for what lies beside the lines.
#[rustfmt::skip]
const LAPSES: &[(Lapse, &str, &str)] = &[
    (Lapse::GivesBareLines, "values_are_kept", "entry 0 has the wrong values"),
    (Lapse::GivesBareLines, "seals_are_kept", "not the one that was kept"),
    (Lapse::CannotErase, "erasing_is_exact", "cannot erase"),
    (Lapse::ErasesNothing, "erasing_is_exact", "entry 3 has the wrong values"),
    (Lapse::ErasesBothParts, "erasing_is_exact", "entry 3 has the wrong values"),
    (Lapse::KeepsTheSnapshot, "erasing_is_exact", "the snapshot outlasts"),
    (Lapse::ArchivesNothing, "archiving_keeps_the_rest", "took a line that is not there"),
    (Lapse::HasOneStamp, "seal_stamps_follow", "the stamp stayed"),
    (Lapse::KeepsOldPages, "pages_are_the_latest", "after a whole change: page 1"),
    (Lapse::HidesTheHead, "pages_stand_apart", "first 512 bytes of the head"),
    (Lapse::LosesWholeChanges, "page_changes_take_turns", "changes that lasted"),
];

#[test]
fn the_memory_store_passes() {
    let mut ledgers = HashMap::<String, MemoryStore>::new();
    run(|name| Ok(ledgers.entry(name.to_owned()).or_default().clone())).unwrap();
}

#[test]
fn the_file_store_passes() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("store-conformance");
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    run(|name| Ok(JsonlStore::new(folder.join(name)))).unwrap();
}

/// It has only the methods that keep lines, so its values would go on the chain.
#[test]
fn the_store_passes_without_a_flaw() {
    run(opener(Flaw::None)).unwrap();
}

#[test]
fn each_flaw_is_caught_by_its_check() {
    let assert_caught = |(flaw, check, words): &(Flaw, &str, &str)| {
        let Err(error) = run(opener(*flaw)) else {
            panic!("{flaw:?} passed");
        };
        let of_check = error
            .failures()
            .iter()
            .find(|failure| failure.check == *check);
        assert!(
            of_check.is_some_and(|failure| failure.message.contains(words)),
            "{flaw:?} should fail {check} with {words:?}; {error}"
        );
    };
    // A run mostly waits, so a few share the time.
    thread::scope(|scope| {
        for flaws in CAUGHT.chunks(6) {
            scope.spawn(|| flaws.iter().for_each(assert_caught));
        }
    });
}

#[test]
fn each_lapse_is_caught_by_its_check() {
    for (lapse, check, words) in LAPSES {
        let error = run(careless_store::opener(*lapse)).unwrap_err();
        let is_caught =
            (error.failures().iter()).any(|it| it.check == *check && it.message.contains(words));
        assert!(
            is_caught,
            "{lapse:?} should fail {check} with {words:?}; {error}"
        );
    }
}

#[test]
fn every_check_catches_some_flaw_and_is_in_the_guide() {
    let error =
        run(|_| Err::<MemoryStore, _>(StoreError::new("cannot open", "it is down"))).unwrap_err();
    let guide = include_str!("../../../../docs/guides/adapters.md");
    let mut all = BTreeSet::new();
    for failure in error.failures() {
        assert!(failure.message.ends_with("cannot open: it is down"));
        assert!(
            guide.contains(&format!("| `{}` |", failure.check)),
            "{failure}"
        );
        all.insert(failure.check.as_str());
    }
    let caught = CAUGHT.iter().map(|it| it.1);
    assert_eq!(all, caught.chain(LAPSES.iter().map(|it| it.1)).collect());
}
