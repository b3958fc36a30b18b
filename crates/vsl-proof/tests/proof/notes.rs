//! A checkpoint's file.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use vsl_proof::{
    Error, PublicKey, Receipt, SignedCertificate, SignedCheckpoint, VerifiedCheckpoint,
};

use crate::support::{Scratch, assert_refused, chained, entries, entry, key, other_key, resaved};

fn verify(text: impl AsRef<[u8]>) -> Result<VerifiedCheckpoint, Error> {
    SignedCheckpoint::read(text.as_ref())?.verify(key().public())
}

fn file() -> String {
    Scratch::of(&entries(10)).signed().to_string()
}

#[test]
fn a_resaved_file_reads_like_a_clean_one() {
    let clean = file();
    for text in resaved(&clean) {
        let checkpoint = SignedCheckpoint::read(text.as_bytes()).unwrap();
        assert_eq!(checkpoint.to_string(), clean);
        assert_eq!(checkpoint.verify(key().public()).unwrap().head().size, 10);
    }
}

#[test]
fn damage_is_named() {
    let clean = file();
    let lines: Vec<&str> = clean.lines().collect();
    let size = |size: &str| clean.replace("\n10\n", &format!("\n{size}\n"));
    for (text, cause) in [
        (String::new(), "it is empty"),
        (size("9"), "changed after it was signed"),
        (clean.replacen("vsl/", "vsm/", 1), "changed after"),
        (clean.replace("\n\n", "\nmore\n\n"), "changed after"),
        (size("010"), "second line"),
        (size("+10"), "second line"),
        (size("18446744073709551616"), "second line"),
        (size("\x1b[2J"), "control character"),
        (size("10\n"), "blank line too many"),
        (clean.replace(lines[2], "AAAA"), "third line"),
        (clean.replace("\n10\n", "\n"), "lacks one of its three"),
        (lines[..3].join("\n"), "no signature"),
        (clean.replace('\u{2014}', "-"), "a signature line is not"),
        (clean[..clean.len() - 3].to_owned(), "a signature line"),
        (clean.clone() + &"\u{2014} w AAAAAAAA\n".repeat(100), "100"),
    ] {
        assert_refused(verify(text), cause);
    }
    assert_refused(verify(b"\xff\xfev\0s\0l\0"), "not UTF-8");
}

#[test]
fn an_endless_input_is_refused() {
    let endless = || io::repeat(b' ');
    assert_refused(SignedCheckpoint::read(endless()), "limit of 256 KiB");
    assert_refused(SignedCertificate::read(endless()), "limit of 1024 KiB");
    assert_refused(Receipt::read(endless()), "limit of 65536 KiB");
    assert_refused(PublicKey::read(endless()), "limit of 64 KiB");
}

#[test]
fn other_signatures_are_ignored_but_a_bad_one_of_our_key_is_not() {
    let clean = file();
    let witness = format!("\u{2014} witness {}\n", BASE64_STANDARD.encode([7; 2432]));
    let cosigned = clean.replace("\n\n", &format!("\n\n{}", witness.repeat(16)));
    assert_eq!(verify(cosigned).unwrap(), verify(&clean).unwrap());
    let shorter = Scratch::of(&entries(9)).signed().to_string();
    let misplaced = shorter.split_once("\n\n").unwrap().1;
    assert_refused(verify(clean + misplaced), "does not match its signature");
}

#[test]
fn a_wrong_key_is_named() {
    let (signed, other) = (Scratch::of(&entries(1)).signed(), other_key());
    let fingerprint = other.public().fingerprint();
    let cause = format!("wrong key: the checkpoint is not signed by {fingerprint}");
    assert_refused(signed.verify(other.public()), &cause);
}

#[test]
fn the_verifier_form_serves_one_ledger() {
    let (ledger, key) = (Scratch::of(&entries(3)), key());
    let form = key.public().verifier_key(&ledger.store).unwrap();
    assert!(form.starts_with(&format!("{}+", ledger.checkpoint().origin())));
    let named: PublicKey = form.parse().unwrap();
    assert_eq!(&named, key.public());
    assert_eq!(ledger.signed().verify(&named).unwrap(), ledger.checkpoint());
    let stranger = Scratch::of(&[entry(99)]).signed();
    assert_refused(stranger.verify(&named), "is of another ledger");

    let form_for = |text: &str| key.public().verifier_key(&Scratch::holding(text).store);
    let first = chained(&entries(1));
    assert_eq!(form_for(&format!("\u{feff}\n{first}{{}}\n")).unwrap(), form);
    assert_refused(form_for("{}\n"), "broken at line 1");
    assert_refused(form_for(""), "is empty");
}
