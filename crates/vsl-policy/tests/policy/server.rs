use std::path::Path;

use serde_json::{Value, json};
use vsl_ledger::Digest;
use vsl_policy::{FieldLookup, PolicyFile};

/// The findings for `allow`, on line 3, and `rest`, from line 4. In a schema, `null` is open.
fn findings(allow: &str, rest: &str) -> Vec<String> {
    let server = json!({
        "read_file": { "path": {} },
        "write_file": { "path": {}, "content": {}, "options": null },
        "move_file": { "source": {}, "edits": { "oldText": {} } },
    });
    let lookup = |tool: &str, keys: &[String]| {
        let (last, parents) = keys.split_last().unwrap();
        match parents
            .iter()
            .fold(&server[tool], |at, key| at.get(key).unwrap())
        {
            Value::Object(keys) if keys.contains_key(last) => FieldLookup::Present,
            Value::Object(keys) => FieldLookup::Absent(keys.keys().cloned().collect()),
            _ => FieldLookup::Unknown,
        }
    };
    let text = format!("[specification]\nname = 'p'\nallow = [{allow}]\n{rest}");
    let file = PolicyFile::parse(&text.replace('\n', "\r\n"), Path::new(".")).unwrap();
    let tools = server.as_object().unwrap().keys();
    let report = file.check_server(tools.map(|name| (name.as_str(), Digest::of(name))), lookup);
    let mut lines: Vec<String> = report.to_string().lines().map(str::to_owned).collect();
    // The last line only counts the others.
    lines.pop();
    assert_eq!(
        report.passed(),
        !lines.iter().any(|line| line.starts_with("FAILED"))
    );
    lines
}

fn of_rule(keys: &str) -> Vec<String> {
    findings("'*'", &format!("[[invariant]]\nname = 'r'\n{keys}"))
}

#[test]
fn a_slip_in_a_name_fails_and_another_servers_name_is_a_note() {
    assert_eq!(
        findings(
            "'read_file',\n'wirte_file',\n'git_*', 'vsl:model',\n'mvoe_*'",
            ""
        ),
        [
            "FAILED  line 4: `wirte_file` matches none of the server's tools; did you mean `write_file`?",
            "note    line 5: `git_*` matches none of the server's tools",
            "FAILED  line 6: `mvoe_*` matches none of the server's tools; did you mean `move_file`?",
        ]
    );
    assert_eq!(
        of_rule("tools = ['WriteFile']\nrequire = 'true'"),
        [
            "FAILED  line 6: rule `r`: `WriteFile` matches none of the server's tools; did you mean `write_file`?"
        ]
    );
    let both = findings(
        "'read_file', 'read_files'",
        "[[approval]]\nname = 'r'\ntools = ['read_files']",
    );
    assert!(
        both.len() == 2 && both.iter().all(|line| line.starts_with("note")),
        "{both:?}"
    );
    assert_eq!(
        findings("'git_log'", "")[0],
        "FAILED  line 3: the policy allows none of the server's tools"
    );
}

#[test]
fn a_misspelt_argument_fails_with_its_line_even_behind_has() {
    assert_eq!(
        of_rule(
            "tools = ['write_file']\nrequire = '''\nargs.path != '' && args.options.any\n&& args.contnet != '' '''"
        ),
        [
            "FAILED  line 9: rule `r`: `args.contnet` is not in the schema of `write_file`; did you mean `args.content`?"
        ]
    );
    assert_eq!(
        of_rule("tools = ['move_*']\nrequire = 'args.edits.all(e, !has(e.old_text))'"),
        [
            "FAILED  line 7: rule `r`: `args.edits.old_text` is not in the schema of `move_file`; did you mean `args.edits.oldText`?"
        ]
    );
}

#[test]
fn a_tool_that_lacks_a_field_is_named_unless_the_read_is_guarded() {
    let lacks = "line 6: rule `r`: `args.path` is not in the schema of `move_file`";
    let require = "require = 'size(args.path) > 0'";
    assert_eq!(of_rule(require), [format!("FAILED  {lacks}")]);
    for when in [
        "tool != \"move_file\"",
        "server == \"other\"",
        "has(args.content)",
    ] {
        assert_eq!(
            of_rule(&format!("{require}\nwhen = '{when}'")),
            [format!("note    {lacks}")]
        );
    }
    for guarded in [
        "require = '!has(args.path) || size(args.path) > 0'".to_owned(),
        format!("{require}\nwhen = '\"path\" in args'"),
        format!("{require}\ntools = ['read_file', 'write_*']"),
    ] {
        assert_eq!(of_rule(&guarded), [""; 0], "{guarded}");
    }
    let unrunnable = findings(
        "'read_file'",
        &format!("[[invariant]]\nname = 'r'\n{require}"),
    );
    assert_eq!(unrunnable, [""; 0]);
}

#[test]
fn a_guard_that_nothing_meets_fails_only_if_the_rule_is_for_this_server_alone() {
    let require = "require = '!has(args.force)'";
    assert!(of_rule(require)[0].starts_with("note"));
    assert!(of_rule(&format!("{require}\ntools = ['read_file']"))[0].starts_with("FAILED"));
}

#[test]
fn ignored_and_private_fields_need_one_tool_that_has_them() {
    let rest = "private = ['args.content', 'result.x', 'args.card']\n\
                [[approval]]\nname = 'r'\ntools = ['read_file']\nignore = ['args.pth']";
    assert_eq!(
        findings("'*'", rest),
        [
            "note    line 4: `args.card` is not in the schema of `move_file`, `read_file`, `write_file`",
            "FAILED  line 8: rule `r`: `args.pth` is not in the schema of `read_file`; did you mean `args.path`?",
        ]
    );
}

#[test]
fn a_pin_that_no_longer_matches_fails_with_the_new_digest() {
    let [pinned, seen] = ["read_file", "write_file"].map(Digest::of);
    let rest =
        format!("[[pin]]\nname = 'r'\ntools = ['read_file', 'write_file']\nsha256 = '{pinned}'");
    assert_eq!(
        findings("'*'", &rest),
        [format!(
            "FAILED  line 7: rule `r`: the description or schema of `write_file` is not the pinned one: its sha256 is now {seen}"
        )]
    );
}
