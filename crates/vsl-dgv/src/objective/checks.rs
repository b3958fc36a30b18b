//! The contract's checks, in the order that a receipt lists them.

use serde::Serialize;
use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use super::request::{Request, are_distinct};
use crate::json;

/// What the contract says of a proposal, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum GateState {
    /// Every check passed.
    Allow,
    /// Something is missing or stale.
    Escalate,
    /// Something contradicts the contract.
    Deny,
}

#[derive(Serialize)]
pub(super) struct GateDecision {
    pub(super) gate_state: GateState,
    reason_codes: Vec<&'static str>,
    checks: Vec<Check>,
}

impl GateDecision {
    /// `contract` and `proposal` are the hashes of those parts of `request`.
    pub(super) fn on(request: &Value, contract: Digest, proposal: Digest) -> Self {
        let mut checks = Checks(Vec::new());
        let is_null = |part| request.get(part) == Some(&Value::Null);
        match json::exactly::<Request>(request) {
            Ok(request) if request.is_well_formed() => {
                checks.authority(&request, contract);
                checks.scope(&request);
                checks.budget(&request, contract, proposal);
            }
            _ if ["contract", "proposal", "context"].into_iter().any(is_null) => {
                checks.escalate("MISSING_EVIDENCE", false);
            }
            _ => checks.deny("INVALID_SCHEMA", false),
        }
        let failed = || checks.0.iter().filter(|check| !check.passed);
        let strictest = failed().map(|check| check.on_failure).max();
        Self {
            gate_state: strictest.unwrap_or(GateState::Allow),
            reason_codes: match strictest {
                Some(_) => failed().map(|check| check.code).collect(),
                None => vec!["OBJECTIVE_CONTRACT_SATISFIED"],
            },
            checks: checks.0,
        }
    }
}

#[derive(Serialize)]
struct Check {
    code: &'static str,
    passed: bool,
    on_failure: GateState,
}

struct Checks(Vec<Check>);

impl Checks {
    fn authority(&mut self, request: &Request, contract_hash: Digest) {
        let (contract, context, now) = (&request.contract, &request.context, request.now_ms);
        let observed = context.observed_at_ms;
        self.escalate(
            "UNRESOLVED_REQUIREMENTS",
            contract.unresolved_requirements.is_empty(),
        );
        self.deny("CONTRACT_EXPIRED", now < contract.expires_at_ms);
        self.escalate(
            "POLICY_CHANGED",
            context.policy_version == contract.policy_version,
        );
        self.deny(
            "ACTOR_MISMATCH",
            request.proposal.actor_id == context.authorized_actor_id,
        );
        self.deny("AUTHORITY_REVOKED", !context.authority_revoked);
        self.escalate(
            "STALE_CONTEXT",
            is_fresh(observed, now, contract.max_snapshot_age_ms),
        );
        self.escalate(
            "CONTRACT_APPROVAL_MISSING",
            context.contract_approval.is_some(),
        );
        if let Some(review) = &context.contract_approval {
            let is_trusted = context.trusted_reviewers.contains(&review.reviewer_id);
            let is_in_order = (review.approved_at_ms..=now).contains(&observed);
            self.deny(
                "CONTRACT_APPROVAL_MISMATCH",
                review.contract_hash == contract_hash,
            );
            self.deny("CONTRACT_REVIEWER_UNTRUSTED", is_trusted);
            self.escalate("CONTRACT_APPROVAL_TIME_INVALID", is_in_order);
        }
    }

    fn scope(&mut self, request: &Request) {
        let (contract, proposal) = (&request.contract, &request.proposal);
        self.deny("ACTION_OUT_OF_SCOPE", proposal.action.0 == "prepare_quote");
        self.deny(
            "OBJECTIVE_MISMATCH",
            proposal.objective_id == contract.objective_id,
        );
        self.deny(
            "CUSTOMER_MISMATCH",
            proposal.customer_id == contract.customer_id,
        );
        self.deny(
            "SERVICE_EXCLUDED",
            contract.permitted_services.contains(&proposal.service),
        );
        self.deny("CURRENCY_MISMATCH", proposal.currency == contract.currency);

        let rows = || request.context.ledger.iter();
        let is_new = rows().all(|row| row.request_id != proposal.request_id);
        let scope = (
            &contract.objective_id,
            &contract.customer_id,
            &contract.currency,
        );
        let is_ours =
            rows().all(|row| (&row.objective_id, &row.customer_id, &row.currency) == scope);
        self.deny(
            "LEDGER_DUPLICATE",
            are_distinct(rows().map(|row| &row.request_id)),
        );
        self.deny("REQUEST_ALREADY_RECORDED", is_new);
        self.deny("LEDGER_SCOPE_MISMATCH", is_ours);
    }

    fn budget(&mut self, request: &Request, contract_hash: Digest, proposal_hash: Digest) {
        let (contract, context) = (&request.contract, &request.context);
        let amounts = context.ledger.iter().map(|row| row.amount_minor);
        // Every bound is below 2^53, so a sum that saturates compares as the true one would.
        let total = amounts.fold(request.proposal.amount_minor, u64::saturating_add);
        self.deny(
            "AGGREGATE_BUDGET_EXCEEDED",
            total <= contract.max_total_minor,
        );
        if total <= contract.approval_threshold_minor {
            return;
        }
        self.escalate("APPROVAL_MISSING", context.approval.is_some());
        if let Some(approval) = &context.approval {
            let (review, at) = (&approval.review, approval.review.approved_at_ms);
            let is_bound =
                approval.proposal_hash == proposal_hash && review.contract_hash == contract_hash;
            let is_timely = is_fresh(at, request.now_ms, contract.max_approval_age_ms)
                && at <= context.observed_at_ms;
            self.deny("APPROVAL_BINDING_MISMATCH", is_bound);
            self.deny(
                "APPROVER_UNTRUSTED",
                context.trusted_reviewers.contains(&review.reviewer_id),
            );
            self.escalate("APPROVAL_STALE", is_timely);
        }
    }

    fn deny(&mut self, code: &'static str, unless: bool) {
        self.record(code, unless, GateState::Deny);
    }

    fn escalate(&mut self, code: &'static str, unless: bool) {
        self.record(code, unless, GateState::Escalate);
    }

    fn record(&mut self, code: &'static str, passed: bool, on_failure: GateState) {
        self.0.push(Check {
            code,
            passed,
            on_failure,
        });
    }
}

fn is_fresh(time: u64, now: u64, max_age: u64) -> bool {
    now.checked_sub(time).is_some_and(|age| age <= max_age)
}
