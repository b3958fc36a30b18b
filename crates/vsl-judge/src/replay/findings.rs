//! What a replay found.

use std::collections::BTreeMap;

use serde::Serialize;
use vsl_ledger::values::Ranges;
use vsl_ledger::{Entry, Verification};
use vsl_limits::Timestamp;

use crate::model::{Verdict, as_text, from_seconds};
use crate::record::DecisionRecord;
use crate::rules::limit::{Spending, total_rows};
use crate::rules::{Page, Pager};
use crate::state::State;
use crate::status::{Halt, halt_rows};

/// How many findings of each kind are listed. All are counted.
pub const MAX_LISTED: u64 = 10_000;

/// What a replay found. Every decision is confirmed, changed, unverifiable, masked or erased.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use]
#[non_exhaustive]
pub struct Replay {
    /// The chain. If it is broken, the rest covers only what precedes the break.
    pub chain: Verification,
    /// How many decisions came out as recorded.
    pub confirmed: u64,
    /// How many came out otherwise.
    pub changed: u64,
    /// How many rest on something that is not on record.
    pub unverifiable: u64,
    /// How many agree in every rule that could be judged, and have others that need a masked
    /// credential, the ledger's key or another record's erased values. These are no failure.
    pub masked: u64,
    /// How many had their values erased by an order, or taken by a power cut before they were
    /// acknowledged. These are no failure.
    pub erased: u64,
    /// How many other entries no governor would have written.
    pub faults: u64,
    /// The first 10,000 of each kind, in order.
    pub findings: Vec<Finding>,
    /// The totals at the last entry.
    pub totals: Vec<Spending>,
    /// The halts that are open at the last entry.
    pub halts: Vec<Halt>,
}

impl Replay {
    /// Whether the chain is sound and nothing differs. Some decisions may still be unverifiable.
    pub fn agrees(&self) -> bool {
        self.chain.is_intact() && self.changed == 0 && self.faults == 0
    }

    /// Whether it [agrees](Self::agrees), and every decision was confirmed as far as its masks let it be.
    pub fn confirms_all(&self) -> bool {
        self.agrees() && self.unverifiable == 0
    }
}

/// An entry that the replay did not confirm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which count it is in.
    pub kind: FindingKind,
    /// The entry's sequence.
    pub sequence: u64,
    /// The entry's time.
    #[serde(serialize_with = "as_text::serialize")]
    pub time: Timestamp,
    /// The agent concerned.
    pub agent: String,
    /// The decision concerned.
    pub decision_id: Option<String>,
    /// The tool; empty if the entry names none.
    pub tool: String,
    /// The verdict on record.
    pub recorded: Option<VerdictAndRule>,
    /// The verdict that the policy gives, where that can be told.
    pub recomputed: Option<VerdictAndRule>,
    /// What differs, or what is missing.
    pub why: String,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A decision came out otherwise.
    Changed,
    /// A decision cannot be recomputed.
    Unverifiable,
    /// Some of a decision's rules need a masked credential, or the ledger's key.
    Masked,
    /// An outcome, activation or act is not what a governor would have written.
    Fault,
}

/// A verdict, and the rule that gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct VerdictAndRule {
    /// The verdict.
    pub verdict: Verdict,
    /// The rule; `None` for an allow.
    pub rule: Option<String>,
}

impl VerdictAndRule {
    pub(super) fn of(record: &DecisionRecord) -> Self {
        Self {
            verdict: record.verdict,
            rule: record.rule.clone(),
        }
    }
}

/// What became of one decision.
pub(super) enum Conclusion {
    Confirmed,
    Changed(Option<VerdictAndRule>, String),
    Unverifiable(String),
    Masked(String),
    /// Its values are not here. Only the end of the ledger tells whether an order erased them.
    Gone,
}

#[derive(Debug, Default)]
pub(super) struct Counts {
    confirmed: u64,
    changed: u64,
    unverifiable: u64,
    masked: u64,
    faults: u64,
    findings: Vec<Finding>,
    gone: Ranges,
    /// The first of those that no order has named so far.
    missing: BTreeMap<u64, Finding>,
}

impl Counts {
    /// `record` is `None` for a gate's decision that no governor wrote.
    pub(super) fn decision(
        &mut self,
        entry: &Entry,
        record: Option<&DecisionRecord>,
        conclusion: Conclusion,
    ) {
        match conclusion {
            Conclusion::Confirmed => self.confirmed += 1,
            Conclusion::Changed(ruling, why) => {
                self.note(FindingKind::Changed, entry, record, ruling, why);
            }
            Conclusion::Gone => {
                self.gone.insert(entry.sequence());
                if (self.missing.len() as u64) < MAX_LISTED {
                    let why = "its values are not here, and no order erased them".to_owned();
                    let finding = Finding::of(FindingKind::Unverifiable, entry, record, None, why);
                    self.missing.insert(entry.sequence(), finding);
                }
            }
            Conclusion::Masked(why) => self.note(FindingKind::Masked, entry, record, None, why),
            Conclusion::Unverifiable(why) => {
                self.note(FindingKind::Unverifiable, entry, record, None, why);
            }
        }
    }

    pub(super) fn fault(&mut self, entry: &Entry, why: String) {
        self.note(FindingKind::Fault, entry, None, None, why);
    }

    fn note(
        &mut self,
        kind: FindingKind,
        entry: &Entry,
        record: Option<&DecisionRecord>,
        recomputed: Option<VerdictAndRule>,
        why: String,
    ) {
        let count = match kind {
            FindingKind::Changed => &mut self.changed,
            FindingKind::Unverifiable => &mut self.unverifiable,
            FindingKind::Masked => &mut self.masked,
            FindingKind::Fault => &mut self.faults,
        };
        *count += 1;
        if *count <= MAX_LISTED {
            self.findings
                .push(Finding::of(kind, entry, record, recomputed, why));
        }
    }

    /// Lets the findings of erased decisions make room for others.
    pub(super) fn forget_erased(&mut self, state: &State) {
        self.missing
            .retain(|sequence, _| !state.retention.erased.contains(*sequence));
    }

    pub(super) fn finish(mut self, chain: Verification, state: &State) -> Replay {
        let now = state.now();
        self.forget_erased(state);
        let erased = self.gone.within(&state.retention.erased).count();
        let room = usize::try_from(MAX_LISTED.saturating_sub(self.unverifiable)).unwrap_or(0);
        self.findings.extend(self.missing.into_values().take(room));
        self.findings.sort_by_key(|it| it.sequence);
        Replay {
            chain,
            confirmed: self.confirmed,
            changed: self.changed,
            unverifiable: self.unverifiable + self.gone.count() - erased,
            erased,
            masked: self.masked,
            faults: self.faults,
            findings: self.findings,
            totals: total_rows(&state.held(now), &mut Pager::new(&Page::WHOLE)),
            halts: halt_rows(state, now, &mut Pager::new(&Page::WHOLE)),
        }
    }
}

impl Finding {
    fn of(
        kind: FindingKind,
        entry: &Entry,
        record: Option<&DecisionRecord>,
        recomputed: Option<VerdictAndRule>,
        why: String,
    ) -> Self {
        Self {
            kind,
            sequence: entry.sequence(),
            time: from_seconds(entry.timestamp()),
            agent: entry.identity_key().into_owned(),
            decision_id: entry.decision_id().map(Into::into),
            tool: record.map_or("", DecisionRecord::tool).to_owned(),
            recorded: record.map(VerdictAndRule::of),
            recomputed,
            why,
        }
    }
}
