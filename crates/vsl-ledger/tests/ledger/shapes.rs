//! Taking a record's values out, and putting them back.

use proptest::prelude::*;
use serde_json::{Value, json};
use vsl_ledger::values::Shape::{self, Chain, Each, Keyed, Object, Said, SaidOr};
use vsl_ledger::values::{Split, Values};
use vsl_ledger::{Digest, Draft, Entry};

use crate::support::{Bytes, entries, written};

const INNER: Shape = Object(&[("a", Chain), ("k", Keyed)]);
const SHAPE: Shape = Object(&[
    ("a", Chain),
    ("each", Each(&INNER)),
    ("inner", INNER),
    ("k", Keyed),
    ("texts", Each(&Said)),
    ("twins", Each(&Keyed)),
    ("why", SaidOr("\"gone\"")),
    ("z", Chain),
]);

fn entry_of(split: Split) -> Entry {
    let draft = Draft::monitor("support", false).with_split_record("note", split);
    entries(&Bytes(written([draft]))).remove(0)
}

fn joined(entry: Entry, values: Values) -> Value {
    let entry = entry.with_values(values);
    let body = entry.record().unwrap().body_of("note").unwrap();
    serde_json::from_str(&SHAPE.join(body, &entry.opened())).unwrap()
}

fn object(member: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    let keys = [
        "a", "each", "inner", "k", "texts", "twins", "why", "z", "values", "", "é\"\\", "k ",
    ];
    let members = prop::collection::vec((prop::sample::select(keys.to_vec()), member), 0..6);
    members.prop_map(|it| it.into_iter().collect())
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        "[{}\\[\\],:\"\\\\\n é]{0,4}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            object(inner)
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn any_record_comes_back(record in object(any_json())) {
        let split = SHAPE.split(&record, Digest::ZERO).unwrap();
        let (values, entry) = (split.values.clone(), entry_of(split));
        assert_eq!(entry.commitments(), values.commitments());
        assert_eq!(joined(entry, values), record);
    }
}

#[test]
fn only_what_is_listed_stays_on_the_chain() {
    let record = json!({
        "a": 1, "why": "SAID", "unlisted": "SAID", "k": "KEYED", "texts": ["SAID"],
        "each": [{ "a": 2, "b": "SAID" }, { "k": "KEYED" }],
    });
    let split = SHAPE.split(&record, Digest::of("salt")).unwrap();
    let Values { said, keyed } = split.values.clone();
    assert!(!split.body.contains("SAID") && !split.body.contains("KEYED"));
    assert!(!said.unwrap().contains("KEYED") && !keyed.as_ref().unwrap().contains("SAID"));
    assert_ne!(
        split.body,
        SHAPE.split(&record, Digest::of("pepper")).unwrap().body
    );
    assert_eq!(
        joined(entry_of(split), Values { said: None, keyed }),
        json!({ "a": 1, "why": "gone", "k": "KEYED", "texts": [null], "each": [{ "a": 2 }, { "k": "KEYED" }] })
    );
}

#[test]
fn a_body_with_no_place_for_its_commitments_is_refused() {
    let record = json!({ "values": 1, "é": 2, "why": "SAID" });
    for shape in [
        Object(&[("values", Chain)]),
        Object(&[("\\u00e9", Chain)]),
        Said,
    ] {
        assert!(shape.split(&record, Digest::ZERO).is_err(), "{shape:?}");
    }
    assert!(Each(&Said).split(&["SAID"], Digest::ZERO).is_err());
}

#[test]
fn a_record_of_any_kind_is_written_in_the_ledgers_spelling() {
    for kind in ["note", "two_words", "warning", "é"] {
        let split = SHAPE.split(&json!({ "a": "é", "why": 1 }), Digest::ZERO);
        let draft = Draft::monitor("support", false).with_split_record(kind, split.unwrap());
        let entry = entries(&Bytes(written([draft]))).remove(0);
        assert!(entry.record().unwrap().body_of(kind).is_some());
    }
}

#[test]
fn values_cannot_say_what_belongs_on_the_chain() {
    let split = Object(&[("a", Chain)])
        .split(
            &json!({ "a": 1, "z": "forged", "k": "forged" }),
            Digest::ZERO,
        )
        .unwrap();
    let values = split.values.clone();
    assert_eq!(joined(entry_of(split), values), json!({ "a": 1 }));
}
