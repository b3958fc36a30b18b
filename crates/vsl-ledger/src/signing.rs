//! Who makes members' signatures, and who checks them.

/// Signs with one person's private key. `vsl-proof` has one for OpenSSH keys.
pub trait Signer: Send + Sync {
    /// The signature over `statement`, as one line of text. The ledger is locked meanwhile, so
    /// ask for any passphrase beforehand.
    fn sign(&self, statement: &[u8]) -> Result<String, String>;
}

/// Checks signatures against the keys in a policy's `members`. `vsl-proof` has one for OpenSSH keys.
pub trait Verifier: Send + Sync {
    /// A text that is equal for two spellings of one key, or why `public_key` cannot be used.
    fn identify(&self, public_key: &str) -> Result<String, String>;

    /// Whether `public_key` made `signature` over `statement`. Nothing else may sway the answer:
    /// every process that reads the ledger must reach the same one.
    fn verify(&self, public_key: &str, statement: &[u8], signature: &str) -> bool;
}
