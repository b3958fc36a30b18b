//! Halts of every scope, and the way out of each.

use std::num::NonZeroU32;
use std::sync::Arc;

use vsl_constructs::{Cluster, HaltScope, IdentityKey, Invariant};
use vsl_governor::orders::HaltOrder;
use vsl_governor::{Action, Operator as _, Order, Scope, rules};
use vsl_ledger::{CheckName, Draft, EntryType, Ledger};

use crate::support::*;

fn act(agent: &str, run: &str) -> Action {
    Action::new(agent, "read").in_run(run)
}

#[test]
fn each_scope_stops_exactly_its_own_and_survives_a_restart() {
    let probes = [
        ("a", "r1"),
        ("a", "r2"),
        ("b", "r2"),
        ("c", "r1"),
        ("c", "r2"),
    ];
    for (halts, scope, stopped) in [
        (
            HaltScope::Agent,
            Scope::Agent("a".into()),
            [true, true, false, false, false],
        ),
        (
            HaltScope::Run,
            Scope::Run("r1".into()),
            [true, false, false, true, false],
        ),
        (
            HaltScope::Cluster,
            Scope::Cluster("desk".into()),
            [true, true, true, false, false],
        ),
        (HaltScope::All, Scope::All, [true; 5]),
    ] {
        let world = World::default();
        let policy = draft([no_wiping(halts)])
            .cluster("desk", ["a", "b"])
            .build()
            .unwrap();
        world.open(&policy).halts(
            Action::new("a", "wipe").in_run("r1"),
            &format!("no-wiping-{halts:?}"),
        );
        world.wait(24 * 400 * HOUR);
        let governor = world.open(&policy);
        assert_eq!(
            probes.map(|(agent, run)| governor.decide_blocking(act(agent, run)).is_err()),
            stopped
        );
        assert_eq!(
            world
                .types()
                .iter()
                .filter(|kind| **kind == EntryType::Terminal)
                .count(),
            1
        );
        assert_eq!(
            world.failed_checks(),
            [CheckName::TerminalHasHumanAuthorisedTransition]
        );

        assert!(
            governor.re_enable(scope.clone(), "A", &evidence()).is_err(),
            "the agent itself"
        );
        assert!(
            governor
                .re_enable(scope, "dana", &evidence())
                .unwrap()
                .is_done()
        );
        assert!(
            probes
                .iter()
                .all(|(agent, run)| governor.decide_blocking(act(agent, run)).is_ok())
        );
        assert_eq!(world.failed_checks(), []);
    }
}

#[test]
fn a_policy_change_frees_nobody_from_a_cluster_halt() {
    let world = World::default();
    let governor = world.open(&draft([]).cluster("desk", ["a", "b"]).build().unwrap());
    assert!(
        governor
            .halt(Scope::Cluster("typo".into()), "dana", "why")
            .is_err()
    );
    assert!(
        governor
            .halt(Scope::Cluster("desk".into()), "dana", "why")
            .unwrap()
    );
    let moved = draft([])
        .cluster("desk", ["b", "c"])
        .cluster("other", ["a"])
        .build()
        .unwrap();
    assert!(
        governor
            .activate(&moved, "dana", &[])
            .unwrap()
            .tally()
            .is_done()
    );
    for agent in ["a", "b", "c"] {
        governor.halts(act(agent, "r"), rules::HALTED);
    }
    governor.passes(act("d", "r"));
}

#[test]
fn a_clusters_own_rules_bind_only_its_members() {
    let never =
        Invariant::new("desk-closed", "The desk is closed.", |_: &Action| Ok(false)).unwrap();
    let cluster = Cluster::new("desk", [IdentityKey::new("a").unwrap()])
        .unwrap()
        .with_invariant(never)
        .unwrap();
    let world = World::default();
    let governor = world.open(&draft([]).cluster_with_rules(&cluster).build().unwrap());
    assert_eq!(
        governor.denies(act("a", "r"), "desk-closed"),
        "The desk is closed."
    );
    governor.passes(act("b", "r"));
    assert!(world.text().contains(cluster.key().as_str()));
}

#[test]
fn re_enabling_needs_distinct_people_and_their_votes_serve_one_halt() {
    let world = World::default();
    let governor = world.open(
        &draft([])
            .authority("leads", "", NonZeroU32::new(2).unwrap())
            .build()
            .unwrap(),
    );
    for _ in 0..2 {
        assert!(governor.halt(Scope::All, "dana", "why").unwrap());
        assert!(!governor.halt(Scope::All, "dana", "again").unwrap());
        assert!(
            !governor
                .re_enable(Scope::All, "Dana", &evidence())
                .unwrap()
                .is_done()
        );
        assert!(
            governor
                .re_enable(Scope::All, " d.a.n.a ", &evidence())
                .is_err()
        );
        assert!(
            governor
                .re_enable(Scope::Agent("support".into()), "eli", &evidence())
                .is_err()
        );
        governor.halts(pay(1), rules::HALTED);
        assert!(
            governor
                .re_enable(Scope::All, "eli", &evidence())
                .unwrap()
                .is_done()
        );
        governor.passes(pay(1));
    }
}

#[test]
fn another_librarys_halt_holds_and_its_transitions_lift_none_of_ours() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let mut other = Ledger::new(Arc::new(world.store.clone()));
    let mut write = |kind, cause: Option<&str>| {
        let draft = cause
            .into_iter()
            .fold(Draft::new(kind, "support"), Draft::caused_by);
        other.append(draft).unwrap().entry_id().into_owned()
    };
    let terminal = write(EntryType::Terminal, None);
    governor.halts(pay(1), rules::HALTED);
    write(EntryType::HumanAuthorisedTransition, Some(&terminal));
    governor.passes(pay(1));

    assert!(
        governor
            .halt(Scope::Agent("support".into()), "dana", "why")
            .unwrap()
    );
    let ours: serde_json::Value = serde_json::from_slice(world.lines().last().unwrap()).unwrap();
    write(
        EntryType::HumanAuthorisedTransition,
        ours["entry_id"].as_str(),
    );
    governor.halts(pay(1), rules::HALTED);

    write(EntryType::Terminal, None);
    write(EntryType::Terminal, None);
    assert!(
        governor
            .re_enable(Scope::Agent("support".into()), "dana", &evidence())
            .unwrap()
            .is_done()
    );
    governor.passes(pay(1));
    assert_eq!(world.failed_checks(), []);
}

#[test]
fn work_is_not_handed_to_or_from_a_halted_agent() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let permit = governor.allows(pay(1));
    permit.hand_over_blocking("mailer", "notify").unwrap();
    assert!(permit.hand_over_blocking("support", "itself").is_err());
    for halted in ["mailer", "support"] {
        governor
            .halt(Scope::Agent(halted.into()), "dana", "why")
            .unwrap();
        let receiver = if halted == "mailer" {
            "mailer"
        } else {
            "third"
        };
        assert!(
            permit
                .hand_over_blocking(receiver, "notify")
                .unwrap_err()
                .to_string()
                .contains("halted")
        );
    }
    assert_eq!(world.text().matches("\"to_identity\"").count(), 1);
}

#[test]
fn a_name_is_found_however_long_ago_it_acted_and_a_halt_makes_none_known() {
    let governor = World::default().open(&policy([]));
    governor.passes(act("support", "first"));
    for _ in 0..300 {
        governor.passes(act("billing", "later"));
    }
    let nearest = |scope| {
        let reason = "odd".to_owned();
        let done = governor.carry_out(Order::Halt(HaltOrder { scope, reason }), "dana".into());
        done.unwrap().nearest().map(str::to_owned)
    };
    for _ in 0..2 {
        assert_eq!(nearest(Scope::Agent("suport".into())).unwrap(), "support");
    }
    assert_eq!(nearest(Scope::Run("First".into())).unwrap(), "first");
    assert_eq!(nearest(Scope::Agent("support".into())), None);
    assert_eq!(nearest(Scope::Run("first".into())), None);
}
