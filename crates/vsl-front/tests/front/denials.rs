//! Each kind of denial has one fault, one status and a next step.

use serde_json::json;
use vsl_front::denial::explain;
use vsl_front::{Fault, middleware_status};
use vsl_governor::{Decision, rules};

#[test]
fn each_denial_has_its_fault_status_and_next_step() {
    const MEND: &str = "The fault is not in the call";
    for (rule, id, fault, status, next) in [
        ("cap", Some("d"), Fault::Objection, 403, "Do not repeat"),
        ("budget", Some("d"), Fault::Throttled, 429, "Do not repeat"),
        (
            rules::MALFORMED,
            Some("d"),
            Fault::Malformed,
            403,
            "Correct",
        ),
        (rules::CLOCK, Some("d"), Fault::Overloaded, 403, MEND),
        (rules::CAPACITY, Some("d"), Fault::Overloaded, 403, MEND),
        (rules::POLICY, Some("d"), Fault::CannotJudge, 403, MEND),
        (rules::POLICY, None, Fault::Unrecorded, 503, MEND),
        (rules::STORE, None, Fault::Unrecorded, 503, MEND),
    ] {
        let denial = json!({
            "verdict": "deny", "rule": rule, "reason": "no", "decision_id": id,
            "throttled": rule == "budget",
        });
        let denial: Decision = serde_json::from_value(denial).unwrap();
        assert_eq!(Fault::of(&denial), Some(fault));
        assert_eq!(middleware_status(&denial), status, "{rule}");
        assert_eq!(
            fault.is_outage(),
            [rules::POLICY, rules::STORE].contains(&rule)
        );
        assert!(
            explain(&denial).contains(&format!("Next: {next}")),
            "{rule}"
        );
    }
}
