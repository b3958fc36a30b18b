//! Receipts, and what their holder might do to them.

use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use vsl_ledger::store::JsonlStore;
use vsl_ledger::{Entry, read};
use vsl_proof::{Error, Receipt, VerifiedReceipt};

use crate::support::{Keygen, Scratch, assert_refused, entries, key, other_key, resaved};

/// Entries 1, 2 and 9 are of the decision `ours`, and entry 3 is of none.
fn decisions(count: usize) -> Scratch {
    let of = |number| match number {
        1 | 2 | 9 => json!({
            "entry_id": format!("e{number}"), "decision_id": "ours", "payload": { "amount": 500 },
        }),
        3 => json!({ "entry_id": "secret", "payload": { "secret": "ours" } }),
        _ => json!({
            "entry_id": format!("secret-{number}"), "decision_id": format!("ours-secret-{number}"),
            "identity_key": "secret", "payload": { "secret": number },
        }),
    };
    Scratch::of(&(0..count).map(of).collect::<Vec<_>>())
}

fn issue(id: &str, ledger: &Scratch) -> Result<String, Error> {
    Receipt::issue(id, &ledger.store, &key(), |_| {}).map(|receipt| receipt.to_string())
}

fn file(id: &str, count: usize) -> Value {
    issue(id, &decisions(count)).unwrap().parse().unwrap()
}

fn verify(text: &str) -> Result<VerifiedReceipt, Error> {
    Receipt::read(text.as_bytes())?.verify(key().public())
}

fn sequences(receipt: &VerifiedReceipt) -> Vec<u64> {
    receipt.entries().iter().map(Entry::sequence).collect()
}

#[test]
fn it_gives_the_whole_decision_and_nothing_of_any_other() {
    let ledger = decisions(13);
    let text = issue("ours", &ledger).unwrap();
    assert!(!text.contains("secret"), "{text}");
    let checkpoint = ledger.checkpoint();
    drop(ledger);
    for text in resaved(&text) {
        let receipt = verify(&text).unwrap();
        assert_eq!(receipt.decision_id(), "ours");
        assert_eq!(sequences(&receipt), [1, 2, 9]);
        assert_eq!(receipt.entries()[2].payload().json(), r#"{"amount":500}"#);
        assert_eq!(receipt.checkpoint(), &checkpoint);
    }
}

#[test]
fn an_early_receipt_says_how_early_it_is() {
    let receipt = verify(&file("ours", 5).to_string()).unwrap();
    assert_eq!(sequences(&receipt), [1, 2]);
    assert_eq!(receipt.checkpoint().head().size, 5);
}

#[test]
fn nothing_can_be_dropped_reordered_or_spliced() {
    let (ours, early, other) = (
        file("ours", 13),
        file("ours", 5),
        file("ours-secret-12", 13),
    );
    let [first, second, last] = [0, 1, 2].map(|at| &ours["entries"][at]);
    let mut cut_back = early.clone();
    cut_back["checkpoint"] = ours["checkpoint"].clone();
    cut_back["entries"] = json!([first, second]);
    let stranger = &other["entries"][0];
    let edited = first["line"].as_str().unwrap().replace("500", "5");
    for (pointer, value, cause) in [
        ("/entries", json!([first, second]), "entries were dropped"),
        ("/entries", json!([first, last]), "entries were dropped"),
        ("/entries", json!([]), "it has 0 entries"),
        ("/entries", json!([second, first, last]), "out of order"),
        ("/entries", json!([first, first, second, last]), "repeated"),
        ("/entries/2", stranger.clone(), "is not of the decision"),
        ("/decision_id", json!("theirs"), "is not of the decision"),
        ("/entries/0/line", json!(edited), "does not match its hash"),
        ("/entries/1/proof", first["proof"].clone(), "item 2 of"),
        ("/entries/1/proof", json!([]), "its proof does not lead"),
        ("/entries/1/proof/0", json!("AAAA"), "not 32 bytes"),
        (
            "/checkpoint",
            early["checkpoint"].clone(),
            "another receipt",
        ),
        ("/checkpoint", json!("x"), "the checkpoint is not valid"),
        ("/signature", other["signature"].clone(), "another receipt"),
        ("/signature", json!(""), "not an SSH signature"),
        ("/format", json!("vsl-receipt/2"), "its `format` is not"),
        ("", cut_back, "another receipt"),
    ] {
        let mut forged = ours.clone();
        *forged.pointer_mut(pointer).unwrap() = value;
        assert_refused(verify(&forged.to_string()), cause);
    }
}

#[test]
fn other_damage_is_named_in_few_and_harmless_words() {
    let text = file("ours", 13).to_string();
    let with = |member: &str| text.replacen('{', &format!("{{{member},"), 1);
    let hostile = format!("\"\\u001b[2J{}\":1", "x".repeat(9999));
    for (text, cause) in [
        (text[..500].to_owned(), "it is cut short"),
        (text.repeat(2), "it is not JSON"),
        (with("\"verdict\":\"allow\""), "unknown field `verdict`"),
        (with("\"entries\":[]"), "duplicate field `entries`"),
        (with(&hostile), "unknown field"),
        ("{\"format\":\"vsl-receipt/1\"}".to_owned(), "missing field"),
        ("{}".to_owned(), "its `format` is not"),
    ] {
        let message = verify(&text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert!(message.len() < 300 && !message.contains('\x1b'));
    }
    let receipt = Receipt::read(text.as_bytes()).unwrap();
    assert_refused(receipt.verify(other_key().public()), "wrong key");
}

#[test]
fn no_changed_byte_goes_unnoticed() {
    let text = file("ours", 2).to_string();
    for at in (0..text.len()).step_by(5) {
        let mut bytes = text.clone().into_bytes();
        bytes[at] ^= 1;
        let verified = Receipt::read(&*bytes).and_then(|receipt| receipt.verify(key().public()));
        assert!(verified.is_err(), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn none_is_issued_for_an_unknown_or_endless_decision() {
    assert_refused(issue("our", &decisions(5)), "has no decision \"our\"");
    let mut many = entries(10_001);
    for entry in &mut many {
        entry["decision_id"] = json!("d");
    }
    assert_refused(issue("d", &Scratch::of(&many)), "the limit of 10000");
}

#[test]
fn openssh_checks_its_signature() {
    let (keygen, ledger) = (Keygen::ed25519(), decisions(13));
    let key = keygen.private();
    let receipt = Receipt::issue("ours", &ledger.store, &key, |_| {}).unwrap();
    let file: Value = receipt.to_string().parse().unwrap();
    let checkpoint = file["checkpoint"].as_str().unwrap();
    let mut message = checkpoint.split_once('\u{2014}').unwrap().0.to_owned();
    for entry in receipt.verify(key.public()).unwrap().entries() {
        writeln!(message, "{}", entry.entry_hash()).unwrap();
    }
    let signature = file["signature"].as_str().unwrap();
    assert!(keygen.accepts("vsl-receipt", message.as_bytes(), signature));
}

#[test]
fn an_entry_in_any_spelling_can_be_checked_apart_from_its_ledger() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance-fixtures/ledgers");
    let (mut checked, mut respelt) = (0, 0);
    for fixture in fs::read_dir(folder).unwrap() {
        let chain = read(&JsonlStore::new(fixture.unwrap().path()), |entry| {
            assert_eq!(&entry.line().parse::<Entry>().unwrap(), entry);
            checked += 1;
            respelt += u32::from(entry.line() != entry.json());
        });
        drop(chain.unwrap());
    }
    assert!(checked > respelt && respelt > 0);
}
