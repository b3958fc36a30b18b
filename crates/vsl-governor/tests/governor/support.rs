//! What the tests share: a clock, a store that can fail, and a few rules.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::json;
use vsl_constructs::{Evidence, HaltScope, TerminalState};
use vsl_governor::policy::{
    self, Expression, Field, Limit, Policy, PolicyBuilder, Requirement, Rule, Tools,
};
use vsl_governor::{
    Action, Decider, Decision, Governor, GovernorBuilder, Permit, Request, Response, Value, Verdict,
};
use vsl_ledger::store::{
    Beside as _, MemoryStore, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use vsl_ledger::values::{Doomed, Values, value_lines};
use vsl_ledger::{CheckName, EntryType};

pub(crate) const HOUR: i64 = 3600;

/// A ledger, and a clock that the test moves.
#[derive(Clone, Debug, Default)]
pub(crate) struct World {
    pub(crate) store: Faulty,
    elapsed: Arc<AtomicI64>,
}

impl World {
    pub(crate) fn builder(&self) -> GovernorBuilder {
        let elapsed = Arc::clone(&self.elapsed);
        let now = move || {
            SystemTime::UNIX_EPOCH
                + Duration::from_secs((1_800_000_000 + elapsed.load(SeqCst)).cast_unsigned())
        };
        Governor::builder(self.store.clone()).clock(now)
    }

    pub(crate) fn open(&self, policy: &Policy) -> Governor {
        self.builder().policy(policy.clone()).open().unwrap()
    }

    pub(crate) fn wait(&self, seconds: i64) {
        self.elapsed.fetch_add(seconds, SeqCst);
    }

    pub(crate) fn lines(&self) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        let read = self.store.read(0, &mut |line| {
            lines.push(line.bytes().to_vec());
            ControlFlow::Continue(())
        });
        read.map(|()| lines).unwrap()
    }

    /// The same world, as a crash after `count` lines would have left it.
    pub(crate) fn cut_to(&self, count: usize) -> Self {
        let cut = Self {
            store: Faulty::default(),
            elapsed: Arc::clone(&self.elapsed),
        };
        let mut transaction = cut.store.begin().unwrap();
        for (sequence, line) in (0..).zip(&self.lines()[..count]) {
            let values = self.store.inner.values(sequence).unwrap();
            transaction.keep_values(sequence, &values).unwrap();
            transaction.append(line).unwrap();
        }
        transaction.commit().unwrap();
        cut
    }

    /// The chain, and then its values.
    pub(crate) fn text(&self) -> String {
        let lines = self.lines();
        let mut text = [lines.join(&b'\n'), vec![b'\n']].concat();
        for sequence in 0..lines.len() as u64 {
            let values = self.store.inner.values(sequence).unwrap();
            value_lines(sequence, &values, &mut text);
        }
        String::from_utf8(text).unwrap()
    }

    pub(crate) fn types(&self) -> Vec<EntryType> {
        let mut types = Vec::new();
        assert!(
            vsl_ledger::read(&self.store, |entry| types.push(entry.entry_type()))
                .unwrap()
                .is_intact()
        );
        types
    }

    pub(crate) fn failed_checks(&self) -> Vec<CheckName> {
        let audit = vsl_ledger::audit(&self.store, None).unwrap();
        audit
            .checks()
            .iter()
            .filter(|check| check.failed())
            .map(vsl_ledger::Check::name)
            .collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Down,
    Panics,
    /// The commit fails after writing this many lines.
    CommitKeeps(usize),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Faulty {
    inner: MemoryStore,
    pub(crate) fault: Arc<Mutex<Option<Fault>>>,
    pub(crate) commits: Arc<AtomicUsize>,
    /// Held by a test to keep a commit from returning.
    pub(crate) disk: Arc<Mutex<()>>,
}

impl Source for Faulty {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.inner.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.inner.load(sidecar)
    }
}

impl Store for Faulty {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let fault = *self.fault.lock();
        let room = match fault {
            Some(Fault::Down) => {
                return Err(StoreError::new("cannot open the ledger", "it is down"));
            }
            Some(Fault::Panics) => panic!("a planted panic"),
            Some(Fault::CommitKeeps(lines)) => Some(lines),
            None => None,
        };
        Ok(Box::new(FaultyTransaction {
            inner: self.inner.begin()?,
            room,
            store: self.clone(),
        }))
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.inner.load_snapshot()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.inner.save_snapshot(snapshot)
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.inner.destroy(doomed)
    }
}

struct FaultyTransaction {
    inner: Box<dyn Transaction>,
    room: Option<usize>,
    store: Faulty,
}

impl Source for FaultyTransaction {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.inner.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.inner.load(sidecar)
    }
}

impl Transaction for FaultyTransaction {
    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        // Its commits may keep only some lines, which a tip must not be ahead of.
        sidecar == Sidecar::Key && self.inner.keep(sidecar, bytes)
    }

    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        Ok(self.room == Some(0) || self.inner.keep_values(sequence, values)?)
    }

    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        if self.room == Some(0) {
            return Ok(0);
        }
        self.room = self.room.map(|room| room - 1);
        self.inner.append(line)
    }

    fn commit(self: Box<Self>) -> Result<(), StoreError> {
        self.store.commits.fetch_add(1, SeqCst);
        drop(self.store.disk.lock());
        self.inner.commit()?;
        self.room.map_or(Ok(()), |_| {
            Err(StoreError::new(
                "cannot write the ledger",
                "the disk is full",
            ))
        })
    }
}

pub(crate) fn policy(rules: impl IntoIterator<Item = Rule>) -> Policy {
    draft(rules).build().unwrap()
}

/// A policy that a replay can have again, as it can one from a file.
pub(crate) fn replayable(draft: PolicyBuilder) -> Policy {
    draft
        .build_from(policy::Source::new("test", ""), "")
        .unwrap()
}

/// Compiles any text to the one policy.
pub(crate) struct Always(pub(crate) Policy);

impl policy::Compiler for Always {
    fn compile(&self, _: &policy::Source) -> Result<Policy, policy::PolicyError> {
        Ok(self.0.clone())
    }
}

/// The audit passes, and a replay confirms every decision.
#[track_caller]
pub(crate) fn assert_sound(builder: GovernorBuilder, policy: &Policy) {
    let reader = builder.compiler(Always(policy.clone())).read_only();
    assert!(reader.audit(None).unwrap().passed());
    for replay in [reader.replay(), reader.replay_with(policy)] {
        let replay = replay.unwrap();
        assert!(replay.confirms_all(), "{:#?}", replay.findings);
    }
}

pub(crate) fn submit(governor: &Governor, request: Request) -> Response {
    governor.submit_blocking(vec![request]).remove(0)
}

pub(crate) fn draft(rules: impl IntoIterator<Item = Rule>) -> PolicyBuilder {
    rules.into_iter().fold(
        Policy::builder("support", "1", Tools::all()),
        PolicyBuilder::rule,
    )
}

pub(crate) fn path(dotted: &str) -> Field {
    dotted.parse().unwrap()
}

pub(crate) fn field(dotted: &str) -> Expression {
    Expression::field(path(dotted))
}

pub(crate) fn budget(max: i64) -> Limit {
    Limit::new(Expression::constant(max)).amount(field("args.amount"))
}

/// Halts `scope` on any call of the tool `wipe`.
pub(crate) fn no_wiping(scope: HaltScope) -> Rule {
    let state = TerminalState::new("wiped", "Something was wiped.")
        .unwrap()
        .halting(scope);
    let never = Requirement::new(Expression::constant(false)).on_violation(state);
    Rule::require(format!("no-wiping-{scope:?}"), never).tools(Tools::named(["wipe"]))
}

pub(crate) fn pay(amount: i64) -> Action {
    Action::new("support", "pay").with_args(json!({ "amount": amount }))
}

pub(crate) fn exactly(json: &str) -> Value {
    json.parse().unwrap()
}

pub(crate) fn evidence() -> Evidence {
    Evidence::new("a bad prompt", "filter it").unwrap()
}

pub(crate) fn scratch(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .join("governor")
        .join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Asks as an executor would: without a permit, there is nothing to run the action with.
pub(crate) trait Ask {
    fn allows(&self, action: Action) -> Permit;
    fn stops(&self, action: Action, verdict: Verdict, rule: &str) -> Decision;

    #[track_caller]
    fn passes(&self, action: Action) {
        drop(self.allows(action));
    }

    #[track_caller]
    fn denies(&self, action: Action, rule: &str) -> String {
        self.stops(action, Verdict::Deny, rule).reason().to_owned()
    }

    #[track_caller]
    fn asks(&self, action: Action, rule: &str) -> String {
        self.stops(action, Verdict::Escalate, rule)
            .approval_id()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    fn halts(&self, action: Action, rule: &str) {
        drop(self.stops(action, Verdict::Halt, rule));
    }
}

impl Ask for Governor {
    #[track_caller]
    fn allows(&self, action: Action) -> Permit {
        self.decide_blocking(action).unwrap()
    }

    #[track_caller]
    fn stops(&self, action: Action, verdict: Verdict, rule: &str) -> Decision {
        let decision = self.decide_blocking(action).unwrap_err();
        assert_eq!(
            (decision.verdict(), decision.rule()),
            (verdict, Some(rule)),
            "{decision}"
        );
        decision
    }
}
