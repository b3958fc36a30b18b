//! The governor through its public API, with policies built in code.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod approvals;
mod clock;
mod concurrency;
mod faults;
mod following;
mod front_ends;
mod halts;
mod host_rules;
mod loopholes;
mod members;
mod outcomes;
mod privacy;
mod support;
