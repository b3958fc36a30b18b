//! What VSL's front ends share, so that the command, the Python package, the proxy, the gateway,
//! the server and the tower layers behave alike. It judges nothing, and promises no stable API.
//!
//! The modules `http`, `ledger`, `notify` and `print` are each behind the feature of their name.
//! Without those, it depends only on the governor. A ledger at a URL needs `postgres` or `http`,
//! and a notification over HTTP needs `webhooks`.

pub mod denial;
mod fault;
#[cfg(feature = "notify")]
mod feed;
#[cfg(feature = "ledger")]
pub mod ledger;
#[cfg(feature = "notify")]
pub mod notify;
pub mod outcome;
mod page;
#[cfg(feature = "print")]
pub mod print;

pub use fault::{Fault, middleware_status};
pub use page::PageUrl;
#[cfg(feature = "http")]
pub use vsl_client::http;

/// Decides, and takes people's orders: a governor, or a server's client.
pub trait Service: vsl_governor::Decider + vsl_governor::Operator {}

impl<T: vsl_governor::Decider + vsl_governor::Operator> Service for T {}
