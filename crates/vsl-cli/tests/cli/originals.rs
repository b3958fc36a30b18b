//! Ledgers that vsl-core wrote, and a reader in Python, where copies of them are at hand.

use std::fs;

use serde_json::{Value, json};

use crate::support::{LEDGER, Site, call, lookup, outcome, refund, shared, text};

pub(crate) fn check_independently(site: &Site) {
    if let Some(reader) = shared("tools/check_ledger.py") {
        let command = format!("python3 '{}' {LEDGER} --audit", reader.display());
        let entries = site.sh(&command).exits(0).json()["entries"].clone();
        assert_eq!(entries, site.sh("vsl verify --json").json()["entries"]);
    }
}

#[test]
fn another_language_accepts_what_every_command_writes() {
    let site = Site::untested_support();
    let odd = r#"{"agent":"süpport","tool":"lookup_order","args":{"é":"😀\u2028\u007f",
        "floats":[0.00001,1.5e-7,1e16,0.1,-0.0],"huge":123456789012345678901234567890123456789012}}"#;
    site.feed("vsl decide", odd.replace('\n', "")).exits(0);
    let (allowed, first, second) = (
        site.decide(&lookup()),
        site.decide(&refund(500)),
        site.decide(&refund(600)),
    );
    let write = call("write_file", json!({ "path": "/srv/prod/x" }));
    site.decide_all(&[
        outcome(&allowed, false, 1),
        json!("malformed"),
        write,
        lookup(),
    ]);
    site.edit("vsl.toml", "max = 2000", "max = 3000");
    for command in [
        format!("approve {}", text(&first, "approval_id")).as_str(),
        format!("reject {}", text(&second, "approval_id")).as_str(),
        "re-enable support --root-cause why --proposal how",
        "halt --all --reason why",
        "re-enable --all --root-cause why --proposal how",
        "clear flaky-tool",
        "end-run --run r1",
        "activate",
    ] {
        site.sh(&format!("vsl {command} --by Zoë")).exits(0);
    }
    site.sh("vsl certify").exits(0);
    check_independently(&site);
}

#[test]
fn the_original_ledgers_get_their_answers() {
    let Some(folder) = shared("data/vsl-ledgers") else {
        return;
    };
    let expected: Value = fs::read_to_string(folder.join("expected.json"))
        .unwrap()
        .parse()
        .unwrap();
    let ledgers = expected["ledgers"].as_object().unwrap();
    assert_eq!(ledgers.len(), 20);
    for (name, theirs) in ledgers {
        let site = Site::empty();
        site.write(LEDGER, fs::read(folder.join(name)).unwrap());
        let number = name.split('_').next().unwrap().parse().unwrap();
        let is_broken = matches!(number, 13 | 14);
        let verified = site.sh("vsl verify").exits(is_broken.into());
        verified.prints(&match number {
            13 => "line 2".to_owned(),
            14 => "line 3".to_owned(),
            17 => "nine-key".to_owned(),
            18 => "TypeScript".to_owned(),
            19 => "Line 9 is an interrupted write".to_owned(),
            _ => format!("intact: {} entries", theirs["entries"]),
        });
        for command in ["vsl log", "vsl status"] {
            site.sh(command).exits(if is_broken { 2 } else { 0 });
        }
        for audit in theirs["audits"].as_array().unwrap() {
            compare_audit(&site, number, audit);
        }
    }
}

fn compare_audit(site: &Site, number: u32, theirs: &Value) {
    let gap = theirs["max_monitor_gap_seconds"].as_f64();
    let gap = gap
        .map(|gap| format!("--max-gap {gap}s"))
        .unwrap_or_default();
    // The exceptions are where their answer records a defect.
    let is_certified = match number {
        13..=16 | 20 => false,
        19 => true,
        _ => theirs["certificate_issued"] == true,
    };
    site.sh(&format!("vsl certify {gap}"))
        .exits((!is_certified).into());
    let passes = is_certified || number == 15;
    let ours = site
        .sh(&format!("vsl audit {gap} --json"))
        .exits((!passes).into())
        .json();
    if matches!(number, 13 | 14 | 19 | 20) {
        return;
    }
    for (check, passed) in theirs["checks"].as_object().unwrap() {
        let violations = theirs["violations"]
            .get(check)
            .cloned()
            .unwrap_or(json!([]));
        let ours = &ours["checks"][check];
        assert_eq!(
            (&ours["passed"], &ours["violations"]),
            (passed, &violations),
            "{number} {check}"
        );
    }
}
