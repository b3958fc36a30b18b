//! What of an action goes on record: nothing private, and long values only as keyed digests.

mod action;
pub(crate) mod fingerprint;
mod shorten;

pub(crate) use self::action::{Keep, StoredAction};
pub(crate) use self::shorten::is_long;
