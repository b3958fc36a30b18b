//! What a webhook says, who can check it, and what stays secret.

use serde_json::{Value, json};

use super::receiver::{PRIVATE_PATH, Receiver};
use super::{RULES, TO, pay, secret};
use crate::forge::{record, remove};
use crate::hook::event;
use crate::official::packages::python;
use crate::signing::DANA;
use crate::support::{LEDGER, Site, call, lines, lookup, outcome, refund, text};

const MORE_RULES: &str = "
    [[approval]]
    name = 'two'
    tools = ['wire']
    quorum = 2
    [[limit]]
    name = 'spend'
    tools = ['buy']
    amount = 'args.cost'
    max = 100
    [[breaker]]
    name = 'flaky'
    tools = ['fetch']
    failures = 1";

const VERIFY: &str = "
import json, sys
from standardwebhooks import Webhook
for line in sys.stdin:
    message = json.loads(line)
    print(Webhook(sys.argv[1]).verify(message['body'], message['headers'])['type'])";

fn types(receiver: &Receiver) -> Vec<String> {
    let taken = receiver.taken();
    taken.iter().map(|it| text(it, "type").to_owned()).collect()
}

#[test]
fn every_kind_of_event_is_sent_once_and_the_official_package_verifies_it() {
    let (site, receiver) = (
        Site::with_rules(&format!("{RULES}{MORE_RULES}")),
        Receiver::start(),
    );
    site.request([0]);
    site.name_receiver(&receiver);
    site.write("secret", format!("{} {}", secret('A'), secret('B')));
    site.send().exits(0).warns("no cursor yet");

    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let held = call(
        "pay",
        json!({ "card": "4000-private", "note": token, "to": "Zoë\u{202e}" }),
    );
    let id = site.decide(&held)["approval_id"].clone();
    site.decide(&held);
    site.vsl(&format!("approve {id} --by dana --comment 'Checked it'"));
    let wire = site.decide(&call("wire", json!({})))["approval_id"].clone();
    site.sh(&format!("vsl approve {wire} --by dana"));
    site.vsl(&format!("reject {wire} --by eli --reason No"));
    site.decide_all(&[
        call("buy", json!({ "cost": 85 })),
        call("buy", json!({ "cost": 5 })),
    ]);
    site.decide(&outcome(&site.decide(&call("fetch", json!({}))), false, 0));
    site.decide_all(&[call("erase", json!({})), call("erase", json!({}))]);
    site.vsl("halt --all --by dana --reason Odd");
    site.vsl(&format!(
        "notify --once {TO} --page https://vsl.example.com"
    ));
    site.send().exits(0);

    let all = "request.opened request.approved request.opened request.voted request.rejected \
               limit.near_cap breaker.opened halt.opened halt.opened";
    assert_eq!(types(&receiver).join(" "), all);
    let data: Vec<_> = receiver
        .taken()
        .iter()
        .map(|it| it["data"].clone())
        .collect();
    let link = format!("https://vsl.example.com/#request={}", id.as_str().unwrap());
    assert_eq!([&data[0]["link"], &data[1]["link"]], [&json!(link); 2]);
    assert_eq!(data[0]["args"]["card"], "[private]");
    assert_eq!(data[0]["args"]["to"], "Zoë\u{202e}");
    assert_eq!(data[1]["comment"], "Checked it");
    assert_eq!(
        data[1]["by"],
        json!([{ "name": "dana", "identified": "typed_name" }])
    );
    assert_eq!([&data[5]["used"], &data[5]["max"]], ["85", "100"]);
    assert_eq!([&data[6]["rule"], &data[7]["rule"]], ["flaky", "never"]);
    assert_eq!([&data[8]["scope"], &data[8]["reason"]], ["all", "Odd"]);

    let heard = receiver.heard();
    assert!(!heard[0].body.contains(&token) && !heard[0].body.contains('\u{202e}'));
    let heard = heard
        .iter()
        .map(|it| json!({ "body": it.body, "headers": it.headers }));
    let heard = lines(&heard.collect::<Vec<_>>());
    site.write("verify.py", VERIFY);
    let verify =
        |digit, input: &str| site.feed(&format!("{} verify.py {}", python(), secret(digit)), input);
    for digit in ['A', 'B'] {
        assert_eq!(
            verify(digit, &heard)
                .exits(0)
                .stdout
                .trim()
                .replace('\n', " "),
            all
        );
    }
    verify('C', &heard).exits(1).warns("No matching signature");
    verify('A', &heard.replace("Checked", "Chucked")).exits(1);
}

#[test]
fn each_command_that_decides_sends_what_others_have_left() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    site.request([0]);
    site.feed(&format!("vsl decide {TO}"), pay(1).to_string())
        .exits(1);
    let hook = event("pay", json!({ "n": 2 })).to_string();
    site.feed("vsl hook --agent a", hook).blocks("Rule: ask");
    let server = site.serve(TO);
    server.decide(&pay(3));
    site.request([4]);
    receiver.wait_until(|heard| heard.len() >= 5);
    assert_eq!(receiver.payments(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_total_that_nears_its_cap_with_every_call_is_told_of_once() {
    let limit =
        "[[limit]]\nname = 'cost'\namount = '90'\nactual = '0'\nmax = 100\nby = ['args.who']";
    let (site, receiver) = (Site::with_rules(limit), Receiver::start());
    site.vsl("activate --by dana");
    site.name_receiver(&receiver);
    site.send().exits(0);
    for who in ["ada", "ada", "bob", "ada"] {
        let allow = site.decide(&call("ask", json!({ "who": who })));
        site.decide(&outcome(&allow, true, json!({})));
    }
    site.send().exits(0);
    assert_eq!(types(&receiver), ["limit.near_cap"; 2]);
}

#[test]
fn a_choice_of_events_takes_nothing_from_another_choice() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    let only = |kinds: &str| site.sh(&format!("VSL_EVENTS={kinds} vsl notify --once {TO}"));
    only("halt").exits(0);
    only("answer,request").exits(0);
    site.request([1]);
    site.vsl("halt --all --by dana --reason why");
    only("halt").exits(0);
    only("request,answer").exits(0);
    assert_eq!(types(&receiver), ["halt.opened", "request.opened"]);
    only("halts").refuses("the kinds are request, vote");
}

#[test]
fn an_answer_that_lacks_authority_is_not_announced() {
    // A long ledger is asked through its index, and a short one is folded.
    for filler in [0, 2500] {
        let (site, receiver) = (Site::with_members(1), Receiver::start());
        site.feed("vsl decide --sync none", lines(&vec![lookup(); filler]));
        let ids = [500, 501].map(|it| site.decide(&refund(it))["approval_id"].clone());
        site.vsl(&format!("approve {} {DANA}", ids[0]));
        site.vsl(&format!("approve {} {DANA}", ids[1]));
        site.forge(|entries| remove(record(entries.last_mut().unwrap()), "signed"));
        site.decide(&lookup());
        assert_eq!(site.path(&format!("{LEDGER}.state")).exists(), filler > 0);
        site.name_receiver(&receiver);
        let ran = site.vsl(&format!("notify --once --since 1h --events answer {TO}"));
        ran.warns("lacks authority");
        let taken = receiver.taken();
        assert_eq!(taken.len(), 1);
        assert_eq!(taken[0]["data"]["approval_id"], ids[0]);
        assert_eq!(taken[0]["data"]["by"][0]["identified"], "signature");
    }
}

#[test]
fn long_arguments_are_left_out_and_erased_ones_are_not_sent() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    receiver.answers("503 Down");
    site.decide(&call("pay", json!({ "to": "ada@example.com" })));
    site.decide(&call("pay", json!({ "text": "x".repeat(100_000) })));
    site.send().exits(1);
    site.vsl("erase --containing ada@example.com --reason Asked --by dana");
    receiver.answers("200 OK");
    site.send().exits(0);

    let heard = receiver.heard();
    assert_eq!(heard[0].id(), heard[1].id());
    assert!(heard[0].body.contains("ada@") && !heard[1].body.contains("ada@"));
    assert_eq!(heard[1].json["data"]["erased"], true);
    let long = &heard[2].json["data"];
    assert_eq!(
        [&long["args"], &long["cut"]],
        [&Value::Null, &json!(["args"])]
    );
}

#[test]
fn no_address_or_secret_is_shown_stored_or_inherited() {
    let (site, receiver) = (Site::with_rules(RULES), Receiver::start());
    receiver.answers("500 Oops");
    let (url, secret) = (&receiver.url, secret('A'));
    let set = format!(
        "export VSL_WEBHOOK_URL={url} VSL_SLACK_URL={url}s VSL_TEAMS_URL={url}t COPY={url}s \
         VSL_WEBHOOK_SECRET={secret} KEPT={secret};"
    );
    let decide = format!("{set} vsl decide --notify 'env > env.heard'");
    let mut shown = vec![site.feed(&decide, pay(1).to_string()).exits(1)];
    for script in [
        "vsl notify --once".to_owned(),
        "vsl notify --help; vsl decide --help".to_owned(),
        "vsl mcp --agent a -- sh -c 'env > mcp.heard'".to_owned(),
        format!("cat env.heard mcp.heard {LEDGER}.cursor-*; ls"),
    ] {
        shown.push(site.sh(&format!("{set} {script}")));
    }
    assert!(shown[1].stderr.contains("answered 500") && shown[4].stderr.is_empty());
    site.write("long", "x".repeat(20_000));
    for (script, cause) in [
        (format!("vsl notify --slack-file {url}"), "give a file"),
        (
            format!("VSL_WEBHOOK_URL={url} vsl notify"),
            "needs a secret",
        ),
        (
            format!("{set} VSL_WEBHOOK_SECRET={PRIVATE_PATH} vsl notify"),
            "24 to 64 bytes",
        ),
        (
            format!("{set} vsl notify --webhook-secret-file {secret}"),
            "give a file",
        ),
        (
            format!("VSL_TEAMS_URL={PRIVATE_PATH} vsl notify"),
            "VSL_TEAMS_URL: the address",
        ),
        (format!("VSL_TEAMS_URL='{url} {url}' vsl decide"), "one URL"),
        // It is refused before the ledger is looked for, and nothing could be sent.
        (
            format!("VSL_SLACK_URL=http://chat.invalid/{PRIVATE_PATH} vsl notify --ledger none"),
            "plain http",
        ),
        (
            "vsl notify --slack-file long".to_owned(),
            "longer than 16 KiB",
        ),
        ("vsl notify".to_owned(), "no receiver"),
    ] {
        shown.push(site.sh(&script).refuses(cause));
    }
    let shown = format!("{shown:?}");
    assert!(
        !shown.contains(PRIVATE_PATH) && !shown.contains(&secret),
        "{shown}"
    );
}

#[test]
fn files_as_windows_saves_them_name_the_same_receiver() {
    let receiver = Receiver::start();
    let site = Site::sending_to(&receiver);
    site.request([1]);
    site.write("url", format!("\u{feff}{}\r\n", receiver.url));
    site.write("secret", format!("\u{feff}{}\r\n", secret('A')));
    site.send().exits(0);
    assert_eq!(receiver.payments(), [1]);
}
