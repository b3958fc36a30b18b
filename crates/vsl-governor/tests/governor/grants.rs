//! Grants, delegation and revocation.

use std::time::Duration;

use serde_json::json;
use vsl_governor::policy::Rule;
use vsl_governor::{Action, Error, Governor, Request, Response, Revoked, Scope};

use crate::members::{append, council, ignored, last, member, open};
use crate::shorthand::Orders as _;
use crate::support::*;

pub(crate) fn grant(governor: &Governor, agent: &str, tools: &[&str]) -> String {
    let done = governor.grant(agent, tools.to_vec(), Duration::from_hours(1), None, "dana");
    done.unwrap().grants()[0].clone()
}

fn delegate(governor: &Governor, from: &str, to: &str, tool: &str, seconds: u64) -> Response {
    let request = Request::delegate(from, to, [tool], Duration::from_secs(seconds));
    submit(governor, request)
}

#[test]
fn a_grant_gives_its_tools_to_its_agent_until_it_expires() {
    let (world, policy) = (World::default(), replayable(draft([Rule::grant("held")])));
    let governor = world.open(&policy);
    governor.denies(pay(1), "held");
    grant(&governor, "support", &["pay", "read_*"]);
    let paused = governor.allows(pay(1));
    governor.passes(Action::new("support", "read_file"));
    governor.denies(Action::new("support", "pay_all"), "held");
    governor.denies(Action::new("billing", "pay"), "held");
    world.wait(HOUR);
    governor.denies(pay(1), "held");
    assert!(matches!(
        submit(&governor, Request::resume(paused.id())),
        Response::Failed(_)
    ));
    assert!(governor.status().unwrap().grants.is_empty());
    assert_sound(world.builder(), &policy);
}

#[test]
fn a_delegation_only_narrows_and_a_revocation_ends_all_beneath_it() {
    let (world, policy) = (World::default(), replayable(draft([Rule::grant("held")])));
    let governor = world.open(&policy);
    let read = |agent| Action::new(agent, "read_file");
    grant(&governor, "a", &["read_*"]);
    for (tool, seconds) in [
        ("*", 60),
        ("read*", 60),
        ("pay", 60),
        ("read_*", 3601),
        ("read_*x*", 60),
    ] {
        assert!(matches!(
            delegate(&governor, "a", "b", tool, seconds),
            Response::Failed(_)
        ));
    }
    governor.denies(read("b"), "held");
    let Response::Granted(middle) = delegate(&governor, "a", "b", "read_f*", 600) else {
        panic!();
    };
    for (from, to) in [("b", "c"), ("c", "d"), ("a", "e")] {
        assert!(matches!(
            delegate(&governor, from, to, "read_file", 600),
            Response::Granted(_)
        ));
        governor.passes(read(to));
    }

    let done = governor
        .revoke(Revoked::Grant(middle), "eli", "role_change")
        .unwrap();
    assert_eq!(done.grants().len(), 3);
    let restarted = world.open(&policy);
    for agent in ["b", "c", "d"] {
        restarted.denies(read(agent), "held");
    }
    restarted.passes(read("e"));
    restarted
        .halt(Scope::Agent("a".to_owned()), "eli", "odd")
        .unwrap();
    assert!(matches!(
        delegate(&governor, "a", "f", "read_file", 1),
        Response::Failed(_)
    ));
    let _ = restarted
        .re_enable(Scope::Agent("a".to_owned()), "eli", &evidence())
        .unwrap();
    drop(
        restarted
            .revoke(Revoked::Agent("a".to_owned()), "eli", "left")
            .unwrap(),
    );
    governor.denies(read("e"), "held");
    assert!(
        governor
            .revoke(Revoked::Agent("a".to_owned()), "eli", "again")
            .is_err()
    );
    assert_sound(world.builder(), &policy);
}

#[test]
fn a_grant_needs_the_signed_quorum_and_a_forged_or_widened_one_gives_nothing() {
    let world = World::default();
    let governor = open(&world, council(2).rule(Rule::grant("held")));
    let give = |by| {
        governor.grant(
            "support",
            ["pay"],
            Duration::from_hours(1),
            Some("clerk"),
            by,
        )
    };
    assert!(matches!(give("dana".into()), Err(Error::KeyNeeded(_))));
    assert!(give(member("dana")).unwrap().grants().is_empty());
    governor.denies(pay(1), "held");
    assert!(give(member("eli")).unwrap().tally().is_done());
    governor.passes(pay(1));
    drop(delegate(&governor, "support", "b", "pay", 60));

    let (mut stolen, mut wider) = (last(&world, "grant"), last(&world, "delegation"));
    stolen["payload"]["vsl"]["grant"]["terms"]["agent"] = json!("mallory");
    wider["payload"]["vsl"]["delegation"]["terms"]["tools"] = json!(["*"]);
    append(&world, &stolen);
    append(&world, &wider);
    governor.denies(
        Action::new("mallory", "pay").with_args(json!({ "amount": 1 })),
        "held",
    );
    governor.denies(Action::new("b", "wipe"), "held");
    assert_eq!(ignored(&world).len(), 2);
}

#[test]
fn correcting_the_clock_revives_no_revoked_grant_and_lengthens_none() {
    let (world, policy) = (World::default(), replayable(draft([Rule::grant("held")])));
    let governor = world.open(&policy);
    for agent in ["revoked", "kept"] {
        grant(&governor, agent, &["pay"]);
    }
    world.wait(24 * HOUR);
    grant(&governor, "late", &["pay"]);
    drop(delegate(&governor, "late", "later", "pay", 60));
    world.wait(-24 * HOUR);
    drop(
        governor
            .revoke(Revoked::Agent("revoked".to_owned()), "dana", "left")
            .unwrap(),
    );
    assert!(governor.correct_clock("dana").unwrap().unwrap().is_done());
    for agent in ["revoked", "late", "later"] {
        governor.denies(Action::new(agent, "pay"), "held");
    }
    governor.passes(Action::new("kept", "pay"));
    assert_eq!(governor.status().unwrap().unauthorised, 0);
}

#[test]
fn an_agent_whose_run_is_halted_delegates_nothing() {
    let world = World::default();
    let governor = world.open(&policy([no_wiping(vsl_constructs::HaltScope::Run)]));
    for agent in ["culprit", "bystander"] {
        grant(&governor, agent, &["*"]);
    }
    governor.halts(Action::new("culprit", "wipe").in_run("r1"), "no-wiping-Run");
    assert!(matches!(
        delegate(&governor, "culprit", "b", "pay", 60),
        Response::Failed(_)
    ));
    let line = br#"{"delegate":{"to":"b","tools":["pay"],"seconds":60}}"#;
    let from = |run| {
        Request::parse_as(
            line,
            &vsl_governor::Principal::agent("bystander").in_run(run),
        )
    };
    assert!(matches!(submit(&governor, from("r1")), Response::Failed(_)));
    assert!(matches!(
        submit(&governor, from("r2")),
        Response::Granted(_)
    ));
}

#[test]
fn only_live_delegations_count_toward_the_cap() {
    let world = World::default();
    let governor = world.open(&policy([]));
    grant(&governor, "a", &["*"]);
    let one = || Request::delegate("a", "b", ["pay"], Duration::from_secs(5));
    let answers = vsl_governor::Decider::submit_blocking(&governor, vec![one(); 1001]);
    assert!(matches!(
        answers[999..],
        [Response::Granted(_), Response::Failed(_)]
    ));
    world.wait(5);
    assert!(matches!(submit(&governor, one()), Response::Granted(_)));
}
