//! Passkeys' signatures, against OpenSSH's verifier. The command's tests have a browser make them.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use p256::ecdsa::signature::Signer as _;
use p256::ecdsa::{Signature, SigningKey};
use sha2::{Digest as _, Sha256, Sha512};
use vsl_ledger::Verifier as _;
use vsl_proof::{Error, MemberKey, PublicKey, SshVerifier, armour, unarmour};

use crate::support::{Keygen, assert_refused, key, resaved};

const TYPE: &str = "sk-ecdsa-sha2-nistp256@openssh.com";
const HOST: &str = "vsl.example.com";
const STATEMENT: &str = "vsl-prepared-act/1\n00\n1\nanswer\n{\"approved\":true}\n";

/// What a browser and its authenticator put together.
struct Touch {
    secret: SigningKey,
    /// In the member's key.
    host: &'static str,
    /// As the authenticator has it.
    signed_host: &'static str,
    origin: &'static str,
    signed_origin: Option<&'static str>,
    ceremony: &'static str,
    namespace: &'static str,
    more_client_data: &'static str,
    flags: u8,
    extensions: &'static [u8],
    negates: bool,
    padding: &'static [u8],
}

impl Touch {
    fn with(change: impl FnOnce(&mut Self)) -> Self {
        let mut touch = Self {
            secret: SigningKey::from_slice(&[1; 32]).unwrap(),
            host: HOST,
            signed_host: HOST,
            origin: "https://vsl.example.com",
            signed_origin: None,
            ceremony: "webauthn.get",
            namespace: "vsl",
            more_client_data: r#","crossOrigin":false"#,
            flags: 0x05,
            extensions: b"",
            negates: false,
            padding: b"",
        };
        change(&mut touch);
        touch
    }

    fn point(&self, compressed: bool) -> Vec<u8> {
        let point = self.secret.verifying_key().to_sec1_point(compressed);
        point.as_bytes().to_vec()
    }

    fn line(&self) -> String {
        line(&self.point(false), self.host)
    }

    fn sign(&self, statement: &str) -> String {
        let purpose = strings(&[self.namespace.as_bytes(), b"", b"sha512"]);
        let hash = strings(&[&Sha512::digest(statement)]);
        let client_data = format!(
            r#"{{"type":"{}","challenge":"{}","origin":"{}"{}}}"#,
            self.ceremony,
            BASE64_URL_SAFE_NO_PAD.encode([b"SSHSIG", &purpose[..], &hash].concat()),
            self.signed_origin.unwrap_or(self.origin),
            self.more_client_data
        );
        let state = [self.flags, 0, 0, 0, 7];
        let (host, client) = (
            Sha256::digest(self.signed_host),
            Sha256::digest(&client_data),
        );
        let signed = [&host[..], &state, self.extensions, &client].concat();
        let signature: Signature = self.secret.sign(&signed);
        let (r, s) = signature.normalize_s().split_scalars();
        let [r, s] = [r, if self.negates { -s } else { s }].map(|number| {
            let bytes = p256::FieldBytes::from(number).into_iter();
            let bytes: Vec<u8> = bytes.skip_while(|it| *it == 0).collect();
            [self.padding, &[0][..usize::from(bytes[0] >> 7)], &bytes].concat()
        });
        let assertion = [
            strings(&[format!("webauthn-{TYPE}").as_bytes(), &strings(&[&r, &s])]),
            state.to_vec(),
            strings(&[
                self.origin.as_bytes(),
                client_data.as_bytes(),
                self.extensions,
            ]),
        ];
        let key = strings(&[&blob(&self.point(false), self.host)]);
        let assertion = strings(&[&assertion.concat()]);
        BASE64_STANDARD.encode([b"SSHSIG\0\0\0\x01", &key[..], &purpose, &assertion].concat())
    }

    fn verify(&self, statement: &str, signature: &str) -> Result<(), Error> {
        let key: MemberKey = self.line().parse().unwrap();
        key.verify_statement(statement.as_bytes(), signature)
    }
}

fn strings(parts: &[&[u8]]) -> Vec<u8> {
    let prefixed = |it: &&[u8]| [&u32::try_from(it.len()).unwrap().to_be_bytes(), *it].concat();
    parts.iter().flat_map(prefixed).collect()
}

fn blob(point: &[u8], host: &str) -> Vec<u8> {
    strings(&[TYPE.as_bytes(), b"nistp256", point, host.as_bytes()])
}

fn line(point: &[u8], host: &str) -> String {
    format!("{TYPE} {}", BASE64_STANDARD.encode(blob(point, host)))
}

#[test]
fn openssh_accepts_what_we_do() {
    let changes: [fn(&mut Touch); 6] = [
        |_| {},
        |it| it.origin = "https://vsl.example.com:8470",
        |it| it.more_client_data = "",
        |it| it.more_client_data = r#","crossOrigin":false,"added_later":[1]"#,
        |it| (it.flags, it.extensions) = (0x9d, b"\xa0"),
        |it| {
            (it.host, it.signed_host, it.origin) = ("localhost", "localhost", "http://localhost:1");
        },
    ];
    for touch in changes.map(Touch::with) {
        let (keygen, signature) = (Keygen::knowing(&touch.line()), touch.sign(STATEMENT));
        touch.verify(STATEMENT, &signature).unwrap();
        assert!(keygen.accepts("vsl", STATEMENT.as_bytes(), &signature));
        assert_eq!(unarmour(&armour(&signature).unwrap()).unwrap(), signature);

        let other = STATEMENT.replace("true", "false");
        assert_refused(
            touch.verify(&other, &signature),
            "something else was signed",
        );
        assert!(!keygen.accepts("vsl", other.as_bytes(), &signature));
        let listed = String::from_utf8(keygen.run(&["-l", "-f", "id.pub"], b"").stdout).unwrap();
        let key: MemberKey = touch.line().parse().unwrap();
        assert!(listed.contains(&key.fingerprint()), "{listed}");
    }
}

#[test]
fn it_takes_a_verified_touch_on_the_keys_own_site() {
    #[track_caller]
    fn refused(cause: &str, change: impl FnOnce(&mut Touch)) {
        let touch = Touch::with(change);
        assert_refused(touch.verify(STATEMENT, &touch.sign(STATEMENT)), cause);
    }
    for flags in [0, 0x01, 0x04] {
        refused("did not see and verify", |it| it.flags = flags);
    }
    for flags in [0x45, 0x85] {
        refused("do not fit", |it| it.flags = flags);
    }
    refused("do not fit", |it| it.extensions = b"\xa0");
    for origin in [
        "http://vsl.example.com",
        "https://example.com",
        "https://a.vsl.example.com",
        "https://vsl.example.com.example.org",
        "https://vsl.example.com:1@example.org",
        "http://localhost",
        "",
    ] {
        refused("it was signed at", |it| it.origin = origin);
    }
    for (cause, more) in [
        ("a frame", r#","crossOrigin":true"#),
        ("a frame", r#","topOrigin":"https://example.org""#),
        (
            "cannot be read",
            r#","crossOrigin":true,"crossOrigin":false"#,
        ),
        ("cannot be read", ","),
    ] {
        refused(cause, |it| it.more_client_data = more);
    }
    let other = "does not match";
    refused(other, |it| it.signed_origin = Some("https://example.org"));
    refused(other, |it| it.signed_host = "example.com");
    refused(other, |it| it.ceremony = "webauthn.create");
    refused(other, |it| it.namespace = "git");
    refused(other, |it| it.negates = true);
    refused("not a passkey's", |it| it.padding = b"\0");
}

#[test]
fn a_passkey_signs_only_answers() {
    let touch = Touch::with(|_| {});
    let verify = |kind: &str, body: &str| {
        let statement = format!("vsl-prepared-act/1\n00\n1\n{kind}\n{body}\n");
        touch.verify(&statement, &touch.sign(&statement))
    };
    let ballot = r#"{"motion":{"approve":{"request":"a1"}}}"#;
    verify("ballot", ballot).unwrap();
    for (kind, body) in [
        ("activation", ballot),
        ("grant", "answer\n{}"),
        ("lift", "{}"),
        ("ballot", &ballot.replace("approve", "activate")),
    ] {
        assert_refused(verify(kind, body), "signs only the answer");
    }
}

#[test]
fn no_second_signature_can_be_made_from_a_first() {
    let touch = Touch::with(|_| {});
    let bytes = BASE64_STANDARD.decode(touch.sign(STATEMENT)).unwrap();
    let verify = |bytes: &[u8]| touch.verify(STATEMENT, &BASE64_STANDARD.encode(bytes));
    assert!(verify(&[&bytes[..], &[0]].concat()).is_err());
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(verify(&flipped).is_err(), "byte {at}");
        assert!(verify(&bytes[..at]).is_err(), "{at} bytes");
    }
    assert!(verify(&vec![0; 1 << 20]).is_err());
}

#[test]
fn a_signature_is_of_one_key() {
    let touch = Touch::with(|_| {});
    let other = Touch::with(|it| it.secret = SigningKey::from_slice(&[2; 32]).unwrap());
    assert_refused(touch.verify(STATEMENT, &other.sign(STATEMENT)), "wrong key");
    let by_file = key().sign_statement(STATEMENT.as_bytes()).unwrap();
    assert_refused(touch.verify(STATEMENT, &by_file), "not a passkey's");
    let public = key().public().to_string();
    assert!(!SshVerifier.verify(&public, STATEMENT.as_bytes(), &touch.sign(STATEMENT)));
}

#[test]
fn a_key_has_one_identity_however_it_is_written() {
    let touch = Touch::with(|_| {});
    let (point, plain) = (touch.point(false), touch.line());
    let identity = SshVerifier.identify(&plain).unwrap();
    for text in resaved(&format!("{plain} dana's phone\n")) {
        assert_eq!(text.parse::<MemberKey>().unwrap().to_string(), plain);
    }
    assert_eq!(
        SshVerifier.identify(&line(&point, "localhost")),
        Ok(identity)
    );
    for host in [
        "ssh:",
        "VSL.example.com",
        "vsl.example.com.",
        "127.0.0.1",
        "",
    ] {
        assert_refused(SshVerifier.identify(&line(&point, host)), "make a passkey");
    }
    for point in [&touch.point(true)[..], &[4; 65], &[0]] {
        assert_refused(SshVerifier.identify(&line(point, HOST)), "damaged");
    }
    assert_refused(SshVerifier.identify(&plain[..90]), "damaged");
    assert_refused(
        SshVerifier.identify(&format!("{plain}\n{plain}")),
        "one line",
    );
    // It signs no checkpoint.
    assert_refused(plain.parse::<PublicKey>(), "a passkey");
}
