//! The ledger of format version 1 in `conformance-fixtures/v1/`, which every release must open,
//! replay and extend. Its files are never changed: if a test here fails, the code is wrong.
#![expect(
    unused_must_use,
    reason = "most steps matter only for what they record"
)]

mod messages;
mod story;
mod unmasked;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use vsl_governor::{Evidence, Scope, Verdict};
use vsl_ledger::Record;
use vsl_ledger::store::JsonlStore;

use self::story::{Stage, action, member, pay};
use crate::support::{LEDGER, Site, repository};

const SNAPSHOT: &str = "vsl-ledger.jsonl.snapshot";

fn copy() -> Site {
    copy_of("v1")
}

fn copy_of(fixture: &str) -> Site {
    let site = Site::empty();
    for file in fs::read_dir(repository().join("conformance-fixtures").join(fixture)).unwrap() {
        let file = file.unwrap();
        let name = file.file_name().into_string().unwrap();
        site.write(&name, fs::read(file.path()).unwrap());
    }
    site
}

fn expected(site: &Site) -> Value {
    serde_json::from_str(&site.read("expected.json")).unwrap()
}

/// A later release may say more.
fn says(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Object(wanted)) => wanted.iter().all(|(key, it)| says(&found[key], it)),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| says(a, b))
        }
        _ => found == wanted,
    }
}

#[test]
fn it_holds_every_kind_of_record() {
    let mut kinds = BTreeSet::new();
    let chain = vsl_ledger::read(&JsonlStore::new(copy().path(LEDGER)), |entry| {
        if let Some(Record::Current { kind, .. }) = entry.record() {
            kinds.insert(kind.into_owned());
        }
    });
    assert!(chain.unwrap().is_intact());
    let all = "activation answer ballot clock decision delegation fallback follower forget grant \
               halt handover lift outcome repair revocation";
    assert_eq!(kinds, all.split(' ').map(Into::into).collect());
}

#[test]
fn it_verifies_with_its_signed_documents() {
    let site = copy();
    for document in [
        "--checkpoint checkpoint.txt",
        "--receipt receipt.json",
        "--certificate certificate.json",
    ] {
        site.sh(&format!("vsl verify {document} --key signer.pub"))
            .exits(0);
    }
}

#[test]
fn it_is_audited_and_replayed_as_it_was() {
    let site = copy();
    let expected = expected(&site);
    for (key, command) in [
        ("audit", "vsl audit --json"),
        ("replay", "vsl replay --accept-unverifiable --json"),
    ] {
        let found = site.sh(command).json();
        assert!(says(&found, &expected[key]), "{found:#}");
    }
    site.sh("vsl report --out report.html").exits(1);
    let page = site.read("report.html");
    for act in ["3 approvals", "1 rejection", "granted", "revoked"] {
        assert!(page.contains(act), "{act}");
    }
}

#[test]
fn its_state_binds_a_new_writer_with_or_without_its_snapshot() {
    for has_snapshot in [true, false] {
        let site = copy();
        if !has_snapshot {
            fs::remove_file(site.path(SNAPSHOT)).unwrap();
        }
        let expected = expected(&site);
        let stage = Stage::after_the_story(&site);
        let governor = &stage.governor;
        let status = json!(governor.status().unwrap());
        assert!(says(&status, &expected["status"]), "{status:#}");

        let stopped_by = |action| stage.stop(action).rule().unwrap().to_owned();
        assert_eq!(stopped_by(action("rogue", "look")), "vsl:halted");
        assert_eq!(stopped_by(pay(700)), "vsl:rejected");
        assert_eq!(stopped_by(pay(199)), "budget");
        assert_eq!(stopped_by(action("support", "flaky")), "flaky");
        assert_eq!(stopped_by(action("support", "mail")), "tainted");
        assert_eq!(stopped_by(action("worker", "close")), "vsl:forbidden");
        assert_eq!(stopped_by(action("helper", "close")), "may-close");
        let card = |number: &str| action("support", "charge").with_args(json!({ "card": number }));
        assert_eq!(stopped_by(card("4111")), "per-card");
        stage.allow(card("5500"));
        stage.allow(action("support", "close"));
        stage.allow(action("support", "sign"));
        assert_eq!(
            stage.stop(action("support", "sign")).verdict(),
            Verdict::Escalate
        );

        let token = expected["token"].as_str().unwrap();
        stage.allow(pay(1).redeeming(token, "kept", "bank"));
        assert_eq!(
            stopped_by(pay(1).redeeming(token, "kept", "bank")),
            "vsl:token"
        );
        assert_eq!(stage.desk.fetch("worker", 0).unwrap().count(), 2);

        // Dana's vote is on record, so this one makes the quorum.
        let (rogue, why) = (
            Scope::Agent("rogue".into()),
            Evidence::new("c", "p").unwrap(),
        );
        assert!(
            governor
                .re_enable(rogue, member("eli"), &why)
                .unwrap()
                .is_done()
        );
        site.sh("vsl audit").exits(0);
        site.sh("vsl replay --accept-unverifiable").exits(0);
    }
}

#[test]
fn the_command_extends_it_today_under_the_same_policy_file() {
    let site = copy();
    let pay =
        |amount: u32| json!({ "agent": "support", "tool": "pay", "args": { "amount": amount } });
    assert_eq!(site.ask(&pay(199)), "deny budget");
    assert_eq!(site.ask(&pay(1)), "allow");
    site.sh("vsl verify --checkpoint checkpoint.txt --key signer.pub")
        .exits(0);
    site.sh("vsl replay --accept-unverifiable").exits(0);
}
