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
//! other state. `vsl-policy` loads a [`Policy`](policy::Policy) from a file.

mod action;
mod decider;
mod decision;
mod decision_id;
mod engine;
mod error;
pub mod extension;
mod fingerprint;
mod governor;
pub mod history;
mod judge;
mod mask;
mod observe;
mod operator;
mod permit;
pub mod policy;
mod reader;
mod record;
pub mod replay;
mod request;
mod response;
mod retrace;
pub mod rules;
mod secret;
mod signing;
mod state;
pub mod status;
mod stored;
mod switches;
mod sync;
mod token;

pub use action::{Action, Outcome, RESERVED, standing_run};
pub use decider::Decider;
pub use decision::{Advice, Decision, Objection, Verdict};
pub use error::{Error, ErrorKind};
pub use governor::{Governor, GovernorBuilder};
pub use operator::{
    Activation, Change, Done, Endorsement, Operator, Order, Petition, Proposal, Revoked, Tally,
};
pub use permit::{Answer, Permit};
pub use reader::Reader;
pub use request::{MAX_REQUEST_BYTES, Principal, Request, skim};
pub use response::Response;
pub use secret::Secret;
pub use signing::{Person, Signer, Verifier};
#[doc(inline)]
pub use status::Status;
pub use token::{TokenCode, TokenTerms};
pub use vsl_constructs::Evidence;
pub use vsl_ledger::json::{Map, Number, Value};
pub use vsl_ledger::{Digest, Scope};
pub use vsl_limits::{Amount, Timestamp};
