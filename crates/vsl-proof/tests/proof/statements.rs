//! Members' signatures, against OpenSSH's.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use vsl_proof::{armour, unarmour};

use crate::support::{Keygen, assert_refused, key, other_key, resaved};

const STATEMENT: &[u8] = b"approve \xff\0 a1\r\n";

#[test]
fn openssh_accepts_ours() {
    let keygen = Keygen::ed25519();
    for statement in [STATEMENT, b""] {
        let signature = keygen.private().sign_statement(statement).unwrap();
        assert!(!signature.contains(char::is_whitespace));
        assert!(keygen.accepts("vsl", statement, &signature));
        assert!(!keygen.accepts("vsl", b"approve a2", &signature));
    }
}

#[test]
fn we_accept_what_openssh_signs_for_our_namespace() {
    let keygen = Keygen::ed25519();
    let key = keygen.private();
    let verify = |armoured: &str| {
        let signature = unarmour(armoured)?;
        key.public().verify_statement(STATEMENT, &signature)
    };
    for hash in ["hashalg=sha256", "hashalg=sha512"] {
        let armoured = keygen.sign(&["-n", "vsl", "-O", hash], STATEMENT);
        assert_eq!(armour(&unarmour(&armoured).unwrap()).unwrap(), armoured);
        verify(&armoured).unwrap();
        for text in resaved(&armoured) {
            assert_eq!(unarmour(&text).unwrap(), unarmour(&armoured).unwrap());
        }
    }
    for namespace in ["git", "vsl-receipt", "vsl-certificate"] {
        let refusal = verify(&keygen.sign(&["-n", namespace], STATEMENT));
        assert_refused(refusal, &format!("for the namespace \"{namespace}\""));
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let key = key();
    let signature = key.sign_statement(STATEMENT).unwrap();
    let wrong_key = other_key().public().verify_statement(STATEMENT, &signature);
    assert_refused(wrong_key, "wrong key");
    let moved = key.public().verify_statement(b"approve a2", &signature);
    assert_refused(moved, "something else was signed");
    let verify = |signature: &str| key.public().verify_statement(STATEMENT, signature);
    assert_refused(verify(""), "not an SSH signature");
    assert_refused(verify(&signature[..100]), "not an SSH signature");
    assert_refused(verify(&"A".repeat(1 << 20)), "too long");
}

#[test]
fn no_second_signature_can_be_made_from_a_first() {
    /// The order of the curve's group, least significant byte first.
    const ORDER: &[u8; 32] = b"\xed\xd3\xf5\x5c\x1a\x63\x12\x58\xd6\x9c\xf7\xa2\xde\xf9\xde\x14\
        \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x10";
    let key = key();
    let signature = key.sign_statement(STATEMENT).unwrap();
    let bytes = BASE64_STANDARD.decode(signature).unwrap();
    let verify = |bytes: &[u8]| {
        let signature = BASE64_STANDARD.encode(bytes);
        key.public().verify_statement(STATEMENT, &signature)
    };
    verify(&bytes).unwrap();
    assert!(verify(&[&bytes[..], &[0]].concat()).is_err());
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(verify(&flipped).is_err(), "byte {at}");
    }
    let (mut unreduced, mut carry) = (bytes.clone(), false);
    for (byte, addend) in unreduced[bytes.len() - 32..].iter_mut().zip(ORDER) {
        (*byte, carry) = byte.carrying_add(*addend, carry);
    }
    assert_refused(verify(&unreduced), "does not match its signature");
}
