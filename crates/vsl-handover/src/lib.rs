//! Governs the CSTL messages that one agent hands to another.
//!
//! A handover is an action like any other. [`Cstl`] judges it beside the policy's rules, and keeps
//! all that it remembers on the ledger. A [`Desk`] turns messages into actions and gives receivers
//! what was released to them, and a [`Listener`] puts a desk on a TCP port.

mod anchor;
mod conflicts;
mod desk;
mod envelope;
mod erased;
mod error;
mod judge;
mod listen;
mod prohibitions;
mod registry;
mod revoked;
mod share;
mod table;

pub use conflicts::Conflicts;
pub use desk::{Accuracy, Council, Delivery, Desk, Stance, Submission};
pub use error::{Error, Inadmissible};
pub use judge::Cstl;
pub use listen::Listener;
pub use registry::Agent;

/// The tool that registers an agent's key, or rotates it.
pub const REGISTER: &str = "vsl:cstl.register";
/// The tool that hands a message over.
pub const HANDOVER: &str = "vsl:cstl.handover";
/// The tool with which a member takes a delivered message back.
pub const REVOKE: &str = "vsl:cstl.revoke";

/// The agent under which a message is recorded when nothing shows that its sender sent it now.
pub const UNVERIFIED: &str = "cstl:unverified";

const EXTENSION: &str = "cstl";
/// The receiver of a message that is meant for no agent.
const SERVER: &str = "server";
/// The parent of a message that has none.
const ROOT: &str = "root";
