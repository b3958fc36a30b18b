//! How a ledger stands: what is halted, what waits, and what has been spent.

mod capacity;
mod requests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Scope};
use vsl_limits::{Amount, Timestamp};

pub use self::capacity::NearCap;
use self::requests::remembered_rows;
pub use self::requests::{Escalation, Remembered};
use crate::model::{Error, as_text};
use crate::record::{Identified, LookBack, Motion, StoredDecision};
use crate::rules::approval::RequestState;
use crate::rules::breaker::{Circuit, circuit_rows};
use crate::rules::grant::{Grant, grant_rows};
use crate::rules::limit::{Charge, Spending, total_rows};
use crate::rules::{Page, Pager};
use crate::state::{OpenHalt, State};

/// How a ledger stands at one moment, or one [page](Page) of that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Status {
    /// The moment: the later of the clock and the ledger's own time.
    #[serde(with = "as_text")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub time: Timestamp,
    /// The active policy.
    pub policy: Option<ActivePolicy>,
    /// The open halts.
    pub halts: Vec<Halt>,
    /// The requests that wait for people, oldest first.
    pub pending: Vec<Escalation>,
    /// The requests that are approved and not yet used.
    pub approved: Vec<Escalation>,
    /// The requests whose rejection still stands.
    pub rejected: Vec<Escalation>,
    /// The approvals that cover their runs' later calls.
    #[serde(default)]
    pub remembered: Vec<Remembered>,
    /// Each total that is above zero.
    pub totals: Vec<Spending>,
    /// Each breaker that has counted a failure.
    pub breakers: Vec<Circuit>,
    /// The grants that are in force.
    pub grants: Vec<Grant>,
    /// How many Fallbacks ran out of retries. They fail the audit until the next activation.
    pub exhausted_fallbacks: usize,
    /// How many entries were ignored because no member signed them. They fail the audit.
    pub unauthorised: u64,
    /// How its values stand.
    #[serde(default)]
    pub values: ValuesStatus,
    /// The caps of which 80% or more is used.
    #[serde(default)]
    pub capacity: Vec<NearCap>,
    /// It shows [one person's requests](Page::only_for), and says nothing of the rest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_requests: bool,
    /// If some list goes on, what to ask for the next page with.
    #[serde(default)]
    pub next: Option<String>,
}

/// How a ledger's values stand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ValuesStatus {
    /// After how long they expire; `None` if they are kept for ever.
    pub keep_seconds: Option<u64>,
    /// Why nothing can be erased, if there is a legal hold.
    pub legal_hold: Option<String>,
    /// Why nothing expires, if the time must first be confirmed.
    pub unconfirmed_time: Option<String>,
    /// How many entries lack values that no order erased. They fail the audit.
    pub missing: u64,
    /// How many orders to erase or archive the store has yet to carry out.
    pub unfinished: usize,
    /// How many entries have been archived.
    pub archived: u64,
}

/// The policy in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ActivePolicy {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Its hash, as decisions record it.
    pub hash: Digest,
    /// Its authority's name; empty if it names none.
    pub authority: String,
    /// How to reach that authority.
    pub contact: String,
    /// How many people must agree.
    pub quorum: u32,
    /// Each member's public key, by name. With none, nothing is signed.
    pub members: BTreeMap<String, String>,
    /// Each group's people and claims, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, BTreeSet<String>>,
    /// The names of its limits.
    pub limits: Vec<String>,
}

impl ActivePolicy {
    /// Unless it `is_whole`, it has only what someone needs to answer a request.
    fn of(state: &State, is_whole: bool) -> Option<Self> {
        let policy = state.policy.as_ref()?;
        let (authority, whole) = (&policy.authority, is_whole.then_some(&policy.authority));
        let limits = state.counters.limits.keys().filter(|_| is_whole);
        Some(Self {
            name: policy.name.clone(),
            version: policy.version.clone(),
            hash: policy.hash,
            quorum: authority.quorum.get(),
            members: authority.members.clone(),
            authority: whole.map(|it| it.name.clone()).unwrap_or_default(),
            contact: whole.map(|it| it.contact.clone()).unwrap_or_default(),
            groups: whole.map(|it| it.groups.clone()).unwrap_or_default(),
            limits: limits.cloned().collect(),
        })
    }
}

/// An open halt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Halt {
    /// What it stops.
    pub scope: Scope,
    /// When it began.
    #[serde(with = "as_text")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub since: Timestamp,
    /// The terminal state; `None` if another library wrote the halt.
    pub terminal_state: Option<String>,
    /// The rule that called for it.
    pub rule: Option<String>,
    /// The person who ordered it.
    pub by: Option<String>,
    /// How they were identified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identified: Option<Identified>,
    /// Why.
    pub reason: Option<String>,
    /// Who has voted to lift it.
    pub votes: Vec<String>,
}

/// A view of the state that still lacks what only the requests' own entries hold. Agents choose how
/// long those take to read, so that is never done while the ledger is locked.
#[derive(Debug)]
#[must_use]
pub struct Unread<T>(T);

impl Unread<Status> {
    /// How `state` stands.
    pub fn status(state: &State, now: Timestamp, page: &Page) -> Self {
        let pager = &mut Pager::new(page);
        let open = |standing| move |first| state.approvals.standing(standing, first);
        let rejected = |first| state.runs.rejections_from(first, now).map(Arc::new);
        let is_whole = page.approver.is_none();
        let requests = Status {
            time: now,
            policy: ActivePolicy::of(state, is_whole),
            pending: Escalation::page("pending", open(RequestState::Pending), state, now, pager),
            approved: Escalation::page("approved", open(RequestState::Approved), state, now, pager),
            rejected: Escalation::page("rejected", rejected, state, now, pager),
            only_requests: !is_whole,
            ..Status::default()
        };
        if !is_whole {
            return Self(Status {
                next: pager.next(),
                ..requests
            });
        }
        Self(Status {
            halts: halt_rows(state, now, pager),
            remembered: remembered_rows(state, now, pager),
            totals: total_rows(&state.held(now), pager),
            breakers: circuit_rows(&state.held(now), pager),
            grants: grant_rows(&state.grants, now, pager),
            exhausted_fallbacks: state.unanswered.len(),
            unauthorised: state.unauthorised,
            values: ValuesStatus {
                keep_seconds: state.keep().map(|it| it.as_secs()),
                legal_hold: state.retention.check_not_held().err(),
                unconfirmed_time: state.check_may_expire(now).err(),
                missing: state.retention.lost.count(),
                unfinished: state.retention.jobs.len(),
                archived: state.retention.archived,
            },
            capacity: capacity::near_caps(state, now, pager),
            next: pager.next(),
            ..requests
        })
    }

    /// Completes it from the ledger, but for what its requests would charge.
    pub fn read_back(self, ledger: &dyn LookBack) -> Result<(Status, Charges), Error> {
        let Self(mut status) = self;
        let requests = status.pending.iter_mut().chain(&mut status.approved);
        let charges: Result<_, _> = requests.map(|it| it.restore(ledger)).collect();
        status.rejected = Unread(status.rejected).read_back(ledger)?;
        for approval in &mut status.remembered {
            approval.restore(ledger)?;
        }
        let charges = Charges {
            each: charges?,
            hides_totals: status.only_requests,
        };
        Ok((status, charges))
    }
}

/// What each open request of a status would charge, once it is approved.
#[derive(Debug)]
pub struct Charges {
    each: Vec<Vec<Charge>>,
    /// An approver needs to know that a limit is in the way, and not what others have used of it.
    hides_totals: bool,
}

impl Charges {
    /// Whether no request would charge anything.
    pub fn is_empty(&self) -> bool {
        self.each.iter().all(Vec::is_empty)
    }

    /// For each request, the limits that it would pass.
    pub fn obstacles(&self, state: &State, now: Timestamp) -> Vec<Vec<String>> {
        let obstacle = |Charge {
                            amount,
                            key,
                            max,
                            rule,
                        }: &Charge| {
            let used = state.counters.limits.get(rule).and_then(|limit| {
                let (_, spent) = limit.find(key.text(), None)?;
                Some(spent.held.total.used(limit.config, now))
            });
            let used = used.unwrap_or(Amount::ZERO);
            (used.saturating_add(*amount) > *max).then(|| {
                let total =
                    (!self.hides_totals).then(|| format!(", where {used} of {max} is used"));
                format!(
                    "{amount} more would pass the limit {rule}{}",
                    total.unwrap_or_default()
                )
            })
        };
        (self
            .each
            .iter()
            .map(|it| it.iter().filter_map(obstacle).collect()))
        .collect()
    }
}

impl Status {
    /// Adds what [`Charges::obstacles`] has found.
    #[doc(hidden)]
    pub fn add_obstacles(&mut self, obstacles: Vec<Vec<String>>) {
        let requests = self.pending.iter_mut().chain(&mut self.approved);
        requests
            .zip(obstacles)
            .for_each(|(it, more)| it.obstacles.extend(more));
    }

    /// Adds the lists of the page that comes `next`.
    #[doc(hidden)]
    pub fn extend(&mut self, next: Self) {
        self.halts.extend(next.halts);
        self.pending.extend(next.pending);
        self.approved.extend(next.approved);
        self.rejected.extend(next.rejected);
        self.remembered.extend(next.remembered);
        self.totals.extend(next.totals);
        self.breakers.extend(next.breakers);
        self.grants.extend(next.grants);
        self.capacity.extend(next.capacity);
        self.next = next.next;
        if self.next.is_none() {
            // A total that was charged between two pages is on both, and the later one holds.
            let all = self.totals.drain(..);
            let latest: BTreeMap<_, _> = all
                .map(|it| ((it.rule.clone(), it.key.clone()), it))
                .collect();
            self.totals.extend(latest.into_values());
        }
    }
}

impl Unread<Vec<Escalation>> {
    /// The approved requests for `tool` that are not yet used, oldest first.
    pub fn approved(state: &State, tool: &str, now: Timestamp) -> Self {
        let approved = (state.approvals.standing(RequestState::Approved, 0))
            .filter(|it| it.tool == tool && now < it.expires());
        Self(approved.map(|it| Escalation::of(&it, state, now)).collect())
    }

    /// Completes them from the ledger.
    pub fn read_back(mut self, ledger: &dyn LookBack) -> Result<Vec<Escalation>, Error> {
        for request in &mut self.0 {
            request.restore(ledger)?;
        }
        Ok(self.0)
    }
}

/// What one decision opened, as far as that is still open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Opened {
    /// Its request, while that waits. Its `obstacles` name no limit.
    pub request: Option<Escalation>,
    /// Its halt.
    pub halt: Option<Halt>,
    /// Whether the authority has members, who must sign an answer.
    pub has_members: bool,
}

impl Opened {
    /// What the decision with this id halted.
    pub fn halted_by(ledger: &dyn LookBack, id: &str) -> Result<Vec<Scope>, Error> {
        let halts = StoredDecision::find(ledger, id)?.map(|it| it.record.halts);
        Ok(halts.into_iter().flatten().map(|it| it.scope).collect())
    }
}

impl Unread<Opened> {
    /// What is open of the decision with this id, which [halted](Opened::halted_by) these scopes.
    pub fn opened(state: &State, id: &str, halted: &[Scope], now: Timestamp) -> Self {
        let request =
            (state.approvals.get(id, now)).filter(|it| it.standing == RequestState::Pending);
        let halt = halted.iter().find_map(|scope| state.halts.get(scope));
        Self(Opened {
            request: request.map(|it| Escalation::of(&it, state, now)),
            halt: halt.map(|it| halt_row(&it, state, now)),
            has_members: state.members().is_some_and(|it| !it.is_empty()),
        })
    }

    /// Completes it from the ledger.
    pub fn read_back(mut self, ledger: &dyn LookBack) -> Result<Opened, Error> {
        if let Some(request) = &mut self.0.request {
            request.restore(ledger)?;
        }
        Ok(self.0)
    }
}

/// The widest come on the first page.
pub(crate) fn halt_rows(state: &State, now: Timestamp, pager: &mut Pager<'_>) -> Vec<Halt> {
    let rows = |(_, first)| (state.halts.own_from(first)).map(|(key, it)| ((0, key), Some(it)));
    let mut halts = pager.take("halts", rows);
    halts.sort_by(|one, other| one.scope.cmp(&other.scope));
    halts.extend(state.halts.foreign().filter(|_| pager.is_first()));
    halts.iter().map(|it| halt_row(it, state, now)).collect()
}

fn halt_row(open: &OpenHalt, state: &State, now: Timestamp) -> Halt {
    let (scope, record) = (open.scope.clone(), open.record());
    let terminals = state.halts.terminals(&scope);
    Halt {
        scope: scope.clone(),
        since: open.since,
        terminal_state: record.map(|halt| halt.terminal_state.clone()),
        rule: record.and_then(|halt| halt.rule.clone()),
        by: record.and_then(|halt| halt.by.clone()),
        identified: (record.filter(|it| it.by.is_some())).map(|it| Identified::of(it.via.as_ref())),
        reason: record.map(|_| open.reason().to_owned()),
        votes: votes(state, &Motion::ReEnable { scope, terminals }, now),
    }
}

fn votes(state: &State, motion: &Motion, now: Timestamp) -> Vec<String> {
    state
        .ballots
        .voters(motion, now)
        .into_iter()
        .map(|voter| voter.name)
        .collect()
}
