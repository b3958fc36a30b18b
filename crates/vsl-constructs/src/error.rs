//! Why a construct could not be built.

/// Why a construct could not be built.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidConstruct {
    /// The text that this describes is empty, or only whitespace.
    #[error("{0} must not be blank")]
    Blank(&'static str),
    /// Two rules have this name, so a denial could not say which one it came from.
    #[error("there is already a rule named {0:?}")]
    DuplicateRule(String),
    /// Two terminal states have this name, but differ.
    #[error("the terminal state {0:?} is defined twice, in different ways")]
    ConflictingTerminalState(String),
    /// More retries than a fallback may ask for.
    #[error("a fallback may retry at most {most} times, not {asked}")]
    TooManyRetries {
        /// How many were asked for.
        asked: u32,
        /// The limit.
        most: u32,
    },
    /// A delta factor with which some retry's delta would not be finite and above zero.
    #[error(
        "a fallback's delta must be finite and above zero at every retry; the factor {0:?} does not keep it so"
    )]
    DeltaFactor(f64),
    /// A binding was asked for on a proofing, against this, that did not verify.
    #[error("cannot bind: the proofing against {0:?} is not verified")]
    Unverified(String),
}

pub(crate) fn not_blank(
    what: &'static str,
    text: impl Into<String>,
) -> Result<String, InvalidConstruct> {
    let text = text.into();
    if text.trim().is_empty() {
        Err(InvalidConstruct::Blank(what))
    } else {
        Ok(text)
    }
}
