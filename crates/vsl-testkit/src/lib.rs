//! Real servers for tests and benchmarks.
#![cfg(unix)]

mod ledger_url;
mod oidc;
mod postgres;
mod programs;

pub use ledger_url::{LedgerUrl, SHARED_POSTGRES, postgres_url};
pub use oidc::OidcProvider;
pub use postgres::Postgres;
