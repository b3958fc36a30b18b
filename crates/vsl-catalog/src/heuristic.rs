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
#[non_exhaustive]
pub struct Heuristic {
    /// The code that it is filed under: a class's, or `CLUSTER-HANDOVER`, which has no class.
    pub class: Arc<str>,
    /// The legion that it may point to.
    pub legion: Legion,
    /// How far the source trusts it.
    pub confidence: Confidence,
    /// `keyword`, or the name of a structural check.
    pub kind: String,
    /// The fragments of text to look for. A structural check may have none.
    pub patterns: Vec<String>,
    /// What it looks for, where there is more to say than its patterns.
    pub description: Option<String>,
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
