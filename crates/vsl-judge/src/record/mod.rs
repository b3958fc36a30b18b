//! What the governor keeps under an entry's payload key `vsl`: the wire format.
//!
//! A record holds its whole effect as plain data, so the fold evaluates nothing. Unknown fields
//! are refused: a reader that skipped one could miss a restriction. The fields of the frequent
//! records are in alphabetical order, which is the order in which they are written.

mod decision;
mod lookup;
mod orders;
mod statement;
mod voter;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use vsl_ledger::{Draft, Entry, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

pub(crate) use self::decision::*;
pub use self::lookup::*;
pub(crate) use self::orders::*;
pub(crate) use self::statement::*;
pub(crate) use self::voter::*;
use crate::model::Error;
use crate::rules::OutcomeRecord;
use crate::rules::grant::GrantTerms;

/// It serialises as its body alone.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Record {
    Decision(Box<DecisionRecord>),
    Fallback(FallbackStep),
    Outcome(OutcomeRecord),
    Handover(Handover),
    Delegation(DelegationRecord),
    Order(OrderRecord),
    Ballot(Ballot),
    /// An entry that vsl-core's audit expects after another, and that adds nothing to its effect.
    Follower(FollowerRecord),
    Repair,
}

impl Record {
    /// The record in `entry`; `None` if another writer made it.
    pub(crate) fn of(entry: &Entry) -> Result<Option<Self>, Error> {
        let read = match entry.record() {
            None => return Ok(None),
            Some(vsl_ledger::Record::Unknown) => Err("its version is unknown".to_owned()),
            Some(vsl_ledger::Record::Current { kind, body, .. }) => Self::read(&kind, body.json()),
        };
        read.map(Some).map_err(|why| Error::UnknownRecord {
            sequence: entry.sequence(),
            why,
        })
    }

    pub(crate) fn read(kind: &str, body: &str) -> Result<Self, String> {
        Ok(match kind {
            "decision" => Self::Decision(parse(body)?),
            "fallback" => Self::Fallback(parse(body)?),
            "outcome" => Self::Outcome(parse(body)?),
            "handover" => Self::Handover(parse(body)?),
            "delegation" => Self::Delegation(parse(body)?),
            "ballot" => Self::Ballot(parse(body)?),
            "follower" => Self::Follower(parse(body)?),
            "repair" => parse(body).map(|_: IgnoredAny| Self::Repair)?,
            order => Self::Order(OrderRecord::read(order, body)?),
        })
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Decision(_) => "decision",
            Self::Fallback(_) => "fallback",
            Self::Outcome(_) => "outcome",
            Self::Handover(_) => "handover",
            Self::Delegation(_) => "delegation",
            Self::Order(order) => order.kind(),
            Self::Ballot(_) => "ballot",
            Self::Follower(_) => "follower",
            Self::Repair => "repair",
        }
    }
}

/// An entry's record, read once for all who need it.
#[derive(Clone, Debug)]
pub struct EntryRecord(
    /// `None` if another library wrote the entry.
    pub(crate) Option<Record>,
);

impl EntryRecord {
    /// It fails if this release does not understand the record.
    pub fn of(entry: &Entry) -> Result<Self, Error> {
        Record::of(entry).map(Self)
    }

    /// Whether it activates a policy whose authority has members.
    pub fn names_members(&self) -> bool {
        matches!(&self.0, Some(Record::Order(OrderRecord::Activation(it))) if !it.policy.authority.members.is_empty())
    }
}

/// What the judge wants appended.
#[derive(Debug)]
#[must_use]
pub struct NewEntry {
    /// The entry, with its record in it.
    pub draft: Draft,
    /// When it counts as written.
    pub time: Timestamp,
    /// That record, to fold.
    pub record: EntryRecord,
}

impl NewEntry {
    pub(crate) fn new(draft: Draft, time: Timestamp, record: Record) -> Self {
        let draft = if matches!(record, Record::Repair) {
            draft.with_record(
                record.kind(),
                &serde_json::json!({ "followers_added": true }),
            )
        } else {
            draft.with_record(record.kind(), &record)
        };
        Self {
            draft,
            time,
            record: EntryRecord(Some(record)),
        }
    }

    /// The note that an interrupted write has been completed.
    pub fn repair(time: Timestamp) -> Self {
        Self::new(
            Draft::monitor(GOVERNOR_IDENTITY, false),
            time,
            Record::Repair,
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FollowerRecord {
    /// The sequence of the entry that holds the effect.
    pub(crate) of: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Handover {
    pub(crate) run: String,
}

/// The entry's identity passes on part of the grant `from`. The new grant's id is the entry's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DelegationRecord {
    pub(crate) from: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    pub(crate) terms: GrantTerms,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| error.to_string())
}
