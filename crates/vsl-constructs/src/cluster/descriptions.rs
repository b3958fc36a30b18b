//! The parts of a cluster that only describe it. No verdict depends on them.

use crate::error::not_blank;
use crate::{Fallback, InvalidConstruct};

/// Describes a point at which someone steps in for the whole cluster.
///
/// It has no monitor and judges nothing: for that, give the cluster a [`PreNode`](crate::PreNode).
#[derive(Debug, Clone, PartialEq)]
pub struct ClusterPreNode {
    name: String,
    trigger: String,
    authority: String,
    fallback: Fallback,
}

impl ClusterPreNode {
    /// Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        trigger: impl Into<String>,
        authority: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("a cluster pre-node's name", name)?,
            trigger: trigger.into(),
            authority: authority.into(),
            fallback: Fallback::default(),
        })
    }

    /// States what should follow when stepping in does not help.
    #[must_use]
    pub fn with_fallback(mut self, fallback: Fallback) -> Self {
        self.fallback = fallback;
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When to step in.
    pub fn trigger(&self) -> &str {
        &self.trigger
    }

    /// Who steps in.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// What should follow when stepping in does not help.
    pub fn fallback(&self) -> &Fallback {
        &self.fallback
    }
}

/// Describes a state that the cluster must be kept out of, even if each member is within its rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterInadmissibleState {
    name: String,
    description: String,
    signature: String,
    note: String,
}

impl ClusterInadmissibleState {
    /// Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        signature: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("an inadmissible state's name", name)?,
            description: description.into(),
            signature: signature.into(),
            note: String::new(),
        })
    }

    /// Sets a remark.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.note = note.into();
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the state is.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// How it shows itself.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// The remark, or `""`.
    pub fn note(&self) -> &str {
        &self.note
    }
}
