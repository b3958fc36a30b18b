//! What the tests share: a ledger with a clock, and ways to forge entries and to read a page.

use std::fmt::Write as _;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use vsl_governor::policy::Policy;
use vsl_governor::{Action, Governor, GovernorBuilder, Outcome, Person};
use vsl_ledger::store::{MemoryStore, Source, Store};
use vsl_ledger::{Digest, Draft, Ledger};
use vsl_policy::{PolicyFile, TomlCompiler};
use vsl_proof::{PrivateKey, SignedCheckpoint, SshVerifier};
use vsl_report::Report;

/// Monday 3 March 2025, at midnight.
pub(crate) const START: u32 = 1_740_960_000;
pub(crate) const HOUR: u64 = 3600;

#[derive(Clone, Default)]
pub(crate) struct World {
    pub(crate) store: MemoryStore,
    elapsed: Arc<AtomicU64>,
}

impl World {
    pub(crate) fn open(&self, text: &str) -> Governor {
        let elapsed = Arc::clone(&self.elapsed);
        let now = move || {
            SystemTime::UNIX_EPOCH + Duration::from_secs(u64::from(START) + elapsed.load(SeqCst))
        };
        let builder = equip(Governor::builder(self.store.clone()));
        builder.clock(now).policy(policy(text)).open().unwrap()
    }

    pub(crate) fn wait(&self, seconds: u64) {
        self.elapsed.fetch_add(seconds, SeqCst);
    }

    pub(crate) fn report(&self) -> Report {
        Report::builder(self.store.clone()).build(equip).unwrap()
    }

    pub(crate) fn checkpoint(&self) -> SignedCheckpoint {
        SignedCheckpoint::issue(&self.store, &key("notary"), |_| {}).unwrap()
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let read = self.store.read(0, &mut |line| {
            lines.push(String::from_utf8(line.bytes().to_vec()).unwrap());
            ControlFlow::Continue(())
        });
        read.map(|()| lines).unwrap()
    }

    pub(crate) fn of_lines(lines: &[String]) -> Self {
        let world = Self::default();
        let mut transaction = world.store.begin().unwrap();
        for line in lines {
            transaction.append(line.as_bytes()).unwrap();
        }
        transaction.commit().map(|()| world).unwrap()
    }

    /// The file of its values.
    pub(crate) fn values(&self) -> String {
        let mut lines = String::new();
        let read = vsl_ledger::read(&self.store, |entry| {
            if let Some(said) = &entry.values().said {
                writeln!(lines, "{} said {said}", entry.sequence()).unwrap();
            }
        });
        read.map(|_| lines).unwrap()
    }

    /// The body of the latest record of this kind, with its values in it.
    pub(crate) fn latest(&self, kind: &str) -> Value {
        let mut latest = None;
        let read = vsl_ledger::read(&self.store, |entry| {
            if let Some(body) = entry.record().and_then(|it| it.body_of(kind)) {
                let mut body: Value = serde_json::from_str(body.json()).unwrap();
                body.as_object_mut().unwrap().remove("values");
                if let Some(said) = entry.opened().json.said {
                    lay_over(&mut body, serde_json::from_str(said).unwrap());
                }
                latest = Some(body);
            }
        });
        read.map(|_| latest.unwrap()).unwrap()
    }

    /// Appends with valid hashes, as anyone who can write the ledger could.
    pub(crate) fn forge(&self, drafts: impl IntoIterator<Item = Draft>) {
        let now = f64::from(START + u32::try_from(self.elapsed.load(SeqCst)).unwrap());
        let mut ledger = Ledger::new(Arc::new(self.store.clone()));
        let mut writer = ledger.begin(|_| {}).unwrap();
        for draft in drafts {
            writer.push(draft, now).unwrap();
        }
        writer.commit().unwrap();
    }
}

fn lay_over(body: &mut Value, said: Value) {
    match (body, said) {
        (body @ Value::Object(_), Value::Object(said)) => {
            for (key, it) in said {
                lay_over(&mut body[key], it);
            }
        }
        (Value::Array(body), Value::Array(said)) => {
            for (item, it) in body.iter_mut().zip(said) {
                lay_over(item, it);
            }
        }
        (body, said) => *body = said,
    }
}

pub(crate) fn equip(builder: GovernorBuilder) -> GovernorBuilder {
    builder.compiler(TomlCompiler).verifier(SshVerifier)
}

pub(crate) fn policy(text: &str) -> Policy {
    let file = PolicyFile::parse(text, ".".as_ref());
    file.unwrap().policy().clone()
}

pub(crate) fn key(owner: &str) -> PrivateKey {
    PrivateKey::from_seed(Digest::of(owner).as_bytes())
}

pub(crate) fn member(name: &str) -> Person {
    Person::named(name).signing_with(key(name))
}

/// Asks, and reports success if the action is allowed. An escalation gives its approval's id.
pub(crate) fn act(governor: &Governor, action: Action) -> Option<String> {
    match governor.decide_blocking(action) {
        Ok(permit) => {
            permit.report_blocking(Outcome::success()).unwrap();
            None
        }
        Err(decision) => decision.approval_id().map(str::to_owned),
    }
}

/// Asserts that the words of the section or check with this `id` include each of `phrases`.
#[track_caller]
pub(crate) fn says(report: &Report, id: &str, phrases: &[&str]) {
    let words = words(report, id);
    for phrase in phrases {
        assert!(words.contains(phrase), "{phrase:?} is not in: {words}");
    }
}

/// The text of an element, with one space wherever a block begins.
pub(crate) fn words(report: &Report, id: &str) -> String {
    let end = if id.starts_with("check-") {
        "</tr>"
    } else {
        "</section>"
    };
    let (_, rest) = report.html().split_once(&format!(" id=\"{id}\"")).unwrap();
    let mut text = String::new();
    for piece in rest.split_once(end).unwrap().0.split('<') {
        let (tag, after) = piece.split_once('>').unwrap();
        let name = tag.trim_start_matches('/').split(' ').next().unwrap();
        let is_inline = ["a", "b", "bdi", "code", "i", "kbd", "span"].contains(&name);
        text.extend([if is_inline { "" } else { " " }, after]);
    }
    let text = text
        .replace("&#34;", "\"")
        .replace("&#39;", "'")
        .replace("&nbsp;", " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
