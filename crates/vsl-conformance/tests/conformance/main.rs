//! The suites against implementations that are broken on purpose.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod adapter;
mod broken_adapter;
mod broken_store;
mod careless_pages;
mod careless_store;
mod store;
