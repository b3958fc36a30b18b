//! The key that keeps values from being guessed against their digests.

use std::fmt;

use vsl_ledger::Digest;

const MIN_BYTES: usize = 16;

/// A secret from which keyed digests are made.
#[derive(Clone, Copy)]
pub struct Key {
    secret: Digest,
    /// Each decision compares it several times.
    check: Digest,
}

impl Key {
    /// For digests that are thrown away.
    pub(crate) const NONE: Self = Self {
        secret: Digest::ZERO,
        check: Digest::ZERO,
    };

    /// From at least 16 bytes that nobody can guess.
    pub fn of(bytes: &[u8]) -> Result<Self, String> {
        match bytes.trim_ascii() {
            short if short.len() < MIN_BYTES => {
                Err(format!("the secret is shorter than {MIN_BYTES} bytes"))
            }
            bytes => Ok(Self::new(Digest::of(bytes))),
        }
    }

    fn new(secret: Digest) -> Self {
        let check = Self {
            secret,
            ..Self::NONE
        }
        .mac(Digest::of("vsl secret check"));
        Self { secret, check }
    }

    /// The key that this secret gives for a store that keeps none.
    #[must_use]
    pub fn for_store(self) -> Self {
        Self::new(self.mac(Digest::of("vsl store key")))
    }

    /// Both inputs have a fixed length, so a prefix key is not open to length extension.
    pub(crate) fn mac(self, digest: Digest) -> Digest {
        Digest::of_parts([self.secret.as_bytes().as_slice(), digest.as_bytes()])
    }

    /// Goes on record, so that a process with another secret notices.
    pub fn check_value(self) -> Digest {
        self.check
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").finish_non_exhaustive()
    }
}
