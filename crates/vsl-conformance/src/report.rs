//! What a suite found.

use std::fmt;

/// Everything that a suite found wrong: at least one [`Failure`].
#[derive(Clone, PartialEq, Eq)]
pub struct ConformanceError(Vec<Failure>);

impl ConformanceError {
    /// The failures, in the order of the suite's cases.
    pub fn failures(&self) -> &[Failure] {
        &self.0
    }

    pub(crate) fn if_any(failures: Vec<Failure>) -> Result<(), Self> {
        if failures.is_empty() {
            Ok(())
        } else {
            Err(Self(failures))
        }
    }
}

impl fmt::Display for ConformanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not conformant:")?;
        self.0
            .iter()
            .try_for_each(|failure| write!(f, "\n  {failure}"))
    }
}

/// The same as `Display`, since this is what a failing test prints.
impl fmt::Debug for ConformanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ConformanceError {}

/// One case that went wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The name of the check that the case belongs to.
    pub check: String,
    /// Which case it was, and what happened.
    pub message: String,
}

impl Failure {
    pub(crate) fn new(check: &str, message: String) -> Self {
        Self {
            check: check.to_owned(),
            message,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.check, self.message)
    }
}
