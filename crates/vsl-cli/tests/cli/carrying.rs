//! Values and seals on their way through `vsl export`, `vsl import`, a server and a receipt.

use std::fs;
use std::sync::Arc;

use serde_json::json;
use vsl_ledger::store::JsonlStore;
use vsl_ledger::{Draft, EntryType, Ledger};
use vsl_testkit::postgres_url;

use crate::support::{LEDGER, Site, call, refund, text};

const ANN: &str = "ann@example.org";
const BOB: &str = "bob@example.org";

impl Site {
    /// Records a decision about `person`, and gives its id.
    fn look_up(&self, person: &str) -> String {
        let decision = self.decide(&call("lookup_order", json!({ "customer": person })));
        text(&decision, "decision_id").to_owned()
    }

    fn erase_person(&self, person: &str) {
        self.vsl(&format!(
            "erase --containing {person} --reason asked --by dana"
        ));
    }

    fn archive_all(&self) {
        let now = jiff::Timestamp::now();
        self.vsl(&format!("archive --before {now} --to archive --by dana"));
    }

    /// Which of the two people the ledger, which must pass its audit, still has in any of its parts.
    fn people_in(&self, ledger: &str) -> [bool; 2] {
        self.vsl(&format!("audit {ledger}"));
        self.vsl(&format!("export {ledger} --out seen"));
        let seen = self.sh("cat seen*; rm seen*").exits(0).stdout;
        [ANN, BOB].map(|it| seen.contains(it))
    }
}

/// Runs `check` on a ledger about two people, with the quoted name of a new file or database ledger.
fn for_each_target(check: impl Fn(&Site, &str)) {
    let url = postgres_url().unwrap();
    for target in ["copy.jsonl", &url] {
        let site = Site::support();
        site.decide(&refund(100));
        site.look_up(ANN);
        site.look_up(BOB);
        check(&site, &format!("'{target}'"));
    }
}

#[test]
fn values_go_there_and_back_and_the_chain_alone_is_no_source() {
    for_each_target(|site, target| {
        site.vsl("export --chain-only --out chain.jsonl")
            .prints("the chain alone");
        assert_eq!(site.sh("ls chain*").stdout, "chain.jsonl\n");
        assert!(!site.read("chain.jsonl").contains(ANN));
        let printed = site.vsl("export");
        assert!(printed.stderr.contains("the chain alone"));
        assert_eq!(printed.stdout, site.read("chain.jsonl"));
        site.vsl("verify chain.jsonl");

        site.vsl("export --out altered.jsonl");
        site.edit("altered.jsonl.values", ANN, BOB);
        for source in ["chain.jsonl", "altered.jsonl"] {
            site.sh(&format!("vsl import {source} --ledger {target}"))
                .refuses("export --out");
        }
        site.sh(&format!("vsl verify {target}"))
            .refuses("there is no ledger");

        site.vsl(&format!("import {LEDGER} --ledger {target}"));
        site.vsl(&format!("replay {target}"));
        site.vsl(&format!("export {target} --out back.jsonl"));
        assert_eq!(
            site.read("back.jsonl.values"),
            site.read(&format!("{LEDGER}.values"))
        );
    });
}

#[test]
fn an_erasure_goes_with_the_entries_that_record_it() {
    for_each_target(|site, target| {
        site.vsl(&format!("import {LEDGER} --ledger {target}"));
        let before = site.read(&format!("{LEDGER}.values"));
        site.erase_person(ANN);
        // An old backup of the values, with those of the order after them.
        let after = site.read(&format!("{LEDGER}.values"));
        site.write(
            &format!("{LEDGER}.values"),
            before.clone() + after.split_at(before.len()).1,
        );

        assert_eq!(site.people_in(target), [true, true]);
        site.vsl(&format!("import {LEDGER} --ledger {target}"));
        assert_eq!(site.people_in(target), [false, true]);
        site.vsl(&format!("import {LEDGER} --ledger new.jsonl"));
        assert!(!site.read("new.jsonl.values").contains(ANN));
        let ran = site.feed(
            &format!("vsl decide --ledger {target}"),
            refund(1).to_string(),
        );
        assert_eq!(ran.rulings(), ["allow"]);
    });
}

#[test]
fn lost_values_come_back_from_an_older_export_but_not_the_erased() {
    let site = Site::support();
    site.look_up(ANN);
    site.look_up(BOB);
    site.vsl("export --out old.jsonl");
    site.erase_person(ANN);
    site.vsl("export --out new.jsonl");
    let (chain, values) = (site.read(LEDGER), format!("{LEDGER}.values"));
    fs::remove_file(site.path(&values)).unwrap();
    site.sh("vsl audit").exits(1);

    site.vsl("import old.jsonl")
        .prints("Restored the values of");
    assert_eq!(
        [ANN, BOB].map(|it| site.read(&values).contains(it)),
        [false, true]
    );
    site.vsl("import new.jsonl");
    assert_eq!(site.people_in(LEDGER), [false, true]);
    assert_eq!(site.read(LEDGER), chain);
    site.sh("vsl import old.jsonl")
        .refuses("holds entries that");
}

#[test]
fn a_sealed_ledger_starts_a_new_one_or_extends_one_that_reaches_its_seal() {
    for_each_target(|site, target| {
        site.vsl(&format!("import {LEDGER} --ledger short.jsonl"));
        site.decide(&refund(20));
        site.vsl(&format!("import {LEDGER} --ledger whole.jsonl"));
        site.archive_all();
        site.sh("vsl export").refuses("--archive FOLDER");
        site.sh(&format!("vsl import {LEDGER} --ledger short.jsonl"))
            .refuses("starts from a seal");

        site.vsl("export --out sealed.jsonl")
            .prints("sealed.jsonl.seal-");
        site.vsl(&format!("import sealed.jsonl --ledger {target}"));
        site.decide(&refund(3));
        site.erase_person(ANN);
        site.vsl("expire --archive archive");
        site.vsl("export --archive archive --out history.jsonl");
        for (source, ledger) in [
            (LEDGER, target),
            (LEDGER, "whole.jsonl"),
            ("history.jsonl", "short.jsonl"),
        ] {
            site.vsl(&format!("import {source} --ledger {ledger}"));
            assert!(!site.people_in(ledger)[0], "{ledger}");
            let status = site.vsl(&format!("status --json --ledger {ledger}")).json();
            assert_eq!(status["totals"][0]["used"], site.used(), "{ledger}");
            let ran = site.feed(
                &format!("vsl decide --ledger {ledger}"),
                refund(1).to_string(),
            );
            assert_eq!(ran.rulings(), ["allow"], "{ledger}");
        }

        site.vsl("export --chain-only --out chain.jsonl");
        site.vsl("verify chain.jsonl");
        assert!(!site.sh("cat chain*").exits(0).stdout.contains(BOB));
        site.vsl("report --out report.html");
        assert!(
            site.read("report.html")
                .contains("A seal stands for the first")
        );
    });
}

#[test]
fn an_erasure_that_nobody_signed_takes_nothing_from_an_import() {
    let site = Site::with_members(1);
    site.look_up(ANN);
    site.vsl(&format!("import {LEDGER} --ledger copy.jsonl"));
    let lax = Site::support();
    lax.look_up(ANN);
    lax.erase_person(ANN);
    let mut ledger = Ledger::new(Arc::new(JsonlStore::new(site.path(LEDGER))));
    let mut records = lax
        .entries()
        .into_iter()
        .map(|mut it| it["payload"]["vsl"].take());
    let mut erasure = records.find(|it| it.get("erasure").is_some()).unwrap();
    erasure["erasure"].as_object_mut().unwrap().remove("values");
    erasure["erasure"]["reason"] = "forged".into();
    erasure["erasure"]["records"] = json!([[0, 99]]);
    let forged = Draft::new(EntryType::HumanAuthorisedTransition, "vsl:governor");
    ledger.append(forged.with("vsl", &erasure)).unwrap();
    // A writer cannot record that it has carried out the order, but a forger can.
    let done =
        Draft::monitor("vsl:governor", false).with_record("destroyed", &json!({ "entries": 99 }));
    ledger.append(done).unwrap();

    for target in ["copy.jsonl", "new.jsonl"] {
        site.vsl(&format!("import {LEDGER} --ledger {target}"));
        assert_eq!(
            site.read(&format!("{target}.values")),
            site.read(&format!("{LEDGER}.values"))
        );
    }
}

#[test]
fn a_server_gives_values_and_its_seal_and_forgets_what_is_erased() {
    let site = Site::support();
    site.keygen("key");
    let server = site.serve("--key key");
    let url = &server.url;
    let (ann, bob) = (site.look_up(ANN), site.look_up(BOB));
    let shows = |path: &str| [ANN, BOB].map(|it| server.curl(path, "").stdout.contains(it));
    let receipt = |id: &str| {
        server.curl(&format!("/v1/decisions/{id}/receipt"), "-o receipt");
        site.vsl("verify --receipt receipt --key key.pub").stdout
    };
    assert_eq!(
        [shows("/v1/events"), shows("/v1/entries")],
        [[true, true]; 2]
    );
    assert_eq!(shows("'/v1/entries?values=false'"), [false, false]);
    assert!(receipt(&ann).contains(ANN));

    site.erase_person(ANN);
    assert_eq!(
        [shows("/v1/events"), shows("/v1/entries")],
        [[false, true]; 2]
    );
    assert!(!receipt(&ann).contains(ANN) && receipt(&bob).contains(BOB));
    assert_eq!(site.people_in(url), [false, true]);
    server.curl("/v1/checkpoint", "-o small");

    site.look_up("somebody");
    site.archive_all();
    let later = site.look_up(BOB);
    assert!(receipt(&later).contains(BOB));
    server.curl("/v1/checkpoint", "-o large");
    site.vsl(&format!("verify {url} --checkpoint large --key key.pub"));
    site.vsl("verify --archive archive --checkpoint large --key key.pub");
    site.vsl("verify --archive archive --checkpoint small --key key.pub");
    site.sh("vsl verify --checkpoint small --key key.pub")
        .refuses("--archive FOLDER");
    site.sh(&format!("vsl receipt {bob} --key key"))
        .refuses("--archive FOLDER");
    site.vsl(&format!("receipt {bob} --key key --archive archive"))
        .prints(BOB);

    site.vsl(&format!("import {url} --ledger copy.jsonl"));
    assert_eq!(site.read("copy.jsonl"), site.read(LEDGER));
    assert_eq!(site.people_in("copy.jsonl"), [false, true]);
}
