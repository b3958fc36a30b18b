//! Stores that fail, crashes between lines, and ledgers that change underfoot.

use std::sync::Arc;

use vsl_constructs::HaltScope;
use vsl_governor::policy::{Requirement, Rule};
use vsl_governor::{Action, Decider, Error, Governor, Outcome, Request, Response, Scope, rules};
use vsl_ledger::store::{JsonlStore, Store};
use vsl_ledger::{CheckName, Draft, Ledger};

use crate::shorthand::computed;
use crate::support::*;

#[test]
fn a_store_that_is_down_or_panics_denies_until_it_is_back() {
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("budget", budget(100))]));
    governor.passes(pay(90));
    for (fault, cause) in [(Fault::Down, "it is down"), (Fault::Panics, "panicked")] {
        *world.store.fault.lock() = Some(fault);
        assert!(governor.denies(pay(1), rules::STORE).contains(cause));
    }
    *world.store.fault.lock() = None;
    governor.denies(pay(11), "budget");
    governor.passes(pay(10));
}

#[test]
fn after_a_failed_commit_nobody_has_a_permit_and_what_survived_counts() {
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("budget", budget(100))]));
    *world.store.fault.lock() = Some(Fault::CommitKeeps(2));
    let answers = governor.submit_blocking(vec![pay(30).into(), pay(30).into(), pay(30).into()]);
    assert_eq!(answers.len(), 3);
    for answer in answers {
        assert!(
            matches!(answer, Response::Decided(no) if no.rule() == Some(rules::STORE) && no.id().is_none())
        );
    }
    *world.store.fault.lock() = None;
    governor.denies(pay(41), "budget");
    governor.passes(pay(40));
}

#[test]
fn an_outcome_that_was_not_recorded_fails_and_can_be_sent_again() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let permit = governor.allows(pay(1));
    let again = Request::outcome(permit.id(), Outcome::success());
    *world.store.fault.lock() = Some(Fault::CommitKeeps(0));
    assert!(permit.report_blocking(Outcome::success()).is_err());
    *world.store.fault.lock() = None;
    assert!(matches!(
        governor.submit_blocking(vec![again])[..],
        [Response::Recorded(_)]
    ));
}

#[test]
fn a_crash_after_any_line_loses_no_effect_and_the_next_writer_completes_the_record() {
    let world = World::default();
    let policy = policy([no_wiping(HaltScope::Agent), no_wiping(HaltScope::Run)]);
    let governor = world.open(&policy);
    governor.halts(
        Action::new("support", "wipe").in_run("r1"),
        "no-wiping-Agent",
    );
    let halted = world.lines().len();
    assert!(
        governor
            .re_enable(Scope::Agent("support".into()), "dana", &evidence())
            .unwrap()
            .is_done()
    );

    for count in 2..=world.lines().len() {
        let crashed = world.cut_to(count);
        assert!(
            crashed
                .failed_checks()
                .contains(&CheckName::TerminalHasHumanAuthorisedTransition)
        );
        let governor = crashed.open(&policy);
        let was_whole = count == halted || count == world.lines().len();
        assert_eq!(
            crashed.text().contains("\"repair\""),
            !was_whole,
            "after {count} lines"
        );
        governor.halts(Action::new("other", "pay").in_run("r1"), rules::HALTED);
        if count <= halted {
            governor.halts(pay(1), rules::HALTED);
            assert!(
                governor
                    .re_enable(Scope::Agent("support".into()), "dana", &evidence())
                    .unwrap()
                    .is_done()
            );
        }
        assert!(
            governor
                .re_enable(Scope::Run("r1".into()), "dana", &evidence())
                .unwrap()
                .is_done()
        );
        governor.passes(pay(1).in_run("r1"));
        assert_eq!(crashed.failed_checks(), [], "after {count} lines");
    }
}

#[test]
fn a_record_that_is_not_understood_stops_everything_and_nothing_is_appended() {
    let monitor = || Draft::monitor("support", false);
    let unknown = [
        monitor().with("vsl", &serde_json::json!({ "decision": {}, "v": 2 })),
        monitor().with_record("grant", &serde_json::json!({})),
        monitor().with_record(
            "handover",
            &serde_json::json!({ "run": "r1", "forbids": ["pay"] }),
        ),
    ];
    for draft in unknown {
        let world = World::default();
        let governor = world.open(&policy([]));
        Ledger::new(Arc::new(world.store.clone()))
            .append(draft)
            .unwrap();
        for _ in 0..2 {
            assert!(
                governor
                    .denies(pay(1), rules::STORE)
                    .contains("entry 1 is not a record")
            );
        }
        assert_eq!(world.lines().len(), 2);
    }
}

#[test]
fn an_expression_that_panics_denies_under_its_rule() {
    let broken = computed("broken", [], |_| panic!("a planted panic"));
    let governor = World::default().open(&policy([Rule::require(
        "fragile",
        Requirement::new(broken),
    )]));
    assert!(governor.denies(pay(1), "fragile").contains("panicked"));
}

#[test]
fn a_ledger_cut_under_a_running_governor_is_refused_until_it_is_restored() {
    let path = scratch("cut").join("ledger.jsonl");
    let governor = Governor::builder(JsonlStore::new(&path))
        .create()
        .policy(policy([Rule::limit("budget", budget(100))]))
        .open()
        .unwrap();
    let before = std::fs::read(&path).unwrap();
    governor.passes(pay(100));
    let whole = std::fs::read_to_string(&path).unwrap();
    for cut in [before, Vec::new()] {
        std::fs::write(&path, &cut).unwrap();
        assert!(
            governor
                .denies(pay(1), rules::STORE)
                .contains("cut or replaced")
        );
        assert_eq!(std::fs::read(&path).unwrap(), cut);
    }
    std::fs::write(&path, format!("\u{feff}{}", whole.replace('\n', "\r\n"))).unwrap();
    assert!(governor.denies(pay(1), "budget").contains("100 is used"));
}

#[test]
fn a_snapshot_ahead_of_its_ledger_is_refused_and_kept() {
    let world = World::default();
    let policy = policy([Rule::limit("budget", budget(1000))]);
    drop(
        world
            .open(&policy)
            .submit_blocking(vec![pay(1).into(); 600]),
    );
    let snapshot = world.store.load_snapshot().unwrap();
    let cut = world.cut_to(400);
    cut.store.save_snapshot(&snapshot).unwrap();
    for _ in 0..2 {
        assert!(matches!(
            cut.builder().policy(policy.clone()).open(),
            Err(Error::Cut(_))
        ));
    }
    assert_eq!(
        (cut.lines().len(), cut.store.load_snapshot()),
        (400, Some(snapshot))
    );
}

#[test]
fn a_damaged_snapshot_is_rebuilt_and_changes_no_verdict() {
    let world = World::default();
    let policy = policy([Rule::limit("budget", budget(300))]);
    drop(
        world
            .open(&policy)
            .submit_blocking(vec![pay(1).into(); 300]),
    );
    let sound = String::from_utf8(world.store.load_snapshot().unwrap()).unwrap();
    for damaged in [
        sound.replace("\"300\"]", "\"1\"]"),
        sound.replacen("snapshot ", "snapshot 0", 1),
        String::new(),
    ] {
        assert_ne!(damaged, sound);
        world.store.save_snapshot(damaged.as_bytes()).unwrap();
        world.open(&policy).denies(pay(1), "budget");
        assert_ne!(world.store.load_snapshot().unwrap(), damaged.as_bytes());
    }
}

#[test]
fn no_argument_or_result_can_make_its_own_record_unreadable() {
    use vsl_governor::policy::{Fact, Rule};
    use vsl_governor::{Action, Outcome};

    let world = World::default();
    let policy = policy([Rule::fact("seen", Fact::on_success(field("result")))]);
    let governor = world.open(&policy);
    let odd = exactly(r#"{"a": [{"$serde_json::private::RawValue": "1"}]}"#);
    let action = Action::new("support", "odd");
    governor.denies(action.clone().with_args(odd.clone()), rules::MALFORMED);
    governor.denies(action.with_context(odd.clone()), rules::MALFORMED);
    let outcome = Outcome::success().with_result(odd);
    governor.allows(pay(1)).report_blocking(outcome).unwrap();
    let number = exactly(r#"{"$serde_json::private::Number": "1"}"#);
    governor.passes(pay(1).with_args(number));
    world.open(&policy).passes(pay(1));
}
