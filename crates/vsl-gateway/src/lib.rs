//! Governs calls to model providers, and charges what they cost.
//!
//! A [`Gateway`] speaks the chat completions, responses and messages APIs of each [`Provider`].
//! Each call is the action `vsl:model`: the most that it can cost is reserved before it goes to an
//! [`Upstream`], and its outcome is on record before its end reaches the caller. No prompt, reply
//! or key is recorded or logged.

mod api;
mod call;
mod caller;
mod error_reply;
mod gateway;
mod price;
mod reply;
mod request;
mod routes;
mod text;
mod unbounded;
mod upstream;

pub use api::Provider;
pub use gateway::Gateway;
pub use price::PriceTables;
pub use upstream::{Error, Upstream};
