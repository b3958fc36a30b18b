//! JSON-RPC and MCP, as they cross a pipe.

mod id;
mod lines;
pub(crate) mod lookalike;
mod message;
pub(crate) mod method;
pub(crate) mod reply;
pub(crate) mod tasks;
pub(crate) mod text;
mod unreadable;

pub(crate) use id::{Id, Key};
pub(crate) use lines::{Inbox, Outbox};
pub(crate) use message::{CAPABILITIES_KEY, Kind, Message, NEW_ERA, VERSION_KEY};
pub(crate) use unreadable::{Ending, Unreadable};
