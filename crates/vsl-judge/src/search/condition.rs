//! A condition on a recorded decision.

use std::fmt;
use std::sync::Arc;

use crate::model::{Action, Error, Verdict};
use crate::policy::Compiler;

type Test = dyn Fn(&Action, Verdict) -> bool + Send + Sync;

/// An expression over a recorded decision, compiled once. It reads `args`, `context`, `agent`,
/// `run`, `server`, `tool` and `verdict`.
#[derive(Clone)]
pub struct Condition(Arc<Test>);

impl Condition {
    /// Refuses a text that `compiler` cannot read, or that can be neither true nor false.
    pub fn new(text: &str, compiler: &dyn Compiler) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Err(Error::Refused("the condition is empty".to_owned()));
        }
        match compiler.condition(text) {
            Ok(holds) => Ok(Self(holds.into())),
            Err(why) => Err(Error::Refused(format!(
                "the condition cannot be used: {why}"
            ))),
        }
    }

    /// Whether it is true of `action` with this verdict. Where it errs, as it does on an absent
    /// field, it is not.
    pub fn holds_for(&self, action: &Action, verdict: Verdict) -> bool {
        (self.0)(action, verdict)
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condition").finish_non_exhaustive()
    }
}
