//! Long arguments: which are stored, and what a replay makes of them.

use serde_json::{Value, json};

use crate::hook::event;
use crate::replay::counts;
use crate::support::{Site, call, with};

fn long(word: &str) -> String {
    format!("{word} ").repeat(600)
}

fn replayed(site: &Site) -> [u64; 4] {
    counts(&site.sh("vsl replay --json").json())
}

/// The call and its outcome, as a coding agent reports them.
fn run(site: &Site, tool: &str, input: Value) {
    let before = event(tool, input);
    let after = with(before.clone(), "hook_event_name", "PostToolUse");
    for event in [before, with(after, "tool_response", "done")] {
        site.feed("vsl hook --agent a", event.to_string())
            .has_no_objection();
    }
}

#[test]
fn the_starter_policy_is_confirmed_without_what_was_written() {
    let site = Site::example("coding-agent");
    let edit = json!({ "old_string": long("unread"), "new_string": long("unread") });
    for (tool, input) in [
        ("Write", json!({ "content": long("unread") })),
        ("Write", json!({ "content": long("unread").repeat(100) })),
        ("MultiEdit", json!({ "edits": vec![edit.clone(); 200] })),
        ("Edit", edit),
    ] {
        run(&site, tool, with(input, "file_path", "/project/notes"));
    }
    let command = format!("cat > notes <<EOF\n{}\nEOF", long("judged"));
    run(&site, "Bash", json!({ "command": command }));
    let write = json!({ "file_path": "/project/.env", "content": long("unread") });
    site.feed("vsl hook --agent a", event("Write", write).to_string())
        .blocks("Rule: secrets");

    site.sh("vsl replay").exits(0).prints("0 unverifiable");
    site.sh("vsl report --out report.html").exits(0);
    assert!(site.stored().contains(&long("judged")) && !site.stored().contains("unread "));
}

#[test]
fn what_a_rule_reads_is_stored_without_credentials_or_private_fields() {
    let rule =
        "[[invariant]]\nname = 'clean'\nrequire = 'has(args.mail.text) && size(args.mail.to) > 0'";
    let site = Site::with_rules(&format!("private = ['args.mail.pin']\n{rule}"));
    let key = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let mail = json!({ "to": ["a"], "text": long("judged") + &key, "pin": long("hidden") });
    let args = json!({ "mail": mail, "other": long("unread") });
    assert_eq!(site.ask(&call("send", args)), "allow");
    let stored = site.stored();
    assert!(stored.contains(&long("judged")));
    assert!(
        [&key, "hidden ", "unread "]
            .iter()
            .all(|it| !stored.contains(it))
    );
}

#[test]
fn more_than_a_mebibyte_is_neither_stored_nor_confirmed() {
    let site =
        Site::with_rules("[[invariant]]\nname = 'clean'\nrequire = \"!args.text.contains('!')\"");
    for length in [1_000_000, 1_100_000] {
        let action = call("send", json!({ "text": "x ".repeat(length / 2) }));
        assert_eq!(site.ask(&action), "allow");
    }
    assert_eq!(replayed(&site), [1, 0, 1, 0]);
    assert!(site.stored().len() < 1_100_000);
}

#[test]
fn a_loop_of_long_calls_replays_however_its_numbers_are_spelt() {
    let rule = "[[invariant]]\nname = 'some'\nrequire = 'size(args.prices) > 0'";
    let site = Site::with_rules(&format!("{rule}\n[[loop]]\nname = 'stuck'"));
    let prices = format!("[{}1e2]", "1.50,".repeat(3000));
    let spelt = |event: Value| event.to_string().replace(r#""PRICES""#, &prices);
    let before = event(
        "quote",
        json!({ "prices": "PRICES", "note": long("unread") }),
    );
    let after = with(before.clone(), "hook_event_name", "PostToolUse");
    for event in [&before, &with(after, "tool_response", "done")].repeat(3) {
        site.feed("vsl hook --agent a", spelt(event.clone()))
            .has_no_objection();
    }
    site.feed("vsl hook --agent a", spelt(before))
        .blocks("Rule: stuck");
    assert_eq!(replayed(&site), [4, 0, 0, 0]);
}
