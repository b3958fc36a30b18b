//! The cursor, through kills, crowds, damage and changes to the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_governor::Scope;
use vsl_testkit::postgres_url;

use super::receiver::{Message, Receiver, SILENCE};
use super::{RULES, TO, pay};
use crate::support::{LEDGER, Site, call, lines};

/// With no private field, it needs no secret.
const ASK: &str = "[[approval]]\nname = 'ask'";

/// A new ledger in a file, and then one in PostgreSQL.
fn for_each_store(test: impl Fn(&Site, &Receiver)) {
    let database = postgres_url().unwrap();
    for ledger in [LEDGER, &database] {
        let site = Site::with_rules(&format!("ledger = '{ledger}'\n{ASK}")).without_ledger();
        let receiver = Receiver::start();
        site.vsl("activate --by dana");
        site.name_receiver(&receiver);
        test(&site, &receiver);
    }
}

fn up_to(end: u64) -> Vec<u64> {
    (0..end).collect()
}

fn number(message: &Message) -> u64 {
    message.json["data"]["args"]["n"].as_u64().unwrap()
}

#[test]
fn killing_the_sender_at_any_point_loses_none() {
    const KILLS: usize = 60;
    for_each_store(|site, receiver| {
        site.send().exits(0);
        for round in 0..KILLS {
            site.request(round * 5..round * 5 + 5);
            let before = receiver.heard().len();
            // Every third dies with a message unanswered, and the others wherever they have got to.
            receiver.answers(if round % 3 == 0 { SILENCE } else { "200 OK" });
            let sender = site.start(&format!("vsl notify {TO}"));
            if round % 3 == 1 {
                thread::sleep(Duration::from_micros(fastrand::u64(..30_000)));
            } else {
                receiver.wait_until(|heard| heard.len() > before);
                thread::sleep(Duration::from_micros(fastrand::u64(..3_000)));
            }
            drop(sender);
        }
        receiver.answers("200 OK");
        site.send().exits(0);

        let mut taken = receiver.payments();
        taken.dedup();
        assert_eq!(taken, up_to(5 * KILLS as u64));
        let ids: BTreeSet<_> = (receiver
            .heard()
            .iter()
            .map(|it| (number(it), it.id().to_owned())))
        .collect();
        let numbers: BTreeMap<_, _> = ids.iter().map(|(number, id)| (id, number)).collect();
        assert_eq!([ids.len(), numbers.len()], [taken.len(); 2]);
    });
}

#[test]
fn the_first_request_outlasts_a_kill_and_history_is_not_sent() {
    for_each_store(|site, receiver| {
        site.request(0..40);
        receiver.answers(SILENCE);
        let mut decide = site.start(&format!("vsl decide {TO}"));
        decide.ask(&pay(77));
        drop(decide);
        receiver.answers("200 OK");
        site.send().exits(0);
        assert_eq!(BTreeSet::from_iter(receiver.payments()), [77].into());
    });
}

#[test]
fn many_processes_send_each_message_once_and_one_takes_over_from_another() {
    for_each_store(|site, receiver| {
        let mut all = [(); 4].map(|()| site.start(&format!("vsl decide {TO}")));
        for number in 0..40 {
            all[number % 4].ask(&pay(number));
        }
        receiver.wait_until(|heard| heard.len() >= 40);
        for mut one in all {
            one.finish();
        }
        assert_eq!(receiver.payments(), up_to(40));

        receiver.answers(SILENCE);
        site.request([40]);
        let holder = site.start(&format!("vsl notify {TO}"));
        receiver.wait_until(|heard| heard.len() == 41);
        receiver.answers("200 OK");
        let mut heir = site.start(&format!("vsl decide {TO}"));
        heir.ask(&pay(41));
        drop(holder);
        receiver.wait_until(|heard| heard.len() >= 43);
        assert_eq!(receiver.payments(), up_to(42));
    });
}

#[test]
fn entries_that_were_archived_unread_are_reported_as_missed() {
    for_each_store(|site, receiver| {
        let archive = || site.vsl("archive --before 0s --to archive --by dana");
        site.send().exits(0);
        site.request([1]);
        site.send().exits(0);
        archive();
        site.request([2]);
        site.send().exits(0);
        assert_eq!(receiver.taken().len(), 2);

        site.request([3]);
        archive();
        site.request([4]);
        site.send().exits(0).warns("archived unread");
        assert_eq!(receiver.taken()[2]["type"], "notifications.missed");
        assert_eq!(receiver.payments(), [1, 2, 4]);

        // A new cursor finds the end of a ledger that starts from a seal.
        let others = format!("notify --once --events request {TO}");
        site.vsl(&others);
        site.request([5]);
        site.vsl(&others);
        assert_eq!(receiver.payments(), [1, 2, 4, 5]);
    });
}

#[test]
fn a_long_backlog_is_read_in_order() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    let requests = (0..3000).map(|n| {
        if n % 500 == 0 {
            pay(n)
        } else {
            call("look", json!({}))
        }
    });
    site.feed("vsl decide", lines(&requests.collect::<Vec<_>>()));
    site.send().exits(0);
    assert_eq!(receiver.payments(), [0, 500, 1000, 1500, 2000, 2500]);
}

#[test]
fn a_damaged_cursor_sends_the_last_day_again_under_the_same_ids() {
    let (site, receiver) = (Site::with_rules(ASK), Receiver::start());
    let old = site.writer_at(SystemTime::now() - Duration::from_hours(30));
    old.halt(Scope::Agent("old".into()), "dana", "Long ago")
        .unwrap();
    site.name_receiver(&receiver);
    site.send().exits(0);
    site.request([1]);
    site.send().exits(0);
    site.request([2]);
    site.sh(&format!(
        "sed -i.old 's/\"told\":0/\"told\":1/' {LEDGER}.cursor-*"
    ))
    .exits(0);
    site.send().exits(0).warns("damaged");
    assert_eq!(receiver.payments(), [1, 1, 2]);
    assert_eq!(receiver.heard().len(), 3);
    assert_eq!(receiver.heard()[0].id(), receiver.heard()[1].id());
}

#[test]
fn a_cursor_that_is_lost_under_a_running_sender_is_put_back() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    let _sender = site.start(&format!("vsl notify {TO}"));
    site.request([1]);
    receiver.wait_until(|heard| heard.len() == 1);
    site.sh(&format!("rm {LEDGER}.cursor-*")).exits(0);
    site.request([2]);
    receiver.wait_until(|heard| heard.iter().any(|it| number(it) == 2));
}

#[test]
fn a_ledger_that_was_restored_or_replaced_is_followed() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    site.request([1]);
    let own = format!("{LEDGER} {LEDGER}.[ktv]*");
    site.sh(&format!("mkdir backup && cp {own} backup"))
        .exits(0);
    site.request([2]);
    site.send().exits(0);

    site.sh("cp backup/* .").exits(0);
    site.request([3, 4]);
    site.send().exits(0).warns("was replaced");
    assert_eq!(receiver.payments(), [1, 2, 3, 4]);

    site.sh(&format!("rm {own} && vsl activate --by dana"))
        .exits(0);
    site.request([1]);
    site.send().exits(0).warns("was replaced");
    assert_eq!(receiver.payments(), [1, 2, 3, 4, 1]);
    let heard = receiver.heard();
    assert_eq!(
        heard[0].json["data"]["sequence"],
        heard[4].json["data"]["sequence"]
    );
    assert_ne!(heard[0].id(), heard[4].id());
}

#[test]
fn a_restore_is_noticed_while_a_later_message_waits() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    site.sh(&format!("mkdir backup && cp {LEDGER} {LEDGER}.tip backup"))
        .exits(0);
    site.request([1, 2]);
    receiver.answers_by(|it| {
        if number(it) == 2 {
            "503 Down"
        } else {
            "200 OK"
        }
        .to_owned()
    });
    site.send().exits(1);
    site.sh("cp backup/* .").exits(0);
    site.request([3]);
    site.send().exits(0);
    assert_eq!(receiver.payments(), [1, 3]);
}

#[test]
fn an_auditors_token_feeds_it_from_a_server() {
    let (site, receiver) = (Site::with_rules(RULES), Receiver::start());
    site.request([0]);
    site.name_receiver(&receiver);
    let token = |role| {
        site.vsl(&format!("token {role} --role {role} --tokens tokens.toml"))
            .stdout
    };
    let (auditor, agent) = (token("auditor"), token("agent"));
    let server = site.serve("--tokens tokens.toml");
    let send = |token: &str, more: &str| {
        let (token, url) = (token.trim(), &server.url);
        site.sh(&format!(
            "VSL_TOKEN={token} vsl notify --once --ledger {url} {TO} {more}"
        ))
    };
    send(&auditor, "").refuses("--cursors");
    send(&agent, "--cursors kept").refuses("cannot read the ledger");
    send(&auditor, "--cursors kept").exits(0);
    let ids = site.request([1]);
    site.vsl(&format!("approve {} --by dana", ids[0]));
    send(&auditor, "--cursors kept").exits(0);
    assert_eq!(receiver.payments(), [1]);
    assert_eq!(receiver.taken()[1]["type"], "request.approved");
}
