//! What front ends get back.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Asked, Request};
use crate::model::{Decision, Error};

/// The answer to a [`Request`]. Its JSON form is the line that `vsl decide` prints.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Response {
    /// The verdict on an action.
    Decided(Decision),
    /// The outcome or the handover of the decision with this id is on record.
    Recorded(String),
    /// The action of the decision with this id may go on.
    Resumed(String),
    /// The delegation is on record, and made the grant with this id.
    Granted(String),
    /// Nothing was done: [resolve](Request::with_paths) these paths, and send it again. Only
    /// a request that offered to gets this, and then so does each after it, so that none overtakes.
    Resolve(Vec<String>),
    /// The outcome, handover or delegation is not on record, or the action may not go on.
    Failed(Error),
}

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (key, text) = match self {
            Self::Decided(decision) => return decision.serialize(serializer),
            Self::Recorded(decision) => ("recorded", decision),
            Self::Resumed(decision) => ("resumed", decision),
            Self::Granted(grant) => ("granted", grant),
            Self::Resolve(paths) => return serializer.collect_map([("resolve", paths)]),
            Self::Failed(error) => return error.serialize(serializer),
        };
        serializer.collect_map([(key, text)])
    }
}

impl<'de> Deserialize<'de> for Response {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a decision, a receipt or an error")]
        enum Form {
            Failed(Error),
            Decided(Decision),
            Recorded { recorded: String },
            Resumed { resumed: String },
            Granted { granted: String },
            Resolve { resolve: Vec<String> },
        }
        Ok(match Form::deserialize(deserializer)? {
            Form::Failed(error) => Self::Failed(error),
            Form::Decided(decision) => Self::Decided(decision),
            Form::Recorded { recorded } => Self::Recorded(recorded),
            Form::Resumed { resumed } => Self::Resumed(resumed),
            Form::Resolve { resolve } => Self::Resolve(resolve),
            Form::Granted { granted } => Self::Granted(granted),
        })
    }
}

/// The kind of answer that a request must get, even if the request itself is lost.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// A verdict.
    Verdict {
        /// The action tries to redeem a token.
        redeems: bool,
    },
    /// Word that it is on record.
    Acknowledgement,
}

impl Expected {
    /// What `request` must get.
    pub fn of(request: &Request) -> Self {
        match &request.0 {
            Asked::Action(action) => Self::Verdict {
                redeems: action.redeems.is_some(),
            },
            Asked::Malformed(malformed) => Self::Verdict {
                redeems: malformed.redeems,
            },
            _ => Self::Acknowledgement,
        }
    }

    /// The answer when nobody could give one: a denial for an action, and otherwise a failure.
    pub fn unanswered(self, error: Error) -> Response {
        match self {
            Self::Verdict { redeems } => Response::Decided(Decision::unrecorded(&error, redeems)),
            Self::Acknowledgement => Response::Failed(error),
        }
    }
}

/// The denial of an action for which `error` kept any verdict from being recorded.
pub fn unrecorded_denial(error: &Error) -> Decision {
    Decision::unrecorded(error, false)
}
