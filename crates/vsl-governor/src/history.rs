//! A ledger's entries as the events that a person would tell of.

use serde::Serialize;
use vsl_ledger::Entry;
use vsl_ledger::json::Value;
use vsl_limits::{Amount, Timestamp};

use crate::record::{DecisionRecord, Forgotten, Motion, Record, Voter};
use crate::state::from_seconds;
use crate::{Objection, Verdict};

/// Something that happened, as one entry records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The entry's sequence.
    pub sequence: u64,
    /// The entry's time.
    #[serde(serialize_with = "crate::status::as_text")]
    pub time: Timestamp,
    /// The agent concerned, or `vsl:governor`.
    pub agent: String,
    /// The run concerned.
    pub run: Option<String>,
    /// The decision concerned.
    pub decision_id: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub what: Happening,
}

/// What an [`Event`] tells of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Happening {
    /// An action was decided.
    Decision(Box<Decided>),
    /// An allowed action reported.
    #[non_exhaustive]
    Outcome {
        /// The tool.
        tool: String,
        /// Whether it succeeded.
        ok: bool,
        /// The charges that it replaced, with their new amounts.
        settled: Vec<Charged>,
    },
    /// Anything else: an activation, a halt, a vote, an answer, another library's entry.
    #[non_exhaustive]
    Note {
        /// It, in a line.
        summary: String,
    },
}

/// A decision as it stands on record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decided {
    /// The verdict that was enforced.
    pub verdict: Verdict,
    /// The rule that stopped the action.
    pub rule: Option<String>,
    /// Why it did.
    pub reason: Option<String>,
    /// The request that it waits on, used up or was rejected under.
    pub approval_id: Option<String>,
    /// The stricter verdict of a rule in observe mode.
    pub not_enforced: Option<Objection>,
    /// The tool's server; empty if none was named.
    pub server: String,
    /// The tool; empty if the request named none that could be read.
    pub tool: String,
    /// The arguments, with notes in place of private and long values.
    pub args: Value,
    /// The context, likewise.
    pub context: Value,
    /// The decision that spawned it.
    pub parent: Option<String>,
    /// How many decisions lie above it.
    pub depth: u32,
    /// What it was charged.
    pub charges: Vec<Charged>,
}

/// An amount counted against a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Charged {
    /// The limit.
    pub rule: String,
    /// The amount.
    pub amount: Amount,
}

impl Event {
    /// What `entry` tells of; `None` if it only completes an earlier entry for the audit's sake.
    pub fn of(entry: &Entry) -> Option<Self> {
        let note = |summary| Happening::Note { summary };
        let (run, what) = match Record::of(entry) {
            Ok(Some(Record::Decision(decision))) => (
                Some(decision.run.clone()),
                Happening::Decision(Box::new(Decided::of(*decision))),
            ),
            Ok(Some(Record::Outcome(outcome))) => {
                let settled = outcome.settled.into_iter().map(|settled| Charged {
                    rule: settled.rule,
                    amount: settled.actual,
                });
                (
                    Some(outcome.run),
                    Happening::Outcome {
                        tool: outcome.tool,
                        ok: outcome.ok,
                        settled: settled.collect(),
                    },
                )
            }
            Ok(Some(record)) => (run_of(&record), note(summary(entry, &record)?)),
            Ok(None) => (
                None,
                note(format!("{} by another writer", entry.entry_type())),
            ),
            Err(why) => (None, note(format!("a record that cannot be read: {why}"))),
        };
        Some(Self {
            sequence: entry.sequence(),
            time: from_seconds(entry.timestamp()),
            agent: entry.identity_key().into_owned(),
            run,
            decision_id: entry.decision_id().map(Into::into),
            what,
        })
    }
}

impl Decided {
    fn of(record: DecisionRecord) -> Self {
        let tool = record.tool().to_owned();
        let action = record.action.map(|action| action.restore("", ""));
        let (server, args, context, parent) = action
            .map(|action| (action.server, action.args, action.context, action.parent))
            .unwrap_or_default();
        let charges = record.effects.charges.into_iter().map(|charge| Charged {
            rule: charge.rule,
            amount: charge.amount,
        });
        Self {
            verdict: record.verdict,
            rule: record.rule,
            reason: record.reason,
            approval_id: record.approval,
            not_enforced: record.not_enforced,
            server,
            tool,
            args,
            context,
            parent: parent
                .and_then(|parent| crate::decision_id::locate(&parent))
                .map(|(id, _)| id),
            depth: record.depth,
            charges: charges.collect(),
        }
    }
}

fn run_of(record: &Record) -> Option<String> {
    let run = match record {
        Record::Fallback(step) => &step.run,
        Record::Handover(handover) => &handover.run,
        Record::Answer(answer) => &answer.run,
        Record::Halt(crate::record::HaltRecord { scope, .. })
        | Record::Lift(crate::record::Lift { scope, .. }) => {
            let vsl_ledger::Scope::Run(run) = scope else {
                return None;
            };
            run
        }
        Record::Forget(forget) => match &forget.what {
            Forgotten::Run(run) | Forgotten::Loop { run: Some(run), .. } => run,
            _ => return None,
        },
        _ => return None,
    };
    Some(run.clone())
}

fn summary(entry: &Entry, record: &Record) -> Option<String> {
    let by = |voters: &[Voter]| {
        if voters.is_empty() {
            String::new()
        } else {
            format!(" by {}", Voter::names(voters))
        }
    };
    Some(match record {
        Record::Activation(activation) => {
            format!(
                "policy {} version {} activated{}",
                activation.policy.name,
                activation.policy.version,
                by(&activation.by)
            )
        }
        Record::Halt(halt) => {
            let cause = halt
                .by
                .as_ref()
                .or(halt.rule.as_ref())
                .map_or("", String::as_str);
            format!("{} halted by {cause}: {}", halt.scope, halt.reason)
        }
        Record::Lift(lift) => format!("{} re-enabled{}", lift.scope, by(&lift.by)),
        Record::Ballot(ballot) => match &ballot.motion {
            Motion::Activate { policy, .. } => format!(
                "{} voted to activate policy {policy:.12}",
                ballot.voter.name
            ),
            Motion::Approve { request } => {
                format!("{} voted to approve {request}", ballot.voter.name)
            }
            Motion::ReEnable { scope, .. } => {
                format!("{} voted to re-enable {scope}", ballot.voter.name)
            }
        },
        Record::Answer(answer) => {
            let verb = if answer.approved {
                "approved"
            } else {
                "rejected"
            };
            let reason = answer
                .reason
                .as_ref()
                .map(|reason| format!(": {reason}"))
                .unwrap_or_default();
            format!("{} {verb}{}{reason}", answer.request, by(&answer.by))
        }
        Record::Forget(forget) => match &forget.what {
            Forgotten::Run(run) => format!("run {run} ended{}", by(&forget.by)),
            Forgotten::Loop { rule, .. } | Forgotten::Breaker { rule, .. } => {
                format!("{rule} cleared{}", by(&forget.by))
            }
        },
        Record::Clock(correction) => format!("clock corrected{}", by(&correction.by)),
        Record::Fallback(step) => format!(
            "{} held back by {} for intervention {}",
            step.tool, step.rule, step.retry
        ),
        Record::Handover(_) => format!(
            "handed over to {}",
            entry
                .payload()
                .get("handover")?
                .get("to_identity")?
                .as_str()?
        ),
        Record::Repair => "an interrupted write was repaired".to_owned(),
        Record::Decision(_) | Record::Outcome(_) | Record::Follower(_) => return None,
    })
}
