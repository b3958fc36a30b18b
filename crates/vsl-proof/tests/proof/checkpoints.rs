//! Checkpoints against ledgers.

use std::fs;
use std::sync::Mutex;

use serde_json::json;
use vsl_ledger::store::{JsonlStore, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::{audit, read};
use vsl_proof::merkle::{Hash, Tree};
use vsl_proof::{Receipt, SignedCertificate, SignedCheckpoint};

use crate::support::{Scratch, assert_refused, chained, entries, entry, key};

#[test]
fn it_names_the_first_entry_and_its_leaves_are_raw_entry_hashes() {
    let ledger = Scratch::of(&entries(5));
    let (mut tree, mut hashes) = (Tree::new(), Vec::new());
    let chain = read(&ledger.store, |entry| hashes.push(entry.entry_hash()));
    assert!(chain.unwrap().is_intact());
    for hash in &hashes {
        tree.push(Hash::leaf(hash.as_bytes()));
    }
    let (origin, root) = (format!("vsl/{}", hashes[0]), tree.head().root);
    let start = format!("{origin}\n5\n{root}\n\n\u{2014} {origin} ");
    assert!(ledger.signed().to_string().starts_with(&start));
}

#[test]
fn a_ledger_may_grow_and_every_entry_is_visited() {
    let checkpoint = Scratch::of(&entries(10)).checkpoint();
    let (grown, mut seen) = (Scratch::of(&entries(13)), 0);
    let coverage = checkpoint.check(&grown.store, |_| seen += 1).unwrap();
    assert_eq!((coverage.later_entries(), seen), (3, 13));
    let json = json!(coverage);
    assert_eq!((&json["ok"], &json["entries"]), (&json!(true), &json!(13)));
    assert_eq!(json["checkpoint"]["size"], 10);
}

#[test]
fn a_refusal_says_what_happened_to_the_ledger() {
    let checkpoint = Scratch::of(&entries(10)).checkpoint();
    let whole = chained(&entries(10));
    let with = |at: usize| {
        let mut entries = entries(12);
        entries[at] = entry(99);
        chained(&entries)
    };
    for (text, cause) in [
        (chained(&entries(6)), "covers 10 entries, and it has 6"),
        (String::new(), "was cut"),
        (whole[..whole.len() - 9].to_owned(), "was cut"),
        (with(9), "was rewritten: its first 10 entries"),
        (with(0), "the checkpoint is of another ledger"),
        (whole.replace("\"e4\"", "\"x\""), "broken at line 5"),
        (whole.clone() + "{}\n", "broken at line 11"),
    ] {
        let refusal = checkpoint.check(&Scratch::holding(&text).store, |_| {});
        assert!(refusal.as_ref().unwrap_err().is_refusal());
        assert_refused(refusal, cause);
    }
    let gone = Scratch::holding("");
    fs::remove_file(gone.store.path()).unwrap();
    let failure = checkpoint.check(&gone.store, |_| {}).unwrap_err();
    assert!(!failure.is_refusal());
}

#[test]
fn only_sound_entries_are_signed() {
    let issue = |text: &str| SignedCheckpoint::issue(&Scratch::holding(text).store, &key(), |_| {});
    let sound = chained(&entries(3));
    let torn = issue(&format!("{sound}{{\"caused_by"));
    assert_eq!(torn.unwrap(), issue(&sound).unwrap());
    assert_refused(issue(&format!("{sound}{{}}\n")), "broken at line 4");
    assert_refused(issue(""), "is empty");
    assert_refused(issue("{\"caused_by"), "is empty");
}

#[test]
fn nothing_is_signed_unless_a_flush_follows_the_reading() {
    #[derive(Debug)]
    struct FailingDisk(JsonlStore, Mutex<Vec<&'static str>>);
    impl Source for FailingDisk {
        fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
            self.0.read(from, visit)?;
            self.1.lock().unwrap().push("read");
            Ok(())
        }
    }
    impl Store for FailingDisk {
        fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
            self.0.begin()
        }

        fn flush(&self) -> Result<(), StoreError> {
            self.1.lock().unwrap().push("flush");
            Err(StoreError::new("cannot flush", "the disk failed"))
        }
    }
    let ledger = Scratch::of(&[json!({ "entry_id": "e", "decision_id": "d", "payload": {} })]);
    let certificate = audit(&ledger.store, None).unwrap().certify().unwrap();
    let (disk, key) = (FailingDisk(ledger.store.clone(), Mutex::default()), key());
    for issued in [
        SignedCheckpoint::issue(&disk, &key, |_| {}).map(drop),
        SignedCertificate::issue(&certificate, &disk, &key, |_| {}).map(drop),
        Receipt::issue("d", &disk, &key, |_| {}).map(drop),
    ] {
        assert_refused(issued, "the disk failed");
    }
    assert_eq!(*disk.1.lock().unwrap(), ["read", "flush"].repeat(3));
}

#[test]
fn a_file_that_is_gone_by_the_end_of_the_reading_is_not_signed() {
    let ledger = Scratch::of(&entries(1));
    let remove = |_: &_| fs::remove_file(ledger.store.path()).unwrap();
    let issued = SignedCheckpoint::issue(&ledger.store, &key(), remove);
    assert_refused(issued, "cannot flush the ledger");
}

#[test]
fn a_later_checkpoint_is_shown_to_extend_an_earlier_one() {
    let ledger = Scratch::of(&entries(13));
    let earlier = Scratch::of(&entries(6)).checkpoint();
    let later = Scratch::of(&entries(11)).checkpoint();
    let proof = later.prove_extends(&earlier, &ledger.store, |_| {});
    let proof = proof.unwrap();
    later.verify_extends(&earlier, &proof).unwrap();

    let fork = Scratch::of(&[entries(5), vec![entry(99)]].concat()).checkpoint();
    let cause = "is not shown to extend";
    assert_refused(later.verify_extends(&fork, &proof), cause);
    assert_refused(later.prove_extends(&fork, &ledger.store, |_| {}), cause);
    assert_refused(earlier.prove_extends(&later, &ledger.store, |_| {}), cause);
    let stranger = Scratch::of(&[entry(99)]).checkpoint();
    assert_refused(later.verify_extends(&stranger, &proof), "another ledger");
}
