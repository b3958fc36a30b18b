//! Certificates.

use serde_json::json;
use vsl_ledger::{CheckName, NotCertified, audit};

use crate::support::{Bytes, Edit, audited, entries, gate, notes, of_type, output_of, python};

#[test]
fn a_certificate_names_its_tip_and_what_it_leaves_out() {
    let text = notes(3) + "{\"caused";
    let certificate = audit(&Bytes(&text), None).unwrap().certify().unwrap();
    assert_eq!(certificate.tip(), entries(&Bytes(&text))[2].checkpoint());
    let shown = certificate.to_string();
    for part in [
        "Period       1970-01-01T00:00:00Z to 1970-01-01T00:00:02Z",
        "Entries      3",
        &certificate.tip().entry_hash().to_string(),
        "Not run      no_monitoring_gaps",
        "an interrupted write on line 4",
        "It does not say that the system is safe",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(!shown.contains("Passed       no_monitoring_gaps"));
}

#[test]
fn it_says_what_was_only_observed_and_python_recomputes_its_hash() {
    const SCRIPT: &str = r#"
import hashlib, json, sys
claims = json.loads(sys.argv[1])
del claims["certificate_hash"]
print(hashlib.sha256(json.dumps(claims, sort_keys=True, separators=(",", ":")).encode()).hexdigest())
"#;
    let activation =
        of_type("SPECIFICATION_UPDATE").recording("activation", json!({ "observed": ["cäp"] }));
    let decision = |id, record| gate(id, "vsl", true).recording("decision", record);
    let audit = audited(&[
        activation.with("timestamp", "=NaN"),
        decision("a", json!({ "not_enforced": { "verdict": "deny" } })),
        decision(
            "b",
            json!({ "action": { "args": { "not_enforced": true } } }),
        )
        .with("timestamp", 1e300),
    ]);
    let certificate = audit.certify().unwrap();
    assert_eq!(
        json!(certificate)["observe_mode"],
        json!({ "rules": ["cäp"], "decisions_not_enforced": 1 })
    );
    assert!(certificate.to_string().contains("Period       NaN to 1000"));
    let hash = output_of(python(SCRIPT).arg(json!(certificate).to_string()));
    assert_eq!(hash.trim(), certificate.hash().to_string());
}

#[test]
fn a_refusal_gives_its_reason() {
    let refusal = |text: &str| audit(&Bytes(text), None).unwrap().certify().unwrap_err();
    assert_eq!(refusal(""), NotCertified::Empty);
    assert_eq!(refusal("\n{\"torn"), NotCertified::Empty);
    assert!(matches!(refusal(&(notes(1) + "{}\n")), NotCertified::Broken(at) if at.line() == 2));
    let failed = audited(&[of_type("PRE_NODE")]).certify().unwrap_err();
    assert_eq!(
        failed,
        NotCertified::Failed(vec![CheckName::PreNodeHasVerification])
    );
}
