//! One transaction: the ledger is locked, the state is current, and the time is fixed.

use std::ops::ControlFlow;

use uuid::Uuid;
use vsl_judge::answer::{Attempt, Need, Next, Step};
use vsl_judge::fold::Folded;
use vsl_judge::model::{Error, Key, from_seconds, to_seconds};
use vsl_judge::orders::{CheckedOrder, Executed, Person, activate_first};
use vsl_judge::policy::Policy;
use vsl_judge::process::{InForce, SecretSource as _, Situation};
use vsl_judge::record::{LookBack, NewEntry};
use vsl_judge::retention::repair_values;
use vsl_judge::state::State;
use vsl_ledger::{Entry, Ledger, Writer};
use vsl_limits::Timestamp;

use super::Process;
use crate::cache::Tree;
use crate::observe::resolve_path;

pub(crate) struct Session<'a> {
    pub(super) writer: Writer<'a>,
    state: &'a mut State,
    /// What its rows are read from.
    tree: Option<&'a Tree>,
    pub(super) process: &'a mut Process,
    /// This writer's own time.
    clock: Timestamp,
    /// Set once the state holds something that the ledger will not, so that nothing is committed.
    pub(super) spoilt: Option<Error>,
    /// The store's key, once it has been needed.
    pub(super) key: Option<Key>,
}

impl<'a> Session<'a> {
    pub(crate) fn begin(
        writer: Writer<'a>,
        (state, tree): (&'a mut State, Option<&'a Tree>),
        process: &'a mut Process,
        clock: Timestamp,
    ) -> Result<Self, Error> {
        // As it will read back from the entry.
        let clock = from_seconds(to_seconds(clock));
        let mut session = Self {
            writer,
            state,
            tree,
            process,
            clock,
            spoilt: None,
            key: None,
        };
        session.repair()?;
        Ok(session)
    }

    pub(crate) fn commit(mut self) -> Result<(), Error> {
        self.writer.keep_tip();
        self.spoilt.map_or_else(|| Ok(self.writer.commit()?), Err)
    }

    /// Whether more work may go into this transaction.
    pub(crate) fn is_usable(&self) -> bool {
        self.spoilt.is_none() && !self.state.needs_refold() && self.check_read().is_ok()
    }

    /// Fails if the state has misread its pages. Nothing that was concluded since may be written or
    /// answered; the next transaction has a fresh state.
    pub(crate) fn check_read(&self) -> Result<(), Error> {
        let fault = self.tree.and_then(Tree::fault);
        fault.map_or(Ok(()), |_| {
            Err(Error::Internal(
                "the saved state could not be read".to_owned(),
            ))
        })
    }

    pub(crate) fn state(&self) -> &State {
        self.state
    }

    /// The time of this transaction's entries.
    pub(crate) fn now(&self) -> Timestamp {
        self.state.time_at(self.clock)
    }

    /// For reading entries back after the transaction.
    pub(crate) fn view(&self) -> Ledger {
        self.writer.view()
    }

    /// The active policy and its keys. On a ledger that has none, this process's own takes effect.
    pub(crate) fn in_force(&mut self) -> Result<InForce, Error> {
        if !self.state.has_policy()
            && let Some(own) = self.process.plugins.own.clone()
        {
            let entry = self.judge(|situation| activate_first(&own, situation))?;
            self.write(entry)?;
            self.process.policies.activated(&own);
        }
        let Process {
            plugins,
            secret,
            policies,
            latest,
            ..
        } = &mut *self.process;
        let policy = latest.insert(policies.active(self.state, plugins)?).clone();
        let secret = self.state.secret_check().map(|it| secret.with_check(it));
        Ok(InForce {
            policy,
            secret: secret.transpose()?,
            store_key: self.store_key()?,
        })
    }

    /// Takes `attempt` as far as it can go while the ledger is locked.
    pub(super) fn answer(&mut self, attempt: &mut Attempt) -> Result<Next, Error> {
        let is_needed = attempt.needs_policy(self.state);
        let in_force = if is_needed {
            self.in_force()
        } else {
            Err(Error::NoPolicy)
        };
        loop {
            let id = attempt.decision_id();
            let step = self.judge(|it| attempt.step(it, in_force.as_ref()));
            if self.check_read().is_err() {
                attempt.set_decision_id(id);
                return Ok(Next::Need(Need::FreshState));
            }
            let Step { entry, next } = step?;
            match (entry.map_or(Ok(()), |entry| self.write(entry)), next) {
                (Ok(()), Next::Need(Need::LocalPaths(policy))) => resolve_paths(attempt, &policy),
                (Err(error @ Error::Ledger(vsl_ledger::Error::TooLong)), _)
                    if self.is_usable()
                        && attempt.refuse(format!("the action cannot be recorded: {error}")) => {}
                (written, next) => return written.map(|()| next),
            }
        }
    }

    pub(crate) fn execute(&mut self, order: &CheckedOrder, by: Person) -> Result<Executed, Error> {
        self.execute_sealing(order, by, None)
    }

    /// The order's entry, if it has one, comes with this `seal` for so many entries.
    pub(crate) fn execute_sealing(
        &mut self,
        order: &CheckedOrder,
        by: Person,
        seal: Option<&(u64, Vec<u8>)>,
    ) -> Result<Executed, Error> {
        let mut executed = self.judge(|situation| order.execute(situation, by))?;
        self.check_read()?;
        if let Some(entry) = executed.entry.take() {
            if seal.is_some_and(|(entries, seal)| !self.writer.keep_seal(*entries, seal)) {
                return Err(Error::Refused(
                    "this store keeps no seal, so it cannot be archived".to_owned(),
                ));
            }
            self.write(entry)?;
        }
        if let Some(policy) = &executed.activated {
            self.process.policies.activated(policy);
        }
        Ok(executed)
    }

    pub(crate) fn judge<T>(&self, ask: impl FnOnce(&Situation<'_>) -> T) -> T {
        ask(&Situation {
            state: self.state,
            ledger: &Entries(&self.writer),
            tip: self.writer.tip_hash(),
            next_sequence: self.writer.next_sequence(),
            clock: self.clock,
            plugins: &self.process.plugins,
            secret: &self.process.secret,
            fresh_id: Uuid::new_v4,
        })
    }

    /// Appends an entry and its followers, and folds them in.
    pub(crate) fn write(&mut self, entry: NewEntry) -> Result<(), Error> {
        self.check_read()?;
        self.push(entry)?;
        (self.write_followers()).inspect_err(|error| self.spoilt = Some(error.clone()))
    }

    /// Mends what a crash left: a torn line, a record without its followers, or last entries
    /// without their values.
    fn repair(&mut self) -> Result<(), Error> {
        let was_torn = self.writer.repair(to_seconds(self.now()))?.is_some();
        if self.state.next_follower(self.now()).is_some() {
            self.write_followers()?;
            if !was_torn {
                self.push(NewEntry::repair(self.now()))?;
            }
        }
        if let Some(repair) = repair_values(self.state, self.writer.kept_tip(), self.now()) {
            self.push(repair)?;
        }
        Ok(())
    }

    fn write_followers(&mut self) -> Result<(), Error> {
        while let Some(follower) = self.state.next_follower(self.now()) {
            self.push(follower)?;
        }
        Ok(())
    }

    fn push(&mut self, new: NewEntry) -> Result<(), Error> {
        let (time, is_halt) = (to_seconds(new.time), new.is_halt());
        let (draft, record) = new.finish(Uuid::new_v4)?;
        // Someone who may write the chain and not its values can still halt.
        let whole = is_halt.then(|| draft.clone().with_values_on_chain());
        let entry = match (self.writer.push(draft, time), whole) {
            (Err(vsl_ledger::Error::Store(_)), Some(whole)) => self.writer.push(whole, time)?,
            (pushed, _) => pushed?,
        };
        let verifier = self.process.plugins.verifier.as_deref();
        let error = match self.state.fold(entry, &record, verifier) {
            Ok(Folded::Applied) => return Ok(()),
            Ok(Folded::Ignored(why)) => Error::Refused(why),
            Err(error) => error,
        };
        Err(self.spoilt.insert(error).clone())
    }
}

pub(super) fn resolve_paths(attempt: &mut Attempt, policy: &Policy) {
    if let Some((action, observations)) = attempt.to_observe() {
        observations.resolve_paths(policy, action, resolve_path);
    }
}

/// A ledger or its writer, as the judge reads it.
pub(crate) struct Entries<T>(pub(crate) T);

impl LookBack for Entries<&Ledger> {
    fn look_back(
        &self,
        from: u64,
        visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        Ok(self.0.look_back(from, visit).map(drop)?)
    }
}

impl LookBack for Entries<&Writer<'_>> {
    fn look_back(
        &self,
        from: u64,
        visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        Ok(self.0.look_back(from, visit).map(drop)?)
    }
}
