//! Erased messages: nothing of their words stays, and they still bind.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use vsl_governor::orders::{ArchiveOrder, EraseOrder};
use vsl_governor::{Action, Operator as _, Order, Verdict};
use vsl_handover::Error;
use vsl_ledger::store::JsonlStore;

use crate::office::{Office, person, registration, says, says_with, signed, with};

const HISTORY: [&str; 5] = [
    "[MUST] zed1 PERFORM backup; [FORBID] zed1 ARR.ACCESS vault; (zed2) born_in zed3",
    "(a) part_of zed4; (zed5) BEFORE q",
    "(zed4) part_of c; (r) AFTER q",
    "(c) part_of d; (ada) died_in rome",
    "[MUST_NOT] worker PERFORM wipe_db; (zed6) STATE ill",
];

const PROBES: [&str; 12] = [
    "[MUST_NOT] zed1 PERFORM backup",
    "[REQUIRE] zed1 PERFORM vault",
    "(zed2) born_in paris",
    "(ada) died_in paris",
    "(d) part_of a",
    "(zed5) AFTER r",
    "(bo) spouse al; (bo) spouse cy",
    "(zed2) born_in zed3; (ada) died_in rome",
    "[MUST] zed1 PERFORM backup; [FORBID] y PERFORM backup",
    "(a) part_of d; (d) located_in a",
    "(zed2) born_in london",
    "(d) part_of zed4",
];

fn carry(office: &Office, order: impl Into<Order>) -> u64 {
    let order = order.into();
    let vote = |name| office.governor.carry_out(order.clone(), person(name));
    let done = ["dana", "eli", "flo"]
        .into_iter()
        .map(vote)
        .map(Result::unwrap)
        .find(|it| it.tally().is_done());
    done.unwrap().erased()
}

pub(crate) fn erase(office: &Office, text: &str) -> u64 {
    carry(office, EraseOrder::containing(text, "Asked."))
}

fn archive(office: &Office, to: &Path) {
    let soon = SystemTime::now() + Duration::from_secs(1);
    carry(office, ArchiveOrder::new(soon.into(), to));
    assert!(office.governor.status().unwrap().values.archived > 0);
}

fn in_files() -> (tempfile::TempDir, Office) {
    let folder = tempfile::tempdir().unwrap();
    let office = Office::on(JsonlStore::new(folder.path().join("ledger.jsonl")), "");
    (folder, office)
}

fn stored(folder: &Path) -> String {
    let files = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let bytes = files.filter_map(|it| fs::read(it).ok());
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>().concat()).into_owned()
}

fn rows(office: &Office, prefix: &str) -> Vec<(String, String)> {
    office.governor.recall("cstl", prefix).unwrap()
}

#[test]
fn whichever_messages_are_erased_the_same_ones_are_held() {
    let verdicts = |erased: &[&str]| {
        let office = Office::new();
        for items in HISTORY {
            office.deliver(&says("ann", items));
        }
        for text in erased {
            assert!(erase(&office, text) > 0);
        }
        // A process that starts now folds what the first has come to.
        let fresh = office.another_desk();
        let verdict = |(index, items)| {
            let desk = if index % 2 == 0 { &office.desk } else { &fresh };
            let decision = desk.submit(says("cy", items)).unwrap().decision;
            (decision.verdict(), decision.reason().split("; ").count())
        };
        assert!(!office.may(Action::new("bob", "wipe_db")));
        assert_eq!(office.refusal(&says("ann", HISTORY[0])), "replayed");
        let verdicts: Vec<_> = PROBES.into_iter().enumerate().map(verdict).collect();
        (verdicts, rows(&office, "share["))
    };
    let expected = verdicts(&[]);
    let held = expected.0.iter().filter(|it| it.0 == Verdict::Escalate);
    assert_eq!(held.count(), 9);
    for erased in [&["zed"][..], &["zed1"], &["zed5"], &["rome"], &["cstl v5"]] {
        assert_eq!(verdicts(erased), expected, "{erased:?}");
    }
}

#[test]
fn an_erased_word_is_in_no_file_and_no_reason() {
    let (folder, office) = in_files();
    let claiming = with(registration("di"), &[("capabilities", "zed7")]);
    office.deliver(&signed(claiming, "di"));
    let hashes = HISTORY.map(|items| office.deliver(&says("ann", items)));
    let id = office.hold(&says("cy", "(d) part_of a"), "`zed4`");
    office.approve(&id, &["dana", "eli"]);
    assert_eq!(office.inbox("bob").len(), 6);
    office.deliver(&office.revocation(&hashes[2], "dana"));
    let marks = rows(&office, "said[")
        .into_iter()
        .chain(rows(&office, "revoked["));
    let marks: Vec<_> = marks.filter(|it| !it.0.contains(&hashes[3])).collect();

    assert_eq!(erase(&office, "ZED"), 7);
    let stored = stored(folder.path());
    assert!(!stored.to_lowercase().contains("zed"));
    for mark in marks.iter().flat_map(|it| it.1.split(' ')) {
        assert!(!stored.contains(mark), "{mark}");
    }
    office.hold(
        &says("cy", "(zed2) born_in paris"),
        "but [erased] in sha256:",
    );
    office.hold(&says("cy", "(q) BEFORE zed5"), "joins `q`, `zed5`");

    let inbox = office.inbox("bob");
    assert_eq!(
        inbox.iter().map(|it| &it.hash).collect::<Vec<_>>(),
        [&hashes[3]]
    );
    let compared = office.desk.emergence(&hashes[3], &[&hashes[0]]);
    assert!(matches!(compared, Err(Error::Erased(_))), "{compared:?}");
    // Its key stays, so it can still send.
    office.deliver(&says("di", ""));
    assert!(office.desk.agents().unwrap()[3].capabilities.is_empty());
}

#[test]
fn a_revocation_keeps_no_words_and_works_before_or_after_an_erasure() {
    let shares = [0, 1, 2].map(|when| {
        let (folder, office) = in_files();
        let in_run = |items, nonce| says_with("ann", items, &[("run", "r1"), ("nonce", nonce)]);
        let hash = office.deliver(&in_run("(zed) born_in rome; (zed) STATE ill", "1"));
        let erase = || assert_eq!(carry(&office, EraseOrder::of_run("r1", "Asked.")), 1);
        (when == 1).then(erase);
        office.deliver(&office.revocation(&hash, "dana"));
        (when == 2).then(erase);
        assert_eq!(stored(folder.path()).contains("zed"), when == 0);

        office.deliver(&says("cy", "(zed) born_in paris"));
        let id = office.hold(&in_run("(zed) STATE ill", "2"), "a member has revoked");
        office.approve(&id, &["dana", "eli"]);
        office.deliver(&in_run("(zed) STATE ill", "2"));
        office.deliver(&in_run("(zed) STATE ill", "3"));
        office.hold(&in_run("(zed) born_in rome", "4"), "a member has revoked");
        rows(&office, "share[")
    });
    assert!(shares.iter().all(|it| *it == shares[0]), "{shares:?}");
}

#[test]
fn the_first_of_a_released_messages_objects_still_stands() {
    let office = Office::new();
    let objects = ('a'..='p').map(|it| format!("(zed) spouse {it}"));
    let id = office.hold(&says("ann", &objects.collect::<Vec<_>>().join("; ")), "");
    office.approve(&id, &["dana", "eli"]);
    assert_eq!(office.inbox("bob").len(), 1);
    erase(&office, "zed");
    for object in 'b'..='p' {
        office.hold(&says("cy", &format!("(zed) spouse {object}")), "[erased]");
    }
    office.deliver(&says("cy", "(zed) spouse a"));
}

#[test]
fn a_held_message_that_is_erased_cannot_be_released_and_other_votes_stand() {
    let office = Office::new();
    office.deliver(&says("ann", "(ada) born_in rome; (a) part_of b"));
    office.deliver(&says("ann", "(zed) born_in rome"));
    let erased = office.hold(&says("cy", "(zed) born_in paris"), "");
    let other = office.hold(&says("cy", "(ada) born_in paris; (b) part_of a"), "");
    office.approve(&other, &["dana", "eli"]);
    assert_eq!(erase(&office, "zed"), 2);
    assert!(office.governor.approve(&erased, person("dana")).is_err());
    let senders = office.inbox("bob").into_iter().map(|it| it.sender);
    assert_eq!(senders.collect::<Vec<_>>(), ["ann", "cy"]);
}

#[test]
fn an_archived_message_is_fetched_until_it_is_erased() {
    let (folder, office) = in_files();
    let old = folder.path().join("old");
    office.deliver(&says("ann", "(zed) born_in rome"));
    office.deliver(&says("ann", "(ada) born_in rome"));
    let before = office.inbox("bob");
    archive(&office, &old);
    assert_eq!(office.inbox("bob"), before);
    let order = EraseOrder::containing("zed", "Asked.").with_archives(vec![old.clone()]);
    assert_eq!(carry(&office, order), 1);
    assert!(!(stored(folder.path()) + &stored(&old)).contains("zed"));
    let fresh = office.another_desk();
    let inbox: Vec<_> = fresh.fetch("bob", 0).unwrap().map(Result::unwrap).collect();
    assert_eq!(inbox, before[1..]);
    office.hold(&says("cy", "(zed) born_in paris"), "but [erased]");
    office.hold(&says("cy", "(ada) born_in paris"), "but `rome`");
}

#[test]
fn a_replay_needs_the_key_only_once_something_is_erased() {
    let (folder, office) = in_files();
    let keyless = || {
        let (key, aside) = (
            folder.path().join("ledger.jsonl.key"),
            folder.path().join("aside"),
        );
        fs::rename(&key, &aside).unwrap();
        let replay = office.replay();
        fs::rename(aside, key).unwrap();
        assert!(replay.confirms_all(), "{replay:?}");
        (replay.masked, replay.erased)
    };
    let hashes = HISTORY.map(|items| office.deliver(&says("ann", items)));
    office.deliver(&office.revocation(&hashes[1], "dana"));
    office.hold(&says("cy", "(ada) died_in paris"), "");
    assert_eq!(keyless(), (0, 0));
    erase(&office, "zed6");
    assert_eq!((keyless(), office.replay().masked), ((1, 1), 0));
}

#[test]
fn under_a_new_key_what_may_conflict_with_an_erased_message_is_held() {
    let (folder, office) = in_files();
    office.deliver(&says("ann", "(zed) born_in rome"));
    erase(&office, "zed");
    fs::remove_file(folder.path().join("ledger.jsonl.key")).unwrap();
    let desk = office.another_desk();
    let decision = desk
        .submit(says("cy", "(zed) born_in paris"))
        .unwrap()
        .decision;
    assert_eq!(decision.verdict(), Verdict::Escalate, "{decision}");
    assert!(
        decision.reason().contains("cannot be compared"),
        "{decision}"
    );
    assert!(desk.submit(says("cy", "")).unwrap().decision.is_allowed());
}
