//! What the page says once values are erased, held, archived or missing.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_governor::orders::{ArchiveOrder, EraseOrder, LegalHoldOrder, LiftHoldOrder};
use vsl_governor::{Action, Evidence, Governor, Operator as _, Order, Scope};
use vsl_ledger::archive::Archived;
use vsl_ledger::store::Store as _;
use vsl_ledger::values::Doomed;
use vsl_report::{Conclusion, Report};

use crate::support::*;

const POLICY: &str = "specification = { name = 'shop', allow = ['lookup', 'refund'] }
    approval = [{ name = 'ask', tools = ['refund'] }]";

fn call(tool: &str, customer: &str) -> Action {
    Action::new("support", tool).with_args(json!({ "customer": customer }))
}

fn order(governor: &Governor, order: impl Into<Order>) {
    let done = governor.carry_out(order.into(), "dana".into()).unwrap();
    assert!(done.tally().is_done());
}

fn hold(governor: &Governor) {
    let reason = "Case 12".to_owned();
    order(governor, LegalHoldOrder { reason });
}

#[test]
fn erased_decisions_are_shown_as_such_and_fail_nothing() {
    let world = World::default();
    let governor = world.open(POLICY);
    act(&governor, call("lookup", "Zed"));
    act(&governor, call("lookup", "Ada"));
    let id = act(&governor, call("refund", "Zed")).unwrap();
    governor.reject(&id, "dana", Some("Zed was paid")).unwrap();
    says(
        &world.report(),
        "answers",
        &["customer: \"Zed\"", "Zed was paid"],
    );
    says(&world.report(), "retention", &["No person ordered"]);

    order(&governor, EraseOrder::containing("zed", "Request 7"));
    hold(&governor);
    let report = world.report();
    assert!(report.passed() && !report.html().contains("Zed"));
    let says = |id, phrases: &[&str]| says(&report, id, phrases);
    says(
        "result",
        &[
            "The values of 2 decisions were erased",
            "under a legal hold",
        ],
    );
    says("check-replay", &["passed", "1 confirmed", "2 erased"]);
    says("check-values_are_intact", &["passed", "no order erased"]);
    says(
        "replay",
        &["Confirmed 1 Changed 0 Unverifiable 0", "Erased 2"],
    );
    says(
        "latest",
        &["\"Ada\"", "lookup by support Its values were erased"],
    );
    says("answers", &["Its values were erased", "Rejected by dana"]);
    says("retention", &["erased by dana: Request 7", "Case 12"]);

    order(&governor, LiftHoldOrder {});
    assert!(!words(&world.report(), "result").contains("legal hold"));
}

#[test]
fn expiries_are_counted_and_a_ledger_with_nothing_to_recompute_says_why() {
    let world = World::default();
    let governor = world.open(&POLICY.replace("'shop',", "'shop', keep = '1h',"));
    for _ in 0..2 {
        act(&governor, call("lookup", "Zed"));
        world.wait(2 * HOUR);
        assert!(governor.expire(&[]).unwrap().expired > 0);
    }
    let report = world.report();
    says(&report, "retention", &["keep was carried out 2 times"]);
    says(&report, "check-replay", &["not run", "2 erased"]);
}

#[test]
fn values_that_no_order_erased_fail() {
    let world = World::default();
    act(&world.open(POLICY), call("lookup", "Zed"));
    let doomed = Doomed {
        said: (0..9).into(),
        keyed: (0..9).into(),
    };
    world.store.destroy(&doomed).unwrap();
    let report = world.report();
    assert_eq!(report.conclusion(), Conclusion::Failed);
    says(&report, "check-values_are_intact", &["failed", "violation"]);
    says(
        &report,
        "replay",
        &["Unverifiable 1", "no order erased them"],
    );
}

#[test]
fn a_sealed_ledger_is_covered_in_part_without_its_archives() {
    let (world, folder) = (World::default(), tempfile::tempdir().unwrap());
    let governor = world.open(POLICY);
    act(&governor, call("lookup", "Zed"));
    let _ = governor
        .halt(Scope::Agent("rogue".into()), "dana", "It looped")
        .unwrap();
    hold(&governor);
    world.wait(HOUR);
    let before = SystemTime::UNIX_EPOCH + Duration::from_secs(u64::from(START) + 1);
    order(&governor, ArchiveOrder::new(before.into(), folder.path()));
    act(&governor, call("lookup", "Ada"));

    let live = world.report();
    says(
        &live,
        "result",
        &["A seal stands for the first", "under a legal hold"],
    );
    says(&live, "check-seal_is_true", &["not run", "--archive"]);
    says(&live, "halts", &["agent rogue", "It looped", "still open"]);
    says(&live, "policies", &["activated in an archived entry"]);
    says(&live, "retention", &["sealed and archived by dana"]);
    assert!(!live.html().contains("Zed"));

    let whole = Archived::new(Arc::new(world.store.clone()), &[folder.path().into()]).unwrap();
    let seal = whole.seal().cloned();
    let whole = Report::builder(whole).seal(seal).build(equip).unwrap();
    assert!(!words(&whole, "result").contains("A seal stands"));
    says(
        &whole,
        "check-seal_is_true",
        &["passed", "archived entries add up to"],
    );
    says(&whole, "latest", &["\"Zed\"", "\"Ada\""]);

    let evidence = Evidence::new("A loop", "A limit").unwrap();
    let lifted = governor.re_enable(Scope::Agent("rogue".into()), "dana", &evidence);
    assert!(lifted.unwrap().is_done());
    says(&world.report(), "answers", &["agent rogue", "dana"]);
}
