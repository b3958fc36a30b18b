//! The largest calls, in a process that has 1 GB of address space.

use serde_json::json;

use crate::hook::event;
use crate::mcp::SERVER;
use crate::replay::counts;
use crate::support::{Site, call, outcome, text};

const CRAMPED: &str = "ulimit -v 1000000;";
const TOO_MANY: &str = "more values than the limit of 500000";

/// A list of about this many `values`, in items that hold `each`.
fn list(item: &str, each: usize, values: usize) -> String {
    format!("[{}0]", format!("{item},").repeat(values / each))
}

fn keys(count: usize) -> String {
    let members: Vec<_> = (0..count)
        .rev()
        .map(|it| format!(r#""{it}":"x""#))
        .collect();
    format!("{{{}}}", members.join(","))
}

/// `json` with `value` in place of the text `HERE`.
fn with_raw(json: &serde_json::Value, value: &str) -> String {
    json.to_string().replace(r#""HERE""#, value) + "\n"
}

fn shapes(values: usize) -> [String; 5] {
    let deep = format!("{}0{}", r#"{"a":"#.repeat(99), "}".repeat(99));
    [
        list("{}", 1, values),
        list("[0]", 2, values),
        list(r#"{"a":"b"}"#, 2, values),
        list(&deep, 100, values),
        keys(values),
    ]
}

#[test]
fn a_call_with_too_many_values_is_denied_on_record() {
    let site = Site::with_rules("");
    for value in shapes(1_200_000) {
        let line = with_raw(&call("look", json!({ "a": "HERE" })), &value);
        let ran = site.feed(&format!("{CRAMPED} vsl decide"), line);
        assert_eq!(
            ran.exits(1).prints(TOO_MANY).rulings(),
            ["deny vsl:malformed"]
        );
    }
    assert_eq!(counts(&site.vsl("replay --json").json()), [5, 0, 0, 0]);
}

#[test]
fn the_limit_is_exact() {
    let site = Site::with_rules("");
    // The line, its three names, `args`, the list and its last item are seven.
    for (items, ruling) in [(499_993, "allow"), (499_994, "deny vsl:malformed")] {
        let line = with_raw(
            &call("look", json!({ "a": "HERE" })),
            &list("null", 1, items),
        );
        assert_eq!(site.feed("vsl decide", line).rulings(), [ruling]);
    }
}

#[test]
fn a_call_below_the_limit_is_held_whole_and_read_back() {
    let [.., deep, keys] = shapes(499_000);
    for value in [deep, keys] {
        let site = Site::with_rules("[[approval]]\nname = 'ask'");
        let args = json!({ "a": "HERE", "password": "hunter2-hunter2" });
        let line = with_raw(&call("pay", args), &value);
        let held = site.feed(&format!("{CRAMPED} vsl decide"), line).json();
        assert_eq!(held["verdict"], "escalate");
        for command in ["status --json", "log --json"] {
            let shown = site.sh(&format!("{CRAMPED} vsl {command}")).exits(0).stdout;
            assert!(shown.len() > value.len() && shown.contains(text(&held, "approval_id")));
        }
        site.sh(&format!("{CRAMPED} vsl replay")).exits(0);
    }
}

#[test]
fn a_held_call_whose_escapes_fit_on_no_line_is_denied() {
    let site = Site::with_rules("[[approval]]\nname = 'ask'");
    // Each character takes six bytes on record, and the long number has it all stored twice.
    let value = format!(
        r#"[0.12345678901234567890123,"{}"]"#,
        "\x7f".repeat(20_000_000)
    );
    let line = with_raw(&call("pay", json!({ "a": "HERE" })), &value);
    let ran = site.feed(&format!("{CRAMPED} vsl decide"), line);
    assert_eq!(
        ran.prints("cannot be recorded").rulings(),
        ["deny vsl:malformed"]
    );
}

#[test]
fn an_outcome_with_too_many_values_counts_without_its_result() {
    let site =
        Site::with_rules("[[limit]]\nname = 'cap'\nmax = 9\namount = 5\nactual = 'result.cost'");
    let allowed = site.decide(&call("buy", json!({})));
    let reported = outcome(&allowed, true, json!({ "cost": 1, "rows": "HERE" }));
    let line = with_raw(&reported, &list(r#"{"a":1}"#, 2, 2_500_000));
    site.feed(&format!("{CRAMPED} vsl decide"), line)
        .exits(0)
        .prints("recorded");
    assert_eq!(site.used(), "5");
}

#[test]
fn the_hook_blocks_such_a_call_and_records_such_an_outcome() {
    let site = Site::with_rules("");
    let (hook, many) = (
        format!("{CRAMPED} vsl hook --agent a"),
        list(r#"{"a":1}"#, 2, 2_500_000),
    );
    let large = with_raw(&event("Write", json!({ "a": "HERE" })), &many);
    site.feed(&hook, large).refuses(TOO_MANY);

    let mut small = event("Read", json!({}));
    site.feed(&hook, small.to_string()).has_no_objection();
    (small["hook_event_name"], small["tool_response"]) = ("PostToolUse".into(), "HERE".into());
    site.feed(&hook, with_raw(&small, &many)).has_no_objection();
    assert!(site.stored().contains("unreadable"));
}

#[test]
fn the_proxy_relays_no_such_call_and_goes_on() {
    let site = Site::with_rules("").with_shop();
    let mut proxy = site.start(&format!(
        "sh -c '{CRAMPED} exec vsl mcp --agent a -- {SERVER}'"
    ));
    let params = json!({ "name": "pay", "arguments": { "a": "HERE" } });
    let pay = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params });
    proxy.send(with_raw(&pay, &list(r#"{"a":1}"#, 2, 2_500_000)));
    let refusal = proxy.next();
    assert!(
        refusal["id"] == 7 && refusal.to_string().contains(TOO_MANY),
        "{refusal}"
    );
    assert_eq!(proxy.call_tool("look", json!({})), "done");
    assert_eq!(site.tools_run(), ["look"]);
}
