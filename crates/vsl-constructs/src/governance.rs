//! What people state before a specification is activated, and to lift a halt.

use crate::InvalidConstruct;
use crate::error::not_blank;
use crate::identity::joined_digest;

/// What a person must state to lift a halt: why it happened, and what will change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Evidence {
    root_cause: String,
    proposal: String,
}

impl Evidence {
    /// Refuses a blank root cause or proposal.
    pub fn new(
        root_cause: impl Into<String>,
        proposal: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            root_cause: not_blank("the root cause", root_cause)?,
            proposal: not_blank("the proposal", proposal)?,
        })
    }

    /// Why the halt happened.
    pub fn root_cause(&self) -> &str {
        &self.root_cause
    }

    /// How the specification should change.
    pub fn proposal(&self) -> &str {
        &self.proposal
    }

    /// vsl-core's evidence hash: hex SHA-256 of the root cause, `|` and the proposal.
    /// It does not cover who gave the evidence, or when.
    pub fn hash(&self) -> String {
        joined_digest(&[&self.root_cause, &self.proposal])
    }
}

/// The stated result of trying a specification out before it is used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proofing {
    verified: bool,
    verified_against: String,
}

impl Proofing {
    /// Refuses a blank `verified_against`.
    pub fn new(
        verified: bool,
        verified_against: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        let verified_against = not_blank("what a proofing was verified against", verified_against)?;
        Ok(Self {
            verified,
            verified_against,
        })
    }

    /// What it was tried against.
    pub fn verified_against(&self) -> &str {
        &self.verified_against
    }
}

/// A verified [`Proofing`] and a path for escalations: what a specification needs to be activated.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Binding {
    proofing: Proofing,
    escalation_path: String,
}

impl Binding {
    /// Refuses a proofing that is not verified, and a blank path.
    pub fn new(
        proofing: Proofing,
        escalation_path: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        if !proofing.verified {
            return Err(InvalidConstruct::Unverified(proofing.verified_against));
        }
        let escalation_path = not_blank("a binding's escalation path", escalation_path)?;
        Ok(Self {
            proofing,
            escalation_path,
        })
    }

    /// The proofing, which is verified.
    pub fn proofing(&self) -> &Proofing {
        &self.proofing
    }

    /// Where escalations go.
    pub fn escalation_path(&self) -> &str {
        &self.escalation_path
    }
}
