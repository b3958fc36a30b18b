//! Where and why a text is not JSON.

use std::fmt;

/// Why text could not be read as JSON, and where. It quotes no value from the text, and no key
/// from that of a [`Value`](crate::json::Value).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct JsonError(
    /// Boxed, so that the result of reading a token fits in registers.
    Box<Placed>,
);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Placed {
    fault: Fault,
    line: usize,
    column: usize,
}

impl JsonError {
    /// A fault just after the text `before`.
    pub(crate) fn after(before: &str, fault: Fault) -> Self {
        let on_its_line = before.rsplit('\n').next().unwrap_or_default();
        Self(Box::new(Placed {
            fault,
            line: before.split('\n').count(),
            column: on_its_line.chars().count() + 1,
        }))
    }

    /// Whether the text was sound as far as it went, and stopped short.
    pub fn is_truncation(&self) -> bool {
        self.0.fault == Fault::End
    }

    pub(crate) fn is_too_long(&self) -> bool {
        self.0.fault == Fault::TooLong
    }
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Placed {
            fault,
            line,
            column,
        } = &*self.0;
        match line {
            1 => write!(f, "{fault} at column {column}"),
            _ => write!(f, "{fault} at line {line}, column {column}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the JSON ends early")]
    End,
    #[error("not JSON: expected {0}")]
    Expected(&'static str),
    /// The character found instead is invisible, or looks like the expected one.
    #[error("not JSON: expected {0}, and found the character U+{code:04X}", code = u32::from(*.1))]
    Stray(&'static str, char),
    /// A doubled key in a request. It is not quoted, since even a key may be private.
    #[error("a key appears twice")]
    DoubledPrivateKey,
    #[error("the key {0:?} appears twice")]
    DoubledKey(String),
    #[error("nesting is deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error("there are more values than the limit of {0}")]
    TooMany(usize),
    #[error("the JSON is too long")]
    TooLong,
    #[error("half of a surrogate pair")]
    LoneSurrogate,
    #[error("a number is too large, too small or too long")]
    NumberRange,
}
