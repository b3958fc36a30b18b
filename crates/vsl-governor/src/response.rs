//! What front ends get back.

use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};

use crate::governor::lost;
use crate::{Decision, Error};

/// The answer to a [`Request`](crate::Request). Its JSON form is the line that `vsl decide` prints.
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
    /// The outcome or the handover is not on record, or the action may not go on.
    Failed(Error),
}

impl Response {
    /// The answer to a lone request.
    pub(crate) fn only(mut answers: Vec<Self>) -> Self {
        answers.pop().unwrap_or_else(|| Self::Failed(lost()))
    }

    pub(crate) fn into_decision(self) -> Decision {
        match self {
            Self::Decided(decision) => decision,
            Self::Failed(error) => Decision::unrecorded(&error),
            Self::Recorded(_) | Self::Resumed(_) => Decision::unrecorded(&lost()),
        }
    }

    pub(crate) fn into_recorded(self) -> Result<(), Error> {
        match self {
            Self::Recorded(_) => Ok(()),
            Self::Failed(error) => Err(error),
            Self::Decided(_) | Self::Resumed(_) => Err(lost()),
        }
    }
}

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (key, text) = match self {
            Self::Decided(decision) => return decision.serialize(serializer),
            Self::Recorded(decision) => ("recorded", decision.clone()),
            Self::Resumed(decision) => ("resumed", decision.clone()),
            Self::Failed(error) => ("error", error.to_string()),
        };
        let mut map = serializer.serialize_map(Some(1))?;
        map.serialize_entry(key, &text)?;
        map.end()
    }
}
