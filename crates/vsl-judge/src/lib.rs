//! The judge: from a policy, a state and a request to the entry that must be written and the answer
//! to give. It has no thread, file, clock or randomness; `clippy.toml` holds it to that.
//!
//! Programs use it through `vsl-governor`, which adds the transaction and exports what they need.
//! This crate's own paths are not promised.
//!
//! Each module uses only those before it here.
// A new kind of rule or record must be met by name wherever one is matched.
#![warn(clippy::wildcard_enum_match_arm)]
#![cfg_attr(
    not(test),
    forbid(
        clippy::disallowed_macros,
        clippy::disallowed_methods,
        clippy::disallowed_types
    )
)]

#[expect(
    clippy::wildcard_enum_match_arm,
    reason = "it matches no rule or record"
)]
pub mod model;

#[expect(
    clippy::wildcard_enum_match_arm,
    reason = "it matches no rule or record"
)]
pub mod mask;

pub mod said;
pub mod table;

pub mod expression;
#[expect(
    clippy::wildcard_enum_match_arm,
    reason = "it matches no rule or record"
)]
pub mod request;
mod stored;

pub mod rules;

pub mod policy;

pub mod record;

pub mod search;

pub mod state;

pub mod extension;

pub mod process;

pub mod decide;
pub mod orders;
mod settle;

pub mod answer;
pub mod fold;
pub mod status;

pub mod history;
pub mod replay;
pub mod retention;
