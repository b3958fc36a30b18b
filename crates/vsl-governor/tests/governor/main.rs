//! The governor through its public API, with policies built in code.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod again;
mod approvals;
mod clock;
mod concurrency;
mod cuts;
mod extensions;
mod faults;
mod following;
mod front_ends;
mod grants;
mod halts;
mod host_rules;
mod loopholes;
mod members;
mod outcomes;
mod privacy;
mod reports;
mod retries;
mod rules;
mod sealing;
mod shorthand;
mod signed_orders;
mod support;
mod tokens;
mod waiting;
mod wire;
