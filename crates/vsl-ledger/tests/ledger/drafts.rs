//! What the typed writers write, and how it reads back.

use std::collections::BTreeMap;

use serde_json::json;
use uuid::Uuid;
use vsl_ledger::{Digest, Draft, Entry, Record};

use crate::support::{Bytes, Scratch, entries, forged, note, written};

fn read_back(draft: Draft) -> Entry {
    entries(&Bytes(written([draft]))).remove(0)
}

#[test]
fn a_line_has_the_thirteen_keys_in_pythons_spelling() {
    let draft = note(7)
        .with_id(Uuid::nil())
        .cluster("c")
        .instance("i")
        .decision("d, e: f")
        .caused_by("é");
    let (id, zero) = (Uuid::nil(), Digest::ZERO);
    let hash = Digest::of(format!(
        r#"{{"caused_by":"\u00e9","cluster_key":"c","decision_id":"d, e: f","entry_id":"{id}","entry_type":"MONITOR","identity_key":"support","instance_id":"i","payload":{{"drift_detected":false,"number":7}},"prev_hash":"{zero}","schema_version":"1.0","sequence":0,"timestamp":0.0}}"#
    ));
    let line = format!(
        r#"{{"caused_by": "\u00e9", "cluster_key": "c", "decision_id": "d, e: f", "entry_hash": "{hash}", "entry_id": "{id}", "entry_type": "MONITOR", "identity_key": "support", "instance_id": "i", "payload": {{"drift_detected": false, "number": 7}}, "prev_hash": "{zero}", "schema_version": "1.0", "sequence": 0, "timestamp": 0.0}}"#
    );
    assert_eq!(written([draft.clone()]), line + "\n");
    let entry = read_back(draft);
    assert_eq!(
        [entry.cluster_key(), entry.decision_id(), entry.caused_by()].map(Option::unwrap),
        ["c", "d, e: f", "é"]
    );
}

#[test]
fn typed_keys_are_vsl_cores_and_cannot_be_overridden() {
    let gate = Draft::gate("a", "fit", false).unwrap();
    for (draft, payload) in [
        (
            gate.with("allowed", &true),
            r#"{"allowed":false,"drift_detected":true,"primitive_name":"fit","rules_version":"2026.10"}"#,
        ),
        (
            Draft::action("a", "d", "pay").unwrap(),
            r#"{"action":{"name":"pay"},"drift_detected":false}"#,
        ),
        (
            Draft::handover("a", "d", "b", "why").unwrap(),
            r#"{"drift_detected":false,"handover":{"from_identity":"a","reason":"why","to_identity":"b"}}"#,
        ),
        (
            Draft::monitor("a", true).with("x", &BTreeMap::from([(2, f64::NAN), (10, 1.0)])),
            r#"{"drift_detected":true,"x":{"10":1.0,"2":null}}"#,
        ),
    ] {
        assert_eq!(read_back(draft).payload().json(), payload);
    }
}

#[test]
fn an_invalid_draft_is_refused() {
    let scratch = Scratch::new("invalid-draft");
    let unwritable = note(0).with("map", &BTreeMap::from([((1, 2), 3)]));
    for (error, reason) in [
        (Draft::gate("a", " ", true).err(), "name is blank"),
        (Draft::action("a", "", "pay").err(), "needs a decision id"),
        (Draft::action("a", "d", "\t").err(), "name is blank"),
        (
            Draft::handover("a", "", "b", "").err(),
            "needs a decision id",
        ),
        (
            Draft::handover("a", "d", "a", "").err(),
            "other than its sender",
        ),
        (Draft::handover("a", "d", "", "").err(), "needs a receiver"),
        (scratch.ledger().append(unwritable).err(), "`map`"),
    ] {
        assert!(error.unwrap().to_string().contains(reason), "{reason}");
    }
    assert_eq!(scratch.text(), "");
}

#[test]
fn a_record_of_another_version_or_shape_is_unknown() {
    for kind in ["decision", "zone"] {
        let entry = read_back(note(0).with_record(kind, &[1]));
        assert_eq!(entry.record().unwrap().body_of(kind).unwrap().json(), "[1]");
        assert_eq!(entry.record().unwrap().body_of("other"), None);
    }
    assert_eq!(read_back(note(0)).record(), None);
    let shapes = json!([null, {}, { "v": 1 }, { "a": 0, "v": 0 }, { "a": 0, "v": 3 }, { "a": 0, "v": 1.0 }, { "a": 0, "v": "1" }, { "a": 0, "b": 0, "v": 1 }]);
    for shape in shapes.as_array().unwrap() {
        let entries = entries(&Bytes(forged(&[json!({ "payload": { "vsl": shape } })])));
        assert_eq!(entries[0].record(), Some(Record::Unknown), "{shape}");
    }
}
