//! Proofs of a ledger whose values can be erased, and whose start can be archived.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use vsl_ledger::seal::Sealer;
use vsl_ledger::store::{MemoryStore, Store as _};
use vsl_ledger::values::{Doomed, Shape};
use vsl_ledger::{Digest, Draft, Ledger, audit, read};
use vsl_proof::{
    Error, Notary, Receipt, SignedCertificate, SignedCheckpoint, VerifiedCheckpoint,
    VerifiedReceipt,
};

use crate::support::{assert_refused, key};

fn append(store: &MemoryStore, draft: Draft) {
    Ledger::new(Arc::new(store.clone())).append(draft).unwrap();
}

fn decide(store: &MemoryStore, id: &str) {
    let record = json!({ "text": format!("said in {id}"), "twin": "KEYED" });
    let split = Shape::Object(&[("twin", Shape::Keyed)]).split(&record, Digest::of(id));
    let gate = Draft::gate("support", "cap", true).unwrap().decision(id);
    append(store, gate.with_split_record("note", split.unwrap()));
}

fn checkpoint(store: &MemoryStore) -> VerifiedCheckpoint {
    let signed = SignedCheckpoint::issue(store, &key(), |_| {}).unwrap();
    signed.verify(key().public()).unwrap()
}

/// Seals the entries before `end`, and gives what removes them.
fn seal(store: &MemoryStore, end: u64) -> impl FnOnce() + use<> {
    let mut sealer = Sealer::default();
    let _ = read(store, |it| {
        if it.sequence() < end {
            sealer.take(it);
        } else {
            sealer.pass(it);
        }
    });
    let (digest, seal) = sealer.finish("{}".into(), &BTreeMap::new(), &[]).unwrap();
    let mut ledger = Ledger::new(Arc::new(store.clone()));
    let mut writer = ledger.begin(|_| {}).unwrap();
    writer.keep_seal(end, &seal);
    let record = Draft::monitor("dana", false)
        .with_record("archive", &json!({ "entries": end, "seal": digest }));
    writer.push(record, 0.0).unwrap();
    writer.commit().unwrap();
    move || ledger.drop_before(end, digest).unwrap()
}

fn receipt(store: &MemoryStore, id: &str) -> Result<String, Error> {
    Receipt::issue(id, store, &key(), |_| {}).map(|it| it.to_string())
}

fn verified(receipt: &str) -> Result<VerifiedReceipt, Error> {
    Receipt::read(receipt.as_bytes())?.verify(key().public())
}

#[test]
fn checkpoints_are_those_of_the_whole_history_wherever_it_is_sealed() {
    for end in 1..=12 {
        let (store, mut earlier) = (MemoryStore::new(), Vec::new());
        for number in 0..12 {
            decide(&store, &format!("d{number}"));
            earlier.push(checkpoint(&store));
        }
        let (notary, verifier) = (
            Notary::new(Arc::new(store.clone()), key()),
            key().public().verifier_key(&store).unwrap(),
        );
        let archive = seal(&store, end);
        let whole = checkpoint(&store);
        archive();
        assert_eq!(checkpoint(&store), whole);
        assert_eq!(
            notary
                .checkpoint(None)
                .unwrap()
                .verify(key().public())
                .unwrap(),
            whole
        );
        assert_eq!(key().public().verifier_key(&store).unwrap(), verifier);
        for old in &earlier {
            let (checked, proof) = (
                old.check(&store, |_| {}),
                whole.prove_extends(old, &store, |_| {}),
            );
            if old.head().size < end {
                assert!(!checked.as_ref().unwrap_err().is_refusal());
                assert_refused(checked, "add --archive FOLDER");
                assert_refused(proof, "add --archive FOLDER");
            } else {
                assert_eq!(checked.unwrap().later_entries(), 13 - old.head().size);
                whole.verify_extends(old, &proof.unwrap()).unwrap();
            }
        }
        if end < 12 {
            assert_eq!(
                verified(&receipt(&store, "d11").unwrap())
                    .unwrap()
                    .checkpoint(),
                &whole
            );
        }
    }
}

#[test]
fn a_seal_of_another_history_fails_an_earlier_checkpoint() {
    let (store, forged) = (MemoryStore::new(), MemoryStore::new());
    decide(&store, "d0");
    let mut copy = forged.begin().unwrap();
    let _ = read(&store, |it| drop(copy.append(it.line().as_bytes())));
    copy.commit().unwrap();
    decide(&store, "true");
    decide(&forged, "forged");
    seal(&forged, 2)();
    assert_refused(
        checkpoint(&store).check(&forged, |_| {}),
        "the ledger was rewritten",
    );
}

#[test]
fn a_certificate_holds_until_the_seal_passes_it() {
    let store = MemoryStore::new();
    decide(&store, "d0");
    decide(&store, "d1");
    let unsigned = audit(&store, None).unwrap().certify().unwrap();
    let issue = || SignedCertificate::issue(&unsigned, &store, &key(), |_| {});
    let signed = issue().unwrap();
    seal(&store, 2)();
    assert_eq!(issue().unwrap(), signed);
    assert_eq!(
        signed
            .clone()
            .verify(key().public(), &store, |_| {})
            .unwrap()
            .hash(),
        unsigned.hash()
    );
    seal(&store, 3)();
    assert_refused(issue(), "add --archive FOLDER");
    assert_refused(
        signed.verify(key().public(), &store, |_| {}),
        "add --archive FOLDER",
    );
}

#[test]
fn a_decision_with_archived_entries_gets_no_receipt() {
    let store = MemoryStore::new();
    decide(&store, "archived");
    decide(&store, "split");
    append(
        &store,
        Draft::action("support", "split", "send_refund").unwrap(),
    );
    seal(&store, 2)();
    assert_refused(receipt(&store, "archived"), "add --archive FOLDER");
    assert_refused(receipt(&store, "split"), "add --archive FOLDER");
}

#[test]
fn a_receipt_carries_what_was_said_until_that_is_erased() {
    let store = MemoryStore::new();
    decide(&store, "d0");
    decide(&store, "d1");
    let (first, second) = (
        receipt(&store, "d0").unwrap(),
        receipt(&store, "d1").unwrap(),
    );
    assert!(!first.contains("KEYED"));
    let said = |receipt: &str| {
        verified(receipt).unwrap().entries()[0]
            .opened()
            .json
            .said
            .map(String::from)
    };
    assert_eq!(said(&first).unwrap(), r#"{"text":"said in d0"}"#);

    assert_refused(
        verified(&first.replace("said in d0", "said in d9")),
        "lack the hash that it commits to",
    );
    let [mut swapped, other] =
        [&first, &second].map(|it| serde_json::from_str::<Value>(it).unwrap());
    swapped["entries"][0]["said"] = other["entries"][0]["said"].clone();
    assert_refused(
        verified(&swapped.to_string()),
        "lack the hash that it commits to",
    );

    // The order is enough, before the store has carried it out.
    append(
        &store,
        Draft::monitor("dana", false).with_record("erasure", &json!({ "records": [[0, 0]] })),
    );
    assert_eq!(said(&receipt(&store, "d0").unwrap()), None);
    store
        .destroy(&Doomed {
            said: (0..1).into(),
            ..Doomed::default()
        })
        .unwrap();
    assert_eq!(said(&receipt(&store, "d0").unwrap()), None);
    assert!(said(&receipt(&store, "d1").unwrap()).is_some());
}
