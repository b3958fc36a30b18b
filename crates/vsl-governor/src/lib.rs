//! Decides whether an action may happen, and records the decision before it answers.
//!
//! ```
//! use serde_json::json;
//! use vsl_governor::policy::{Expression, Limit, Policy, Rule, Tools};
//! use vsl_governor::{Action, Governor, Outcome};
//! use vsl_ledger::store::MemoryStore;
//!
//! let budget = Limit::new(Expression::constant(1000)).amount(Expression::field("args.amount".parse()?));
//! let policy = Policy::builder("support", "1", Tools::named(["send_refund"]))
//!     .rule(Rule::limit("refund-budget", budget))
//!     .build()?;
//! let governor = Governor::builder(MemoryStore::new()).policy(policy).open()?;
//! let refund = || Action::new("support", "send_refund").with_args(json!({ "amount": 600 }));
//!
//! let permit = governor.decide_blocking(refund())?;
//! // The refund is on record, and may be sent now.
//! permit.report_blocking(Outcome::success())?;
//!
//! let denial = governor.decide_blocking(refund()).unwrap_err();
//! assert_eq!(denial.rule(), Some("refund-budget"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Halts, totals, approvals and the active policy are all folded from the ledger; there is no
//! other state. `vsl-policy` loads a [`Policy`](policy::Policy) from a file. This crate is the
//! transaction: it observes, locks, writes and flushes, and `vsl-judge` makes every verdict.

mod cache;
mod decider;
mod engine;
mod governor;
mod observe;
mod operator;
mod permit;
mod reader;
mod secret;
mod sync;
mod timer;
mod upkeep;
mod wait;

pub use decider::Decider;
pub use governor::{Governor, GovernorBuilder};
pub use observe::resolve_here;
pub use operator::{Operator, SignedOrder};
pub use permit::{Answer, Permit};
pub use reader::Reader;
pub use secret::Secret;
pub use upkeep::Expired;
pub use vsl_constructs::Evidence;
pub use vsl_judge::extension;
pub use vsl_judge::model::{
    Action, Advice, Decision, Error, ErrorKind, Objection, Outcome, RESERVED, TokenCode,
    TokenTerms, Verdict, built_in as rules, standing_run,
};
pub use vsl_judge::orders::{
    Change, Done, Endorsement, Kept, Order, Person, Proposal, Tally, terms as orders,
};
pub use vsl_judge::record::SignIn;
pub use vsl_judge::request::{MAX_REQUEST_BYTES, Principal, Request, Response, parse_lenient};
pub use vsl_judge::rules::Revoked;
pub use vsl_judge::search;
pub use vsl_judge::status::Status;
pub use vsl_ledger::json::{Map, Number, Value};
pub use vsl_ledger::{Digest, Scope, Signer, Verifier};
pub use vsl_limits::{Amount, Timestamp};
pub use wait::Wait;

/// A ledger's entries as the events that a person would tell of.
pub mod history {
    pub use vsl_judge::history::{Charged, Decided, Event, Happening, Identified, Participant};
    pub use vsl_judge::orders::{Detail, Signature, Vote};
    pub use vsl_judge::record::whole_record;
    pub use vsl_judge::rules::Alert;

    pub use crate::reader::{History, Index};
}

/// Policies: the rules that a governor enforces.
///
/// Most users load one from a file with `vsl-policy`. This module builds one in code, and holds the
/// traits that a policy language implements.
pub mod policy {
    pub use vsl_judge::expression::{Environment, Evaluate, Expression, Rest, StoredFact};
    pub use vsl_judge::mask::{Masked, Masks};
    pub use vsl_judge::model::{Field, Pattern, PolicyError, Tools};
    pub use vsl_judge::policy::{Compiler, Coverage, Policy, PolicyBuilder, Source};
    pub use vsl_judge::rules::settings::*;
    pub use vsl_judge::rules::{Capacity, Rule};
}

/// What [`Reader::replay`] finds.
pub mod replay {
    pub use vsl_judge::replay::{Finding, FindingKind, MAX_LISTED, Replay, VerdictAndRule};
}

/// How a ledger stands: what is halted, what waits, and what has been spent.
pub mod status {
    pub use vsl_judge::rules::{Circuit, Grant, Page, Panel, Spending};
    pub use vsl_judge::status::{
        ActivePolicy, Escalation, Halt, NearCap, Opened, Remembered, Status, ValuesStatus,
    };
}
