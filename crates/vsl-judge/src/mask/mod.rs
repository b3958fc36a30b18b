//! Masks: what is stored and shown in place of a credential.
//!
//! A mask reads `[masked:KIND:TAG]`. The tag is a keyed digest of the whole string in which the mask
//! stands, so two stored strings are equal exactly when the true ones are, and whoever has the
//! store's key can tell whether a given text is the true one.

mod derived;
mod echo;
mod marks;
mod read;
mod refused;
mod tag;
mod write;

pub(crate) use self::derived::Origins;
pub(crate) use self::marks::marked_in;
pub use self::read::{Masked, Masks};
pub(crate) use self::read::{holds_mask, untagged};
pub(crate) use self::write::{Masker, in_failure, in_message};
use crate::model::{Action, Key};

/// How an error ends in a replay that lacks the store's key.
pub(crate) const NO_KEY: &str = "it depends on the ledger's key, which is not here";

/// How an error ends if it is for want of a value that is gone.
pub(crate) const NOT_KEPT: &str = "it depends on a value that was erased or is missing";

/// Whether this error is for want of a masked value, or of the key.
pub(crate) fn is_unknown(why: &str) -> bool {
    [Masked::UNKNOWN, NO_KEY, NOT_KEPT]
        .iter()
        .any(|it| why.ends_with(it))
}

impl Action {
    /// Whether a credential in its arguments or context would be masked.
    pub fn has_credentials(&self) -> bool {
        Masker(&Key::NONE).action(self).is_some()
    }
}

/// Whether an action that was read back from the record has masks.
pub(crate) fn has_masks(action: &Action) -> bool {
    holds_mask(&action.args) || holds_mask(&action.context)
}

/// How the action that is judged differs from what is stored of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Masking<'a> {
    /// The store's key, unless this is a replay that lacks it.
    pub(crate) key: Option<&'a Key>,
    pub(crate) purpose: Purpose,
    /// The action with its masks, if it is judged with its credentials.
    pub(crate) masked: Option<&'a Action>,
    /// The action was read back from the record, with masks in it.
    pub(crate) has_masks: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// What is found goes on record.
    Record,
    /// It is compared with a record whose digests are keyed.
    Replay,
    /// It is compared with a record of version 1, whose digests are not, or with none.
    #[default]
    Unkeyed,
}

impl<'a> Masking<'a> {
    pub(crate) fn recording(key: &'a Key, masked: Option<&'a Action>) -> Self {
        Self {
            key: Some(key),
            purpose: Purpose::Record,
            masked,
            has_masks: false,
        }
    }

    /// For an `action` that was read back from a record of this `version`. Version 1 had no masks.
    pub(crate) fn for_stored(self, action: &Action, version: u32) -> Self {
        Self {
            has_masks: version > 1 && has_masks(action),
            ..self
        }
    }

    /// The key of the digests that are made now, if they have one and it is here.
    pub(crate) fn digest_key(self) -> Option<Key> {
        self.key
            .copied()
            .filter(|_| self.purpose != Purpose::Unkeyed)
    }

    pub(crate) fn lacks_key(self) -> bool {
        self.purpose == Purpose::Replay && self.key.is_none()
    }

    /// A replay looks for no credentials, so that finding more of them changes no old verdict.
    pub(crate) fn masker(self) -> Option<Masker<'a>> {
        self.key
            .filter(|_| self.purpose == Purpose::Record)
            .map(Masker)
    }
}
