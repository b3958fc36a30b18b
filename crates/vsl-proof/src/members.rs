//! OpenSSH keys as the governor's signer and verifier.

use vsl_governor::{Signer, Verifier};

use crate::{KeyError, PrivateKey, PublicKey};

/// Checks the signatures of members whose keys are OpenSSH Ed25519 public keys.
///
/// ```
/// use vsl_governor::policy::{Policy, Tools};
/// use vsl_governor::{Governor, Person};
/// use vsl_ledger::store::MemoryStore;
/// use vsl_proof::{PrivateKey, SshVerifier};
///
/// let key = PrivateKey::from_seed(&[7; 32]);
/// let policy = |version| {
///     Policy::builder("support", version, Tools::all()).member("dana", key.public().to_string()).build()
/// };
/// let (first, second) = (policy("1")?, policy("2")?);
/// let governor = Governor::builder(MemoryStore::new()).verifier(SshVerifier).policy(first).open()?;
///
/// assert!(governor.activate(&second, "dana", &[]).is_err());
/// let dana = Person::named("dana").signing_with(key);
/// assert!(governor.activate(&second, dana, &[])?.tally().is_done());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct SshVerifier;

impl Verifier for SshVerifier {
    fn identify(&self, public_key: &str) -> Result<String, String> {
        let key: Result<PublicKey, KeyError> = public_key.parse();
        key.map(|key| key.fingerprint())
            .map_err(|error| error.to_string())
    }

    fn verify(&self, public_key: &str, statement: &[u8], signature: &str) -> bool {
        public_key
            .parse()
            .is_ok_and(|key: PublicKey| key.verify_statement(statement, signature).is_ok())
    }
}

impl Signer for PrivateKey {
    fn sign(&self, statement: &[u8]) -> Result<String, String> {
        self.sign_statement(statement)
            .map_err(|error| error.to_string())
    }
}
