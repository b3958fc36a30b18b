//! The constructs, through their public API.
#![allow(clippy::unwrap_used, clippy::panic, clippy::float_cmp)]

mod building;
mod identity;
mod judging;
