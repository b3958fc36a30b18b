//! Signed certificates.

use std::time::Duration;

use serde_json::{Value, json};
use vsl_ledger::{Certificate, audit};
use vsl_proof::{Error, PrivateKey, SignedCertificate, VerifiedCertificate, unarmour};

use crate::support::{Keygen, Scratch, assert_refused, entries, entry, key, other_key, resaved};

fn certify(ledger: &Scratch) -> Certificate {
    let audit = audit(&ledger.store, Some(Duration::from_mins(1)));
    audit.unwrap().certify().unwrap()
}

fn signed(ledger: &Scratch, key: &PrivateKey) -> Value {
    let signed = SignedCertificate::issue(&certify(ledger), &ledger.store, key, |_| {});
    signed.unwrap().to_string().parse().unwrap()
}

fn verify(file: &impl ToString, ledger: &Scratch) -> Result<VerifiedCertificate, Error> {
    let certificate = SignedCertificate::read(file.to_string().as_bytes())?;
    certificate.verify(key().public(), &ledger.store, |_| {})
}

fn without(file: &Value, names: &[&str]) -> Value {
    let mut members = file.as_object().unwrap().clone();
    members.retain(|name, _| !names.contains(&name.as_str()));
    members.into()
}

fn rehashed(mut file: Value) -> Value {
    let claims = without(&file, &["certificate_hash", "checkpoint", "signature"]);
    file["certificate_hash"] = json!(Certificate::hash_of(&claims.to_string()).unwrap());
    file
}

#[test]
fn it_is_the_unsigned_certificate_and_covers_only_what_was_audited() {
    let (audited, grown) = (Scratch::of(&entries(5)), Scratch::of(&entries(7)));
    let certificate = certify(&audited);
    let text = SignedCertificate::issue(&certificate, &grown.store, &key(), |_| {});
    let text = text.unwrap().to_string();
    let file: Value = text.parse().unwrap();
    let unsigned = without(&file, &["checkpoint", "signature"]);
    assert_eq!(unsigned, json!(certificate));
    assert_eq!(file["checkpoint"], audited.signed().to_string());
    for text in resaved(&text).into_iter().chain([file.to_string()]) {
        let verified = verify(&text, &grown).unwrap();
        assert_eq!(verified.hash(), certificate.hash());
        assert_eq!(verified.coverage().later_entries(), 2);
        assert_eq!(verified.claims().get("entries_covered"), Some(&5.into()));
    }
}

#[test]
fn no_field_can_be_changed_added_or_removed() {
    let ledger = Scratch::of(&entries(5));
    let file = signed(&ledger, &key());
    let claims = without(&file, &["certificate_hash", "checkpoint", "signature"]);
    let mut forgeries = vec![file.clone()];
    forgeries[0]["approved_by"] = json!("the regulator");
    for name in claims.as_object().unwrap().keys() {
        let mut changed = file.clone();
        changed[name] = json!(6);
        forgeries.extend([changed, without(&file, &[name])]);
    }
    for forged in forgeries {
        assert_refused(verify(&forged, &ledger), "a field was changed");
        let forged = rehashed(forged);
        assert_refused(verify(&forged, &ledger), "does not match its signature");
    }
}

#[test]
fn other_damage_is_named() {
    let ledger = Scratch::of(&entries(5));
    let file = signed(&ledger, &key());
    let text = file.to_string();
    let mut moved = file.clone();
    moved["checkpoint"] = json!(Scratch::of(&entries(4)).signed().to_string());
    for (text, cause) in [
        (
            moved.to_string(),
            "certificate does not match its signature",
        ),
        (signed(&ledger, &other_key()).to_string(), "wrong key"),
        (json!(certify(&ledger)).to_string(), "no `signature`"),
        (without(&file, &["checkpoint"]).to_string(), "`checkpoint`"),
        (text.replacen('{', "{\"tip\":0,", 1), "appears twice"),
        (text[..100].to_owned(), "ends early"),
        ("[".repeat(10_000), "deeper than the limit"),
        ("[]".to_owned(), "not a JSON object"),
        ("{}".to_owned(), "some other document"),
    ] {
        assert_refused(verify(&text, &ledger), cause);
    }
}

#[test]
fn it_is_neither_signed_nor_accepted_for_a_ledger_that_lacks_its_entries() {
    let ledger = Scratch::of(&entries(5));
    let (certificate, file) = (certify(&ledger), signed(&ledger, &key()));
    for (entries, cause) in [
        (entries(4), "was cut"),
        ([entries(4), vec![entry(99)]].concat(), "was rewritten"),
        (entries(9)[1..].to_vec(), "of another ledger"),
    ] {
        let other = Scratch::of(&entries);
        assert_refused(verify(&file, &other), cause);
        let issued = SignedCertificate::issue(&certificate, &other.store, &key(), |_| {});
        assert_refused(issued, "changed after its audit");
    }
}

#[test]
fn openssh_checks_it_and_even_the_signer_cannot_misplace_its_tip() {
    let (keygen, ledger) = (Keygen::ed25519(), Scratch::of(&entries(5)));
    let key = keygen.private();
    let text = |file: &Value, name: &str| file[name].as_str().unwrap().to_owned();
    let message = |file: &Value| {
        let checkpoint = text(file, "checkpoint");
        let lines = checkpoint.split_once('\u{2014}').unwrap().0;
        format!("{lines}{}\n", text(file, "certificate_hash")).into_bytes()
    };
    let mut file = signed(&ledger, &key);
    let signature = text(&file, "signature");
    assert!(keygen.accepts("vsl-certificate", &message(&file), &signature));

    file["tip"]["sequence"] = json!(3);
    let mut file = rehashed(file);
    for (namespace, cause) in [("vsl-certificate", "its `tip`"), ("vsl", "namespace")] {
        let signature = keygen.sign(&["-n", namespace], &message(&file));
        file["signature"] = json!(unarmour(&signature).unwrap());
        let forged = SignedCertificate::read(file.to_string().as_bytes()).unwrap();
        assert_refused(forged.verify(key.public(), &ledger.store, |_| {}), cause);
    }
}
