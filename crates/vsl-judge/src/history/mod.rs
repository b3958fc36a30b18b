//! A ledger's entries as the events that a person would tell of.

mod indexed;
mod people;
mod search;

use serde::Serialize;
use vsl_ledger::json::Value;
use vsl_ledger::{Digest, Entry, EntryType, Scope};
use vsl_limits::{Amount, Timestamp};

pub use self::indexed::{Chosen, Indexed, UnreadExcerpt};
use self::people::participants;
pub use self::people::{Participant, weakest_identification};
use crate::fold::Folded;
use crate::model::{Error, Objection, TokenCode, Verdict, as_text, from_seconds};
use crate::orders::{Detail, Note, Signature, note_of_ballot};
pub use crate::record::Identified;
use crate::record::{
    DecisionRecord, DelegationRecord, Expiry, FallbackStep, Handover, LookBack, Record, Repair,
    StoredDecision, locate_decision,
};
use crate::rules::{Alert, OutcomeRecord};
use crate::said::GONE;

/// Something that happened, as one entry records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Event {
    /// The entry's sequence.
    pub sequence: u64,
    /// The entry's time.
    #[serde(serialize_with = "as_text::serialize")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
        /// The arguments with which `tool` ran, if that is not the call that was allowed.
        #[serde(skip_serializing_if = "Option::is_none")]
        ran_instead: Option<Value>,
        /// What it has brought about that people may want to hear of.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        alerts: Vec<Alert>,
    },
    /// Anything else: an activation, a halt, a vote, an answer, another library's entry.
    #[non_exhaustive]
    Note {
        /// It, in a line.
        summary: String,
        /// More about an activation, a halt, a re-enablement or an answer.
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<Box<Detail>>,
        /// The member's signature over it.
        #[serde(skip_serializing_if = "Option::is_none")]
        signed: Option<Box<Signature>>,
        /// The people who acted, and how each was identified.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        people: Vec<Participant>,
    },
    /// An entry that needed a member's signature and has no valid one. It had no effect.
    #[non_exhaustive]
    Unauthorised {
        /// What it claims, in a line.
        claim: String,
        /// What is wrong with it.
        why: String,
    },
}

/// A decision as it stands on record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Decided {
    /// The verdict that was enforced.
    pub verdict: Verdict,
    /// The rule that stopped the action.
    pub rule: Option<String>,
    /// Why it did.
    pub reason: Option<String>,
    /// The request that it waits on, used up or was rejected under.
    pub approval_id: Option<String>,
    /// The requests whose remembered approvals it rests on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remembered: Vec<String>,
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
    /// Its values were erased, or are missing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    /// The decision that spawned it.
    pub parent: Option<String>,
    /// How many decisions lie above it.
    pub depth: u32,
    /// What it was charged.
    pub charges: Vec<Charged>,
    /// What it has brought about that people may want to hear of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
    /// The grant under which it was allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// The hash of the token that it issued, or tried to redeem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_hash: Option<Digest>,
    /// The decision whose token it spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redeems: Option<String>,
    /// The allow that it gave again, to a retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<String>,
    /// What became of its attempt to redeem a token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<TokenCode>,
}

/// An amount counted against a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Charged {
    /// The limit.
    pub rule: String,
    /// The amount.
    pub amount: Amount,
}

impl Event {
    /// What `entry` claims, taken alone; `None` if it only completes an earlier entry for the
    /// audit's sake. Only a fold can tell whether it had authority.
    pub fn of(entry: &Entry) -> Option<Self> {
        let record = match Record::of(entry) {
            Ok(Some(record)) => record,
            Ok(None) => return Some(Self::foreign(entry)),
            Err(unknown) => {
                return Some(Self::note(
                    entry,
                    unknown.to_string().into(),
                    None,
                    Vec::new(),
                ));
            }
        };
        let (signed, people) = (Signature::of(entry, &record), participants(&record));
        let in_run = |run, summary| Note {
            summary,
            run: Some(run),
            detail: None,
        };
        let note = match record {
            Record::Decision(decision) => {
                return Some(Self::decision(StoredDecision::new(entry, decision)));
            }
            Record::Outcome(outcome) => return Some(Self::outcome(entry, outcome)),
            Record::Follower(_) | Record::Destroyed(_) => return None,
            Record::Order(order) => order.note(entry),
            Record::Ballot(ballot) => note_of_ballot(ballot),
            Record::Fallback(FallbackStep {
                retry,
                rule,
                run,
                tool,
                ..
            }) => in_run(
                run,
                format!("{tool} held back by {rule} for intervention {retry}"),
            ),
            Record::Handover(Handover { run, .. }) => {
                let handover = entry.payload().get("handover");
                let to = handover.and_then(|handover| handover.get("to_identity")?.as_str());
                in_run(
                    run,
                    format!("handed over to {}", to.as_deref().unwrap_or("nobody")),
                )
            }
            Record::Delegation(DelegationRecord { from, terms, .. }) => {
                format!("delegated {terms} from {from}, as {}", entry.entry_id()).into()
            }
            Record::Repair(Repair { without_values, .. }) => match without_values.count() {
                0 => "an interrupted write was repaired".to_owned().into(),
                lost => {
                    format!("an interrupted write left {lost} entries without their values").into()
                }
            },
            Record::Expiry(Expiry { entries, until }) => {
                format!("values from before {until} expired, in the first {entries} entries").into()
            }
        };
        Some(Self::note(entry, note, signed, people))
    }

    /// An entry of another library.
    fn foreign(entry: &Entry) -> Self {
        let mut note = Note::from(format!("{} by another writer", entry.entry_type()));
        note.detail = (entry.entry_type() == EntryType::Terminal).then(|| Detail::Halt {
            scope: Scope::Agent(entry.identity_key().into_owned()),
            rule: None,
            by: None,
            reason: None,
        });
        Self::note(entry, note, None, Vec::new())
    }

    fn note(
        entry: &Entry,
        note: Note,
        signed: Option<Signature>,
        people: Vec<Participant>,
    ) -> Self {
        let what = Happening::Note {
            summary: note.summary,
            detail: note.detail.map(Box::new),
            signed: signed.map(Box::new),
            people,
        };
        Self::new(entry, note.run, what)
    }

    fn outcome(entry: &Entry, outcome: OutcomeRecord) -> Self {
        let decision_id = Some(outcome.allow_id(entry));
        let settled = (outcome.settled.into_iter()).map(|it| Charged {
            rule: it.rule,
            amount: it.actual,
        });
        let what = Happening::Outcome {
            tool: outcome.tool,
            ok: outcome.ok,
            settled: settled.collect(),
            ran_instead: outcome.instead.map(|it| it.action.restore("", "").args),
            alerts: outcome.alerts,
        };
        Self {
            decision_id,
            ..Self::new(entry, Some(outcome.run), what)
        }
    }

    fn decision(found: StoredDecision) -> Self {
        Self {
            sequence: found.sequence,
            time: found.stated_time,
            agent: found.subject.identity,
            run: Some(found.record.run.clone()),
            decision_id: found.subject.decision_id,
            what: Happening::Decision(Box::new(Decided::of(*found.record))),
        }
    }

    fn new(entry: &Entry, run: Option<String>, what: Happening) -> Self {
        Self {
            sequence: entry.sequence(),
            time: from_seconds(entry.timestamp()),
            agent: entry.identity_key().into_owned(),
            run,
            decision_id: entry.decision_id().map(Into::into),
            what,
        }
    }
}

/// [`Event::of`], given what the fold made of the entry. A signature is shown only if it `was_checked`.
pub fn folded_event(entry: &Entry, folded: Folded, was_checked: bool) -> Option<Event> {
    let mut event = Event::of(entry);
    let Folded::Ignored(why) = folded else {
        if let (Some(Happening::Note { signed, people, .. }), false) =
            (event.as_mut().map(|it| &mut it.what), was_checked)
        {
            *signed = None;
            let claimed = people
                .iter_mut()
                .filter(|it| it.identified == Identified::Signature);
            claimed.for_each(|it| it.identified = Identified::TypedName);
        }
        return event;
    };
    let claim = match event.map(|event| event.what) {
        Some(Happening::Note { summary, .. }) => summary,
        _ => entry.entry_type().to_string(),
    };
    Some(Event::new(
        entry,
        None,
        Happening::Unauthorised { claim, why },
    ))
}

/// The decision with this id, as it stands on record.
pub fn find_decision(ledger: &dyn LookBack, id: &str) -> Result<Option<Event>, Error> {
    Ok(StoredDecision::find(ledger, id)?.map(Event::decision))
}

impl Decided {
    fn of(record: DecisionRecord) -> Self {
        let tool = record.tool().to_owned();
        let is_stop = record.is_gone && record.verdict != Verdict::Allow;
        let redeem = record.action.as_ref().and_then(|it| it.redeem.as_ref());
        let token_hash = record.token.or(redeem.map(|redemption| redemption.hash));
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
            reason: record.reason.or_else(|| is_stop.then(|| GONE.to_owned())),
            approval_id: record.approval,
            remembered: record.remembered,
            alerts: record.alerts,
            not_enforced: record.not_enforced,
            server,
            tool,
            args,
            context,
            erased: record.is_gone,
            parent: parent
                .and_then(|parent| locate_decision(&parent))
                .map(|(id, _)| id),
            depth: record.depth,
            charges: charges.collect(),
            grant: record.effects.grant.map(|grant| grant.id),
            token_hash,
            redeems: record.effects.redeems,
            repeats: record.effects.repeats,
            code: record.code,
        }
    }
}
