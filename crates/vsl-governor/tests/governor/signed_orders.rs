//! Acts that are signed away from the ledger.

use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_governor::orders::{
    ActivateOrder, ApproveOrder, CorrectClockOrder, GrantOrder, ReEnableOrder, RejectOrder,
};
use vsl_governor::{Done, Error, Governor, Order, Person, SignedOrder, rules};

use crate::members::{Toy, agent, append, council, ignored, last, member, order};
use crate::support::*;

/// A person checks the statement's time against the real clock.
fn world_of_today() -> World {
    let world = World::default();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    world.wait(now.cast_signed() - 1_800_000_000);
    world
}

fn open(world: &World, quorum: u32) -> Governor {
    let builder = crate::members::join(world).compiler(Always(replayable(council(1))));
    builder
        .policy(council(quorum).build().unwrap())
        .open()
        .unwrap()
}

fn send(governor: &Governor, sent: &SignedOrder) -> Result<Done, Error> {
    let heard = governor.execute(serde_json::from_value(json!(sent)).unwrap());
    serde_json::from_value(json!(heard)).unwrap()
}

fn approve(id: &str) -> Order {
    Order::Approve(ApproveOrder {
        approval_id: id.to_owned(),
        ..ApproveOrder::default()
    })
}

#[test]
fn every_act_can_be_signed_while_the_ledger_moves_on() {
    let world = world_of_today();
    let (one, other) = (open(&world, 2), open(&world, 2));
    let give = |order: &Order, name| {
        SignedOrder::send_with(order.clone(), &member(name), |sent| {
            drop(one.decide_blocking(pay(0)));
            world.wait(1);
            send(if sent.signed.is_some() { &other } else { &one }, sent)
        })
    };
    let (approved, rejected) = (one.asks(order(5), "ask"), one.asks(order(6), "ask"));
    let reject = Order::Reject(RejectOrder {
        approval_id: rejected,
        reason: Some("no".to_owned()),
    });
    assert!(give(&reject, "eli").unwrap().tally().is_done());
    one.denies(order(6), rules::REJECTED);
    one.halt(agent(), "dana", "odd").unwrap();
    for order in [
        approve(&approved),
        Order::ReEnable(ReEnableOrder {
            scope: agent(),
            root_cause: "a".to_owned(),
            proposal: "b".to_owned(),
        }),
        Order::Grant(GrantOrder {
            agent: "a".to_owned(),
            tools: vec!["*".to_owned()],
            seconds: 600,
            role: None,
        }),
    ] {
        assert!(!give(&order, "dana").unwrap().tally().is_done());
        assert!(give(&order, "eli").unwrap().tally().is_done());
    }
    one.passes(order(5));
    let activate = Order::Activate(ActivateOrder {
        policy: (&replayable(council(1))).into(),
        reset: Vec::new(),
        roll_back: false,
    });
    assert!(!give(&activate, "dana").unwrap().tally().is_done());
    assert!(give(&activate, "eli").unwrap().tally().is_done());
    assert_eq!(one.status().unwrap().policy.unwrap().quorum, 1);
    assert_eq!(ignored(&world), [""; 0]);
}

#[test]
fn a_person_signs_nothing_but_their_own_order() {
    let world = world_of_today();
    let governor = open(&world, 1);
    let (small, large) = (
        governor.asks(order(5), "ask"),
        governor.asks(order(900), "ask"),
    );
    let reject = Order::Reject(RejectOrder {
        approval_id: large.clone(),
        reason: None,
    });
    for meant in [approve(&small), reject] {
        let swapped = SignedOrder::send_with(meant, &member("dana"), |sent| {
            assert!(sent.signed.is_none());
            governor.execute(SignedOrder::new(approve(&large), "dana"))
        });
        assert!(swapped.unwrap_err().to_string().contains("some other act"));
    }
    let give = |by: Person| SignedOrder::send_with(approve(&large), &by, |it| send(&governor, it));
    assert!(matches!(give("dana".into()), Err(Error::KeyNeeded(_))));
    let impostor = Person::named("dana").signing_with(Toy("key-eli".to_owned()));
    assert!(
        give(impostor)
            .unwrap_err()
            .to_string()
            .contains("not dana's")
    );
    world.wait(600);
    assert!(
        give(member("dana"))
            .unwrap_err()
            .to_string()
            .contains("this clock says")
    );
    governor.asks(order(900), "ask");
}

#[test]
fn a_prepared_signature_serves_once_and_for_a_minute() {
    let world = world_of_today();
    let governor = open(&world, 1);
    let before = world.lines().len();
    let lifetime = Duration::from_hours(1).as_secs();
    let grant = Order::Grant(GrantOrder {
        agent: "a".to_owned(),
        tools: vec!["*".to_owned()],
        seconds: lifetime,
        role: None,
    });
    let mut sent = None;
    let done = SignedOrder::send_with(grant, &member("dana"), |it| {
        send(&governor, sent.insert(it.clone()))
    });
    assert_eq!(done.unwrap().grants().len(), 1);
    let (signed, entry) = (sent.unwrap(), last(&world, "grant"));

    assert!(matches!(
        send(&governor, &signed),
        Err(Error::SignatureNeeded(_))
    ));
    append(&world, &entry);
    assert!(ignored(&world)[0].contains("another place"));
    assert_eq!(governor.status().unwrap().grants.len(), 1);

    let late = world.cut_to(before);
    late.wait(61);
    let governor = open(&late, 1);
    assert!(matches!(
        send(&governor, &signed),
        Err(Error::SignatureNeeded(_))
    ));
    governor.passes(pay(1));
    append(&late, &entry);
    assert!(ignored(&late)[0].contains("too long"));
    assert!(governor.status().unwrap().grants.is_empty());
}

#[test]
fn the_clock_is_corrected_from_afar_only_while_the_ledger_stands_still() {
    let world = world_of_today();
    let governor = open(&world, 2);
    world.wait(1000 * HOUR);
    governor.passes(pay(1));
    world.wait(-1000 * HOUR);
    let vote = |name, is_busy: bool| {
        SignedOrder::send_with(
            Order::CorrectClock(CorrectClockOrder {}),
            &member(name),
            |sent| {
                world.wait(1);
                if is_busy {
                    governor.denies(pay(1), rules::CLOCK);
                }
                send(&governor, sent)
            },
        )
    };
    assert!(!vote("dana", true).unwrap().tally().is_done());
    assert!(
        vote("eli", true)
            .unwrap_err()
            .to_string()
            .contains("changed while")
    );
    assert!(vote("eli", false).unwrap().tally().is_done());
    governor.passes(pay(1));
    assert_eq!(ignored(&world), [""; 0]);
}

#[test]
fn one_order_is_signed_once() {
    let world = world_of_today();
    let governor = open(&world, 1);
    let grant = Order::Grant(GrantOrder {
        agent: "a".to_owned(),
        tools: vec!["*".to_owned()],
        seconds: 60,
        role: None,
    });
    let greedy = SignedOrder::send_with(grant.clone(), &member("dana"), |sent| {
        drop(send(&governor, sent));
        send(&governor, &SignedOrder::new(grant.clone(), "dana"))
    });
    assert!(greedy.unwrap_err().to_string().contains("vsl log"));
    assert_eq!(governor.status().unwrap().grants.len(), 1);
}
