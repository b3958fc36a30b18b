//! What a case runs on: a temporary folder, a ledger in it, a clock, and gates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use vsl_governor::policy::Policy;
use vsl_governor::{Governor, GovernorBuilder};
use vsl_ledger::json::Map;
use vsl_proof::SshVerifier;

use super::Runner;
use super::faults::{DEADLINE, Faults};
use super::gate::{Gate, Process};
use super::names::Names;
use super::policy::Policies;
use super::scenario::{FaultKind, Tamper};
use crate::Error;

pub(super) struct Sandbox<'a> {
    runner: &'a Runner,
    /// The gate of every step that names none. It starts when it is first needed.
    main: Option<Governor>,
    named: BTreeMap<String, Gate>,
    /// The policy that the main gate starts with, as if from its file.
    own: Option<Policy>,
    policies: Policies,
    has_host_rule: bool,
    is_tampered: bool,
    pub(super) faults: Faults,
    start: SystemTime,
    waited_seconds: Arc<AtomicU64>,
    /// The last field, so that the folder is removed after everything that uses it has stopped.
    _folder: TempDir,
}

impl<'a> Sandbox<'a> {
    pub(super) fn new(runner: &'a Runner, has_host_rule: bool) -> Result<Self, Error> {
        let folder = TempDir::with_prefix("vsl-dgv-")
            .map_err(|error| Error::Unwritable(std::env::temp_dir(), error))?;
        Ok(Self {
            runner,
            main: None,
            named: BTreeMap::new(),
            own: None,
            policies: Policies::default(),
            has_host_rule,
            is_tampered: false,
            faults: Faults::new(&folder.path().join("ledger.jsonl")),
            start: SystemTime::now(),
            waited_seconds: Arc::default(),
            _folder: folder,
        })
    }

    pub(super) fn compile(&self, tables: &Map) -> Result<Policy, Error> {
        let policy = self.policies.admit(tables)?;
        if !self.has_host_rule {
            return Ok(policy);
        }
        policy
            .with_rules([self.faults.host_rule()?])
            .map_err(Error::invalid)
    }

    /// Stops every gate. The main one will start with `policy`, or else with the one that it had.
    pub(super) fn restart(&mut self, policy: Option<Policy>) {
        self.main = None;
        self.named.clear();
        self.own = policy.or(self.own.take());
    }

    /// The main gate will next start with `policy`, which has become the ledger's.
    pub(super) fn set_policy(&mut self, policy: Policy) {
        self.own = Some(policy);
    }

    pub(super) fn wait(&self, seconds: u32) {
        self.waited_seconds
            .fetch_add(seconds.into(), Ordering::SeqCst);
    }

    pub(super) fn set_fault(&mut self, fault: FaultKind) -> Result<(), Error> {
        if fault == FaultKind::StalledRule && !self.has_host_rule {
            return Err(Error::invalid(
                "only a case with `host_rule` has a rule to stall",
            ));
        }
        // Restart the main gate, since a governor's deadline is fixed when it starts.
        if fault == FaultKind::StalledRule || self.faults.is_stalling() {
            self.main = None;
        }
        self.faults.set(fault)
    }

    pub(super) fn tamper(&mut self, tamper: &Tamper, names: &Names) -> Result<(), Error> {
        self.is_tampered = true;
        tamper.apply(self.faults.store.path(), names)
    }

    pub(super) fn main(&mut self) -> Governor {
        let governor = self.main.take().unwrap_or_else(|| {
            let own = self.own.iter().cloned();
            own.fold(self.builder(), GovernorBuilder::policy).build()
        });
        self.main.insert(governor).clone()
    }

    /// Takes a gate out, to be asked and then [put back](Self::put_back).
    pub(super) fn take_gate(&mut self, name: Option<&str>) -> Result<Gate, Error> {
        let Some(name) = name else {
            return Ok(Gate::Local(self.main()));
        };
        // Another process has neither the case's clock nor its faults or host rule. After
        // tampering, it would also compile any policy that was forged into the ledger.
        let has_waited = self.waited_seconds.load(Ordering::SeqCst) > 0;
        if self.is_tampered || self.has_host_rule || self.faults.is_any_on() || has_waited {
            return Err(Error::invalid(
                "a named gate cannot act with `host_rule`, in a fault, or after `tamper` or `wait`",
            ));
        }
        if let Some(gate) = self.named.remove(name) {
            return Ok(gate);
        }
        match &self.runner.program {
            Some(program) => Process::start(program, self.faults.store.path()).map(Gate::Process),
            None => Ok(Gate::Local(self.builder().build())),
        }
    }

    pub(super) fn put_back(&mut self, name: Option<&str>, gate: Gate) {
        self.named.extend(name.map(|name| (name.to_owned(), gate)));
    }

    pub(super) fn builder(&self) -> GovernorBuilder {
        let (start, waited) = (self.start, Arc::clone(&self.waited_seconds));
        let mut builder = Governor::builder(self.faults.store.clone())
            .create()
            .compiler(self.policies.clone())
            .verifier(SshVerifier)
            .clock(move || start + Duration::from_secs(waited.load(Ordering::SeqCst)));
        if self.faults.is_stalling() {
            builder = builder.host_deadline(DEADLINE);
        }
        builder
    }
}
