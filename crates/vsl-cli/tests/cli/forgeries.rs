//! Forged decisions whose hashes are right, which only `vsl replay` can catch.

use serde_json::{Value, json};

use crate::forge::{flip_to_allow, last, record, remove};
use crate::replay::counts;
use crate::support::{Site, call, outcome, refund};

/// Forges the last decision among `actions`, without its followers.
fn forged(actions: &[Value], change: impl FnOnce(&mut Value)) -> Site {
    let site = Site::support();
    site.decide_all(actions);
    site.vsl("replay");
    site.forge(|entries| {
        entries.truncate(last(entries, "decision") + 1);
        change(entries.last_mut().unwrap());
    });
    site
}

/// Returns the only finding, which no option excuses.
#[track_caller]
fn caught(site: &Site) -> Value {
    let replay = site
        .sh("vsl replay --accept-unverifiable --json")
        .exits(1)
        .json();
    assert_eq!(replay["ok"], false);
    assert_eq!(replay["findings"].as_array().unwrap().len(), 1, "{replay}");
    replay["findings"][0].clone()
}

#[test]
fn a_flipped_verdict_passes_the_audit_and_not_the_replay() {
    let site = forged(&[refund(50), refund(5000)], flip_to_allow);
    site.vsl("audit");
    let finding = caught(&site);
    assert_eq!(finding["sequence"], 2);
    assert_eq!(
        finding["recomputed"],
        json!({ "verdict": "deny", "rule": "refund-cap" })
    );
    site.sh("vsl replay")
        .prints("entry 2  support send_refund  allow -> deny (refund-cap)");
}

#[test]
fn an_allow_that_skipped_its_approval_or_its_halt_is_caught() {
    let write = call("write_file", json!({ "path": "/srv/prod/x" }));
    for (actions, due) in [
        (vec![refund(500)], "escalate"),
        (vec![write.clone()], "halt"),
        (vec![write, refund(50)], "halt"),
    ] {
        assert_eq!(
            caught(&forged(&actions, flip_to_allow))["recomputed"]["verdict"],
            due
        );
    }
}

#[test]
fn changed_arguments_are_caught_even_if_they_would_be_allowed() {
    for (amount, due) in [(5000, "deny"), (60, "allow")] {
        let site = forged(&[refund(50)], |entry| {
            record(entry)["action"]["args"]["amount"] = amount.into();
        });
        assert_eq!(caught(&site)["recomputed"]["verdict"], due);
    }
}

fn drop_charge(entry: &mut Value) {
    remove(&mut record(entry)["effects"], "charges");
}

#[test]
fn a_dropped_charge_is_caught() {
    let site = forged(&[refund(50)], drop_charge);
    assert_eq!(caught(&site)["kind"], "changed");
    site.sh("vsl replay").prints("charges or other effects");
}

#[test]
fn a_fact_dropped_from_an_outcome_is_a_fault() {
    for value in ["tool", "result.source"] {
        let site = Site::with_rules(&format!(
            "[[fact]]\nname = 'read'\non = 'success'\nvalue = '{value}'"
        ));
        let decision = site.decide(&call("fetch_page", json!({})));
        site.decide(&outcome(&decision, true, json!({ "source": "web" })));
        site.forge(|entries| remove(record(&mut entries[2]), "facts"));
        assert_eq!(caught(&site)["kind"], "fault");
        site.sh("vsl replay")
            .prints("1 fault")
            .prints("the outcome's effects");
    }
}

#[test]
fn a_gate_record_without_the_governors_payload_is_never_confirmed() {
    let site = forged(&[refund(5000)], |entry| {
        flip_to_allow(entry);
        remove(&mut entry["payload"], "vsl");
    });
    assert_eq!(caught(&site)["kind"], "changed");
    site.forge(|entries| entries[1]["payload"]["primitive_name"] = "refund-cap".into());
    assert_eq!(
        counts(&site.sh("vsl replay --json").exits(1).json()),
        [0, 0, 1, 0]
    );
}

/// Puts `value` in a field of the action, and says that the field was not stored.
fn omit(entry: &mut Value, [root, key]: [&str; 2], value: Value) {
    let action = &mut record(entry)["action"];
    action[root][key] = value;
    action["omitted"] = json!([[root, key]]);
}

/// What stands for a long value. Nothing tells a forged one from a real one.
fn long_note() -> Value {
    format!("[5000 bytes, sha256 {}]", "0".repeat(64)).into()
}

#[test]
fn fields_that_are_falsely_marked_omitted_are_never_confirmed() {
    let hiding = |amount| {
        forged(&[refund(50)], |entry| {
            omit(entry, ["args", "amount"], amount);
        })
    };
    for amount in [json!(5000), json!("[private]")] {
        assert_eq!(caught(&hiding(amount))["kind"], "changed");
    }
    let replay = hiding(long_note()).sh("vsl replay --json").exits(1).json();
    assert_eq!(counts(&replay), [0, 0, 1, 0]);
}

#[test]
fn an_omitted_field_excuses_only_the_rules_that_read_it() {
    for (amount, change) in [(5000, flip_to_allow as fn(&mut Value)), (50, drop_charge)] {
        let site = forged(&[refund(amount)], |entry| {
            change(entry);
            omit(entry, ["context", "order_total"], long_note());
        });
        assert_eq!(caught(&site)["kind"], "changed");
    }
}

#[test]
fn an_outcome_that_names_another_agent_or_tool_is_a_fault() {
    for place in ["/identity_key", "/payload/action/name"] {
        let site = Site::support();
        site.decide(&outcome(&site.decide(&refund(50)), true, 1));
        site.forge(|entries| *entries[2].pointer_mut(place).unwrap() = "other".into());
        assert_eq!(caught(&site)["kind"], "fault");
    }
}
