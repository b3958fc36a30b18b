//! OpenSSH keys as the governor's signer and verifier.

use vsl_ledger::{Signer, Verifier};

use crate::{KeyError, PrivateKey, PublicKey};

/// Checks the signatures of members whose keys are OpenSSH Ed25519 public keys.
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
