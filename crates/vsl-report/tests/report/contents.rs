//! What the page says of a governor's ledger.

use std::time::Duration;

use serde_json::json;
use vsl_governor::{Action, Evidence, Scope};
use vsl_proof::SshVerifier;
use vsl_report::{Conclusion, Report};

use crate::story::Story;
use crate::support::*;

pub(crate) const OPEN_POLICY: &str = "specification = { name = 'open', allow = ['lookup'] }";

#[test]
fn an_honest_ledger_passes_and_every_section_tells_its_part() {
    let world = Story::honest("").world;
    let report = world.report();
    assert!(report.passed() && !words(&report, "result").contains("who is behind"));
    let tip = report.chain().tip().unwrap().entry_hash().to_string();
    let dana = format!("dana {}", key("dana").public().fingerprint());
    let says = |id, phrases: &[&str]| says(&report, id, phrases);

    says(
        "result",
        &[
            "Passed",
            "2 of the 14 checks were not run",
            "Completeness is unproven",
        ],
    );
    says("check-no_monitoring_gaps", &["not run"]);
    says("check-checkpoint", &["not run"]);
    says("check-acts_are_authorised", &["passed"]);
    says("replay", &["Confirmed 9 Changed 0 Unverifiable 0"]);
    let size = format!("{} entries, with 9 decisions", world.lines().len());
    says(
        "ledger",
        &[&size, "2025-03-03 00:00:00 to 2025-03-04 09:00:00", &tip],
    );
    says(
        "verdicts",
        &["allow 4 escalate 2 deny 1 halt 2", "decisions per hour"],
    );
    says(
        "verdicts",
        &["2025-03-03 03:00 1 2 0 0 2025-03-03 04:00 0 0 0 0"],
    );
    says(
        "rules",
        &[
            "large-refund last at entry 15 2 0 0 0",
            "trial last at entry 3 0 0 0 1",
        ],
    );
    says("totals", &["weekly-refunds for support", "780 of 2000 39%"]);
    says(
        "halts",
        &[
            "0 open and 1 ended",
            "agent support by the rule no-schema-changes",
        ],
    );
    says(
        "halts",
        &["dana signed Root cause: A stale runbook Proposal: Remove the tool eli"],
    );
    says(
        "answers",
        &["2 actions, and gave 1 approval and 1 rejection"],
    );
    says(
        "answers",
        &["amount: 500 order: \"A1\" Approved by dana signed, eli signed"],
    );
    says(
        "answers",
        &["amount: 900 order: \"A1\" Rejected by eli signed Paid already"],
    );
    says(
        "policies",
        &[
            "Members first bind from entry 1.",
            "leads, with a quorum of 2",
            &dana,
        ],
    );
    says(
        "policies",
        &[
            "version 2 in force Binds from entry 31",
            "from entry 1 to entry 30",
        ],
    );
    says("ignored", &["No entry was ignored"]);
    says(
        "observed",
        &["support, version 2 trial", "Not enforced: deny, by trial"],
    );
    says(
        "stopped",
        &[
            "5 actions were",
            "amount: 1500",
            "deny refund-cap Refunds are at most",
        ],
    );
    says(
        "latest",
        &["send_refund by support in run r1 on shop amount: 180"],
    );
    says("unproven", &["That the record is complete"]);
}

#[test]
fn forged_entries_fail_it_and_lift_nothing() {
    let story = Story::honest("");
    story.go_wrong();
    let report = story.world.report();
    assert_eq!(report.conclusion(), Conclusion::Failed);
    assert!(!report.passed());
    let says = |id, phrases: &[&str]| says(&report, id, phrases);

    says(
        "result",
        &[
            "Failed",
            "replay",
            "acts_are_authorised",
            "1 halt is still open",
        ],
    );
    says(
        "check-replay",
        &[
            "failed",
            "9 confirmed, 1 changed, 0 unverifiable; 1 other entry",
        ],
    );
    says("replay", &["On record: allow Recomputed: deny"]);
    says(
        "halts",
        &[
            "1 open and 1 ended",
            "run r9 ordered by oncall",
            "Odd traffic still open",
        ],
    );
    says(
        "ignored",
        &["run r9 re-enabled by mallory \"mallory\" is not a member"],
    );
    assert!(!words(&report, "halts").contains("mallory"));
}

#[test]
fn a_checkpoint_is_checked_against_the_key_and_the_entries() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    act(&governor, Action::new("support", "lookup"));
    let checkpoint = world.checkpoint();
    let report = |world: &World, signer| {
        Report::builder(world.store.clone())
            .checkpoint(checkpoint.clone(), key(signer).public().clone())
            .build(equip)
            .unwrap()
    };
    let whole = report(&world, "notary");
    says(&whole, "check-checkpoint", &["passed", "covers 3 entries"]);
    assert!(whole.passed() && !words(&whole, "result").contains("unproven"));

    act(&governor, Action::new("support", "lookup"));
    let grown = report(&world, "notary");
    says(
        &grown,
        "result",
        &["Passed", "does not cover the last 2 entries"],
    );

    for (refused, why) in [
        (report(&world, "stranger"), "wrong key"),
        (
            report(&World::of_lines(&world.lines()[..2]), "notary"),
            "was cut",
        ),
        (report(&World::default(), "notary"), "was cut"),
    ] {
        assert_eq!(refused.conclusion(), Conclusion::Failed);
        says(&refused, "check-checkpoint", &["failed", why]);
    }
}

#[test]
fn a_gap_counts_only_when_a_maximum_is_given() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    for _ in 0..2 {
        act(&governor, Action::new("support", "lookup"));
        world.wait(90);
    }
    let report = |seconds| {
        let builder = Report::builder(world.store.clone());
        builder
            .max_gap(Duration::from_secs(seconds))
            .build(equip)
            .unwrap()
    };
    assert!(world.report().passed() && report(90).passed() && !report(89).passed());
    says(
        &report(89),
        "check-no_monitoring_gaps",
        &["failed", "is 89 s", "1 violation"],
    );
}

#[test]
fn decisions_that_cannot_be_recomputed_are_no_pass() {
    let world = World::default();
    act(&world.open(OPEN_POLICY), Action::new("support", "lookup"));
    let without_compiler = Report::builder(world.store).build(|it| it.verifier(SshVerifier));
    let report = without_compiler.unwrap();
    assert_eq!(report.conclusion(), Conclusion::Unconfirmed);
    assert!(!report.passed());
    says(&report, "result", &["1 decision could not be recomputed"]);
    says(
        &report,
        "replay",
        &["Confirmed 0 Changed 0 Unverifiable 1", "Entry 1 lookup"],
    );
}

#[test]
fn without_members_no_name_is_called_signed() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    governor.halt(Scope::All, "dana", "A drill").unwrap();
    let evidence = Evidence::new("A drill", "None needed").unwrap();
    let _ = governor.re_enable(Scope::All, "eli", &evidence).unwrap();
    let report = world.report();
    says(&report, "halts", &["eli typed name, not proven"]);
    says(&report, "result", &["who is behind 1 human decision,"]);
    says(
        &report,
        "check-acts_are_authorised",
        &["not run", "No policy names members"],
    );
}

#[test]
fn a_halt_whose_last_entry_a_crash_lost_is_open() {
    let lines = Story::honest("").world.lines();
    let terminal = lines.iter().position(|line| line.contains("\"TERMINAL\""));
    let report = World::of_lines(&lines[..terminal.unwrap()]).report();
    assert!(!report.passed());
    says(
        &report,
        "halts",
        &["1 open and 0 ended", "no-schema-changes", "still open"],
    );
}

#[test]
fn the_chart_takes_longer_periods_as_the_ledger_does_and_loses_no_decision() {
    for (apart, step, first_row) in [
        (0, "per second", "2025-03-03 00:00:00 0 0 20 0"),
        (100, "per minute", "2025-03-03 00:00 0 0 1 0"),
        (5 * HOUR, "per 3 hours", "2025-03-03 00:00 0 0 1 0"),
        (24 * HOUR, "per day", "2025-03-03 0 0 1 0"),
        (72 * HOUR, "per week", "2025-03-03 0 0 3 0"),
        (480 * HOUR, "per month", "Mar 2025 0 0 2 0"),
    ] {
        let world = World::default();
        let governor = world.open(OPEN_POLICY);
        for _ in 0..20 {
            act(&governor, Action::new("support", "unlisted"));
            world.wait(apart);
        }
        let report = world.report();
        says(&report, "verdicts", &[step, &format!("Halt {first_row}")]);
        let bars = report.html().split(" deny</title>");
        let counts = bars.filter_map(|bar| bar.rsplit(' ').next()?.parse::<u32>().ok());
        assert_eq!(counts.sum::<u32>(), 20, "{step}");
    }
}

#[test]
fn hidden_characters_show_as_codes_and_other_scripts_stay() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    let args = json!({ "to": "é 支払 שלום \u{202e}a\u{200b}\u{85}\u{e0041}\u{3164}" });
    act(&governor, Action::new("support", "lookup").with_args(args));
    governor
        .halt(Scope::All, "dana", "a\0b\x1b[2J\r\nc")
        .unwrap();
    let report = world.report();
    says(
        &report,
        "latest",
        &["é 支払 שלום U+202EaU+200BU+0085U+E0041U+3164"],
    );
    says(&report, "halts", &["aU+0000bU+001B[2JU+000DU+000Ac"]);
}
