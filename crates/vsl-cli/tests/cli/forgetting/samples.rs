//! The samples in `conformance-fixtures/values/`, as VSL and an outsider judge them.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use vsl_ledger::Digest;

use super::{ADA, BOB, Shop, about};
use crate::forge::{last, record, rehash};
use crate::support::{LEDGER, Site, VALUES, repository, text};

const POLICY: &str = r#"[specification]
name = "shop"
allow = ["refund"]

[[limit]]
name = "per-customer"
amount = "args.amount"
by = ["args.customer"]
max = 100
"#;

const SEAL: &str = "vsl-ledger.jsonl.seal-4";

#[test]
fn the_samples_are_judged_as_their_cases_say() {
    check(&repository().join("conformance-fixtures/values"));
}

/// `FIXTURE` names a folder to keep them in.
#[test]
fn so_are_those_that_this_build_writes() {
    let scratch = Site::empty();
    let folder = env::var_os("FIXTURE").map_or_else(|| scratch.path("values"), Into::into);
    write(&folder);
    check(&folder);
}

fn check(folder: &Path) {
    let outsider = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/forgetting/outsider.py");
    let cases = fs::read_to_string(folder.join("cases.json")).unwrap();
    let cases: Vec<Value> = serde_json::from_str(&cases).unwrap();
    assert_eq!(cases.len(), 10);
    for case in cases {
        let site = Site::empty();
        for layer in case["folders"].as_array().unwrap() {
            let layer = folder.join(layer.as_str().unwrap());
            site.sh(&format!("cp -R '{}/.' .", layer.display()))
                .exits(0);
        }
        let found = site.sh(&format!("python3 '{}'", outsider.display()));
        assert_eq!(found.exits(0).json(), case["expect"], "{case}");
        let audit = site.sh("vsl audit $(test -d archive && echo --archive archive)");
        let is_good = case["expect"] == expect(&[], None);
        assert_eq!(
            audit.code == Some(0),
            is_good,
            "{}: {audit:?}",
            text(&case, "about")
        );
    }
}

fn expect(wrong_values: &[u64], failed_step: Option<u8>) -> Value {
    json!({ "wrong_values": wrong_values, "failed_step": failed_step })
}

fn write(folder: &Path) {
    let shop = Shop::with_policy(POLICY);
    let (site, mut cases) = (&shop.site, Vec::new());
    // The first of `folders` is the good ledger, and the last gets `files`.
    let mut keep = |folders: &[&str], files: &str, about: &str, expect: Value| {
        let to = folder.join(folders.last().unwrap());
        let to = to.display();
        site.sh(&format!("mkdir -p '{to}' && cp -R {files} '{to}'"))
            .exits(0);
        site.sh(&format!(
            "cp -R '{}/.' .",
            folder.join(folders[0]).display()
        ))
        .exits(0);
        cases.push(json!({ "about": about, "folders": folders, "expect": expect }));
    };

    for customer in [ADA, BOB, "cy@example.com"] {
        shop.decide(&about("refund", customer));
    }
    let third = jiff::Timestamp::now();
    shop.erase(&format!("--containing {ADA}"));
    let files = format!("{LEDGER} {VALUES} {LEDGER}.tip");
    keep(
        &["erased"],
        &files,
        "An order erased the values of entry 1.",
        expect(&[], None),
    );
    site.edit(VALUES, BOB, "eve@example.com");
    keep(
        &["erased", "altered"],
        VALUES,
        "A value is altered.",
        expect(&[2], None),
    );
    site.sh(&format!("sed '/^3 said/d' {VALUES} > new; mv new {VALUES}"));
    keep(
        &["erased", "missing"],
        VALUES,
        "A part is missing, with no order.",
        expect(&[3], None),
    );
    let values = site.read(VALUES);
    let said = |sequence: &str| {
        values
            .lines()
            .find_map(|it| it.strip_prefix(sequence))
            .unwrap()
    };
    let (second, other) = (said("2 said"), said("3 said"));
    site.write(
        VALUES,
        values
            .replace(second, "\0")
            .replace(other, second)
            .replace('\0', other),
    );
    keep(
        &["erased", "swapped"],
        VALUES,
        "Two entries' values are swapped.",
        expect(&[2, 3], None),
    );

    shop.vsl(&format!("archive --before {third} --to archive --by dana"));
    site.sh("rm -f archive/.*lock archive/*lock");
    let files = format!("{LEDGER} {VALUES} {SEAL} archive");
    keep(
        &["sealed"],
        &files,
        "The first four entries are archived.",
        expect(&[], None),
    );
    site.edit(SEAL, "\"60\"", "\"10\"");
    keep(
        &["sealed", "lowered"],
        SEAL,
        "A total in the seal is lowered.",
        expect(&[], Some(1)),
    );
    for (name, part, about) in [
        (
            "renamed",
            "state-said",
            "A value of the seal's state is altered.",
        ),
        (
            "reworded",
            "said",
            "A value of an entry that the seal carries is altered.",
        ),
    ] {
        site.sh(&format!(
            "sed '/^2 {part} /s/bob/eve/' {SEAL} > new; mv new {SEAL}"
        ));
        keep(&["sealed", name], SEAL, about, expect(&[], Some(3)));
    }
    let files = format!("{LEDGER} {SEAL}");
    for (name, place, about, step) in [
        (
            "misplaced",
            "/last/entry_hash",
            "The seal follows another entry, and the order is forged to match.",
            2,
        ),
        (
            "rerooted",
            "/peaks/0",
            "The seal has a false peak, and the order is forged to match.",
            4,
        ),
    ] {
        forge_seal(site, place);
        keep(&["sealed", name], &files, about, expect(&[], Some(step)));
    }
    fs::write(folder.join("cases.json"), format!("{:#}\n", json!(cases))).unwrap();
}

/// Zeroes the hash at `place` in the seal's header, and has the live ledger name that seal.
fn forge_seal(site: &Site, place: &str) {
    let header: Value = site.read(SEAL).lines().next().unwrap().parse().unwrap();
    let (seal, hash) = (site.read(SEAL), header.pointer(place).unwrap().to_string());
    let seal = seal.replacen(&hash, &json!(Digest::ZERO).to_string(), 1);
    let mut entries = site.entries();
    let at = last(&entries, "archive");
    record(&mut entries[at])["seal"] = json!(Digest::of(seal.lines().next().unwrap()));
    rehash(&mut entries);
    site.write_entries(LEDGER, &entries);
    site.write(SEAL, seal);
}
