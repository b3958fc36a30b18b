//! Receivers that are down, slow, redirecting or choosy.

use std::net::TcpListener;

use serde_json::json;

use super::receiver::{Receiver, SILENCE};
use super::{TO, pay};
use crate::support::{Site, call, ruling};

#[test]
fn no_answer_but_success_loses_a_message_or_changes_its_id() {
    let (receiver, elsewhere) = (Receiver::start(), Receiver::start());
    let site = Site::sending_to(&receiver);
    site.request([1, 2]);
    let moved = |status| format!("{status} Moved\r\nlocation: {}", elsewhere.url);
    let others = [400, 401, 404, 410, 429, 500, 503].map(|it| format!("{it} No"));
    for reply in [301, 302, 307, 308].map(moved).iter().chain(&others) {
        receiver.answers(reply);
        let status = reply.split(' ').next().unwrap();
        site.send().exits(1).warns(&format!("answered {status}"));
    }
    let tries = receiver.heard();
    assert!(tries.len() == 11 && tries.iter().all(|it| it.id() == tries[0].id()));
    receiver.answers("200 OK");
    site.send().exits(0);
    assert_eq!(receiver.payments(), [1, 2]);
    assert!(elsewhere.heard().is_empty());
}

#[test]
fn one_that_is_down_is_tried_again_and_holds_up_no_other() {
    let (receiver, other) = (Receiver::start(), Receiver::start());
    let site = Site::sending_to(&receiver);
    site.write("other", &other.url);
    receiver.answers("502 Down");
    let mut decide = site.start(&format!("vsl decide {TO} --webhook-file other"));
    decide.ask(&pay(1));
    decide.ask(&pay(2));
    other.wait_until(|heard| heard.len() == 2);
    receiver.wait_until(|heard| heard.len() >= 2);
    receiver.answers("200 OK");
    receiver.wait_until(|heard| heard.iter().filter(|it| it.was_taken).count() == 2);
    assert_eq!([receiver.payments(), other.payments()], [[1, 2]; 2]);
}

#[test]
fn one_that_hangs_up_loses_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let site = Site::sending_to(&Receiver::start());
    site.write("url", format!("http://{address}/"));
    site.send().exits(0);
    site.request([1]);
    std::thread::scope(|scope| {
        scope.spawn(|| drop(listener.accept()));
        site.send().exits(1).warns("was not reached");
    });
    let receiver = Receiver::on(listener);
    site.send().exits(0);
    assert_eq!(receiver.payments(), [1]);
}

#[test]
fn one_that_never_answers_delays_no_verdict_and_keeps_no_process() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    receiver.answers(SILENCE);
    let ran = site.feed(&format!("vsl decide {TO}"), pay(1).to_string());
    ran.warns("the next process sends the rest")
        .prints("escalate");

    let tries = receiver.heard().len();
    let mut decide = site.start(&format!("vsl decide {TO}"));
    receiver.wait_until(|heard| heard.len() > tries);
    assert_eq!(ruling(&decide.ask(&pay(2))), "escalate ask");
    assert_eq!(ruling(&decide.ask(&call("look", json!({})))), "allow");
    assert_eq!(receiver.heard().len(), tries + 1, "that try is still open");
    // It times out, and the next one is answered.
    receiver.answers("200 OK");
    receiver.wait_until(|heard| heard.len() == tries + 3);
    assert_eq!(receiver.payments(), [1, 2]);
}

#[test]
fn every_process_keeps_to_the_pause_that_was_asked_for() {
    for (reply, resumes) in [("429 Slow\r\nretry-after: 600", false), ("410 Gone", true)] {
        let receiver = Receiver::start();
        let site = Site::sending_to(&receiver);
        receiver.answers(reply);
        site.request([1]);
        site.send().exits(1);
        receiver.answers("200 OK");
        let ran = site.feed(&format!("vsl decide {TO}"), pay(2).to_string());
        ran.warns("a message waits");
        assert_eq!(receiver.heard().len(), 1);
        site.send().exits(i32::from(!resumes));
        assert_eq!(receiver.payments().len(), if resumes { 2 } else { 0 });
    }
}

#[test]
fn a_message_that_is_refused_gives_way_only_to_word_that_it_was_missed() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    let ids = site.request([1, 2]);
    // As with a wrong secret, it takes nothing.
    receiver.answers("400 Bad");
    for _ in 0..5 {
        site.send().exits(1);
    }
    receiver.answers_by(|it| {
        let is_hated = it.json["data"]["args"]["n"] == 1;
        if is_hated { "413 Long" } else { "200 OK" }.to_owned()
    });
    site.send().exits(0).warns("is passed over");
    let missed = &receiver.taken()[0];
    assert_eq!(missed["type"], "notifications.missed");
    assert_eq!(missed["data"]["approval_id"], ids[0]);
    assert_eq!(receiver.payments(), [2]);

    receiver.answers("200 OK");
    site.vsl(&format!("notify --once --since 1h {TO}"));
    assert_eq!(receiver.payments(), [2, 1, 2]);
}

#[test]
fn a_message_that_always_fails_holds_up_no_other_and_an_outage_loses_none() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    site.request([1, 2]);
    receiver.answers_by(|it| {
        let is_hated = it.json["data"]["args"]["n"] == 1;
        if is_hated { "406 No" } else { "200 OK" }.to_owned()
    });
    for _ in 0..7 {
        site.send().exits(1);
    }
    site.send().exits(0).warns("is passed over");
    assert_eq!(receiver.payments(), [2]);

    // It recovers between a try and the word that the message was missed.
    site.request([3]);
    let mut replies = ["502 Down"; 8].into_iter();
    receiver.answers_by(move |_| replies.next().unwrap_or("200 OK").to_owned());
    for _ in 0..7 {
        site.send().exits(1);
    }
    site.send().exits(0);
    assert_eq!(receiver.payments(), [2, 3]);
}
