//! A state that only a person can bring a system out of.

use std::sync::Arc;

use crate::InvalidConstruct;
use crate::error::not_blank;

/// A state in which automation stops until a person authorises it to go on.
///
/// The governor keeps the halt. A gate keeps nothing: it only names the state in its denial.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TerminalState {
    name: Arc<str>,
    description: Arc<str>,
    halts: HaltScope,
}

impl TerminalState {
    /// A state that halts the agent which entered it. Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("a terminal state's name", name)?.into(),
            description: description.into().into(),
            halts: HaltScope::default(),
        })
    }

    /// Sets who is stopped.
    #[must_use]
    pub fn halting(mut self, scope: HaltScope) -> Self {
        self.halts = scope;
        self
    }

    /// The name that denials and records give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the state means. It may be empty.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Who is stopped.
    pub fn halts(&self) -> HaltScope {
        self.halts
    }
}

/// Who a [`TerminalState`] stops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum HaltScope {
    /// The agent that acted, in all its runs.
    #[default]
    Agent,
    /// Every agent, in the run that the action belongs to.
    Run,
    /// Every member of the acting agent's cluster.
    Cluster,
    /// Everyone on the ledger.
    All,
}
