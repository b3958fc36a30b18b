//! Scratch ledgers, forged lines and Python.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use vsl_ledger::store::{Durability, JsonlStore, Line, MemoryStore, Source, StoreError, Visit};
use vsl_ledger::{
    Audit, CheckName, Digest, Draft, Entry, Ledger, Verification, audit, read, verify,
};

/// A ledger file in an empty folder of its own.
pub(crate) struct Scratch {
    pub(crate) path: PathBuf,
}

impl Scratch {
    pub(crate) fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("ledger")
            .join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir_all(&folder).unwrap();
        Self {
            path: folder.join("ledger.jsonl"),
        }
    }

    pub(crate) fn holding(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new(name);
        scratch.set(bytes);
        scratch
    }

    pub(crate) fn set(&self, bytes: impl AsRef<[u8]>) {
        fs::write(&self.path, bytes).unwrap();
    }

    pub(crate) fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    pub(crate) fn beside(&self, extension: &str) -> PathBuf {
        self.path.with_added_extension(extension)
    }

    pub(crate) fn store(&self) -> JsonlStore {
        JsonlStore::new(&self.path).durability(Durability::Unflushed)
    }

    pub(crate) fn ledger(&self) -> Ledger {
        Ledger::new(Arc::new(self.store()))
    }

    pub(crate) fn verify(&self) -> Verification {
        verify(&self.store()).unwrap()
    }
}

/// The bytes of a file, without the file.
pub(crate) struct Bytes<T>(pub(crate) T);

impl<T: AsRef<[u8]>> Source for Bytes<T> {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let lines = (0..).zip(self.0.as_ref().split_inclusive(|byte| *byte == b'\n'));
        let _ = lines
            .filter(|(index, _)| *index >= from)
            .try_for_each(|(index, line)| {
                visit(
                    line.strip_suffix(b"\n")
                        .map_or(Line::unterminated(index, line), |whole| {
                            Line::new(index, whole)
                        }),
                )
            });
        Ok(())
    }
}

pub(crate) fn note(number: u32) -> Draft {
    Draft::monitor("support", false).with("number", &number)
}

/// The drafts as one ledger, the first at time 0 and each a second after the last.
pub(crate) fn written(drafts: impl IntoIterator<Item = Draft>) -> String {
    written_at(drafts.into_iter().zip((0_u32..).map(f64::from)))
}

pub(crate) fn written_at(drafts: impl IntoIterator<Item = (Draft, f64)>) -> String {
    let store = MemoryStore::new();
    let mut ledger = Ledger::new(Arc::new(store.clone()));
    let mut writer = ledger.begin(|_| {}).unwrap();
    for (draft, time) in drafts {
        writer.push(draft, time).unwrap();
    }
    writer.commit().unwrap();
    let mut text = String::new();
    let mut add = |line: Line<'_>| {
        text.extend([str::from_utf8(line.bytes()).unwrap(), "\n"]);
        ControlFlow::Continue(())
    };
    store.read(0, &mut add).unwrap();
    text
}

pub(crate) fn notes(count: u32) -> String {
    written((0..count).map(note))
}

pub(crate) fn entries(source: &impl Source) -> Vec<Entry> {
    let mut entries = Vec::new();
    let chain = read(source, |entry| entries.push(entry.clone())).unwrap();
    assert_eq!(chain.broken(), None);
    entries
}

/// The line and the reason of the break that `text` must have.
#[track_caller]
pub(crate) fn break_in(text: impl AsRef<[u8]>) -> String {
    verify(&Bytes(text)).unwrap().broken().unwrap().to_string()
}

/// Chains entries that our writer would not make. Each gives the keys in which it differs from a
/// plain MONITOR. Its id is `e` and its sequence, and that is its time too. The string `"=TEXT"`
/// stands for the bare JSON `TEXT`.
pub(crate) fn forged(entries: &[Value]) -> String {
    let (mut text, mut previous) = (String::new(), Digest::ZERO);
    for (sequence, changes) in entries.iter().enumerate() {
        let mut entry = json!({
            "caused_by": null, "cluster_key": null, "decision_id": null, "entry_id": format!("e{sequence}"),
            "entry_type": "MONITOR", "identity_key": "support", "instance_id": null, "payload": {},
            "prev_hash": previous, "schema_version": "1.0", "sequence": sequence, "timestamp": sequence,
        });
        entry
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        entry.sort_all_objects();
        let mut hashed = entry.to_string();
        while let Some((before, rest)) = hashed.split_once("\"=") {
            hashed = format!("{before}{}", rest.replacen('"', "", 1));
        }
        previous = Digest::of(&hashed);
        text += &claiming(&hashed, previous);
    }
    text
}

/// The line for the entry `hashed`, with `hash` added.
pub(crate) fn claiming(hashed: &str, hash: Digest) -> String {
    format!("{{\"entry_hash\":\"{hash}\",{}\n", &hashed[1..])
}

pub(crate) fn audited(entries: &[Value]) -> Audit {
    audit(&Bytes(forged(entries)), None).unwrap()
}

/// Asserts that these checks, and no others, fail with these violations.
#[track_caller]
pub(crate) fn assert_fails(entries: &[Value], expected: &[(CheckName, &[&str])]) {
    let audit = audited(entries);
    let failed = audit.checks().iter().filter(|check| check.failed());
    let failed: Vec<_> = failed
        .map(|check| (check.name(), check.violations().join(" ")))
        .collect();
    let expected: Vec<_> = expected
        .iter()
        .map(|(name, ids)| (*name, ids.join(" ")))
        .collect();
    assert_eq!(failed, expected);
    assert_eq!(audit.certify().is_ok(), expected.is_empty());
}

pub(crate) fn of_type(entry_type: &str) -> Value {
    json!({ "entry_type": entry_type })
}

pub(crate) fn gate(decision: &str, name: &str, allowed: bool) -> Value {
    json!({ "decision_id": decision, "payload": { "primitive_name": name, "allowed": allowed } })
}

pub(crate) fn action(decision: &str) -> Value {
    json!({ "decision_id": decision, "payload": { "action": { "name": "send_refund" } } })
}

pub(crate) trait Edit {
    fn with(self, key: &str, value: impl Into<Value>) -> Self;
    /// Adds the governor's record.
    fn recording(self, kind: &str, body: Value) -> Self;
}

impl Edit for Value {
    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self[key] = value.into();
        self
    }

    fn recording(mut self, kind: &str, body: Value) -> Self {
        self["payload"]["vsl"] = json!({ "v": 1 }).with(kind, body);
        self
    }
}

/// A path in the reference material beside the repository, if that is at hand.
pub(crate) fn shared(path: &str) -> Option<PathBuf> {
    let full = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared")
        .join(path);
    if !full.exists() {
        eprintln!("skipped: there is no ../shared/{path}");
    }
    full.exists().then_some(full)
}

pub(crate) fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command.args(["-c", script]);
    command
}

#[track_caller]
pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success(),
        "{stdout}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}
