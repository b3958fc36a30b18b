//! Who acts.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vsl_governor::Signer;
use vsl_proof::PrivateKey;

use crate::failure::Failure;
use crate::{keys, output};

/// The person behind an act that members must sign.
#[derive(clap::Args)]
pub(crate) struct Person {
    /// Your name, for the record
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Your private key's file, if the policy in force has members
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
}

impl Person {
    /// Unlocks the key, and runs `act` as this person. `wrote` says whether that recorded anything.
    pub(crate) fn act<T>(
        &self,
        act: impl FnOnce(vsl_governor::Person) -> Result<T, Failure>,
        wrote: impl FnOnce(&T) -> bool,
    ) -> Result<T, Failure> {
        let person = vsl_governor::Person::named(&self.by);
        let Some(key) = &self.key else {
            return act(person);
        };
        let has_signed = Arc::new(AtomicBool::new(false));
        let done = act(person.signing_with(Witnessed {
            key: keys::private(key)?,
            has_signed: Arc::clone(&has_signed),
        }))?;
        if wrote(&done) && !has_signed.load(Ordering::Relaxed) {
            output::note("nothing was signed, since the policy in force had no members");
        }
        Ok(done)
    }
}

/// Whether a signature is wanted is settled under the ledger's lock, so only the key can tell.
struct Witnessed {
    key: PrivateKey,
    has_signed: Arc<AtomicBool>,
}

impl Signer for Witnessed {
    fn sign(&self, statement: &[u8]) -> Result<String, String> {
        self.has_signed.store(true, Ordering::Relaxed);
        self.key.sign(statement)
    }
}
