//! Why an evaluation failed. A failure goes on record, so it is made only of the policy's own
//! words and the names of types, never of a value.

use std::fmt;

use vsl_governor::policy::Masked;

use super::kind::{Kinds, ValueKind};
use super::meter::MAX_STEPS;
use super::tree::Node;

const MAX_FIELDS_NAMED: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) enum Cause<'a> {
    Spent,
    Absent,
    /// The answer depends on what a mask hides.
    Masked,
    WrongKind {
        found: ValueKind,
        wanted: Kinds,
    },
    Incomparable(ValueKind, ValueKind),
    NoOperator(&'static str, ValueKind, ValueKind),
    Invalid(&'a str),
}

/// For cases that the type checks, at load or before a call, have already ruled out.
pub(super) const ILL_FORMED: Cause<'_> = Cause::Invalid("the operands do not fit the operation");

impl<'a> Cause<'a> {
    pub(super) fn at(self, node: &'a Node) -> Failure<'a> {
        Failure { cause: self, node }
    }
}

/// A cause and its node. It is formatted only at the end, because `&&` and `||` discard most.
#[derive(Clone, Copy)]
pub(super) struct Failure<'a> {
    cause: Cause<'a>,
    node: &'a Node,
}

impl Failure<'_> {
    pub(super) fn is_spent(&self) -> bool {
        matches!(self.cause, Cause::Spent)
    }

    pub(super) fn is_masked(&self) -> bool {
        matches!(self.cause, Cause::Masked)
    }
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.node.field(), self.cause) {
            (Some(field), Cause::Absent) => write!(f, "`{field}` is absent"),
            (Some(field), Cause::WrongKind { found, wanted }) => {
                write!(f, "`{field}` is {found}, and must be {wanted}")
            }
            (_, cause) => f.write_str(&about(self.node.fields(), cause)),
        }
    }
}

/// A message, after the first few of the fields that it concerns.
pub(super) fn about(mut fields: Vec<String>, message: impl fmt::Display) -> String {
    fields.truncate(MAX_FIELDS_NAMED);
    if fields.is_empty() {
        message.to_string()
    } else {
        format!("`{}`: {message}", fields.join("`, `"))
    }
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spent => write!(
                f,
                "the expression needs more than its limit of {MAX_STEPS} steps"
            ),
            Self::Masked => f.write_str(Masked::UNKNOWN),
            Self::Absent => f.write_str("a key or an index that is read is absent"),
            Self::WrongKind { found, wanted } => {
                write!(f, "found {found} where {wanted} is needed")
            }
            Self::Incomparable(left, right) => write!(f, "cannot compare {left} with {right}"),
            Self::NoOperator(symbol, left, right) => {
                write!(f, "`{symbol}` does not apply to {left} and {right}")
            }
            Self::Invalid(message) => f.write_str(message),
        }
    }
}
