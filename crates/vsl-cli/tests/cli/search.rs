//! `vsl log --where`, `--containing`, `--until` and `--csv`.

use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use vsl_governor::Action;
use vsl_ledger::store::JsonlStore;

use crate::support::{LEDGER, Site, call, lookup, outcome, refund, text, with};

type Row = HashMap<String, String>;

/// The verdict or kind of each event that `options` find.
fn found(site: &Site, options: &str) -> String {
    let log = site.sh(&format!("vsl log {options}")).exits(0).stdout;
    let kinds = log.lines().filter_map(|it| it.split_whitespace().nth(1));
    kinds.collect::<Vec<_>>().join(" ")
}

fn rows(site: &Site, command: &str) -> Vec<Row> {
    let sheet = site.sh(command).exits(0).stdout;
    assert!(sheet.starts_with("\u{feff}sequence,time,") && sheet.ends_with("\r\n"));
    assert!(!sheet.replace("\r\n", "").contains(char::is_control));
    let mut reader = csv::Reader::from_reader(sheet.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn columns(rows: &[Row], names: &[&str]) -> Vec<String> {
    let cells = |row: &Row| names.iter().map(|it| row[*it].clone()).collect::<Vec<_>>();
    rows.iter().map(|row| cells(row).join("|")).collect()
}

#[test]
fn a_condition_picks_decisions_and_passes_over_those_on_which_it_errs() {
    let site = Site::support();
    let mut small = refund(50);
    small["context"]["user"] = "ann".into();
    let paid = site.decide(&small);
    site.decide_all(&[outcome(&paid, true, 1), refund(500), refund(5000), lookup()]);
    site.feed("vsl decide", "no action\n");
    for (condition, expected) in [
        ("true", "allow escalate deny allow deny"),
        ("args.amount > 100", "escalate deny"),
        ("!(args.amount > 100)", "allow"),
        ("args.amount", ""),
        ("context.user == 'ann'", "allow"),
        ("verdict in ['deny', 'halt'] && tool != ''", "deny"),
        ("tool.matches('^look') && server == ''", "allow"),
        (
            "agent == 'support' && run == 'r1'",
            "allow escalate deny allow",
        ),
    ] {
        let options = format!("--where \"{condition}\"");
        assert_eq!(found(&site, &options), expected, "{condition}");
    }
    assert_eq!(found(&site, "--where true --run r1 --verdict deny"), "deny");
}

#[test]
fn a_condition_that_cannot_work_is_refused() {
    let site = Site::support();
    for (condition, cause) in [
        (" ", "the condition is empty"),
        ("arg.amount > 1", "did you mean `args`?"),
        ("now > now", "unknown variable `now`"),
        ("size(facts.seen) > 0", "unknown variable `facts`"),
        ("args.amount >", "the condition cannot be used"),
        ("tool", "where a boolean is needed"),
        ("within(args.path, '/tmp')", "the files as they were"),
        (&"(".repeat(5000), "the condition cannot be used"),
    ] {
        site.sh(&format!("vsl log --where \"{condition}\""))
            .refuses(cause);
    }
}

#[test]
fn a_policy_still_cannot_read_a_verdict() {
    let site = Site::with_rules("[[invariant]]\nname = 'a'\nrequire = \"verdict == 'allow'\"");
    let check = site.sh("vsl check");
    assert!(
        check.stderr.contains("unknown variable `verdict`"),
        "{check:?}"
    );
}

#[test]
fn a_text_is_found_in_the_users_data_and_not_in_the_records_own_words() {
    let site = Site::with_rules(
        "[[fact]]\nname = 'seen'\ntools = ['find']\non = 'success'\nvalue = 'result.email'\n\
         [[limit]]\nname = 'cap'\ntools = ['pay']\nmax = 9\nby = [\"args.a + args.b\"]",
    );
    let find = site.decide(&call("find", json!({ "body": r#"{"to":"Ren\u00e9"}"# })));
    site.decide_all(&[
        outcome(&find, true, json!({ "email": "zoe@example.com" })),
        call(
            "pay",
            json!({ "a": "Wil", "b": "helm", "Straße": -70_707.5 }),
        ),
        with(
            call("open", json!({ "at": r"C:\new\table" })),
            "call_id",
            "call-xy",
        ),
    ]);
    site.feed("vsl decide", "Dear Yusuf\n");
    site.sh("vsl halt support --by dana --reason 'Quentin asked'")
        .exits(0);
    let id = text(&find, "decision_id");
    for (phrase, expected) in [
        ("RENÉ", "allow"),
        ("ZOE@example", "outcome"),
        ("wilhelm", "allow"),
        ("STRASSE", "allow"),
        ("-70707.5", "allow"),
        (r"c:\new\table", "allow"),
        ("call-xy", "allow"),
        ("yusuf", "deny"),
        ("quentin", "note"),
        ("FIND", "allow outcome"),
        (id, "allow outcome"),
        (id.split_at(8).0, ""),
        ("context", ""),
        ("verdict", ""),
        ("\":{", ""),
    ] {
        let options = format!("--containing '{phrase}'");
        assert_eq!(found(&site, &options), expected, "{phrase}");
    }
    site.sh("vsl log --containing ' '").refuses("is empty");
}

#[test]
fn the_digest_of_a_long_value_or_key_is_not_searched() {
    let site = Site::with_rules("[[limit]]\nname = 'cap'\nmax = 9\nby = ['args.a', 'tool']");
    let long = "z".repeat(3000);
    site.decide(&call("pay", json!({ "a": long, "b": "Ann", "c": long })));
    let (store, mut last) = (JsonlStore::new(site.path(LEDGER)), None);
    let chain = vsl_ledger::read(&store, |entry| last = Some(entry.clone()));
    assert!(chain.unwrap().is_intact());
    let entry = last.unwrap();
    let whole = vsl_governor::history::whole_record(&entry).unwrap();
    let is_found = |text| {
        let phrase = vsl_governor::search::Phrase::new(text).unwrap();
        assert!(phrase.is_in(&whole), "{text}");
        phrase.is_in_entry(&entry)
    };
    let key = whole.split_once('#').unwrap().1;
    assert!(!is_found(key.get(4..12).unwrap()) && !is_found("bytes"));
    assert!(is_found("ann") && !is_found("pay"));
}

#[test]
fn until_leaves_out_its_instant_and_takes_in_its_date() {
    let site = Site::support();
    // 2020-01-01T12:00:00Z
    let earlier = site.writer_at(UNIX_EPOCH + Duration::from_hours(438_300));
    let permit = earlier.decide_blocking(Action::new("old", "lookup_order"));
    assert!(permit.is_ok());
    site.decide(&refund(5000));
    for (until, expected) in [
        ("2019-12-31", ""),
        ("2020-01-01", "note allow"),
        ("2020-01-01T00:00", ""),
        ("2020-01-01T12:00Z", ""),
        ("'2020-01-01 12:00:01'", "note allow"),
        ("1h", "note allow"),
        ("2999-12-31 --since 1h", "deny"),
    ] {
        assert_eq!(
            found(&site, &format!("--until {until}")),
            expected,
            "{until}"
        );
    }
    site.sh("vsl log --until soon").refuses("2026-05-31");
}

#[test]
fn a_decision_carries_its_outcome_and_who_answered() {
    let site = Site::support();
    let answer = |verb: &str, asked: &Value, by: &str| {
        let id = text(asked, "approval_id");
        site.sh(&format!("vsl {verb} {id} --by {by}")).exits(0);
    };
    let large = with(refund(500), "idempotency_key", "k");
    answer("approve", &site.decide(&large), "dana");
    let paid = site.decide(&large);
    site.decide_all(&[large, outcome(&paid, true, 1)]);
    let asked = site.decide(&refund(600));
    answer("reject", &asked, "eli");
    site.decide(&refund(600));
    answer("approve", &asked, "fay");
    let failed = site.decide(&refund(5));
    site.decide_all(&[outcome(&failed, false, 1), lookup()]);

    let names = ["verdict", "outcome", "approved_by", "rejected_by"];
    let expected = [
        "escalate||dana|",
        "allow|succeeded|dana|",
        "allow|succeeded|dana|",
        "escalate||fay|",
        "deny|||eli",
        "allow|failed||",
        "allow|||",
    ];
    let all = rows(&site, "vsl log --csv");
    assert_eq!(columns(&all, &names), expected);
    assert_eq!(all[2]["same_action_as"], text(&paid, "decision_id"));
    for same in ["vsl log --csv --run r1", "vsl log --csv -n 7"] {
        assert_eq!(rows(&site, same), all, "{same}");
    }
    let piped = rows(&site, "cat vsl-ledger.jsonl | vsl log --csv /dev/stdin");
    assert_eq!(columns(&piped, &names), expected);
    let left_out = site.sh("vsl log --csv").stderr;
    assert!(left_out.contains("other events too"), "{left_out}");

    let allows = site.sh("vsl log --json --verdict allow").json_lines();
    assert_eq!(allows[0]["outcome"], "succeeded");
    assert_eq!(allows[0]["approved_by"], json!(["dana"]));
    assert_eq!(allows[3].get("outcome"), None);
    site.sh("vsl log --verdict allow")
        .prints("  [approved by dana; succeeded]\n");
}

#[test]
fn too_many_rows_to_hold_still_carry_their_outcomes() {
    let site = Site::with_rules("");
    let first = site.decide(&lookup());
    let wide = call("write", json!({ "a": vec!["x ".repeat(900); 8] }));
    site.decide_all(&vec![wide; 320]).exits(0);
    site.decide(&outcome(&first, true, 1));
    assert!(site.stored().len() > 4 << 20);
    let rows = rows(&site, "vsl log --csv");
    assert_eq!((rows.len(), &*rows[0]["outcome"]), (321, "succeeded"));
}

#[test]
fn no_cell_runs_as_a_formula_or_controls_a_terminal() {
    let site = Site::with_rules("");
    let runs = [
        "=1+1",
        "+1",
        "-1+1",
        "@SUM(A1)",
        "＝1",
        "-5",
        "-0.5",
        "Zoë, \"Z\"",
    ];
    site.decide_all(&runs.map(|run| with(lookup(), "run", run)));
    let args = json!({ "note": "\u{1b}[2J\r\n=1\u{9b}\u{202e}" });
    site.decide(&call("write", args.clone()));
    let long = json!(vec!["=1,".repeat(600); 8]);
    site.decide(&call("write", json!({ "a": long, "b": long, "c": long })));
    let rows = rows(&site, "vsl log --csv");
    assert_eq!(
        columns(&rows[..8], &["run"]),
        [
            "'=1+1",
            "'+1",
            "'-1+1",
            "'@SUM(A1)",
            "'＝1",
            "-5",
            "-0.5",
            "Zoë, \"Z\""
        ]
    );
    assert_eq!(rows[8]["args"].parse::<Value>().unwrap(), args);
    assert!(rows[9]["args"].len() < 32_767 && rows[9]["args"].ends_with("see --json]"));
}

#[test]
fn a_sheet_is_whole_or_says_why_not() {
    let site = Site::support();
    site.decide_all(&[refund(1), refund(2)]);
    assert!(rows(&site, "vsl log --csv --agent nobody").is_empty());
    site.sh("vsl log --csv -f").refuses("cannot follow");
    site.sh("vsl log --csv --json").exits(2).prints("either");
    site.sh("vsl log --csv missing.jsonl")
        .refuses("missing.jsonl");
    site.edit(LEDGER, r#""amount": "2""#, r#""amount": "3""#);
    let broken = site.sh("vsl log --csv").exits(2);
    assert_eq!(broken.stdout.lines().count(), 2);
    assert!(broken.stderr.contains("line 3"), "{broken:?}");
}

#[test]
fn a_call_that_ran_in_place_of_the_allowed_one_is_not_shown_as_its_success() {
    let site = Site::support();
    let ran = json!({ "tool": "send_refund", "args": { "amount": 900 } });
    site.decide(&with(
        outcome(&site.decide(&refund(5)), true, 1),
        "ran",
        ran,
    ));
    assert_eq!(
        columns(&rows(&site, "vsl log --csv"), &["outcome", "ran_instead"]),
        [r#"unjudged|send_refund {"amount":900}"#]
    );
}
