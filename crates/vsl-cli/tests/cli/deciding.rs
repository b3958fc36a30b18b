//! Verdicts, and the exit status that sums them up.

use std::os::unix::fs::{PermissionsExt as _, symlink};

use serde_json::{Value, json};

use crate::support::{LEDGER, Site, call, lines, lookup, outcome, refund, text, with};

#[test]
fn each_verdict_has_the_contracts_fields_and_exit_status() {
    let site = Site::support();
    let allowed = site.decide_all(&[refund(50)]).exits(0).json();
    assert_eq!(allowed["verdict"], "allow");
    assert_eq!(allowed.get("rule"), Some(&Value::Null));
    assert!(site.stored().contains(text(&allowed, "decision_id")));

    let denied = site.decide_all(&[refund(5000)]).exits(1).json();
    assert_eq!(denied["reason"], "Refunds are at most 1000.");
    let held = site.decide_all(&[refund(500)]).exits(1).json();
    assert_eq!(held["rule"], "large-refund");
    assert_eq!(
        site.decide(&refund(500))["approval_id"],
        text(&held, "approval_id")
    );

    let write = call("write_file", json!({ "path": "/srv/prod/x" }));
    let ran = site.decide_all(&[call("drop_table", json!({})), lookup(), write, lookup()]);
    assert_eq!(
        ran.exits(1).rulings(),
        [
            "deny vsl:unlisted",
            "allow",
            "halt no-production-writes",
            "halt vsl:halted"
        ]
    );
    site.decide_all(&[]).exits(0);
}

#[test]
fn actions_come_from_a_file_or_from_stdin() {
    let site = Site::support();
    site.write("actions", lines(&[lookup()]));
    for command in ["vsl decide actions", "vsl decide - --sync none < actions"] {
        assert_eq!(site.sh(command).exits(0).rulings(), ["allow"]);
    }
    site.sh("vsl decide --sync maybe").refuses("none");
}

#[test]
fn malformed_lines_are_denied_on_record_and_the_stream_goes_on() {
    let site = Site::support();
    let start = r#"{"agent":"support","tool":"send_refund","context":{"order_total":999},"args":"#;
    let bad = [
        r#"{"amount": 90"#,
        "null}",
        "[]}",
        r#"{"amount":5000,"amount":5}}"#,
    ];
    let mut input = bad
        .map(|args| format!("{start}{args}\n"))
        .concat()
        .into_bytes();
    input.extend(b"\xff\xfe\n");
    input.extend(format!("{}\n{}", "[".repeat(100_000), lookup()).bytes());
    let mut rulings = site.feed("vsl decide", input).exits(1).rulings();
    assert_eq!(rulings.pop().unwrap(), "allow");
    assert_eq!(rulings, ["deny vsl:malformed"; 6]);
    let recorded = site.sh("vsl log --rule vsl:malformed --json");
    assert_eq!(recorded.json_lines().len(), 6);
    assert_eq!(site.used(), Value::Null);
}

#[test]
fn an_amount_of_the_wrong_type_is_denied_by_name() {
    let site = Site::support();
    let amounts = [json!("1,500"), json!("5000"), Value::Null, json!([1500])];
    let mut actions = amounts.map(refund).to_vec();
    actions.push(with(refund(1), "args", json!({})));
    let answers = site.decide_all(&actions).exits(1).json_lines();
    assert_eq!(answers.len(), 5);
    for answer in answers {
        assert_eq!(answer["verdict"], "deny");
        assert!(text(&answer, "reason").contains("args.amount"), "{answer}");
    }
    assert_eq!(site.used(), Value::Null);
}

#[test]
fn a_flag_in_quotes_does_not_slip_past_an_approval() {
    let site = Site::with_rules("[[approval]]\nname = 'forced'\nwhen = 'args.force == true'");
    let answer = site.decide(&call("push", json!({ "force": "true" })));
    assert_eq!(answer["verdict"], "deny");
    assert!(text(&answer, "reason").contains("args.force"), "{answer}");
}

#[test]
fn a_new_file_behind_a_link_counts_where_it_would_land() {
    let site = Site::with_rules(
        r#"[[invariant]]
        name = "not-prod"
        require = "!within(args.path, 'prod')""#,
    );
    site.write("prod/keep", "");
    site.write("work/keep", "");
    symlink("../prod", site.path("work/link")).unwrap();
    let write = |path| call("write_file", json!({ "path": site.path(path) }));
    assert_eq!(site.ask(&write("work/link/new.txt")), "deny not-prod");
    assert_eq!(site.ask(&write("work/new.txt")), "allow");
}

#[test]
fn only_an_allow_takes_an_outcome() {
    let site = Site::support();
    let (allowed, denied) = (site.decide(&refund(50)), site.decide(&refund(5000)));
    let recorded = site.decide_all(&[outcome(&allowed, true, 1)]).exits(0);
    assert_eq!(
        recorded.json(),
        json!({ "recorded": allowed["decision_id"] })
    );
    let before = site.read(LEDGER);
    for unfit in [denied, json!({ "decision_id": "nonsense" })] {
        let refused = site.decide_all(&[outcome(&unfit, true, 1)]).exits(1);
        assert!(refused.json()["error"].is_string());
    }
    assert_eq!(site.read(LEDGER), before);
}

#[test]
fn the_secret_is_made_only_when_needed_and_for_its_owner() {
    let plain = Site::support();
    plain.decide(&lookup());
    assert!(!plain.path("vsl-ledger.jsonl.secret").exists());

    let site = Site::example("privacy");
    let charge = call(
        "charge_card",
        json!({ "card": { "number": "4111111111111111" } }),
    );
    assert_eq!(site.ask(&charge), "allow");
    let secret = site.path("vsl-ledger.jsonl.secret").metadata().unwrap();
    assert_eq!(secret.permissions().mode() & 0o777, 0o600);
    assert!(!site.stored().contains("4111111111111111"));

    site.sh("mv vsl-ledger.jsonl.secret elsewhere").exits(0);
    site.feed("vsl decide", charge.to_string())
        .refuses("secret");
    let moved = site.feed(
        "VSL_SECRET_FILE=elsewhere vsl decide",
        lines(&[charge.clone(), charge]),
    );
    assert_eq!(moved.rulings(), ["allow", "deny charges-per-card"]);
    assert!(!site.path("vsl-ledger.jsonl.secret").exists());
}

#[test]
fn a_token_is_not_redeemed_once_its_folder_has_become_a_link() {
    let site = Site::with_rules(
        "[[fact]]\nname = 'written'\nvalue = 'args.path'\n[[invariant]]\nname = 'safe'\n\
         require = 'within(args.path, context.safe) && !(args.path in facts.written)'",
    );
    site.sh("mkdir -p safe/kept safe/swapped prod").exits(0);
    let redemption = |folder: &str| {
        let write = call(
            "write",
            json!({ "path": site.path(&format!("safe/{folder}/file")) }),
        );
        let write = with(write, "context", json!({ "safe": site.path("safe") }));
        let terms = json!({ "action_id": folder, "audience": "disk" });
        let token = site.decide(&with(write.clone(), "token", terms.clone()))["token"].clone();
        with(write, "redeem", with(terms, "token", token))
    };
    let (kept, swapped) = (redemption("kept"), redemption("swapped"));
    site.sh("rmdir safe/swapped && ln -s ../prod safe/swapped")
        .exits(0);
    assert_eq!(
        [site.ask(&kept), site.ask(&swapped)],
        ["allow", "deny safe"]
    );
    site.sh("vsl replay").exits(0);
}
