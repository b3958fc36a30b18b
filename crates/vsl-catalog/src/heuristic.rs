//! Heuristics.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::text::Escaped;
use crate::{Confidence, Legion};

/// Something in source code that may point to a legion.
///
/// It always displays and serialises with its confidence, so that a guess is never shown unmarked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Heuristic {
    pub(crate) class: Arc<str>,
    pub(crate) legion: Legion,
    pub(crate) confidence: Confidence,
    pub(crate) kind: String,
    pub(crate) patterns: Vec<String>,
    pub(crate) description: Option<String>,
}

impl Heuristic {
    /// The code that it is filed under: a class's, or `CLUSTER-HANDOVER`, which has no class.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// The legion that it may point to.
    pub fn legion(&self) -> &Legion {
        &self.legion
    }

    /// How far the source trusts it.
    pub fn confidence(&self) -> Confidence {
        self.confidence
    }

    /// Whether it is only a guess.
    pub fn is_speculative(&self) -> bool {
        self.confidence == Confidence::Speculative
    }

    /// `keyword`, or the name of a structural check.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The fragments of text to look for. A structural check may have none.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// What it looks for, where there is more to say than its patterns.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }
}

impl fmt::Display for Heuristic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (class, kind) = (Escaped(&self.class), Escaped(&self.kind));
        write!(f, "[{}] {class} {}: {kind}", self.confidence, self.legion)?;
        self.patterns
            .iter()
            .try_for_each(|pattern| write!(f, " {pattern:?}"))
    }
}
