//! A signature that binds a document's contents to a checkpoint.

use vsl_ledger::Digest;

use crate::scan::DurableTree;
use crate::sshsig::Purpose;
use crate::{Error, PrivateKey, PublicKey, SignedCheckpoint, VerifiedCheckpoint};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Attestation {
    pub(crate) checkpoint: SignedCheckpoint,
    pub(crate) signature: String,
}

impl Attestation {
    pub(crate) fn sign(
        purpose: Purpose,
        contents: &[Digest],
        durable: &DurableTree,
        key: &PrivateKey,
    ) -> Result<Self, Error> {
        let checkpoint = SignedCheckpoint::sign(durable, key);
        let signature = purpose.sign(key, &message(&checkpoint, contents))?;
        Ok(Self {
            checkpoint,
            signature,
        })
    }

    pub(crate) fn parse(checkpoint: &str, signature: String) -> Result<Self, Error> {
        Ok(Self {
            checkpoint: SignedCheckpoint::read(checkpoint.as_bytes())?,
            signature,
        })
    }

    /// Checks both signatures. The checkpoint's comes first, so that damage there is named as such.
    pub(crate) fn verify(
        self,
        purpose: Purpose,
        contents: &[Digest],
        key: &PublicKey,
    ) -> Result<VerifiedCheckpoint, Error> {
        let message = message(&self.checkpoint, contents);
        let checkpoint = self.checkpoint.verify(key)?;
        purpose.verify(key, &message, &self.signature)?;
        Ok(checkpoint)
    }
}

/// A checkpoint's text has no blank line, so one marks where it ends.
fn message(checkpoint: &SignedCheckpoint, contents: &[Digest]) -> Vec<u8> {
    let mut message = format!("{}\n", checkpoint.text());
    message.extend(contents.iter().map(|digest| format!("{digest}\n")));
    message.into_bytes()
}
