//! `vsl checkpoint`, `verifier-key` and `verify --checkpoint`.

use serde_json::{Value, json};

use crate::forge::record;
use crate::support::{LEDGER, Site, VALUES, lookup, refund, text};
use crate::terminal::on_terminal;

const VERIFY: &str = "vsl verify --checkpoint note --key key.pub";

/// A ledger of ten entries, and the key `key`.
pub(crate) fn recorded() -> Site {
    let site = Site::support();
    site.keygen("key");
    site.decide_all(&[refund(50), refund(5000), refund(500), lookup(), lookup()]);
    site
}

fn signed() -> Site {
    let site = recorded();
    site.vsl("checkpoint --key key > note");
    site
}

/// Returns the JSON.
#[track_caller]
pub(crate) fn assert_refused(site: &Site, verify: &str, cause: &str, words: &str) -> Value {
    site.sh(verify)
        .exits(1)
        .prints("Not verified")
        .prints(words);
    let report = site.sh(&format!("{verify} --json")).exits(1).json();
    assert_eq!(
        (&report["ok"], text(&report, "cause")),
        (&json!(false), cause)
    );
    report
}

#[test]
fn a_checkpoint_is_the_bare_note_and_holds_for_a_ledger_that_has_grown() {
    let site = signed();
    let note = site.read("note");
    let origin = format!("vsl/{}", text(&site.entries()[0], "entry_hash"));
    assert!(note.starts_with(&format!("{origin}\n10\n")));
    assert!(note.contains(&format!("=\n\n\u{2014} {origin} ")));
    assert_eq!(on_terminal(&site, "vsl checkpoint --key key"), note);

    site.decide(&lookup());
    let report = site.sh(&format!("{VERIFY} --json")).exits(0).json();
    let fields = ["ok", "entries", "completeness", "proven_entries"].map(|key| &report[key]);
    assert_eq!(json!(fields), json!([true, 11, "up_to_checkpoint", 10]));
    site.sh(VERIFY)
        .prints(&site.fingerprint("key"))
        .prints("later: 1 entry here");
}

#[test]
fn either_form_of_the_note_and_of_the_key_verifies_however_it_was_saved() {
    let site = recorded();
    site.vsl("verifier-key --key key.pub > key.c2sp");
    assert_eq!(
        site.vsl("verifier-key --key key.pub --json").json()["verifier_key"],
        site.read("key.c2sp").trim()
    );
    for form in ["", "--json"] {
        let printed = site.vsl(&format!("checkpoint --key key {form}")).stdout;
        for saved in [
            format!("\u{feff}\r\n{}\r\n", printed.replace('\n', "\r\n")),
            printed,
        ] {
            site.write("note", saved);
            site.sh(VERIFY).exits(0);
            site.vsl("verify --checkpoint note --key key.c2sp");
        }
    }
}

#[test]
fn a_cut_a_rewrite_and_a_break_are_told_apart() {
    let site = signed();
    let (whole, values) = (site.read(LEDGER), site.read(VALUES));
    for kept in [6, 0] {
        site.forge(|entries| entries.truncate(kept));
        let report = assert_refused(&site, VERIFY, "cut", "covers 10 entries");
        let fields = ["entries", "completeness", "proven_entries"].map(|key| &report[key]);
        assert_eq!(json!(fields), json!([kept, "unproven", 0]));
    }
    site.write(LEDGER, &whole);
    site.write(VALUES, values);
    site.forge(|entries| record(&mut entries[2])["action"]["args"]["amount"] = 4000.into());
    assert_refused(&site, VERIFY, "rewritten", "not those that were signed");

    site.write(LEDGER, whole.replacen(r#""deny""#, r#""allow""#, 1));
    let report = assert_refused(&site, VERIFY, "broken", "line 3");
    assert_eq!(
        (&report["entries"], &report["line"]),
        (&json!(2), &json!(3))
    );
}

#[test]
fn another_ledger_a_wrong_key_and_damage_are_named() {
    let (site, other) = (signed(), signed());
    let note = site.read("note");
    site.write("other.jsonl", other.read(LEDGER));
    assert_refused(
        &site,
        &format!("{VERIFY} other.jsonl"),
        "other_ledger",
        "another ledger",
    );
    site.vsl("verifier-key other.jsonl --key key.pub > other.c2sp");
    let with_key = |key| format!("vsl verify --checkpoint note --key {key}");
    assert_refused(
        &site,
        &with_key("other.c2sp"),
        "other_ledger",
        "verifier key is for",
    );
    site.write("other.pub", other.read("key.pub"));
    assert_eq!(
        assert_refused(&site, &with_key("other.pub"), "wrong_key", "wrong key")["entries"],
        10
    );

    let wrapped = json!({ "ok": true, "checkpoint": note, "entries": 99 });
    for (damaged, words) in [
        (
            note.replace("\n10\n", "\n9\n"),
            "changed after it was signed",
        ),
        (
            note.split('\u{2014}').next().unwrap().to_owned(),
            "no signature",
        ),
        (String::new(), "empty"),
        (wrapped.to_string(), "neither a signed note"),
        (note.repeat(2000), "larger than the limit"),
    ] {
        site.write("note", damaged);
        assert_refused(&site, VERIFY, "damaged", words);
    }
}

#[test]
fn half_of_a_check_is_an_error_and_never_a_pass() {
    let site = signed();
    for (arguments, cause) in [
        ("--checkpoint note", "--key"),
        ("--certificate note", "--key"),
        ("--receipt note", "--key"),
        ("--key key.pub", "--checkpoint"),
        (
            "--checkpoint note --receipt note --key key.pub",
            "cannot be used with",
        ),
        (
            "--checkpoint note --certificate note --key key.pub",
            "cannot be used with",
        ),
        (
            "vsl-ledger.jsonl --receipt note --key key.pub",
            "cannot be used with",
        ),
        ("--checkpoint absent --key key.pub", "cannot read absent"),
        ("--checkpoint . --key key.pub", "cannot read the checkpoint"),
        ("absent --checkpoint note --key key.pub", "no ledger"),
    ] {
        site.sh(&format!("vsl verify {arguments}")).refuses(cause);
    }
}

#[test]
fn nothing_is_signed_for_a_ledger_that_is_broken_empty_or_not_on_disk() {
    let site = recorded();
    let id = text(&site.entries()[1], "decision_id").to_owned();
    site.write("empty", "");
    site.write(
        "broken",
        site.read(LEDGER).replace(r#""deny""#, r#""allow""#),
    );
    for command in ["checkpoint", "certify", &format!("receipt {id}")] {
        for (ledger, cause) in [("empty", "is empty"), ("broken", "broken at line")] {
            let command = format!("vsl {command} {ledger} --key key");
            let ran = site.sh(&command).exits(1);
            assert!(
                ran.stdout.is_empty() && ran.stderr.contains(cause),
                "{ran:?}"
            );
            assert_eq!(
                site.sh(&format!("{command} --json")).exits(1).json()["ok"],
                false
            );
        }
        site.sh(&format!(
            "cat {LEDGER} | vsl {command} /dev/stdin --key key"
        ))
        .refuses("not a regular file");
    }
}
