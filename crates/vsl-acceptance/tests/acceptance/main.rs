//! What the crates promise together, tested as their users meet them.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod allocations;
mod dependents;
mod fuzzed;
mod manual;
mod misuse;
mod outside;
mod pages;
mod verdicts;
