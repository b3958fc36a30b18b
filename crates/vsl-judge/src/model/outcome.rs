//! How an allowed action went.

use vsl_ledger::json::Value;

use super::action::Action;
use super::value::check_depth;

/// How an allowed action went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Outcome {
    pub(crate) ok: bool,
    /// `None` if the tool returned something that cannot be read.
    pub(crate) result: Option<Value>,
    /// The call as it ran, if the executor knows that.
    pub(crate) ran: Option<Box<Action>>,
}

impl Outcome {
    /// The action did what was asked.
    pub fn success() -> Self {
        Self {
            ok: true,
            result: Some(Value::Null),
            ran: None,
        }
    }

    /// The action failed.
    pub fn failure() -> Self {
        Self {
            ok: false,
            result: Some(Value::Null),
            ran: None,
        }
    }

    /// Adds what the tool returned. Rules may read it; it is not stored. One that is nested too
    /// deep is an error for each rule that reads it, and the outcome still counts.
    pub fn with_result(self, result: impl Into<Value>) -> Self {
        Self {
            result: Some(result.into()).filter(|result| check_depth("result", result).is_ok()),
            ..self
        }
    }

    /// Says that the tool returned something which could not be read. That is an error for each
    /// rule that reads it, no charge falls, and the outcome still counts.
    pub fn with_unreadable_result(self) -> Self {
        Self {
            result: None,
            ..self
        }
    }

    /// Gives the call as it ran, where something may have changed it after it was allowed. If its
    /// server, tool or arguments differ, it goes on record as a call that nothing allowed, which
    /// fails the audit, and reporting gives [`OtherCallRan`](crate::model::Error::OtherCallRan). Facts
    /// are then taken from it, and no charge falls.
    pub fn of(self, ran: Action) -> Self {
        Self {
            ran: Some(Box::new(ran)),
            ..self
        }
    }
}
