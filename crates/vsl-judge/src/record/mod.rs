//! What the governor keeps under an entry's payload key `vsl`: the wire format.
//!
//! A record holds its whole effect as plain data, so the fold evaluates nothing. Unknown fields
//! are refused: a reader that skipped one could miss a restriction. The fields of the frequent
//! records are in alphabetical order, which is the order in which they are written.

mod decision;
mod lookup;
mod orders;
mod shape;
mod statement;
mod upkeep;
mod voter;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vsl_ledger::values::{Opened, Ranges, Shape, Split};
use vsl_ledger::{Digest, Draft, Entry, EntryType, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

pub(crate) use self::decision::*;
pub use self::lookup::*;
pub(crate) use self::orders::*;
pub(crate) use self::statement::*;
pub(crate) use self::upkeep::*;
pub use self::voter::{Identified, SignIn, Via};
pub(crate) use self::voter::{StatedEvidence, Voter};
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
    Repair(Repair),
    Expiry(Expiry),
    Destroyed(Destroyed),
}

impl Record {
    /// The record in `entry`; `None` if another writer made it.
    pub(crate) fn of(entry: &Entry) -> Result<Option<Self>, Error> {
        EntryRecord::of(entry).map(|it| it.0)
    }

    /// Most ballots have none, and those of version 1 never had.
    pub(crate) fn may_have_values(&self, entry: &Entry) -> bool {
        shape::of(self.kind()).is_some()
            && (!matches!(self, Self::Ballot(_))
                || entry.has_values_on_chain()
                || !entry.commitments().is_empty())
    }

    /// It as it goes on the chain under `salt`, with its values. Without a salt they stay in it.
    pub(crate) fn split(&self, salt: Option<Digest>) -> Result<Split, Error> {
        let shaped = shape::of(self.kind()).zip(salt);
        let (shape, salt) = shaped.unwrap_or((Shape::Chain, Digest::ZERO));
        Ok(shape.split(self, salt)?)
    }

    /// The record of this `kind` that has `body` on the chain, and these `values`.
    pub(crate) fn join(
        kind: &str,
        body: vsl_ledger::json::Raw<'_>,
        values: &Opened<'_>,
    ) -> Result<Self, String> {
        match shape::of(kind).filter(|_| !values.commitments.is_empty()) {
            Some(shape) => Self::read(kind, &shape.join(body, values)),
            None => Self::read(kind, body.json()),
        }
    }

    fn read(kind: &str, body: &str) -> Result<Self, String> {
        Ok(match kind {
            "decision" => Self::Decision(parse(body)?),
            "fallback" => Self::Fallback(parse(body)?),
            "outcome" => Self::Outcome(parse(body)?),
            "handover" => Self::Handover(parse(body)?),
            "delegation" => Self::Delegation(parse(body)?),
            "ballot" => Self::Ballot(parse(body)?),
            "follower" => Self::Follower(parse(body)?),
            "repair" => Self::Repair(parse(body)?),
            "expiry" => Self::Expiry(parse(body)?),
            "destroyed" => Self::Destroyed(parse(body)?),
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
            Self::Repair(_) => "repair",
            Self::Expiry(_) => "expiry",
            Self::Destroyed(_) => "destroyed",
        }
    }
}

/// The JSON of the body of the record in `entry`, with its values laid over it.
pub fn whole_record(entry: &Entry) -> Option<String> {
    let vsl_ledger::Record::Current { kind, body, .. } = entry.record()? else {
        return None;
    };
    let joined = shape::of(&kind).map(|shape| shape.join(body, &entry.opened()));
    Some(joined.unwrap_or_else(|| body.json().to_owned()))
}

/// An entry's record, read once for all who need it.
#[derive(Clone, Debug)]
pub struct EntryRecord(
    /// `None` if another library wrote the entry.
    pub(crate) Option<Record>,
    pub(crate) Lack,
);

/// Which of a record's values are missing or wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lack {
    None,
    Twins,
    /// Those in clear, and perhaps their twins.
    Said,
}

impl EntryRecord {
    /// It fails if this release does not understand the record.
    pub fn of(entry: &Entry) -> Result<Self, Error> {
        let unknown = |why| Error::UnknownRecord {
            sequence: entry.sequence(),
            why,
        };
        let Some(record) = entry.record() else {
            return Ok(Self(None, Lack::None));
        };
        let vsl_ledger::Record::Current { kind, body, .. } = &record else {
            return Err(unknown("its version is unknown".to_owned()));
        };
        let values = entry.values().open(record.commitments());
        let lack = match (values.lacks_said(), values.lacks_any()) {
            (true, _) => Lack::Said,
            (false, true) => Lack::Twins,
            (false, false) => Lack::None,
        };
        Ok(Self(
            Some(Record::join(kind, *body, &values).map_err(unknown)?),
            lack,
        ))
    }

    /// Whether only a fold can tell what `entry`, or one after it, may do: it says who may
    /// answer, or is about erasing.
    pub fn takes_a_fold(entry: &Entry) -> bool {
        let is_rare =
            entry.entry_type() != EntryType::Monitor || entry.identity_key() == GOVERNOR_IDENTITY;
        match is_rare.then(|| entry.record()).flatten() {
            Some(vsl_ledger::Record::Current { kind, body, .. }) => match &*kind {
                "activation" => {
                    matches!(Record::of(entry), Ok(Some(Record::Order(OrderRecord::Activation(it)))) if it.policy.names_people())
                }
                "repair" => body.get("without_values").is_some(),
                other => ["erasure", "expiry"].contains(&other),
            },
            Some(vsl_ledger::Record::Unknown) | None => false,
        }
    }
}

/// What the judge wants appended.
#[derive(Debug)]
#[must_use]
pub struct NewEntry {
    draft: Draft,
    /// When it counts as written.
    pub time: Timestamp,
    record: Record,
    /// The record's form on the chain, if a signature has fixed that.
    signed: Option<Split>,
}

impl NewEntry {
    pub(crate) fn new(draft: Draft, time: Timestamp, record: Record) -> Self {
        Self {
            draft,
            time,
            record,
            signed: None,
        }
    }

    /// For a record that was signed as it is under `salt`.
    pub(crate) fn under(self, salt: Option<Digest>) -> Result<Self, Error> {
        Ok(Self {
            signed: Some(self.record.split(salt)?),
            ..self
        })
    }

    pub(crate) fn unprompted(time: Timestamp, record: Record) -> Self {
        Self::new(Draft::monitor(GOVERNOR_IDENTITY, false), time, record)
    }

    /// The note that an interrupted write has been completed.
    pub fn repair(time: Timestamp) -> Self {
        let repair = Repair {
            followers_added: true,
            ..Repair::default()
        };
        Self::unprompted(time, Record::Repair(repair))
    }

    /// The note that a power cut took the values of these entries.
    pub(crate) fn without_values(without_values: Ranges, time: Timestamp) -> Self {
        Self::unprompted(
            time,
            Record::Repair(Repair {
                without_values,
                ..Repair::default()
            }),
        )
    }

    /// Whether it is a halt, which matters more than where its reason goes.
    pub fn is_halt(&self) -> bool {
        matches!(self.record, Record::Order(OrderRecord::Halt(_)))
    }

    /// The entry with its record in it and its values beside it, and that record, to fold.
    pub fn finish(self, fresh_id: fn() -> Uuid) -> Result<(Draft, EntryRecord), Error> {
        let (
            Self {
                draft,
                record,
                signed,
                ..
            },
            salt,
        ) = (self, || Some(fresh_salt(fresh_id)));
        let draft = match signed {
            Some(split) => draft.with_split_record(record.kind(), split),
            None if shape::of(record.kind()).is_some() => {
                draft.with_split_record(record.kind(), record.split(salt())?)
            }
            None => draft.with_record(record.kind(), &record),
        };
        Ok((draft, EntryRecord(Some(record), Lack::None)))
    }
}

/// A salt that nobody can guess.
pub fn fresh_salt(fresh_id: fn() -> Uuid) -> Digest {
    Digest::of_parts([fresh_id().as_bytes().as_slice(), fresh_id().as_bytes()])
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
    /// A record of version 1 has it in its entry's `handover`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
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
