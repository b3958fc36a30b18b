//! What became of each decision: who answered its request, and how its action ended.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use vsl_governor::history::{Decided, Detail, Event, Happening};
use vsl_governor::{Value, Verdict};

/// A decision's id ends with its sequence, in so many hexadecimal digits.
const SEQUENCE_DIGITS: usize = 12;
const BLOCK_ENTRIES: u64 = 256;

/// What has been read so far. Reading an event twice changes nothing.
///
/// An outcome takes a byte. The rest is rare: it takes a person, or an executor at fault.
#[derive(Default)]
pub(super) struct Sequels {
    /// By the decision's sequence, in blocks.
    outcomes: HashMap<u64, Vec<Option<Outcome>>>,
    /// The tool and arguments that ran, by the sequence of the decision that did not allow them.
    ran_instead: HashMap<u64, (String, Value)>,
    /// By request, and then by the answer's own sequence.
    answers: HashMap<String, BTreeMap<u64, Answer>>,
    /// The request that an allow used up, by the allow's sequence.
    used: HashMap<u64, String>,
}

struct Answer {
    approved: bool,
    by: Vec<String>,
}

/// What became of one decision.
#[derive(Default, Serialize)]
pub(super) struct Sequel<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) approved_by: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) rejected_by: &'a [String],
    #[serde(skip)]
    pub(super) ran_instead: Option<&'a (String, Value)>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(into = "&str")]
pub(super) enum Outcome {
    Succeeded,
    Failed,
    /// A call ran that the decision did not allow.
    Unjudged,
}

impl Sequels {
    pub(super) fn learn(&mut self, event: &Event) {
        match &event.what {
            Happening::Decision(decided) if decided.verdict == Verdict::Allow => {
                let request = request_of(decided).cloned();
                self.used.extend(request.map(|id| (event.sequence, id)));
            }
            Happening::Outcome {
                tool,
                ok,
                ran_instead,
                ..
            } => {
                let Some(decision) = event.decision_id.as_deref().and_then(sequence_of) else {
                    return;
                };
                let (block, place) = locate(decision);
                let block = self.outcomes.entry(block).or_default();
                block.resize(block.len().max(place + 1), None);
                if let Some(outcome) = block.get_mut(place) {
                    // The first report counts, as it does for the governor.
                    outcome.get_or_insert(if *ok {
                        Outcome::Succeeded
                    } else {
                        Outcome::Failed
                    });
                }
                let ran = ran_instead.clone().map(|args| (tool.clone(), args));
                self.ran_instead.extend(ran.map(|ran| (decision, ran)));
            }
            Happening::Note {
                detail: Some(detail),
                ..
            } => {
                if let Detail::Answer {
                    approval_id,
                    approved,
                    by,
                    ..
                } = &**detail
                {
                    let answer = Answer {
                        approved: *approved,
                        by: by.iter().map(|vote| vote.name.clone()).collect(),
                    };
                    let answers = self.answers.entry(approval_id.clone()).or_default();
                    answers.insert(event.sequence, answer);
                }
            }
            _ => {}
        }
    }

    /// Frees what only a decision that is still to be printed could need.
    pub(super) fn forget_outcomes(&mut self) {
        self.outcomes.clear();
        self.ran_instead.clear();
    }

    /// Empty for an event that is no decision.
    pub(super) fn of(&self, event: &Event) -> Sequel<'_> {
        let Happening::Decision(decided) = &event.what else {
            return Sequel::default();
        };
        // A retry and a token's redemption share the first allow's approval and outcome.
        let first = decided.redeems.as_deref().or(decided.repeats.as_deref());
        let first = first.and_then(sequence_of).unwrap_or(event.sequence);
        let request = request_of(decided).or(self.used.get(&first));
        // An escalation shows how its request ended, and any other verdict the answer that it met.
        let end = match decided.verdict {
            Verdict::Escalate => u64::MAX,
            _ => event.sequence,
        };
        let answer = request.and_then(|id| self.answers.get(id)?.range(..end).next_back());
        let by = |approved| match answer {
            Some((_, answer)) if answer.approved == approved => answer.by.as_slice(),
            _ => &[],
        };
        let (block, place) = locate(first);
        let reported = self.outcomes.get(&block).and_then(|it| *it.get(place)?);
        let ran_instead = self.ran_instead.get(&first);
        Sequel {
            outcome: ran_instead.map(|_| Outcome::Unjudged).or(reported),
            approved_by: by(true),
            rejected_by: by(false),
            ran_instead,
        }
    }
}

impl From<Outcome> for &str {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => "succeeded",
            Outcome::Failed => "failed",
            Outcome::Unjudged => "unjudged",
        }
    }
}

/// The request whose answer the decision met.
pub(super) fn request_of(decided: &Decided) -> Option<&String> {
    decided.approval_id.as_ref().or(decided.remembered.first())
}

fn sequence_of(decision_id: &str) -> Option<u64> {
    let digits = decision_id.get(decision_id.len().checked_sub(SEQUENCE_DIGITS)?..)?;
    u64::from_str_radix(digits, 16).ok()
}

fn locate(sequence: u64) -> (u64, usize) {
    (
        sequence / BLOCK_ENTRIES,
        (sequence % BLOCK_ENTRIES) as usize,
    )
}
