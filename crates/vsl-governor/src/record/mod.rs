//! What the governor keeps under an entry's payload key `vsl`: the wire format.
//!
//! A record holds its whole effect as plain data, so the fold evaluates nothing. Unknown fields
//! are refused: a reader that skipped one could miss a restriction. The fields of the frequent
//! records are in alphabetical order, which is the order in which they are written.

mod authority;
mod decision;
mod outcome;

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use vsl_ledger::{Draft, Entry};

pub(crate) use self::authority::*;
pub(crate) use self::decision::*;
pub(crate) use self::outcome::*;

#[derive(Clone, Debug)]
pub(crate) enum Record {
    Decision(Box<DecisionRecord>),
    Fallback(FallbackStep),
    Outcome(OutcomeRecord),
    Handover(Handover),
    Activation(Box<ActivationRecord>),
    Halt(HaltRecord),
    Lift(Lift),
    Ballot(Ballot),
    Answer(Answer),
    Forget(Forget),
    Clock(ClockCorrection),
    /// An entry that vsl-core's audit expects after another, and that adds nothing to its effect.
    Follower(FollowerRecord),
    Repair,
}

impl Record {
    /// The record in `entry`; `None` if another writer made it.
    pub(crate) fn of(entry: &Entry) -> Result<Option<Self>, String> {
        fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
            serde_json::from_str(json).map_err(|error| error.to_string())
        }
        let (kind, body) = match entry.record() {
            None => return Ok(None),
            Some(vsl_ledger::Record::Unknown) => return Err("its version is unknown".to_owned()),
            Some(vsl_ledger::Record::Current { kind, body }) => (kind, body.json()),
        };
        Ok(Some(match &*kind {
            "decision" => Self::Decision(parse(body)?),
            "fallback" => Self::Fallback(parse(body)?),
            "outcome" => Self::Outcome(parse(body)?),
            "handover" => Self::Handover(parse(body)?),
            "activation" => Self::Activation(parse(body)?),
            "halt" => Self::Halt(parse(body)?),
            "lift" => Self::Lift(parse(body)?),
            "ballot" => Self::Ballot(parse(body)?),
            "answer" => Self::Answer(parse(body)?),
            "forget" => Self::Forget(parse(body)?),
            "clock" => Self::Clock(parse(body)?),
            "follower" => Self::Follower(parse(body)?),
            "repair" => parse(body).map(|_: IgnoredAny| Self::Repair)?,
            other => return Err(format!("its kind, {other:?}, is unknown")),
        }))
    }

    pub(crate) fn attach(&self, draft: Draft) -> Draft {
        match self {
            Self::Decision(body) => draft.with_record("decision", body),
            Self::Fallback(body) => draft.with_record("fallback", body),
            Self::Outcome(body) => draft.with_record("outcome", body),
            Self::Handover(body) => draft.with_record("handover", body),
            Self::Activation(body) => draft.with_record("activation", body),
            Self::Halt(body) => draft.with_record("halt", body),
            Self::Lift(body) => draft.with_record("lift", body),
            Self::Ballot(body) => draft.with_record("ballot", body),
            Self::Answer(body) => draft.with_record("answer", body),
            Self::Forget(body) => draft.with_record("forget", body),
            Self::Clock(body) => draft.with_record("clock", body),
            Self::Follower(body) => draft.with_record("follower", body),
            Self::Repair => {
                draft.with_record("repair", &serde_json::json!({ "followers_added": true }))
            }
        }
    }
}

/// Who and what an entry concerns. A decision's later entries repeat it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, Deserialize)]
pub(crate) struct Subject {
    pub(crate) identity: String,
    pub(crate) cluster_key: Option<String>,
    pub(crate) decision_id: Option<String>,
}

impl Subject {
    pub(crate) fn of(entry: &Entry) -> Self {
        Self {
            identity: entry.identity_key().into_owned(),
            cluster_key: entry.cluster_key().map(Cow::into_owned),
            decision_id: entry.decision_id().map(Cow::into_owned),
        }
    }

    /// Adds the cluster and the decision to a draft that already has the identity.
    pub(crate) fn mark(&self, draft: Draft) -> Draft {
        let draft = self.cluster_key.iter().fold(draft, Draft::cluster);
        self.decision_id.iter().fold(draft, Draft::decision)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
