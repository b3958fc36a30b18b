//! What an order must say and do.

use vsl_ledger::json::spelling;
use vsl_ledger::values::{Commitments, Parts, Values};
use vsl_ledger::{Digest, Entry, EntryType};
use vsl_limits::Timestamp;

use super::execute::{Executed, Prepared};
use super::note::Note;
use super::person::{Actor, Person};
use crate::model::Error;
use crate::process::{Plugins, Situation};
use crate::record::{Ballot, Motion, OrderRecord, Record, Signed, Voter};
use crate::state::State;

/// The terms of one order. Nothing here has a default, so nothing can be forgotten.
pub(crate) trait OrderKind: Sized {
    /// What goes on record once it is carried out.
    type Record;

    /// Whose signature that record needs. The fold holds every writer to it.
    const SIGNATORY: Signatory<Self::Record>;

    /// Checks and tidies the terms, before the ledger is locked.
    fn check(self, plugins: &Plugins) -> Result<Self, Error>;

    /// What to write, and what to tell the person. The votes are counted afterwards.
    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error>;

    /// Whether a statement that a server wants signed is this order and no other.
    fn is_stated(&self, stated: &Stated<'_>) -> bool;

    /// Refuses a signed record that is no longer about what its voters had before them.
    fn verify(record: &Self::Record, state: &State, entry: &Entry) -> Result<(), String>;

    /// Its effect.
    fn apply(record: &Self::Record, state: &mut State, entry: &Entry, now: Timestamp);

    /// Its line in the log.
    fn note(record: &Self::Record, entry: &Entry) -> Note;
}

/// Who must give an order whose record is an `R`. Only an authority with members has signatures.
pub(crate) enum Signatory<R> {
    /// It only restricts, so it needs no signature and nobody can be kept from giving it.
    Anyone,
    /// Any one member.
    Member(fn(&R) -> Act<'_>),
    /// As many as the vote on its motion needs.
    Quorum(fn(&R) -> Act<'_>, fn(&R) -> Motion),
}

impl<R> Signatory<R> {
    pub(crate) fn act<'r>(&self, record: &'r R) -> Option<Act<'r>> {
        match self {
            Self::Anyone => None,
            Self::Member(act) | Self::Quorum(act, _) => Some(act(record)),
        }
    }

    pub(crate) fn motion(&self, record: &R) -> Option<Motion> {
        match self {
            Self::Anyone | Self::Member(_) => None,
            Self::Quorum(_, motion) => Some(motion(record)),
        }
    }
}

/// Admits the person, prepares the order, counts the votes and signs.
pub(crate) fn execute_kind<K: OrderKind>(
    order: &K,
    situation: &Situation<'_>,
    by: Person,
) -> Result<Executed, Error> {
    let mut actor = match K::SIGNATORY {
        Signatory::Anyone => Actor::anyone(&by, situation.state)?,
        Signatory::Member(_) | Signatory::Quorum(..) => Actor::admit(by, situation.state)?,
    };
    let prepared = order.prepare(situation, &mut actor)?;
    prepared.enact(situation, &actor)
}

/// Who has given a record that needs a signature.
pub(crate) struct Act<'a> {
    pub(crate) entry_type: EntryType,
    /// The last is the one who signs. The others have each signed a ballot.
    pub(crate) voters: &'a [Voter],
    pub(crate) signed: Option<&'a Signed>,
    /// Other entries may come between its signing and its record.
    pub(crate) may_be_signed_ahead: bool,
}

impl<'a> Act<'a> {
    /// In a `HUMAN_AUTHORISED_TRANSITION`.
    pub(crate) fn transition(voters: &'a [Voter], signed: Option<&'a Signed>) -> Self {
        Self {
            entry_type: EntryType::HumanAuthorisedTransition,
            voters,
            signed,
            may_be_signed_ahead: true,
        }
    }

    /// `None` if `record` needs no signature.
    pub(crate) fn of(record: &'a Record) -> Option<Self> {
        match record {
            Record::Order(order) => order.act(),
            Record::Ballot(Ballot { voter, signed, .. }) => Some(Self {
                entry_type: EntryType::Monitor,
                ..Self::transition(std::slice::from_ref(voter), signed.as_ref())
            }),
            Record::Decision(_)
            | Record::Fallback(_)
            | Record::Outcome(_)
            | Record::Handover(_)
            | Record::Delegation(_)
            | Record::Follower(_)
            | Record::Repair(_)
            | Record::Expiry(_)
            | Record::Destroyed(_) => None,
        }
    }
}

/// What `record` votes for or carries out, if that takes a vote.
pub(crate) fn motion_of(record: &Record) -> Option<Motion> {
    match record {
        Record::Order(order) => order.motion(),
        Record::Ballot(ballot) => Some(ballot.motion.clone()),
        Record::Decision(_)
        | Record::Fallback(_)
        | Record::Outcome(_)
        | Record::Handover(_)
        | Record::Delegation(_)
        | Record::Follower(_)
        | Record::Repair(_)
        | Record::Expiry(_)
        | Record::Destroyed(_) => None,
    }
}

/// What a statement would have its signer do.
pub(crate) struct Stated<'a> {
    /// `None` for a vote short of the quorum.
    pub(crate) record: Option<&'a OrderRecord>,
    pub(crate) motion: Option<Motion>,
    pub(crate) signer: &'a Voter,
    pub(super) commitments: Commitments,
    /// It is an answer or a ballot with a reason among its own members.
    pub(super) has_reason_on_chain: bool,
    /// The one that the signer chose.
    pub(super) salt: Digest,
}

impl Stated<'_> {
    /// Whether its only value is this `reason`, and none is on the chain in its place.
    pub(crate) fn gives_reason(&self, reason: Option<String>) -> bool {
        !self.has_reason_on_chain && self.says(reason.map(|it| serde_json::json!({ "reason": it })))
    }

    /// Whether the values that it commits to are exactly `said`.
    pub(crate) fn says(&self, said: Option<serde_json::Value>) -> bool {
        let said = said.map(|it| spelling(&it).unwrap_or_default());
        let json = Parts {
            keyed: None,
            said: said.as_deref(),
        };
        Values::salted(json, self.salt).commitments() == self.commitments
    }
}
