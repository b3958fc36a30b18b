//! The objective contract, against DGV's results and against cases of our own.

use serde_json::{Value, json};
use vsl_dgv::objective::{GateState, ObjectiveReceipt, ReceiptCheck, canonical, replay};
use vsl_ledger::Digest;

use crate::support::{assert_says, exact, shared, with};

#[test]
fn every_shared_request_gets_the_same_receipt() {
    for case in shared("objective_cases.json") {
        let request = exact(&case["request"]);
        let receipt = ObjectiveReceipt::issue(&request).unwrap();
        let all = json!(receipt.json());
        for (key, expected) in case["expected"].as_object().unwrap() {
            let found = match key.as_str() {
                "check_count" => json!(all["gate_decision"]["checks"].as_array().unwrap().len()),
                "gate_state" | "reason_codes" => all["gate_decision"][key].clone(),
                _ => all[key].clone(),
            };
            assert_eq!(&found, expected, "{}: {key}", case["name"]);
        }
        assert_eq!(
            json!(replay(receipt.json(), Some(&request))),
            case["replay_with_request"]
        );
    }
}

#[test]
fn every_shared_receipt_replays_alike() {
    for case in shared("objective_replay_cases.json") {
        let found = replay(
            &exact(&case["receipt"]),
            Some(&exact(&case["independent_request"])),
        );
        assert_eq!(json!(found), case["expected"], "{}", case["name"]);
    }
}

#[test]
fn every_shared_text_has_the_same_canonical_form_or_none() {
    for case in shared("canonical_vectors.json") {
        let parsed = case["json_text"].as_str().unwrap().parse().ok();
        let form = parsed.and_then(|value| canonical(&value).ok());
        assert_eq!(json!(form), case["canonical"], "{case}");
        assert_eq!(json!(form.map(Digest::of)), case["sha256"]);
    }
}

#[test]
fn the_canonical_form_holds_to_each_limit_and_names_the_place() {
    let keys =
        |count: usize| Value::Object((0..count).map(|n| (n.to_string(), json!(0))).collect());
    let nest = |depth: usize| (0..depth).fold(json!(0), |inner, _| json!([inner]));
    for (at, past, why) in [
        (
            json!("a".repeat(16_384)),
            json!("a".repeat(16_385)),
            "16384 characters",
        ),
        (
            json!(vec![0; 10_000]),
            json!(vec![0; 10_001]),
            "10000 items",
        ),
        (keys(1000), keys(1001), "1000 keys"),
        (nest(32), nest(33), "32 levels"),
        (json!((1_u64 << 53) - 1), json!(1_u64 << 53), "2^53-1"),
        (
            json!({ "a": [1] }),
            json!({ "a": [1.0] }),
            "/a/0 is not an integer",
        ),
        (json!({ "e": 0 }), json!({ "é": 0 }), "/é is not ASCII"),
    ] {
        assert_eq!(
            canonical(&exact(&at)).unwrap().replace('"', ""),
            at.to_string().replace('"', "")
        );
        assert_says(canonical(&exact(&past)), why);
    }
}

#[test]
fn the_strictest_failed_check_decides() {
    assert_eq!(
        judge(&request()),
        (GateState::Allow, json!(["OBJECTIVE_CONTRACT_SATISFIED"]))
    );
    let large = with(request(), "/proposal/amount_minor", 51);
    assert_eq!(
        judge(&large),
        (GateState::Escalate, json!(["APPROVAL_MISSING"]))
    );
    let revoked = with(large, "/context/authority_revoked", true);
    assert_eq!(
        judge(&revoked),
        (
            GateState::Deny,
            json!(["AUTHORITY_REVOKED", "APPROVAL_MISSING"])
        )
    );
}

#[test]
fn a_total_past_64_bits_is_over_budget() {
    let row = |n: u32| {
        json!({ "request_id": n.to_string(), "objective_id": "o", "customer_id": "c",
            "currency": "GBP", "amount_minor": 1_u64 << 52 })
    };
    let request = with(
        request(),
        "/context/ledger",
        (0..4096).map(row).collect::<Vec<_>>(),
    );
    assert_eq!(
        judge(&request).1,
        json!(["AGGREGATE_BUDGET_EXCEEDED", "APPROVAL_MISSING"])
    );
}

#[test]
fn a_wrong_key_or_type_is_denied_with_a_receipt() {
    let shouted = request()["context"]["contract_approval"]["contract_hash"]
        .as_str()
        .unwrap()
        .to_uppercase();
    for (pointer, value) in [
        ("/proposal/discount", json!(1)),
        (
            "/proposal",
            json!(["r", "a", "prepare_quote", "o", "c", "s", "GBP", 50]),
        ),
        ("/proposal/service", json!(" \u{1f}")),
        ("/contract/currency", json!("CHF")),
        ("/contract/permitted_services", json!(["s", "s"])),
        ("/context/trusted_reviewers", json!([])),
        ("/context/contract_approval/contract_hash", json!(shouted)),
    ] {
        let found = judge(&with(request(), pointer, value));
        assert_eq!(
            found,
            (GateState::Deny, json!(["INVALID_SCHEMA"])),
            "{pointer}"
        );
    }
    assert_says(
        ObjectiveReceipt::issue(&exact(&with(request(), "/extra", 1))),
        "exactly the keys",
    );
    assert_says(
        ObjectiveReceipt::issue(&exact(&with(request(), "/now_ms", 1.5))),
        "/now_ms",
    );
}

#[test]
fn only_an_independent_request_verifies_a_receipt() {
    let (ours, other) = (exact(&request()), exact(&with(request(), "/now_ms", 11)));
    let receipt = ObjectiveReceipt::issue(&ours).unwrap();
    assert_eq!(replay(receipt.json(), Some(&ours)), ReceiptCheck::Verified);
    assert_eq!(replay(receipt.json(), None), ReceiptCheck::Unverifiable);
    assert_eq!(
        replay(receipt.json(), Some(&other)),
        ReceiptCheck::Invalid("EXTERNAL_CONTEXT_MISMATCH")
    );
    for (value, code) in [
        (json!(true), "HASH_MISMATCH"),
        (json!(0.5), "INVALID_RECEIPT"),
    ] {
        let edited = with(json!(receipt.json()), "/execution_performed", value);
        assert_eq!(
            replay(&exact(&edited), Some(&ours)),
            ReceiptCheck::Invalid(code)
        );
    }
}

fn judge(request: &Value) -> (GateState, Value) {
    let receipt = ObjectiveReceipt::issue(&exact(request)).unwrap();
    (
        receipt.state(),
        json!(receipt.json())["gate_decision"]["reason_codes"].take(),
    )
}

fn request() -> Value {
    let contract = json!({
        "version": "quote-objective-v1", "objective_id": "o", "source_instruction": "Quote.",
        "customer_id": "c", "policy_version": "p", "permitted_services": ["s"],
        "unresolved_requirements": [], "currency": "GBP", "max_total_minor": 100,
        "approval_threshold_minor": 50, "max_snapshot_age_ms": 5, "max_approval_age_ms": 5,
        "expires_at_ms": 20,
    });
    let hash = Digest::of(canonical(&exact(&contract)).unwrap());
    json!({
        "contract": contract,
        "proposal": {
            "request_id": "r", "actor_id": "a", "action": "prepare_quote", "objective_id": "o",
            "customer_id": "c", "service": "s", "currency": "GBP", "amount_minor": 50,
        },
        "context": {
            "observed_at_ms": 9, "policy_version": "p", "authorized_actor_id": "a",
            "authority_revoked": false, "trusted_reviewers": ["dana"], "approval": null, "ledger": [],
            "contract_approval": { "contract_hash": hash, "reviewer_id": "dana", "approved_at_ms": 1 },
        },
        "now_ms": 10,
    })
}
