//! Keys that `ssh-keygen` made, and what people give in their place.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use vsl_proof::{KeyError, PrivateKey, PublicKey, Receipt, SignedCertificate, SignedCheckpoint};

use crate::support::{Keygen, Scratch, assert_refused, entries, key, resaved};

fn private(text: &str) -> Result<PrivateKey, KeyError> {
    PrivateKey::read(text.as_bytes(), || panic!("no passphrase is needed"))
}

fn public(text: &str) -> Result<PublicKey, KeyError> {
    PublicKey::read(text.as_bytes())
}

#[test]
fn keys_read_however_they_were_saved() {
    let keygen = Keygen::ed25519();
    let (line, key) = (keygen.file("id.pub"), keygen.private());
    assert_eq!(line, format!("{} dana at work\n", key.public()));
    let listed = String::from_utf8(keygen.run(&["-lf", "id.pub"], b"").stdout).unwrap();
    assert!(listed.contains(&key.public().fingerprint()));
    let indented = keygen.file("id").replace('\n', " \n\n  ");
    for text in resaved(&keygen.file("id")).into_iter().chain([indented]) {
        assert_eq!(private(&text).unwrap().public(), key.public());
    }
    for text in resaved(&line).into_iter().chain([line.replace(' ', "\t")]) {
        assert_eq!(&public(&text).unwrap(), key.public());
        assert_eq!(&text.parse::<PublicKey>().unwrap(), key.public());
    }
}

#[test]
fn an_encrypted_key_needs_its_passphrase() {
    let encrypted = |cipher| Keygen::new(&["-t", "ed25519", "-N", "s\u{e9}same", "-Z", cipher]);
    for cipher in ["aes256-ctr", "chacha20-poly1305@openssh.com"] {
        let keygen = encrypted(cipher);
        let file = keygen.file("id");
        let with = |phrase: &str| PrivateKey::read(file.as_bytes(), || Ok(phrase.to_owned()));
        let expected = public(&keygen.file("id.pub")).unwrap();
        assert_eq!(with("s\u{e9}same").unwrap().public(), &expected);
        assert_refused(with("sesame"), "the passphrase is wrong");
        assert_refused(with(""), "the passphrase is wrong");
        let unasked = PrivateKey::read(file.as_bytes(), || Err(io::Error::other("no terminal")));
        assert_refused(unasked, "needs a passphrase: no terminal");
    }
    assert_refused(private(&encrypted("3des-cbc").file("id")), "cipher");
}

#[test]
fn another_type_is_named_before_any_passphrase_is_asked_for() {
    for (kind, bits, phrase, cause) in [
        ("rsa", "1024", "", "an RSA key"),
        ("rsa", "1024", "sesame", "an RSA key"),
        ("ecdsa", "256", "", "an ECDSA key"),
        ("ecdsa", "384", "sesame", "an ECDSA key"),
    ] {
        let keygen = Keygen::new(&["-t", kind, "-b", bits, "-N", phrase]);
        assert_refused(private(&keygen.file("id")), cause);
        assert_refused(private(&keygen.file("id.pub")), cause);
        assert_refused(public(&keygen.file("id.pub")), cause);
    }
    let pem = Keygen::new(&["-t", "ecdsa", "-m", "PEM", "-N", ""]).file("id");
    assert_refused(private(&pem), "not an OpenSSH private key");
    assert_refused(public(&pem), "this is a private key");
    assert_refused(public("sk-ssh-ed25519@openssh.com AAAA"), "hardware");
    assert_refused(public("ssh-ed25519-cert-v01@openssh.com A"), "certificate");
    assert_refused(public("witness+00000000+BAAA"), "of another type");
}

#[test]
fn the_wrong_half_and_a_damaged_key_are_named() {
    let keygen = Keygen::ed25519();
    let (file, line) = (keygen.file("id"), keygen.file("id.pub"));
    let ledger = Scratch::of(&entries(1));
    let form = key().public().verifier_key(&ledger.store).unwrap();
    assert_refused(private(&line), "this is a public key");
    assert_refused(private(&form), "this is a public key");
    assert_refused(private(&file[..200]), "damaged");
    assert_refused(private(""), "not an OpenSSH private key");
    for (text, cause) in [
        (file, "this is a private key"),
        (format!("PRIVATE+KEY+{form}"), "this is a private key"),
        (line[..50].to_owned(), "damaged"),
        (form.replace("vsl/", "vsm/"), "its id does not match"),
        (line.repeat(2), "expected one line"),
        (String::new(), "not a public key"),
    ] {
        assert_refused(public(&text), cause);
    }
}

#[test]
fn keys_of_small_order_are_refused_in_both_forms() {
    let point = |first, rest, last| [&[first][..], &[rest; 30], &[last]].concat();
    // Orders 1, 4 and 2, and order 1 with an unreduced coordinate.
    for point in [
        point(1, 0, 0),
        point(0, 0, 0),
        point(0xec, 0xff, 0x7f),
        point(0xee, 0xff, 0x7f),
    ] {
        let encoded = |prefix: &[u8]| BASE64_STANDARD.encode([prefix, &point].concat());
        let blob = encoded(b"\0\0\0\x0bssh-ed25519\0\0\0\x20");
        assert_refused(public(&format!("ssh-ed25519 {blob}")), "weak");
        assert_refused(public(&format!("log+00000000+{}", encoded(&[1]))), "weak");
    }
}

#[test]
fn no_output_quotes_a_private_key_wherever_it_is_given() {
    let keygen = Keygen::ed25519();
    let (file, key) = (keygen.file("id"), keygen.private());
    let lines: Vec<&str> = file.lines().filter(|line| !line.starts_with('-')).collect();
    let body = lines.concat();
    for text in [
        file.clone(),
        file[..300].to_owned(),
        file.replace('\n', " "),
        lines[3..].join(" "),
        format!("ssh-ed25519 {body}"),
        format!("{file:?}"),
        format!("{{\"key\": {file:?}}}"),
        body.clone(),
    ] {
        let bytes = text.as_bytes();
        let outputs: [&dyn std::fmt::Debug; 7] = [
            &private(&text),
            &public(&text),
            &SignedCheckpoint::read(bytes),
            &SignedCertificate::read(bytes),
            &Receipt::read(bytes),
            &key.public().verify_statement(b"", &text),
            &vsl_proof::unarmour(&text),
        ];
        let shown = format!("{outputs:?}");
        for at in 0..body.len() - 12 {
            assert!(!shown.contains(&body[at..at + 12]), "{shown}");
        }
    }
    let fingerprint = key.public().fingerprint();
    let expected = format!("PrivateKey {{ public: PublicKey({fingerprint}), .. }}");
    assert_eq!(format!("{key:?}"), expected);
}
