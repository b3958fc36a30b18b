//! Describes the bodies that have no serde type within reach. Every other schema is derived from
//! the type that is read or written.
//!
//! The tests hold real requests and replies against these, and fail on a member that is not described.
#![expect(dead_code, reason = "these are described, and never built")]

use serde_json::Value;
use utoipa::ToSchema;
use vsl_governor::{Decision, Endorsement, TokenTerms};
use vsl_judge::model::ErrorForm;

/// What an agent wants to do. One that cannot be read, or that contradicts the token, is denied on record.
#[derive(ToSchema)]
pub(crate) struct Action {
    /// Needed unless the token fixes it.
    agent: Option<String>,
    tool: String,
    #[schema(value_type = Option<Object>)]
    args: Value,
    /// The tool's server.
    server: Option<String>,
    /// One task and its sub-agents. An agent's token cannot choose it.
    run: Option<String>,
    /// What the host knows. An agent's token cannot choose it.
    #[schema(value_type = Option<Object>)]
    context: Value,
    /// The decision that spawned this one. For executors.
    parent: Option<String>,
    /// It is part of no task, so `run.deadline` does not apply. Not with a `run` or a `parent`.
    /// It is ignored from an agent, and if the token fixes a run.
    untimed: Option<bool>,
    /// The SHA-256 of the tool's definition. For executors.
    definition: Option<String>,
    /// A name under which the outcome can be reported. For executors.
    call_id: Option<String>,
    idempotency_key: Option<String>,
    token: Option<TokenTerms>,
    redeem: Option<Redemption>,
    /// Where paths lead on the host where the tool runs, as `{"/a": {"leads_to": "/b"}}` or with
    /// `failed`. For executors. If a rule needs others, the reply is `{"resolve": [PATH]}`.
    #[schema(value_type = Option<Object>)]
    paths: Value,
    /// The fields that hold credentials, such as `[["args", "pin"]]`. An agent's are ignored.
    secrets: Option<Vec<Vec<String>>>,
}

/// Spends a one-use token. For executors.
#[derive(ToSchema)]
struct Redemption {
    token: String,
    action_id: String,
    audience: String,
}

/// The action may not run.
#[derive(ToSchema)]
#[serde(untagged)]
pub(crate) enum Undecided {
    Denied(Decision),
    Refused(ErrorForm),
}

/// What came of an allowed action.
#[derive(ToSchema)]
pub(crate) struct Outcome {
    /// The action's `decision_id`.
    outcome: String,
    ok: bool,
    /// What limits and facts may read. It is not stored.
    result: Option<Value>,
    /// The `tool`, `args` and `server` of the call as it ran. If that is not the call that was
    /// allowed, it is recorded as one that nothing allowed, and the answer is 409.
    ran: Option<Value>,
}

#[derive(ToSchema)]
pub(crate) struct Recorded {
    /// The action's `decision_id`.
    recorded: String,
}

/// An order's terms, and who gives it. The route names the order.
#[derive(ToSchema)]
pub(crate) struct Given<T> {
    #[serde(flatten)]
    terms: T,
    /// The person's name. With a token it may be left out, and must be the token's.
    by: Option<String>,
    /// A member's signature over the statement of a 428 reply.
    signed: Option<Endorsement>,
    /// 64 random hex digits, the same in both sendings of a signed order. Without it, the order's
    /// reason goes on the chain and can never be erased.
    salt: Option<String>,
}

/// One decision, provable without the ledger.
#[derive(ToSchema)]
pub(crate) struct Receipt {
    format: String,
    decision_id: String,
    entries: Vec<Included>,
    checkpoint: String,
    signature: String,
}

#[derive(ToSchema)]
struct Included {
    line: String,
    /// Its RFC 6962 inclusion proof, in base64.
    proof: Vec<String>,
    /// Its values in clear, unless it has none or they were erased.
    said: Option<String>,
}
