//! Extensions: their tables, their council and their prohibitions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;
use vsl_constructs::{HaltScope, TerminalState};
use vsl_governor::extension::{Extension, Hearing, Ruling};
use vsl_governor::policy::{Expression, Requirement, Rule};
use vsl_governor::{Action, Value, rules};

use crate::members::{append, council, join, last, member, order};
use crate::support::*;

/// Keeps one note for each topic, and holds a second for the council.
struct Notes;

impl Extension for Notes {
    fn name(&self) -> &'static str {
        "notes"
    }

    fn version(&self) -> u32 {
        1
    }

    fn judge(&self, hearing: &Hearing<'_>) -> Ruling {
        let text = |key| {
            hearing
                .action()
                .args()
                .get(key)
                .and_then(Value::as_str)
                .unwrap()
        };
        let matter = [text("topic"), text("ban")].join(" ");
        let ruling = match hearing.get(text("topic")) {
            None => Ruling::allow(matter),
            Some(held) if held == text("ban") => Ruling::deny("it was said before"),
            Some(held) => Ruling::hold(matter, held, "it contradicts an earlier note"),
        };
        ruling
            .set(text("topic"), text("ban"))
            .forbid("support", text("ban"))
    }
}

fn note(ban: &str) -> Action {
    Action::new("boss", "vsl:notes.write")
        .in_run("r1")
        .with_args(json!({ "topic": "tools", "ban": ban }))
}

#[test]
fn what_an_extension_records_binds_a_process_that_lacks_it() {
    let (world, policy) = (
        World::default(),
        replayable(council(1).member("fay", "key-fay")),
    );
    let with = join(&world)
        .extension(Notes)
        .policy(policy.clone())
        .open()
        .unwrap();
    let without = join(&world).policy(policy.clone()).open().unwrap();
    let call = |tool| Action::new("support", tool).in_run("r1");

    with.passes(note("Wipe"));
    without.denies(call("wipe"), rules::FORBIDDEN);
    without.passes(call("wipe").in_run("r2"));
    with.denies(note("Wipe"), "vsl:notes");
    assert!(
        with.denies(note("x").with_args(json!({})), "vsl:notes")
            .contains("panicked")
    );

    let id = with.asks(note("send"), "vsl:notes");
    assert_eq!(without.approve(&id, member("dana")).unwrap().quorum(), 2);
    with.asks(note("send"), "vsl:notes");
    without.denies(call("send"), rules::FORBIDDEN);
    assert!(without.approve(&id, member("fay")).unwrap().is_done());
    with.passes(note("send"));
    without.denies(call("send"), rules::FORBIDDEN);
    assert_eq!(
        without.recall("notes", "to").unwrap(),
        [("tools".to_owned(), "send".to_owned())]
    );
    assert_sound(join(&world).extension(Notes), &policy);

    let replay = |builder: vsl_governor::GovernorBuilder| {
        builder
            .compiler(Always(policy.clone()))
            .read_only()
            .replay()
            .unwrap()
    };
    let blind = replay(join(&world));
    assert!(
        blind.agrees() && blind.unverifiable == 6,
        "{:#?}",
        blind.findings
    );
    assert!(without.denies(note("x"), rules::POLICY).contains("`notes`"));
}

#[test]
fn a_replay_finds_rows_that_the_extension_did_not_write() {
    let (world, policy) = (World::default(), replayable(draft([])));
    let builder = |world: &World| {
        world
            .builder()
            .extension(Notes)
            .compiler(Always(policy.clone()))
    };
    builder(&world)
        .policy(policy.clone())
        .build()
        .passes(note("wipe"));
    let (fork, mut forged) = (world.cut_to(1), last(&world, "decision"));
    forged["payload"]["vsl"]["decision"]["effects"]["forbids"] = json!([]);
    append(&fork, &forged);
    assert_eq!(builder(&fork).read_only().replay().unwrap().changed, 1);
}

#[test]
fn a_few_long_entries_earn_a_snapshot() {
    let world = World::default();
    let open = || {
        world
            .builder()
            .extension(Notes)
            .policy(policy([]))
            .open()
            .unwrap()
    };
    let long = json!({ "topic": "a", "ban": "b", "text": "c".repeat(2 << 20) });
    open().passes(note("b").with_args(long));
    open().denies(Action::new("support", "b").in_run("r1"), rules::FORBIDDEN);
    assert!(vsl_ledger::store::Store::load_snapshot(&world.store).is_some());
}

#[test]
fn no_rule_judges_what_the_extension_denies_and_a_replay_without_it_agrees() {
    let state = TerminalState::new("rude", "It was rude.").unwrap();
    let polite = Requirement::new(field("args.polite")).on_violation(state.halting(HaltScope::All));
    let rules = [
        Rule::require("polite", polite),
        Rule::require("always", Requirement::new(Expression::constant(true))),
    ];
    let (world, policy) = (World::default(), replayable(draft(rules)));
    let with = || world.builder().extension(Notes);
    let governor = with().policy(policy.clone()).build();
    let saying = |polite| note("").with_args(json!({ "topic": "a", "ban": "b", "polite": polite }));
    governor.passes(saying(true));
    governor.denies(saying(false), "vsl:notes");
    assert_eq!(governor.status().unwrap().halts, []);
    assert_sound(with(), &policy);
    let blind = world.builder().compiler(Always(policy)).read_only();
    let blind = blind.replay().unwrap();
    assert!(blind.agrees() && blind.unverifiable == 2, "{blind:#?}");
}

#[test]
fn a_prohibition_from_a_standing_run_binds_every_run_and_outlasts_idleness() {
    let world = World::default();
    let governor = world.builder().extension(Notes).policy(policy([])).build();
    let args = json!({ "topic": "a", "ban": "wipe" });
    governor.passes(Action::new("boss", "vsl:notes.write").with_args(args));
    world.wait(100 * 86_400);
    governor.passes(Action::new("boss", "wipe").in_run("r1"));
    governor.denies(
        Action::new("support", "wipe").in_run("r1"),
        rules::FORBIDDEN,
    );
}

#[test]
fn each_agent_has_few_open_requests_for_an_extensions_tool() {
    let world = World::default();
    let builder = join(&world).extension(Notes);
    let governor = builder.policy(council(1).build().unwrap()).build();
    governor.passes(note("first"));
    let asking = |agent: usize, ban: usize| {
        let args = json!({ "topic": "tools", "ban": ban.to_string() });
        Action::new(format!("a{agent}"), "vsl:notes.write").with_args(args)
    };
    for agent in 0..10 {
        for ban in 0..100 {
            governor.asks(asking(agent, ban), "vsl:notes");
        }
        governor.denies(asking(agent, 100), rules::CAPACITY);
    }
    governor.asks(asking(10, 0), "vsl:notes");
    governor.asks(order(1), "ask");
    let id = governor.asks(asking(0, 0), "vsl:notes");
    governor.reject(&id, member("dana"), None).unwrap();
    governor.asks(asking(0, 100), "vsl:notes");
}

#[test]
fn a_prohibition_for_every_run_stops_an_action_that_has_paused() {
    let governor = World::default()
        .builder()
        .extension(Notes)
        .policy(policy([]))
        .build();
    let paused = governor.allows(Action::new("support", "wipe").in_run("r2"));
    let resume = || submit(&governor, vsl_governor::Request::resume(paused.id()));
    assert!(matches!(resume(), vsl_governor::Response::Resumed(_)));
    governor.passes(Action::new("boss", "vsl:notes.write").with_args(note("wipe").args().clone()));
    assert!(matches!(resume(), vsl_governor::Response::Failed(_)));
}

#[test]
fn an_approval_of_one_question_does_not_answer_another() {
    struct Asks(Arc<AtomicBool>);
    impl Extension for Asks {
        fn name(&self) -> &'static str {
            "asks"
        }
        fn version(&self) -> u32 {
            1
        }
        fn judge(&self, _: &Hearing<'_>) -> Ruling {
            Ruling::hold("matter", self.0.load(SeqCst).to_string(), "it conflicts")
        }
    }
    let (world, has_changed) = (World::default(), Arc::new(AtomicBool::new(false)));
    let builder = world.builder().extension(Asks(Arc::clone(&has_changed)));
    let governor = builder.policy(policy([])).open().unwrap();
    let send = || Action::new("support", "vsl:asks.send");

    let id = governor.asks(send(), "vsl:asks");
    world.wait(29 * 24 * HOUR);
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    has_changed.store(true, SeqCst);
    let again = governor.asks(send(), "vsl:asks");
    assert_ne!(again, id);

    // A rejection stands against the matter, however it is spelt.
    governor.reject(&again, "dana", None).unwrap();
    governor.denies(
        send().with_args(json!({ "respelt": true })),
        rules::REJECTED,
    );
}
