//! The ledger in `conformance-fixtures/v1-unmasked/`, which holds in clear what is now masked or
//! keyed. Its halts, totals, facts and rejections still bind, in a file and in PostgreSQL.

use std::fmt::Write as _;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;
use vsl_front::ledger::{self, Search};
use vsl_governor::{Decider as _, Governor, Request};
use vsl_testkit::Postgres;

use super::story::START;
use super::{copy_of, expected, says};
use crate::support::{LEDGER, Site, outcome, ruling, text};

/// Runs `check` on a copy of the fixture, and then on its lines as the first release's rows.
fn for_each_store(check: impl Fn(&Site, &str)) {
    check(&copy_of("v1-unmasked"), LEDGER);

    let (site, database) = (copy_of("v1-unmasked"), Postgres::start().unwrap());
    let mut sql = format!("CREATE SCHEMA vsl; {}", site.read("schema.sql"));
    sql += "INSERT INTO vsl.ledgers VALUES ('default');
        CREATE ROLE vsl_writer LOGIN;
        GRANT USAGE ON SCHEMA vsl TO vsl_writer;
        GRANT SELECT ON ALL TABLES IN SCHEMA vsl TO vsl_writer;
        GRANT INSERT ON vsl.entries, vsl.ledgers, vsl.snapshots TO vsl_writer;
        GRANT UPDATE ON vsl.snapshots TO vsl_writer;";
    for (position, line) in site.read(LEDGER).lines().enumerate() {
        let line = format!("convert_to($line${line}$line$, 'UTF8')");
        write!(
            sql,
            "INSERT INTO vsl.entries VALUES ('default', {position}, {line});"
        )
        .unwrap();
    }
    database.sql(&sql).unwrap();
    site.sh(&format!("rm {LEDGER}")).exits(0);
    let writer = database.url().replace("postgres@", "vsl_writer@");
    site.vsl(&format!("verify '{writer}'"));
    site.sh(&format!("vsl expire --ledger '{writer}'"))
        .refuses("only their owner can upgrade them");
    site.vsl(&format!("expire --ledger '{}'", database.url()));
    check(&site, &writer);
}

#[test]
fn it_verifies_and_replays_as_it_did() {
    for_each_store(|site, ledger| {
        site.vsl("check");
        site.vsl(&format!("verify '{ledger}'"));
        let replay = site
            .vsl(&format!("replay '{ledger}' --accept-unverifiable --json"))
            .json();
        assert!(says(&replay, &expected(site)["replay"]), "{replay:#}");
    });
}

#[test]
fn what_follows_gets_the_first_releases_rulings() {
    for_each_store(|site, ledger| {
        let place = format!("--policy vsl.toml --ledger '{ledger}'");
        let (expected, before) = (expected(site), site.vsl(&format!("export {place}")).stdout);
        let decide = |request: &Value| {
            site.feed(&format!("vsl decide {place}"), request.to_string())
                .json()
        };
        let mut waiting = None;
        for line in site.read("sequel.jsonl").lines() {
            let step: Value = serde_json::from_str(line).unwrap();
            let answer = decide(&step["request"]);
            assert_eq!(ruling(&answer), step["ruling"], "{line}: {answer}");
            assert!(answer["error"].is_null(), "{line}: {answer}");
            if answer["approval_id"] == expected["waiting"] {
                waiting = Some(step["request"].clone());
            }
        }
        site.vsl(&format!(
            "approve {} --by dana {place}",
            text(&expected, "waiting")
        ));
        assert_eq!(ruling(&decide(&waiting.unwrap())), "allow");

        assert!(
            site.vsl(&format!("export {place}"))
                .stdout
                .starts_with(&before)
        );
        site.vsl(&format!(
            "re-enable rogue --by dana --root-cause why --proposal how {place}"
        ));
        site.vsl(&format!("audit {place}"));
        site.vsl(&format!("replay --accept-unverifiable {place}"));
    });
}

#[test]
fn its_token_is_good_once() {
    for_each_store(|site, ledger| {
        let search = Search {
            ledger: Some(if ledger == LEDGER {
                site.path(LEDGER)
            } else {
                ledger.into()
            }),
            ..Search::default()
        };
        let builder = Governor::builder(search.find().unwrap().store);
        let governor = ledger::equip(builder, None)
            .clock(|| UNIX_EPOCH + START + Duration::from_secs(1))
            .build();
        let redemption = expected(site)["redemption"].to_string();
        for code in ["AUTHORIZED_AT_WRITE", "TOKEN_USED"] {
            let answers = governor.submit_blocking(vec![Request::parse(redemption.as_bytes())]);
            assert_eq!(serde_json::json!(answers)[0]["code"], code, "{answers:?}");
        }
    });
}

#[test]
fn a_loop_that_was_under_way_is_counted_afresh() {
    let site = copy_of("v1-unmasked");
    let watch = serde_json::json!({
        "agent": "a", "run": "circling", "tool": "watch", "args": { "password": "not-a-real-one" },
    });
    for _ in 0..3 {
        site.decide_all(&[outcome(&site.decide(&watch), true, 12345)])
            .exits(0);
    }
    assert_eq!(site.ask(&watch), "deny slow-to-stick");
}

#[test]
fn an_approved_call_that_holds_a_credential_is_asked_about_again() {
    let site = copy_of("v1-unmasked");
    let password = "not-a-real-one";
    let command = format!("PASSWORD={password} make approved");
    let shell = serde_json::json!({
        "agent": "a", "run": "r1", "tool": "shell", "args": { "command": command, "password": password },
    });
    let held = site.decide(&shell);
    site.vsl(&format!("approve {} --by dana", text(&held, "approval_id")));
    assert_eq!(site.ask(&shell), "allow");
    assert_eq!(site.ask(&shell), "escalate shell");
}

#[test]
fn its_records_are_kept_until_their_archive_is_destroyed_and_then_still_bind() {
    let (site, password) = (copy_of("v1-unmasked"), "not-a-real-one");
    let sequel = site.read("sequel.jsonl");
    site.sh("rm sequel.jsonl expected.json").exits(0);
    let erase = format!("erase --containing {password} --reason asked --by dana --json");
    let done = site.vsl(&erase).json();
    assert_eq!(done["erased"], 0);
    assert!(text(&done["kept"][0], "reason").contains("format 1"));

    site.vsl("archive --before 0s --to archive --by dana");
    site.vsl("replay --accept-unverifiable --archive archive");
    site.sh("rm -r archive").exits(0);
    site.vsl(&erase);
    site.sh(&format!("grep -rl {password} .")).exits(1);
    for line in sequel.lines() {
        let step: Value = serde_json::from_str(line).unwrap();
        let is_allowed = site.ask(&step["request"]) == "allow";
        assert!(!is_allowed || step["ruling"] == "allow", "{line}");
    }
}

#[test]
fn an_order_from_before_its_seal_takes_nothing_that_its_totals_need() {
    let site = copy_of("v1-unmasked");
    site.vsl("erase --before 0s --reason asked --by dana");
    site.vsl("confirm-time --by dana");
    site.vsl("archive --before 0s --to archive --by dana");
    site.vsl("expire; rm -f *.snapshot");
    for line in site.read("sequel.jsonl").lines().take(5) {
        let step: Value = serde_json::from_str(line).unwrap();
        assert_eq!(site.ask(&step["request"]), step["ruling"], "{line}");
    }
}
