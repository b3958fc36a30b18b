//! The people above a system, and what they put on record.

use std::time::Duration;

use crate::InvalidConstruct;
use crate::error::not_blank;
use crate::identity::joined_digest;

/// The people who answer for a governed system.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GovernanceAuthority {
    name: String,
    contact: String,
    secondary_authorities: Vec<String>,
    response_time: Option<Duration>,
}

impl GovernanceAuthority {
    /// Refuses a blank name or contact.
    pub fn new(
        name: impl Into<String>,
        contact: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("an authority's name", name)?,
            contact: not_blank("an authority's contact", contact)?,
            secondary_authorities: Vec::new(),
            response_time: None,
        })
    }

    /// Names those to turn to when this authority does not answer.
    #[must_use]
    pub fn with_secondary_authorities(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.secondary_authorities = names.into_iter().map(Into::into).collect();
        self
    }

    /// States how soon it means to answer. Nothing enforces this.
    #[must_use]
    pub fn with_response_time(mut self, response_time: Duration) -> Self {
        self.response_time = Some(response_time);
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where escalations go.
    pub fn contact(&self) -> &str {
        &self.contact
    }

    /// Those to turn to when it does not answer.
    pub fn secondary_authorities(&self) -> &[String] {
        &self.secondary_authorities
    }

    /// How soon it means to answer, if stated.
    pub fn response_time(&self) -> Option<Duration> {
        self.response_time
    }
}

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

/// A person's leave for one halted [`Instance`](crate::Instance) to run again.
///
/// Re-enabling consumes it, and it cannot be cloned. It states who authorised, and is not signed.
///
/// ```compile_fail,E0599
/// fn twice(transition: vsl_constructs::HumanAuthorisedTransition) {
///     let _ = transition.clone();
/// }
/// ```
#[derive(Debug)]
pub struct HumanAuthorisedTransition {
    authority: GovernanceAuthority,
    authorised_by: String,
    evidence: Evidence,
}

impl HumanAuthorisedTransition {
    /// Refuses a blank `authorised_by`.
    pub fn new(
        authority: GovernanceAuthority,
        authorised_by: impl Into<String>,
        evidence: Evidence,
    ) -> Result<Self, InvalidConstruct> {
        let authorised_by = not_blank("the name of the person who authorises", authorised_by)?;
        Ok(Self {
            authority,
            authorised_by,
            evidence,
        })
    }

    /// On whose behalf it was given.
    pub fn authority(&self) -> &GovernanceAuthority {
        &self.authority
    }

    /// The person who gave it.
    pub fn authorised_by(&self) -> &str {
        &self.authorised_by
    }

    /// Their grounds.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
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

    /// Whether the specification passed.
    pub fn is_verified(&self) -> bool {
        self.verified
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
