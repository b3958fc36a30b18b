//! Uses a VSL server in place of a ledger.
//!
//! ```no_run
//! use std::sync::Arc;
//! use vsl_client::Client;
//! use vsl_governor::{Action, Decider, Outcome};
//!
//! let token = std::env::var("VSL_TOKEN")?;
//! let server: Arc<dyn Decider> = Arc::new(Client::new("https://vsl.example.com", Some(&token))?);
//! let permit = server.ask_blocking(Action::new("support", "lookup_order").into()).into_permit()?;
//! // The decision is on the server's ledger, and the action may run.
//! permit.report_blocking(Outcome::success())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Client`] is a [`Decider`](vsl_governor::Decider), an [`Operator`](vsl_governor::Operator)
//! and a read-only [`Store`](vsl_ledger::store::Store), as far as its token allows each.

mod client;
mod decide;
mod entries;
mod exchange;
#[doc(hidden)]
pub mod http;
mod link;
mod operate;
mod ready;
mod wait;

pub use client::Client;
