//! Scratch ledgers, keys and `ssh-keygen`.

use std::fmt::{Debug, Display};
use std::fs;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;
use vsl_ledger::Digest;
use vsl_ledger::store::JsonlStore;
use vsl_proof::{PrivateKey, SignedCheckpoint, VerifiedCheckpoint};

pub(crate) fn key() -> PrivateKey {
    PrivateKey::from_seed(&[1; 32])
}

pub(crate) fn other_key() -> PrivateKey {
    PrivateKey::from_seed(&[2; 32])
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Asserts that `result` is an error whose message holds `cause`.
#[track_caller]
pub(crate) fn assert_refused(result: Result<impl Debug, impl Display>, cause: &str) {
    match result {
        Ok(value) => panic!("expected {cause:?}, and got {value:?}"),
        Err(error) => assert!(error.to_string().contains(cause), "{error}"),
    }
}

/// `text` as editors, mail and shells leave it.
pub(crate) fn resaved(text: &str) -> [String; 6] {
    let crlf = text.replace('\n', "\r\n");
    [
        format!("\u{feff}{text}"),
        format!("{text}\n \n\n"),
        format!("\n{text}"),
        text.trim_end().to_owned(),
        format!("\u{feff}{crlf}\r\n\r\n"),
        crlf,
    ]
}

/// An entry before it is chained: only the keys in which it differs from a plain `MONITOR`.
pub(crate) fn entry(number: usize) -> Value {
    json!({ "entry_id": format!("e{number}"), "payload": { "amount": number } })
}

pub(crate) fn entries(count: usize) -> Vec<Value> {
    (0..count).map(entry).collect()
}

/// A sound chain of these entries, as anyone who can write the file could make it.
pub(crate) fn chained(entries: &[Value]) -> String {
    let (mut text, mut previous) = (String::new(), Digest::ZERO);
    for (sequence, changes) in entries.iter().enumerate() {
        let mut entry = json!({
            "caused_by": null, "cluster_key": null, "decision_id": null, "entry_type": "MONITOR",
            "identity_key": "support", "instance_id": null, "prev_hash": previous,
            "schema_version": "1.0", "sequence": sequence, "timestamp": 1_800_000_000.5,
        });
        for (key, value) in changes.as_object().unwrap() {
            entry[key] = value.clone();
        }
        entry.sort_all_objects();
        previous = Digest::of(entry.to_string());
        entry["entry_hash"] = json!(previous);
        text.extend([entry.to_string().as_str(), "\n"]);
    }
    text
}

/// A folder with a ledger file in it.
pub(crate) struct Scratch {
    folder: TempDir,
    pub(crate) store: JsonlStore,
}

impl Scratch {
    pub(crate) fn holding(text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let store = JsonlStore::new(folder.path().join("ledger.jsonl"));
        fs::write(store.path(), text).unwrap();
        Self { folder, store }
    }

    pub(crate) fn of(entries: &[Value]) -> Self {
        Self::holding(&chained(entries))
    }

    pub(crate) fn signed(&self) -> SignedCheckpoint {
        SignedCheckpoint::issue(&self.store, &key(), |_| {}).unwrap()
    }

    pub(crate) fn checkpoint(&self) -> VerifiedCheckpoint {
        self.signed().verify(key().public()).unwrap()
    }
}

/// OpenSSH's own tool, in a folder that holds the new key `id` and `id.pub`.
pub(crate) struct Keygen(Scratch);

impl Keygen {
    pub(crate) fn new(options: &[&str]) -> Self {
        let keygen = Self(Scratch::holding(""));
        let common = ["-q", "-f", "id", "-a", "1", "-C", "dana at work"];
        let made = keygen.run(&[&common, options].concat(), b"");
        assert!(made.status.success(), "{made:?}");
        keygen
    }

    pub(crate) fn ed25519() -> Self {
        Self::new(&["-t", "ed25519", "-N", ""])
    }

    /// One that has only this public key.
    pub(crate) fn knowing(public: &str) -> Self {
        let keygen = Self(Scratch::holding(""));
        fs::write(keygen.path("id.pub"), public).unwrap();
        keygen
    }

    pub(crate) fn private(&self) -> PrivateKey {
        PrivateKey::read(self.file("id").as_bytes(), || panic!("not encrypted")).unwrap()
    }

    pub(crate) fn file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The armoured signature.
    pub(crate) fn sign(&self, options: &[&str], message: &[u8]) -> String {
        let signed = self.run(&[&["-Y", "sign", "-f", "id"], options].concat(), message);
        assert!(signed.status.success(), "{signed:?}");
        String::from_utf8(signed.stdout).unwrap()
    }

    pub(crate) fn accepts(&self, namespace: &str, message: &[u8], signature: &str) -> bool {
        fs::write(self.path("sig"), vsl_proof::armour(signature).unwrap()).unwrap();
        let signer = format!("dana {}", self.file("id.pub"));
        fs::write(self.path("signers"), signer).unwrap();
        let arguments = format!("-Y verify -f signers -I dana -s sig -n {namespace}");
        let arguments: Vec<&str> = arguments.split(' ').collect();
        self.run(&arguments, message).status.success()
    }

    pub(crate) fn run(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut child = Command::new("ssh-keygen")
            .args(arguments)
            .current_dir(self.0.folder.path())
            .env_remove("SSH_AUTH_SOCK")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("these tests need OpenSSH's ssh-keygen: {error}"));
        // It may refuse, and exit, before it reads.
        drop(child.stdin.take().unwrap().write_all(input));
        child.wait_with_output().unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.folder.path().join(name)
    }
}
