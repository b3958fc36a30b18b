//! vsl-core's first format and its TypeScript port's spelling.

use vsl_ledger::{Digest, Error, Spelling};

use crate::support::{Bytes, Scratch, break_in, claiming, entries, note};

fn nine_key() -> String {
    let hashed = format!(
        r#"{{"cluster_key":null,"entry_id":"a","entry_type":"MONITOR","identity_key":"support","instance_id":"i","payload":{{"amount":2.0}},"prev_hash":"{}","sequence":0,"timestamp":1.5}}"#,
        Digest::ZERO
    );
    claiming(&hashed, Digest::of(&hashed))
}

/// U+1F600 comes before U+FF5E in UTF-16, and after it by code point.
fn typescript() -> String {
    let hashed = format!(
        r#"{{"caused_by":null,"cluster_key":null,"decision_id":"d","entry_id":"a","entry_type":"MONITOR","identity_key":"support","instance_id":"i","payload":{{"amount":2,"small":1e-7,"😀":"€","～":0.00001}},"prev_hash":"{}","schema_version":"1.0","sequence":0,"timestamp":1.5}}"#,
        Digest::ZERO
    );
    claiming(&hashed, Digest::of(&hashed))
}

#[test]
fn they_are_read_and_never_extended() {
    for (text, spelling) in [
        (nine_key(), Spelling::NineKey),
        (typescript(), Spelling::TypeScript),
    ] {
        for text in [text.clone(), text + "{\"torn"] {
            let scratch = Scratch::holding("spellings", &text);
            let chain = scratch.verify();
            assert_eq!(
                (chain.is_intact(), chain.entries(), chain.spelling()),
                (true, 1, spelling)
            );
            let refusal = scratch.ledger().append(note(0)).unwrap_err();
            assert!(matches!(refusal, Error::ReadOnly(found) if found == spelling));
            assert_eq!(scratch.text(), text);
        }
    }
}

#[test]
fn their_values_read_like_any_other() {
    let entry = &entries(&Bytes(typescript()))[0];
    assert_eq!(entry.payload().get("😀").unwrap().as_str().unwrap(), "€");
    assert_eq!(entry.payload().get("small").unwrap().json(), "1e-07");
    assert_eq!(entries(&Bytes(nine_key()))[0].caused_by(), None);
}

#[test]
fn a_nine_key_entry_can_have_none_of_the_later_keys() {
    for key in ["caused_by", "decision_id", "schema_version", "other"] {
        for value in ["\"x\"", "null"] {
            let added = nine_key().replacen('{', &format!("{{\"{key}\":{value},"), 1);
            assert!(break_in(added).starts_with("line 1: "));
        }
    }
}

#[test]
fn every_field_is_under_the_hash() {
    for text in [nine_key(), typescript()] {
        let entry: serde_json::Value = serde_json::from_str(&text).unwrap();
        for (key, value) in entry.as_object().unwrap() {
            let other = match key.as_str() {
                "entry_type" => "\"TERMINAL\"",
                "sequence" => "1",
                _ => "\"x\"",
            };
            let (old, new) = match key.as_str() {
                "payload" => ("\"amount\":2".to_owned(), "\"amount\":3".to_owned()),
                _ => (format!("\"{key}\":{value}"), format!("\"{key}\":{other}")),
            };
            assert!(
                break_in(text.replace(&old, &new)).contains("does not match its hash"),
                "{key}"
            );
        }
    }
    // JavaScript would read the same number from each, and Python would not.
    for number in ["2.0", "2e0", "2.00000000000000000001"] {
        let edited = typescript().replace("\"amount\":2", &format!("\"amount\":{number}"));
        assert!(break_in(edited).contains("does not match its hash"));
    }
}
