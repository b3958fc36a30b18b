//! Tells people of a ledger's requests, answers, halts and alerts.
//!
//! A [`Notifier`] has a thread for each [`Destination`], which reads the ledger after a cursor of its
//! own. `vsl-adapter-tower` offers it as a stable API, which `docs/guides/notifications.md` describes.

pub mod command;
mod destination;
#[cfg(feature = "webhooks")]
mod http;
mod mark;
#[cfg_attr(not(feature = "webhooks"), allow(dead_code))]
mod notice;
mod notifier;
#[cfg_attr(not(feature = "webhooks"), allow(dead_code))]
mod outlet;
mod recent;
mod sender;

pub use self::destination::Destination;
pub use self::notice::Kind;
pub use self::notifier::{Notifier, NotifierBuilder};

/// Why notifications cannot start. It quotes no address and no secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);
