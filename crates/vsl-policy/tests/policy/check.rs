use std::path::Path;

use serde_json::json;
use vsl_policy::{CheckReport, PolicyFile};

use crate::parse;

/// Checks `rules` with one test of these steps, in which `PAY` stands for an action.
fn check(rules: &str, steps: &[&str]) -> CheckReport {
    let steps = steps.join(" },\n{ ").replace(
        "PAY",
        "action = { agent = 'a', tool = 'pay', args = { n = 0.10, id = 1 } }",
    );
    let file = parse(&format!(
        "{rules}\n[[test]]\nname = 't'\nsteps = [{{ {steps} }}]"
    ));
    file.unwrap_or_else(|error| panic!("{error}")).check()
}

const ALLOW: &str = "PAY, expect = 'allow'";
const DENY: &str = "PAY, expect = 'deny'";
const ESCALATE: &str = "PAY, expect = 'escalate'";
const FAIL: &str = "PAY, expect = 'allow', outcome = { ok = false }";

fn other(fields: &str, verdict: &str) -> String {
    format!("action = {{ tool = 'pay', {fields} }}, expect = '{verdict}'")
}

fn all_pass(cases: &[(&str, &[&str])]) {
    for (rules, steps) in cases {
        let report = check(rules, steps);
        assert!(report.passed(), "{rules}\n{report}");
    }
}

#[test]
fn each_setting_of_a_limit_reaches_the_governor() {
    all_pass(&[
        (
            "[[limit]]\nname = 'r'\namount = 'args.n'\nmax = 0.30",
            &[ALLOW, ALLOW, ALLOW, DENY],
        ),
        (
            "[[limit]]\nname = 'r'\namount = 0.5\nmax = '1 + args.n'",
            &[ALLOW, ALLOW, DENY],
        ),
        (
            "[[limit]]\nname = 'r'\nmax = 1",
            &[FAIL, DENY, &other("agent = 'b'", "allow")],
        ),
        (
            "[[limit]]\nname = 'r'\nmax = 1\nby = []",
            &[ALLOW, &other("agent = 'b'", "deny")],
        ),
        (
            "[[limit]]\nname = 'r'\nmax = 1\non_failure = 'release'",
            &[FAIL, ALLOW, DENY],
        ),
        (
            "[[limit]]\nname = 'r'\nmax = 1\nover = 'escalate'",
            &[ALLOW, ESCALATE],
        ),
        (
            "[[limit]]\nname = 'r'\nmax = 1\nwindow = 'week'",
            &[ALLOW, "wait = '4d'", DENY, "wait = '12h'", ALLOW],
        ),
    ]);
}

#[test]
fn each_other_setting_reaches_the_governor() {
    all_pass(&[
        (
            "[[invariant]]\nname = 'r'\nrequire = 'false'\nmode = 'observe'",
            &[ALLOW],
        ),
        (
            "mode = 'observe'\n[[invariant]]\nname = 'r'\nrequire = 'false'",
            &[ALLOW],
        ),
        ("[[pre_node]]\nname = 'r'\ngamma = '11 * args.n'", &[DENY]),
        (
            "[[pre_node]]\nname = 'r'\ngamma = '11 * args.n'\nthreshold = 1",
            &[ALLOW],
        ),
        (
            "[[pre_node]]\nname = 'r'\ngamma = 1.2\nerror = 0.25",
            &[DENY],
        ),
        (
            "[[pre_node]]\nname = 'r'\ngamma = 'args.n'\non_violation = 's'\n[[terminal_state]]\nname = 's'\nhalts = 'all'",
            &[
                "PAY, expect = 'halt', rule = 'r'",
                &other("agent = 'b'", "halt"),
            ],
        ),
        (
            "[[approval]]\nname = 'r'",
            &[
                ESCALATE,
                "reject = 'dana'",
                "PAY, expect = 'deny', rule = 'vsl:rejected'",
            ],
        ),
        (
            "[[approval]]\nname = 'r'\nexpires = '90s'",
            &[ESCALATE, "approve = 'dana'", "wait = '91s'", ESCALATE],
        ),
        (
            "[[approval]]\nname = 'r'\nignore = ['args.id']",
            &[
                ESCALATE,
                "approve = 'dana'",
                &other("agent = 'a', args = { n = 0.1, id = 2 }", "allow"),
            ],
        ),
        (
            "[authority]\nquorum = 2\n[[approval]]\nname = 'r'",
            &[
                ESCALATE,
                "approve = 'dana'",
                ESCALATE,
                "approve = 'eli'",
                ALLOW,
            ],
        ),
        (
            "[authority]\ngroups = { g = ['claim:G'] }\n[[approval]]\nname = 'r'\napprovers = ['g']\nremember = []",
            &[
                ESCALATE,
                "approve = 'dana', claims = ['G'], remember = true",
                ALLOW,
                ALLOW,
            ],
        ),
        ("[run]\ndeadline = '1h'", &[ALLOW, "wait = '61m'", DENY]),
        (
            "[[fact]]\nname = 'f'\nvalue = 'tool'\ndistinct = true\n[[invariant]]\nname = 'r'\nrequire = 'size(facts.f) < 2'",
            &["PAY, expect = 'allow', repeat = 3"],
        ),
        (
            "[[loop]]\nname = 'r'\nrepeats = 2\ntext = 'result'\nsimilarity = 0.5",
            &[
                "PAY, expect = 'allow', outcome = { ok = true, result = 'let me try that again' }",
                "PAY, expect = 'allow', outcome = { ok = true, result = 'let me try it again' }",
                DENY,
            ],
        ),
        (
            "[[limit]]\nname = 'l'\nmax = 0\n[[invariant]]\nname = 'i'\nrequire = 'false'",
            &["PAY, expect = 'deny', rule = 'i'"],
        ),
    ]);
}

#[test]
fn a_failed_test_says_what_was_expected_and_what_happened() {
    let limit = "[[limit]]\nname = 'r'\nmax = 1\n[[loop]]\nname = 's'";
    for (steps, step, expected, got) in [
        (["PAY, expect = 'deny'"].as_slice(), 1, "deny", "allow"),
        (
            &["PAY, expect = 'allow', repeat = 2"],
            1,
            "allow (time 2 of 2)",
            "deny by `r`: ",
        ),
        (
            &["PAY, expect = 'allow'", "PAY, expect = 'deny', rule = 's'"],
            2,
            "deny by `s`",
            "deny by `r`",
        ),
        (
            &["PAY, expect = 'allow', advice = 'Slow down.'"],
            1,
            "allow with the advice \"Slow down.\"",
            "allow",
        ),
        (
            &["PAY, expect = 'allow'", "approve = 'dana'"],
            2,
            "an answer by dana",
            "no escalation",
        ),
    ] {
        let report = check(limit, steps);
        let failure = json!(report.tests()[0].failure());
        let found = failure["got"].as_str().unwrap();
        assert!(!report.passed() && found.contains(got), "{report}");
        assert_eq!(
            (&failure["step"], &failure["expected"]),
            (&json!(step), &json!(expected))
        );
    }
    let own = check(
        "[[approval]]\nname = 'r'",
        &["PAY, expect = 'escalate'", "approve = 'a'"],
    );
    assert_eq!(json!(own.tests()[0].failure())["step"], 2);

    let failure = json!({ "step": 1, "expected": "deny", "got": "allow" });
    assert_eq!(
        serde_json::to_value(check("", &["PAY, expect = 'deny'"])).unwrap(),
        json!({ "ok": false, "tests": [{ "name": "t", "passed": false, "failure": failure }], "dead_rules": [] })
    );
}

#[test]
fn a_rule_is_dead_only_if_no_allowed_tool_can_match() {
    let check = |allow: &str, more: &str, tools: &str| {
        let text = format!(
            "[specification]\nname = 'p'\nallow = ['{allow}']\n{more}\n[[approval]]\nname = 'r'\ntools = ['{tools}']"
        );
        PolicyFile::parse(&text, Path::new(".")).unwrap().check()
    };
    for (one, other, can_match) in [
        ("pay", "pay", true),
        ("pay", "Pay", false),
        ("fetch_*", "fetch_page", true),
        ("fetch_*", "send_mail", false),
        ("fetch_*", "*_page", true),
        ("fetch_*", "fe?ch_p*", true),
        ("fetch_*", "send_*", false),
        ("*_page", "*_mail", false),
        ("{get,list}_*", "list_[a-z]*", true),
        ("**/page", "*[p]age", true),
    ] {
        assert_eq!(check(one, "", other).passed(), can_match, "{one} {other}");
        assert_eq!(check(other, "", one).passed(), can_match, "{other} {one}");
    }
    assert!(check("pay", "unlisted = 'escalate'", "other").passed());
    let report = check("send_refund", "", "send_refnud");
    assert_eq!(
        report.dead_rules()[0].to_string(),
        "rule `r` matches no allowed tool; did you mean `send_refund`?"
    );
}

#[test]
#[cfg(unix)]
fn a_link_out_of_the_folder_is_followed() {
    let test = |name, verdict| {
        format!(
            "[[test]]\nname = '{name}'\nexpect = '{verdict}'\naction = {{ agent = 'a', tool = 't', args = {{ p = '{name}' }}, context = {{ cwd = 'CWD' }} }}\n"
        )
    };
    let path = crate::save("links", "");
    let folder = path.parent().unwrap();
    std::fs::create_dir_all(folder.join("work")).unwrap();
    if !folder.join("work/link").is_symlink() {
        std::os::unix::fs::symlink("../prod", folder.join("work/link")).unwrap();
    }
    let tests = [
        ("work/new.txt", "allow"),
        ("work/link/new.txt", "deny"),
        ("work/../prod/a", "deny"),
        ("production", "allow"),
    ];
    let cases = tests
        .map(|(name, verdict)| test(name, verdict))
        .concat()
        .replace("CWD", folder.to_str().unwrap());
    let policy = format!(
        "{}[[invariant]]\nname = 'r'\nrequire = \"!within(args.p, 'prod')\"\n{cases}",
        crate::HEAD
    );
    let report = PolicyFile::load(crate::save("links", policy))
        .unwrap()
        .check();
    assert!(report.passed(), "{report}");
}
