//! `vsl export` and `vsl import`.

use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::fs::MetadataExt as _;

use serde_json::json;
use vsl_testkit::postgres_url;

use crate::support::{LEDGER, Site, call, lookup, refund, repository, text};

/// A site whose ledger has a few decisions, and that ledger's text.
fn used_site() -> (Site, String) {
    let site = Site::support();
    let odd = call("lookup_order", json!({ "note": "é \u{202e} \u{1b}[2J 😀" }));
    site.decide_all(&[refund(100), odd, lookup()]);
    let ledger = site.read(LEDGER);
    (site, ledger)
}

fn first_lines(ledger: &str, count: usize) -> String {
    ledger.split_inclusive('\n').take(count).collect()
}

/// Runs `check` with the quoted name of a new file, and then of a new ledger in a database.
fn for_each_target(check: impl Fn(&Site, &str, &str)) {
    let url = postgres_url().unwrap();
    for target in ["copy.jsonl", &url] {
        let (site, ledger) = used_site();
        check(&site, &ledger, &format!("'{target}'"));
    }
}

fn exported(site: &Site, target: &str) -> String {
    site.sh(&format!("vsl export {target}")).exits(0).stdout
}

#[test]
fn a_ledger_goes_there_and_back_with_its_bytes_and_its_charges() {
    for_each_target(|site, ledger, target| {
        let import = format!("vsl import {LEDGER} --ledger {target} --json");
        let imported = site.sh(&import).exits(0).json();
        assert_eq!(imported["added"], ledger.lines().count());
        assert_eq!(site.sh(&import).exits(0).json()["added"], 0);

        let export = format!("vsl export {target} --out back.jsonl");
        site.sh(&export).exits(0).prints("to back.jsonl");
        assert_eq!(site.read("back.jsonl"), ledger);
        let status = site.sh(&format!("vsl status --json --ledger {target}"));
        assert_eq!(status.exits(0).json()["totals"][0]["used"], site.used());
        assert!(!site.used().is_null());
    });
}

#[test]
fn its_key_goes_with_it_so_a_rejection_of_a_masked_call_still_binds() {
    for_each_target(|site, _, target| {
        let mut held = refund(500);
        held["args"]["password"] = "not-a-real-one".into();
        let request = site.decide(&held);
        site.vsl(&format!(
            "reject {} --by dana",
            text(&request, "approval_id")
        ));
        site.vsl(&format!("import {LEDGER} --ledger {target}"));
        site.vsl(&format!("export {target} --out back.jsonl"))
            .prints("back.jsonl.key");
        assert_eq!(
            site.read("back.jsonl.key"),
            site.read(&format!("{LEDGER}.key"))
        );
        site.vsl("import back.jsonl --ledger again.jsonl");
        for ledger in [target, "again.jsonl"] {
            let ran = site.feed(&format!("vsl decide --ledger {ledger}"), held.to_string());
            assert_eq!(ran.rulings(), ["deny vsl:rejected"]);
        }

        // A server brings no key, and the call is stopped all the same.
        let server = site.serve("");
        site.vsl(&format!("import {} --ledger served.jsonl", server.url));
        let again = || site.feed("vsl decide --ledger served.jsonl", held.to_string());
        again().refuses("key is missing");
        site.vsl("import back.jsonl --ledger served.jsonl");
        assert_eq!(again().rulings(), ["deny vsl:rejected"]);
    });
}

#[test]
fn an_import_extends_a_prefix_and_nothing_else() {
    for_each_target(|site, ledger, target| {
        site.sh(&format!("cp {LEDGER}.values source.jsonl.values"))
            .exits(0);
        let import = |text: &str| {
            site.write("source.jsonl", text);
            site.sh(&format!("vsl import source.jsonl --ledger {target}"))
        };
        let start = first_lines(ledger, 3);
        import(&start).exits(0).prints("Added 3 entries");

        import(&first_lines(ledger, 2)).refuses("holds entries that");
        import(&used_site().1).refuses("holds entries that");
        import(&format!("{ledger}{start}")).refuses("is broken at line");
        import(ledger.split_at(ledger.len() - 9).0).refuses("stops short in line");
        import("\n").refuses("has no entries");
        assert_eq!(exported(site, target), start);

        let resaved = format!("\u{feff}{}", ledger.replace('\n', "\r\n\r\n"));
        import(&resaved).exits(0);
        assert_eq!(exported(site, target), ledger);
    });
}

#[test]
fn a_broken_source_leaves_no_ledger_and_no_export() {
    for_each_target(|site, ledger, target| {
        site.write("broken.jsonl", format!("{ledger}{{}}\n"));
        let before = site.files();
        site.sh(&format!("vsl import broken.jsonl --ledger {target}"))
            .refuses("is broken at line");
        site.sh(&format!("vsl verify {target}"))
            .refuses("there is no ledger");
        site.sh("vsl export broken.jsonl --out copy.jsonl")
            .refuses("is broken at line");
        assert_eq!(site.files(), before);
    });
}

#[test]
fn an_import_gives_way_to_a_writer_that_got_there_first() {
    // A pipe brings no values, and the first release's records need none.
    let released = repository().join("conformance-fixtures/v1").join(LEDGER);
    let ledger = fs::read_to_string(released).unwrap();
    for_each_target(|site, _, target| {
        site.sh("mkfifo slow").exits(0);
        let mut import = site.start(&format!("vsl import slow --ledger {target} --json"));
        // Opening returns once the import has looked at its target and turned to its source.
        let mut slow = File::create(site.path("slow")).unwrap();
        site.vsl(&format!("activate --by dana --ledger {target}"));
        let decided = exported(site, target);

        slow.write_all(ledger.as_bytes()).unwrap();
        drop(slow);
        let refusal = import.next().to_string();
        assert!(refusal.contains("changed during the import"), "{refusal}");
        assert_eq!(import.finish(), Some(2));
        assert_eq!(exported(site, target), decided);
    });
}

#[test]
fn an_imported_file_keeps_its_link_its_owner_and_its_permissions() {
    let (site, ledger) = used_site();
    site.write("real.jsonl", first_lines(&ledger, 1));
    site.sh("chmod 640 real.jsonl && ln -s real.jsonl link.jsonl")
        .exits(0);
    // Only root can give a file away. Anyone else may still have a second group.
    site.sh("chown 1:2 real.jsonl || chgrp $(id -G | awk '{ print $NF }') real.jsonl")
        .exits(0);
    let standing = || {
        let file = fs::metadata(site.path("real.jsonl")).unwrap();
        (file.uid(), file.gid(), file.mode() & 0o777)
    };
    let (owner, group, _) = standing();
    site.sh(&format!("vsl import {LEDGER} --ledger link.jsonl"))
        .exits(0);
    assert_eq!(site.read("real.jsonl"), ledger);
    assert_eq!(standing(), (owner, group, 0o640));
}

#[test]
fn an_export_overwrites_nothing() {
    let (site, _) = used_site();
    site.write("taken", "mine");
    site.sh("vsl export --out taken").refuses("already exists");
    assert_eq!(site.read("taken"), "mine");
    site.write("copy.key", "mine");
    site.sh("vsl export --out copy")
        .refuses("copy.key already exists");
    assert_eq!(site.read("copy.key"), "mine");
    assert!(!site.path("copy").exists());
}

#[test]
fn an_export_leaves_out_an_interrupted_write_and_says_so() {
    let (site, ledger) = used_site();
    site.write(LEDGER, format!("{ledger}{{\"entry_"));
    let export = site.sh("vsl export").exits(0);
    assert!(export.stderr.contains("an interrupted write"), "{export:?}");
    assert_eq!(export.stdout, ledger);
}
