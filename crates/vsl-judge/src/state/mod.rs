//! Everything that the judge knows: a fold over the ledger, and nothing else.
//!
//! Only the [fold](crate::fold) changes it, whether the entry was just written or read back years
//! later. Expired things are swept at points that the ledger alone decides, so a fold from a save or
//! a seal equals a fold from the start.

mod awaited;
mod ballots;
mod calls;
mod followers;
mod halts;
mod index;
mod kept;
mod key;
mod permits;
mod repeats;
mod retention;
mod seal;
mod shelved;
mod stopped;
mod tables;
mod time;
mod tokens;
mod values;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

pub(crate) use self::awaited::Awaited;
use self::ballots::Ballots;
use self::calls::Calls;
pub(crate) use self::followers::Follower;
use self::followers::PendingFollowers;
use self::halts::Halts;
pub(crate) use self::halts::OpenHalt;
pub(crate) use self::index::Index;
pub(crate) use self::permits::PERMIT_LIFETIME;
use self::permits::Permits;
pub(crate) use self::repeats::{Repeatable, Repeats};
use self::retention::Retention;
pub(crate) use self::retention::{Job, LegalHold};
pub use self::shelved::Shelved;
use self::stopped::Stopped;
pub(crate) use self::tables::{ByTwin, RowTable};
pub(crate) use self::time::{LONGEST_GAP, LedgerTime, earlier_by};
pub(crate) use self::tokens::{Issued, Tokens};
use crate::model::{standing_run, version_of};
use crate::policy::Outline;
use crate::record::DelegationRecord;
use crate::rules::approval::{Approvals, OpenRequest};
use crate::rules::grant::Grants;
use crate::rules::{Counters, FoldEvent, Held, HeldMut, RuleOutlines, Runs, memories};
use crate::said::Origin;
use crate::table::{Sweep, Table, Whole};

/// What a ledger's entries add up to. Its serde form is the snapshot, and is stored in seals: those of
/// a release must still be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    pub(crate) time: LedgerTime,
    pub(crate) policy: Option<Outline>,
    /// The check value of the secret that keys the policy's digests.
    pub(crate) secret: Option<Digest>,
    /// The check value of the store's key.
    pub(crate) key: Option<Digest>,
    /// The sequence from which twins are under that key.
    pub(crate) key_since: u64,
    /// The digest of the seal that the fold began from, until its order has been met.
    pub(crate) unordered_seal: Option<Digest>,
    /// The hashes of the policies that were active before this one.
    pub(crate) past_policies: BTreeSet<Digest>,
    /// How many entries were ignored for want of authority.
    pub(crate) unauthorised: u64,
    pub(crate) halts: Halts,
    pub(crate) counters: Counters,
    pub(crate) runs: Runs,
    pub(crate) approvals: Approvals,
    pub(crate) ballots: Ballots,
    pub(crate) permits: Permits,
    pub(crate) awaited: Awaited,
    /// The awaiting rules that will gain something which only the store's key can recognise.
    pub(crate) awaited_under_key: Awaited,
    pub(crate) calls: Calls,
    pub(crate) stopped: Stopped,
    pub(crate) repeats: Repeats,
    pub(crate) grants: Grants,
    pub(crate) tokens: Tokens,
    /// By the name of its extension.
    pub(crate) tables: BTreeMap<String, Whole<RowTable>>,
    /// The hash of the latest entry in which people acted.
    pub(crate) last_act: Option<Digest>,
    /// The entries that must follow the latest record.
    #[serde(rename = "owed")]
    pub(crate) followers: Option<PendingFollowers>,
    /// The ids of INSUFFICIENT verifications that the next activation will answer, by sequence.
    pub(crate) unanswered: Table<u64, String>,
    pub(crate) retention: Retention,
    /// Whether a record of a later version has been met.
    pub(crate) is_past_version_1: bool,
    pub(crate) swept: Swept,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) index: Option<Index>,
}

/// The last sweep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Swept {
    pub(crate) sequence: u64,
    pub(crate) time: Timestamp,
    /// It left something over.
    pub(crate) is_behind: bool,
}

impl State {
    /// An empty state that knows the clock corrections which this one has met.
    #[must_use]
    pub fn restarted(&self) -> Self {
        Self {
            time: self.time.restarted(),
            ..Self::default()
        }
    }

    /// Roughly how many things it holds, and so what a snapshot costs.
    pub fn size(&self) -> u64 {
        let held = self.counters.len() + self.runs.len() + self.approvals.len() + self.halts.len();
        let named = self.calls.len() + self.repeats.len() + self.grants.len() + self.tokens.len();
        (held + named + self.tables.values().map(|it| it.get().len()).sum::<usize>()) as u64
    }

    /// The ledger's time.
    pub fn now(&self) -> Timestamp {
        self.time.now
    }

    /// The ledger's time once it has seen `clock`. It never runs backwards.
    pub fn time_at(&self, clock: Timestamp) -> Timestamp {
        clock.max(self.now())
    }

    /// Whether a clock correction has been met, so that the fold must [start again](Self::restarted).
    pub fn needs_refold(&self) -> bool {
        self.time.needs_refold
    }

    /// Whether any policy has taken effect.
    pub fn has_policy(&self) -> bool {
        self.policy.is_some()
    }

    /// The check value of the secret that the active policy needs.
    pub fn secret_check(&self) -> Option<Digest> {
        self.secret
    }

    /// Each member's public key, by name; `None` if the authority in force has no members.
    pub fn members(&self) -> Option<&BTreeMap<String, String>> {
        let members = &self.policy.as_ref()?.authority.members;
        (!members.is_empty()).then_some(members)
    }

    /// The rows of an extension's table whose keys start with `prefix`, in order.
    pub fn rows(&self, extension: &str, prefix: &str, now: Timestamp) -> Vec<(String, String)> {
        let table = self.table(extension).into_iter();
        let rows = table.flat_map(|table| table.with_prefix(prefix, now));
        rows.map(|(key, value)| (key.into(), value.into()))
            .collect()
    }

    pub(crate) fn table(&self, extension: &str) -> Option<&RowTable> {
        self.tables.get(extension).map(Whole::get)
    }

    /// The request with this id that can still be answered.
    pub(crate) fn request(&self, id: &str, now: Timestamp) -> Option<Arc<OpenRequest>> {
        let rejected = || self.runs.rejection(id, now).map(Arc::new);
        self.approvals.get(id, now).or_else(rejected)
    }

    pub(crate) fn check_not_halted(&self, agent: &str, run: Option<&str>) -> Result<(), String> {
        let cluster = (self.policy.as_ref()).and_then(|policy| policy.cluster_of(agent));
        let halt = self.halts.stopping(agent, run, cluster);
        halt.map_or(Ok(()), |halt| Err(halt.to_string()))
    }

    /// An agent may pass on only part of what it holds, and nothing while it is halted or a halt
    /// that it caused is open.
    pub(crate) fn check_delegation(
        &self,
        agent: &str,
        DelegationRecord { from, run, terms }: &DelegationRecord,
        now: Timestamp,
    ) -> Result<(), String> {
        self.check_not_halted(agent, Some(&standing_run(agent)))?;
        self.check_not_halted(agent, run.as_deref())?;
        if let Some(halt) = self.halts.caused_by(agent) {
            return Err(halt.to_string());
        }
        self.grants.check_narrows(agent, from, terms, now)
    }

    /// The rules' memories, to read.
    pub(crate) fn held(&self, now: Timestamp) -> Held<'_> {
        Held {
            counters: &self.counters,
            runs: &self.runs,
            rules: rules_of(self.policy.as_ref()),
            now,
        }
    }

    /// Has idle runs lapse as they did for the writer of `entry`, which comes next. Once a later
    /// version has written, no record brings back the looser rule of version 1.
    pub(crate) fn follow_version_of(&mut self, entry: &Entry) {
        if !self.is_past_version_1 {
            let is_old = version_of(entry) == 1;
            (self.runs).follow_version_1(if is_old {
                self.time.of(entry)
            } else {
                self.now()
            });
        }
    }

    /// Removes what has lapsed, or as much of it as `sweep` allows.
    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        self.counters.sweep(sweep, now);
        self.runs.sweep(sweep, now);
        self.approvals.sweep(sweep, now);
        self.ballots.sweep(now);
        self.permits.sweep(sweep, now);
        self.awaited.sweep(sweep, now);
        self.awaited_under_key.sweep(sweep, now);
        self.calls.sweep(sweep, &self.permits, now);
        self.repeats.sweep(sweep, now);
        self.grants.sweep(sweep, now);
        self.tokens.sweep(sweep, now);
    }

    /// Tells every kind of rule what `entry` has done.
    pub(crate) fn fold_rules(&mut self, event: FoldEvent<'_>, entry: &Entry, now: Timestamp) {
        let rules = rules_of(self.policy.as_ref());
        let mut held = HeldMut {
            counters: &mut self.counters,
            runs: &mut self.runs,
            rules,
            entry,
            origin: Origin::of(entry),
            now,
        };
        memories().for_each(|memory| memory.fold(event, &mut held));
    }
}

fn rules_of(policy: Option<&Outline>) -> &RuleOutlines {
    static NONE: RuleOutlines = RuleOutlines::new();
    policy.map_or(&NONE, |policy| &policy.rules)
}
