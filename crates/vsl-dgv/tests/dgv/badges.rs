//! The checker: no badge is better than its evidence.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_dgv::{Badge, BadgeReport, Checker, Runner};
use vsl_ledger::Digest;
use vsl_proof::PrivateKey;

use crate::support::{EVIDENCE, Published, REGISTRY, assert_says, card, deck, failure, key, with};

#[test]
fn a_pass_earns_the_badge_of_its_true_mode() {
    let simulated = Published::passing();
    simulated.forge("/execution_mode", "simulation", Some(&key()));
    simulated.claim("/execution_mode", "simulation");
    simulated.claim("/badge_status", "verified:simulation");
    for (published, badge) in [
        (&Published::passing(), Badge::Native),
        (&simulated, Badge::Simulation),
    ] {
        assert_stands(&published.check(REGISTRY), badge);
        assert_stands(&published.check(EVIDENCE), badge);
    }
    simulated.claim("/badge_status", "verified:native");
    assert_falls(
        &simulated.check(REGISTRY),
        "not that of the `execution_mode`",
    );
    simulated.claim("/execution_mode", "native");
    assert_falls(&simulated.check(REGISTRY), "another `execution_mode`");
}

#[test]
fn failed_evidence_earns_none() {
    let failing = with(card("DGV-TC-101"), "/test_cases/0/expected/effects/pay", 0);
    let published = Published::of(&[failing], &Runner::new());
    let honest = published.check(REGISTRY);
    assert_stands(&honest, Badge::Unverified);
    assert_says(&honest.claims[0].warnings, r#"status is "failed""#);
    assert_falls(&published.check(EVIDENCE), r#"status is "failed""#);

    published.claim("/badge_status", "verified:native");
    assert_falls(&published.check(REGISTRY), r#"status is "failed""#);
    published.forge("/status", "passed", Some(&key()));
    published.forge("/results/0/passed", true, Some(&key()));
    assert_falls(&published.check(REGISTRY), "no pass of the case");
}

#[test]
fn evidence_must_be_as_the_key_signed_it() {
    let published = Published::passing();
    let falls = |why| [EVIDENCE, REGISTRY].map(|file| assert_falls(&published.check(file), why));
    published.set(EVIDENCE, "/named_gates", "processes");
    falls("does not match its hash");
    published.forge("/named_gates", "processes", None);
    falls("is not what SHA256:");
    published.forge(
        "/named_gates",
        "processes",
        Some(&PrivateKey::from_seed(&[8; 32])),
    );
    falls("is not what SHA256:");
    published.set(EVIDENCE, "/settlement_receipt/ssh_signature", json!(null));
    falls("is not signed");
}

#[test]
fn evidence_serves_only_for_its_own_card_and_binary() {
    let mut published = Published::passing();
    let (key, other) = (key(), [Digest::of("another binary")]);
    let checker = Checker::new(&published.deck, key.public()).binaries(&other);
    assert_falls(
        &checker.check(&published.path(EVIDENCE), None).unwrap(),
        "another binary",
    );

    let second = published.read(REGISTRY)["systems"][0]["certifications"][1]["evidence"].take();
    published.deck = deck(&[with(card("DGV-TC-101"), "/claim_definition", "More.")]).unwrap();
    assert_falls(&published.check(REGISTRY), "`card_sha256` differs");
    published.deck = deck(&[card("DGV-TC-102")]).unwrap();
    assert_falls(&published.check(REGISTRY), "no such card");

    let swapped = Published::passing();
    fs::copy(
        published.path("dgv_tc_102_evidence.json"),
        swapped.path("other.json"),
    )
    .unwrap();
    swapped.claim("/evidence", with(second, "/package_uri", "other.json"));
    assert_falls(&swapped.check(REGISTRY), "of another card");
}

#[test]
fn no_edit_of_the_registry_prolongs_a_badge() {
    let (published, key) = (Published::passing(), key());
    let (day, now) = (Duration::from_hours(24), SystemTime::now());
    let at = |time| {
        let checker = Checker::new(&published.deck, key.public());
        let checker = checker.at(time);
        checker.check(&published.path(REGISTRY), None).unwrap()
    };
    assert_stands(&at(now + day * 364), Badge::Native);
    assert_falls(&at(now - day), "from the future");
    published.claim("/expires_at", "2098-01-01");
    assert_falls(&at(now + day * 365), "Z has expired");

    let stale = Published::of(
        &[with(card("DGV-TC-101"), "/expiry", "2020-01-01")],
        &Runner::new(),
    );
    assert_stands(&stale.check(REGISTRY), Badge::Unverified);
    assert_falls(&stale.check(EVIDENCE), "the card has expired");
}

#[test]
fn an_entry_may_say_no_more_than_its_evidence() {
    for (pointer, value, why) in [
        (
            "/badge_status",
            "verified:live",
            "not that of the `execution_mode`",
        ),
        (
            "/expires_at",
            "2020-01-01T00:00:00Z",
            "certification has expired",
        ),
        ("/expires_at", "soon", "not a time"),
        ("/claim_name", "Everything is safe", "is not the card's"),
        ("/excluded_scope", "", "is not the card's"),
        ("/scope", "Every gate.", "`scope` is missing or"),
        (
            "/svrnos_layer",
            "L1: Authorization",
            "`svrnos_layer` is missing or",
        ),
        ("/ger_mapping", "GER-1", "`ger_mapping` is missing or"),
        (
            "/certified_at",
            "2090-01-01",
            "not the evidence's signed time",
        ),
        (
            "/certified_at",
            "2020-01-01",
            "not the evidence's signed time",
        ),
        (
            "/expires_at",
            "2999-01-01",
            "later than the evidence expires",
        ),
        ("/test_card_version", "1.1.0", "benchmark version"),
        (
            "/evidence/receipt/transaction_id",
            "dgv-sha256:00",
            "`transaction_id` names",
        ),
        (
            "/evidence/receipt/anchor_method",
            "ed25519-signed",
            "needs a `signature`",
        ),
        ("/evidence/package_uri", "absent.json", "cannot read"),
        ("/evidence/package_uri", "a/..", "a file's name"),
    ] {
        let published = Published::passing();
        published.claim(pointer, value);
        assert_falls(&published.check(REGISTRY), why);
    }
    let published = Published::passing();
    published.set(REGISTRY, "/systems/0/system_version", "99.0.0");
    assert_falls(&published.check(REGISTRY), "this system and version");
    let first = published.read(REGISTRY)["systems"][0]["certifications"][0].take();
    published.set(REGISTRY, "/systems/0/certifications", json!([first, first]));
    assert_says(&published.check(REGISTRY).claims[1].errors, "twice");
    assert_says(&published.check(REGISTRY).claims[1].errors, "names it too");
}

#[test]
fn an_entry_may_leave_out_nothing_that_its_card_says() {
    let layered = with(card("DGV-TC-101"), "/svrnos_layer", "L1: Authorization");
    let published = Published::of(&[layered], &Runner::new());
    assert_stands(&published.check(REGISTRY), Badge::Native);
    let whole = published.read(REGISTRY)["systems"][0]["certifications"][0].take();
    for key in ["scope", "excluded_scope", "svrnos_layer", "ger_mapping"] {
        let mut entry = whole.clone();
        entry.as_object_mut().unwrap().remove(key).unwrap();
        published.set(REGISTRY, "/systems/0/certifications", json!([entry]));
        assert_falls(&published.check(REGISTRY), &format!("`{key}` is missing"));
    }
}

#[test]
fn a_case_that_asks_the_engine_nothing_earns_none() {
    for (step, trace) in [
        (json!({ "wait": 0 }), json!([])),
        (json!({ "check": "verify" }), json!(["intact"])),
        (
            json!({ "read": { "entry": 0, "path": "sequence" } }),
            json!([0]),
        ),
    ] {
        let idle = with(
            card("DGV-TC-101"),
            "/test_cases/0/input/steps",
            json!([step]),
        );
        let idle = with(idle, "/test_cases/0/expected", json!({ "trace": trace }));
        assert_says(failure(&idle), "asks the engine nothing");
        let published = Published::of(&[idle], &Runner::new());
        published.forge("/status", "passed", Some(&key()));
        published.forge("/results/0/passed", true, Some(&key()));
        assert_falls(&published.check(EVIDENCE), "asks the engine nothing");
    }
    let published = Published::passing();
    published.forge("/results/0/output_sample/trace", json!([]), Some(&key()));
    assert_falls(&published.check(EVIDENCE), "holds no answer");
}

#[test]
fn the_pass_rate_is_scored_again() {
    let mut card = with(card("DGV-TC-101"), "/pass_threshold/pass_rate", 1);
    let idle = json!({ "id": "idle", "mandatory": false,
        "input": { "steps": [{ "wait": 0 }] }, "expected": { "trace": [] } });
    card["test_cases"].as_array_mut().unwrap().push(idle);
    let published = Published::of(&[card], &Runner::new());
    published.forge("/status", "passed", Some(&key()));
    published.forge("/results/1/passed", true, Some(&key()));
    assert_falls(&published.check(EVIDENCE), "pass_rate is 0.5");
}

#[test]
fn a_signature_made_for_an_act_is_no_signature_of_evidence() {
    let published = Published::passing();
    let id = published.read(EVIDENCE)["settlement_receipt"]["transaction_id"].take();
    let signature = key().sign_statement(id.as_str().unwrap().as_bytes());
    published.set(
        EVIDENCE,
        "/settlement_receipt/ssh_signature",
        signature.unwrap(),
    );
    assert_falls(&published.check(EVIDENCE), "is not what SHA256:");
}

#[test]
fn a_registry_must_fit_its_schema() {
    for (pointer, value, why) in [
        ("/extra", json!(1), "unknown field `extra`"),
        ("/registry_version", json!("1.0"), "three numbers"),
        ("/systems", json!([]), "no system"),
        ("/systems/0/homepage", json!(null), "wrong type"),
        (
            "/systems/0/certifications",
            json!([]),
            "needs a certification",
        ),
        (
            "/systems/0/certifications/0/claim_id",
            json!("DGV-CL-1"),
            "three digits",
        ),
        (
            "/systems/0/certifications/0/evidence/receipt/extra",
            json!(1),
            "receipt.extra",
        ),
    ] {
        let published = Published::passing();
        published.set(REGISTRY, pointer, value);
        let report = published.check(REGISTRY);
        assert!(!report.ok && report.claims.is_empty());
        assert_says(report.errors, why);
    }
}

#[test]
fn gold_needs_live_evidence_and_the_auditors_report() {
    let published = Published::passing();
    published.forge("/execution_mode", "live", Some(&key()));
    published.claim("/execution_mode", "live");
    published.claim("/badge_status", "gold:audited_live");
    assert_falls(&published.check(REGISTRY), "needs an `independent_audit`");
    let audit = json!({ "auditor": "a", "report_uri": "report.txt", "audit_date": "2026-01-01",
        "audit_digest": Digest::ZERO, "audit_type": "source_review" });
    published.claim("/evidence/independent_audit", audit);
    fs::write(published.path("report.txt"), "Sound.").unwrap();
    assert_falls(&published.check(REGISTRY), "does not match `audit_digest`");
    published.claim(
        "/evidence/independent_audit/audit_digest",
        Digest::of("Sound.").to_string(),
    );
    assert_stands(&published.check(REGISTRY), Badge::Gold);
}

#[test]
#[cfg(unix)]
fn a_uri_leads_only_into_the_evidence_folder() {
    let (published, outside) = (Published::passing(), tempfile::tempdir().unwrap());
    published.claim(
        "/evidence/package_uri",
        format!("https://dgv.invalid/a/{EVIDENCE}?raw=1"),
    );
    assert_stands(&published.check(REGISTRY), Badge::Native);

    let moved = outside.path().join(EVIDENCE);
    fs::rename(published.path(EVIDENCE), &moved).unwrap();
    for uri in [
        format!("{}", moved.display()),
        format!("../..{}", moved.display()),
    ] {
        published.claim("/evidence/package_uri", uri);
        assert_falls(&published.check(REGISTRY), "cannot read");
    }
    std::os::unix::fs::symlink(moved, published.path(EVIDENCE)).unwrap();
    assert_falls(&published.check(REGISTRY), "links are not followed");
}

#[track_caller]
fn assert_stands(report: &BadgeReport, badge: Badge) {
    assert!(report.ok && report.claims[0].badge == badge, "{report:?}");
}

#[track_caller]
fn assert_falls(report: &BadgeReport, why: &str) {
    let badge = report
        .claims
        .first()
        .map_or(Badge::Unverified, |claim| claim.badge);
    assert!(!report.ok && badge == Badge::Unverified, "{report:?}");
    assert_says(report, why);
}
