//! The VSL governor as an HTTP service, so that an agent cannot touch its own record.
//!
//! ```
//! use vsl_governor::Governor;
//! use vsl_governor::policy::{Policy, Tools};
//! use vsl_ledger::store::MemoryStore;
//! use vsl_server::{NewToken, Role, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let policy = Policy::builder("support", "1", Tools::named(["lookup_order"])).build()?;
//! let store = MemoryStore::new();
//! let governor = Governor::builder(store.clone()).policy(policy).build();
//! let token = NewToken::generate("support", Role::Agent, None, None)?;
//!
//! let server = Server::builder(governor, store).tokens(token.entry().parse()?);
//! let server = server.bind("127.0.0.1:0".parse()?).await?;
//! assert_ne!(server.address().port(), 0);
//! # let shutdown_signal = async {};
//! server.run(shutdown_signal).await;
//! # Ok(())
//! # }
//! ```
//!
//! It judges nothing itself. It settles who is calling, bounds the work, and asks the governor.
//! `docs/reference/http.md` describes the routes.

mod access;
mod app;
mod approver;
mod bulkhead;
mod caller;
mod connections;
mod error;
mod events;
mod health;
mod http_error;
mod limits;
mod local;
mod metrics;
mod oidc;
mod page;
mod quota;
mod role;
mod router;
mod routes;
mod schemas;
mod server;
mod tls;
mod tokens;
mod weight;

pub use error::Error;
pub use limits::Limits;
pub use oidc::Oidc;
pub use role::Role;
pub use server::{Server, ServerBuilder};
pub use tls::Tls;
pub use tokens::{NewToken, Tokens};
