//! Audits a ledger in one pass.

mod authorisations;
mod enforcement;
mod halts;
mod id;
mod open;
mod report;
mod summary;
mod unanswered;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

pub use self::enforcement::{Enforcement, EnforcementVerdict};
use self::halts::Halts;
use self::id::Id;
pub(crate) use self::open::OpenItems;
pub use self::report::{Audit, Check, CheckName};
pub(crate) use self::report::{Identities, Observed};
use self::summary::Summary;
use self::unanswered::Unanswered;
use crate::entry::EntryKey;
use crate::json::Raw;
use crate::store::{Source, StoreError};
use crate::{Entry, EntryType, Verification, read};

/// Verifies the chain and runs every check on it. The gap check runs only if `max_gap` is given.
pub fn audit(
    store: &(impl Source + ?Sized),
    max_gap: Option<Duration>,
) -> Result<Audit, StoreError> {
    audit_visiting(store, max_gap, |_| {})
}

/// Like [`audit`], and visits each entry in the same pass, for a check that needs more than this
/// crate knows. Add its result with [`Audit::with_check`].
pub fn audit_visiting(
    store: &(impl Source + ?Sized),
    max_gap: Option<Duration>,
    mut visit: impl FnMut(&Entry),
) -> Result<Audit, StoreError> {
    let mut auditor = Auditor {
        max_gap,
        ..Auditor::default()
    };
    let chain = read(store, |entry| {
        auditor.observe(entry);
        visit(entry);
    })?;
    Ok(auditor.finish(chain))
}

#[derive(Default)]
pub(crate) struct Auditor {
    max_gap: Option<Duration>,
    observations: Vec<(f64, Id)>,
    drift: Unanswered<true>,
    pre_nodes: Unanswered<true>,
    insufficient: Unanswered,
    halts: Halts,
    ids: HashSet<Id>,
    enforcement: Enforcement,
    /// By the name of a check, the faults that no later entry can mend.
    faults: BTreeMap<String, Vec<String>>,
    period: Option<(f64, f64)>,
    observed: Observed,
    identities: Identities,
}

impl Auditor {
    pub(crate) fn observe(&mut self, entry: &Entry) {
        match entry.seal().map(OpenItems::of) {
            Some(Some(open)) => self.resume(open),
            // A seal that cannot be read may hide any fault.
            Some(None) => self.flag(CheckName::ChainIsIntact, entry, true),
            None => {}
        }
        let summary = Summary::of(entry);
        let timestamp = entry.timestamp();
        self.period.get_or_insert((timestamp, timestamp)).1 = timestamp;
        let id = Id::of(entry.fields.get(EntryKey::EntryId));
        if self.max_gap.is_some() && summary.is_monitoring {
            self.observations.push((timestamp, id.clone()));
        }
        let is_new = self.ids.insert(id);
        self.flag(CheckName::NoReusedIds, entry, !is_new);
        match entry.kind {
            EntryType::Monitor => self.monitor(entry, &summary),
            EntryType::PreNode => {
                self.drift.answer(entry, drop);
                self.pre_nodes.ask(entry);
            }
            EntryType::Verification => {
                self.pre_nodes.answer(entry, drop);
                if summary.is_flagged {
                    self.insufficient.ask(entry);
                }
            }
            EntryType::SpecificationUpdate => {
                self.insufficient.answer(entry, drop);
                let rules = summary.rare_member("activation", "\"observed\"");
                let rules =
                    rules.and_then(|rules| serde_json::from_str::<Vec<String>>(rules.json()).ok());
                self.observed.rules.extend(rules.into_iter().flatten());
                let by = summary.body("activation").and_then(|body| body.get("by"));
                self.identities.unchecked += u64::from(by.is_some_and(Raw::is_truthy));
            }
            EntryType::Terminal => self.halts.terminal(entry, &summary),
            EntryType::HumanAuthorisedTransition => {
                self.identities.unchecked += 1;
                self.halts.transition(entry, &summary);
            }
            EntryType::ReEnablement => {
                let is_authorised = self.halts.re_enable(entry);
                self.flag(
                    CheckName::ReEnablementHasAuthorisation,
                    entry,
                    !is_authorised,
                );
            }
        }
    }

    fn monitor(&mut self, entry: &Entry, summary: &Summary<'_>) {
        if summary.is_flagged {
            self.drift.ask(entry);
        }
        let before = self.enforcement.take(entry, summary);
        let allowed = before.allowed && !matches!(summary.gate, Some((_, false)));
        self.flag(
            CheckName::ActionHasEarlierAllow,
            entry,
            summary.is_action && !allowed,
        );
        // vsl-core lets one decision have many gates and actions. The governor writes one of each.
        let repeated =
            (summary.gate.is_some() && before.gated) || (summary.is_action && before.acted);
        self.flag(CheckName::NoReusedIds, entry, repeated && summary.is_ours());
        let Some((_, allowed)) = summary.gate else {
            return;
        };
        if allowed {
            self.flag(
                CheckName::NoAllowWhileHalted,
                entry,
                self.halts.stop(entry, summary),
            );
        } else {
            self.halts.denial(entry, summary);
        }
        self.observed.decisions_not_enforced += u64::from(
            summary
                .rare_member("decision", "\"not_enforced\"")
                .is_some(),
        );
    }

    pub(crate) fn flag(&mut self, check: CheckName, entry: &Entry, at_fault: bool) {
        if at_fault {
            let faults = self.faults.entry(check.to_string()).or_default();
            faults.push(entry.entry_id().into_owned());
        }
    }

    fn finish(mut self, chain: Verification) -> Audit {
        fn ids<const P: bool>(unanswered: &Unanswered<P>) -> Vec<String> {
            unanswered.unanswered().map(|(_, id)| id).collect()
        }
        let mut breaks = self
            .faults
            .remove(CheckName::ChainIsIntact.as_str())
            .unwrap_or_default();
        breaks.extend(chain.broken().map(ToString::to_string));
        let mut faults = |check: CheckName| {
            (
                check,
                Some(self.faults.remove(check.as_str()).unwrap_or_default()),
            )
        };
        let checks = [
            (CheckName::ChainIsIntact, Some(breaks)),
            (
                CheckName::NoMonitoringGaps,
                self.max_gap.map(|max_gap| gaps(self.observations, max_gap)),
            ),
            (
                CheckName::DriftFlaggedMonitorHasPreNode,
                Some(ids(&self.drift)),
            ),
            (
                CheckName::PreNodeHasVerification,
                Some(ids(&self.pre_nodes)),
            ),
            (
                CheckName::InsufficientVerificationHasSpecificationUpdate,
                Some(ids(&self.insufficient)),
            ),
            (
                CheckName::TerminalHasHumanAuthorisedTransition,
                Some(self.halts.unanswered()),
            ),
            faults(CheckName::NoReusedIds),
            faults(CheckName::ActionHasEarlierAllow),
            faults(CheckName::NoAllowWhileHalted),
            faults(CheckName::ReEnablementHasAuthorisation),
        ];
        let checks = checks
            .into_iter()
            .map(|(name, violations)| Check { name, violations })
            .collect();
        Audit {
            chain,
            checks,
            max_gap: self.max_gap,
            period: self.period,
            observed: self.observed,
            identities: self.identities,
            sealed_faults: self.faults,
        }
    }
}

/// A timestamp that is not a number leaves a gap of unknown length, which counts as too long.
fn gaps(mut observations: Vec<(f64, Id)>, max_gap: Duration) -> Vec<String> {
    observations.sort_by(|(left, _), (right, _)| left.total_cmp(right));
    let is_gap = |seconds: f64| seconds.is_nan() || seconds > max_gap.as_secs_f64();
    observations
        .array_windows()
        .filter(|[(earlier, _), (later, _)]| is_gap(later - earlier))
        .map(|[(_, earlier), (_, later)]| format!("{earlier}->{later}"))
        .collect()
}
