//! Opens a governor on a ledger that was found.

use std::io::{self, Write as _};
use std::path::PathBuf;

use vsl_governor::policy::Policy;
use vsl_governor::{Error, Governor, GovernorBuilder, Secret};
use vsl_policy::{LoadError, PolicyFile, TomlCompiler};
use vsl_proof::SshVerifier;

/// The policy that a front end means to decide by.
#[derive(Debug)]
pub enum Expected {
    /// Whichever is active on the ledger.
    Active {
        /// The policy file for a ledger that has none.
        fallback: Option<PathBuf>,
    },
    /// This one, which must be the ledger's active one, or its first.
    Exactly(Policy),
}

impl Expected {
    /// The policy that must be active, if it matters which.
    pub fn policy(&self) -> Option<&Policy> {
        match self {
            Self::Active { .. } => None,
            Self::Exactly(policy) => Some(policy),
        }
    }

    /// Builds a governor without reading the ledger, and so without the fallback.
    pub fn build(&self, builder: GovernorBuilder) -> Governor {
        match self.policy() {
            Some(policy) => builder.policy(policy.clone()).build(),
            None => builder.build(),
        }
    }

    /// Builds a governor, and says whether it is [ready](Governor::ready). One that is not denies
    /// until it is. It fails only if the fallback is needed and cannot be loaded.
    pub fn open(
        &self,
        builder: impl Fn() -> GovernorBuilder,
    ) -> Result<(Governor, Result<(), Error>), LoadError> {
        let governor = self.build(builder());
        let readiness = governor.ready();
        let (
            Self::Active {
                fallback: Some(file),
            },
            Err(error),
        ) = (self, &readiness)
        else {
            return Ok((governor, readiness));
        };
        let policy = PolicyFile::load(file).map(|file| file.policy().clone());
        match (error, policy) {
            (Error::NoPolicy, policy) => Self::Exactly(policy?).open(builder),
            // The ledger is down, and may turn out to have no policy when it comes up.
            (_, Ok(policy)) => Ok((builder().first_policy(policy).build(), readiness)),
            (_, Err(_)) => Ok((governor, readiness)),
        }
    }
}

/// Adds what it takes to follow a ledger's policies, signatures and extensions. Every governor and
/// every reader goes through here.
pub fn equip(builder: GovernorBuilder, secret: Option<Secret>) -> GovernorBuilder {
    let builder = builder.compiler(TomlCompiler).verifier(SshVerifier);
    let builder = builder.extension(vsl_handover::Cstl);
    // A closed stderr must not fail a decision.
    let builder = builder.on_warning(|text| drop(writeln!(io::stderr(), "vsl: warning: {text}")));
    secret.into_iter().fold(builder, GovernorBuilder::secret)
}
