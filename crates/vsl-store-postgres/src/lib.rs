//! Keeps VSL ledgers in PostgreSQL, so that many hosts decide on one record.
//!
//! ```no_run
//! use std::sync::Arc;
//! use vsl_ledger::{Draft, Ledger};
//! use vsl_store_postgres::PostgresStore;
//!
//! let store = PostgresStore::connect_lazy("postgres://vsl@db.example/vsl?ledger=support")?;
//! Ledger::new(Arc::new(store)).append(Draft::gate("support", "refund-cap", true)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/guides/postgres.md` describes the URL, the schema, the roles and the deadline.

mod driver;
mod fault;
mod pages;
mod pool;
mod schema;
mod session;
mod settings;
mod sidecars;
mod store;

pub use settings::UrlError;
pub use store::PostgresStore;
