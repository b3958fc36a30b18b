//! Ledger.
#![allow(dead_code, unused_imports)]
mod digest;
pub mod json;
pub use digest::{Digest, ParseDigestError};
