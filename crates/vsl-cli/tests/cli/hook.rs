//! `vsl hook`, given events as a coding agent sends them.

use std::io;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Ran, Site, text, with};

const HOOK: &str = "vsl hook --agent coder";

pub(crate) fn event(tool: &str, input: impl Into<Value>) -> Value {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "s1", "cwd": "/project",
        "tool_name": tool, "tool_input": input.into(), "tool_use_id": "t1",
    })
}

fn after(name: &str, key: &str, result: impl Into<Value>) -> Value {
    let event = with(event("Bash", json!({})), "hook_event_name", name);
    with(event, key, result)
}

impl Site {
    fn hook(&self, event: &Value) -> Ran {
        self.feed(HOOK, event.to_string())
    }

    fn last_event(&self) -> Value {
        self.sh("vsl log --json").json_lines().pop().unwrap()
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn has_no_objection(self) {
        assert_eq!(self.exits(0).stdout, "");
    }

    /// Returns all that the hook printed.
    #[track_caller]
    pub(crate) fn blocks(self, words: &str) -> Value {
        let answer = self.exits(0).json();
        let output = &answer["hookSpecificOutput"];
        assert_eq!(output["hookEventName"], "PreToolUse");
        assert_eq!(output["permissionDecision"], "deny");
        let reason = text(output, "permissionDecisionReason");
        assert!(
            reason.contains(words) && reason.contains("\nNext: "),
            "{reason}"
        );
        answer
    }
}

#[test]
fn an_event_becomes_an_action() {
    let site = Site::with_rules("");
    let pay = event("mcp__shop__pay__now", json!({ "amount": 5 }));
    site.hook(&pay).has_no_objection();
    let seen = site.last_event();
    let names = ["agent", "run", "server", "tool"].map(|key| text(&seen, key));
    assert_eq!(names, ["coder", "s1", "shop", "pay__now"]);
    assert_eq!(seen["args"], json!({ "amount": 5 }));
    let home = site.sh("printf %s \"$HOME\"").stdout;
    assert_eq!(seen["context"], json!({ "cwd": "/project", "home": home }));

    let given = format!(r#"{HOOK} --run r9 --context '{{"home":"/h","team":1}}'"#);
    site.feed(&given, format!("\u{feff}{pay:#}\r\n"))
        .has_no_objection();
    let seen = site.last_event();
    assert_eq!(seen["run"], "r9");
    assert_eq!(
        seen["context"],
        json!({ "cwd": "/project", "home": "/h", "team": 1 })
    );
}

#[test]
fn a_held_call_passes_once_it_is_approved() {
    let site = Site::with_rules("[[approval]]\nname = 'ask'");
    let push = event("Bash", json!({ "command": "git push" }));
    let answer = site.hook(&push).blocks("pending approval");
    assert_eq!(answer.get("continue"), None);
    site.sh(&site.sh("vsl status").offered("vsl approve"))
        .exits(0);
    let retry = with(push, "tool_use_id", "t2");
    site.hook(&retry).has_no_objection();
    site.hook(&retry).blocks("Rule: ask");
}

#[test]
fn a_halt_ends_the_run() {
    let site = Site::with_rules(
        "[[invariant]]\nname = 'never'\ntools = ['Bash']\nrequire = 'has(args.ok)'\non_violation = 'stop'\n\
         [[terminal_state]]\nname = 'stop'",
    );
    for (tool, rule) in [("Bash", "never"), ("Read", "vsl:halted")] {
        let answer = site.hook(&event(tool, json!({}))).blocks(rule);
        assert_eq!(answer["continue"], false);
        assert!(text(&answer, "stopReason").contains(rule));
    }
    // Codex takes any other member for a broken hook, and runs the tool.
    let of_codex = with(event("Bash", json!({})), "turn_id", "1");
    let answer = site.hook(&of_codex).blocks("vsl:halted");
    assert_eq!(answer.as_object().unwrap().len(), 1);
}

#[test]
fn outcomes_reach_the_rules() {
    let site = Site::with_rules(
        "[[breaker]]\nname = 'broken'\nfailures = 1\ncounts = \"result == 'boom'\"\n\
         [[fact]]\nname = 'seen'\non = 'success'\nvalue = 'result.stdout'\n\
         [[invariant]]\nname = 'tainted'\ntools = ['WebFetch']\nrequire = \"!('key' in facts.seen)\"",
    );
    let (bash, fetch) = (event("Bash", json!({})), event("WebFetch", json!({})));
    let success = after("PostToolUse", "tool_response", json!({ "stdout": "key" }));
    let failure = after("PostToolUseFailure", "error", "boom");
    site.hook(&success).refuses("its outcome is not on record");
    assert_eq!(site.last_event()["rule"], "vsl:malformed");
    for event in [&failure, &bash, &success, &bash, &failure] {
        site.hook(event).has_no_objection();
    }
    site.hook(&fetch).blocks("tainted");
    site.hook(&bash).blocks("broken");
    site.sh("vsl audit && vsl replay").exits(0);
}

#[test]
fn an_event_that_is_not_known_to_be_harmless_is_blocked_on_record() {
    let site = Site::with_rules("");
    let read = event("Bash", json!({ "command": "cat .env" }));
    let names = [
        "BeforeTool",
        "AfterTool",
        "PreSkillShellCommand",
        "beforeReadFile",
        "beforeMCPExecution",
        "preMcpToolCall",
        "PreAnything",
        "",
        "hush 1",
    ];
    let mut events = Vec::from(names.map(|name| with(read.clone(), "hook_event_name", name)));
    events.push(json!({ "hook_event_name": "beforeShellExecution", "command": "cat .env" }));
    for event in &events {
        let ran = site.hook(event).refuses("blocks it");
        assert!(!ran.stderr.contains(".env") && !ran.stderr.contains("hush"));
        let recorded = site.last_event();
        assert_eq!(
            [&recorded["rule"], &recorded["agent"]],
            ["vsl:malformed", "coder"]
        );
    }
    let ledger = site.stored();
    assert_eq!(ledger.matches("blocks it").count(), events.len());
    assert!(ledger.contains("BeforeTool"));
}

#[test]
fn harmless_events_are_ignored_and_another_letter_case_is_not() {
    let site = Site::with_rules("[[approval]]\nname = 'ask'");
    for name in [
        "Stop",
        "sessionStart",
        "AfterAgent",
        "afterFileEdit",
        "afterShellExecution",
        "workspaceOpen",
        "userPromptSubmitted",
        "agentStop",
        "errorOccurred",
    ] {
        site.hook(&json!({ "hook_event_name": name }))
            .has_no_objection();
    }
    assert!(!site.sh("vsl log").stdout.contains("coder"));
    let lower = with(event("Bash", json!({})), "hook_event_name", "preToolUse");
    site.hook(&lower).blocks("ask");
    site.hook(&with(lower, "hook_event_name", "pre_tool_use"))
        .blocks("ask");
}

#[test]
fn a_malformed_event_leaves_no_response_on_record() {
    let site = Site::with_rules("");
    let event = r#"{"tool_response":"hunter2","hook_event_name":"PostToolUse","tool_name":"Read"}"#;
    site.feed("vsl hook --agent coder", event).exits(2);
    let ledger = site.stored();
    assert!(ledger.contains("vsl:malformed") && !ledger.contains("hunter2"));
}

#[test]
fn a_malformed_event_blocks_and_is_recorded() {
    let site = Site::with_rules("");
    let good = event("Bash", json!({}));
    let changed = |key, value: Value| with(good.clone(), key, value).to_string().into_bytes();
    let without = |key| {
        let mut event = good.clone();
        event.as_object_mut().unwrap().remove(key);
        event.to_string().into_bytes()
    };
    let cases = [
        (Vec::new(), "malformed"),
        (b"[]".to_vec(), "must be an object"),
        (b"\xff".to_vec(), "not UTF-8"),
        (format!("{good}{good}").into(), "malformed"),
        (
            good.to_string()
                .replacen('{', r#"{"tool_name":"Read","#, 1)
                .into(),
            "appears twice",
        ),
        ("[".repeat(100_000).into(), "malformed"),
        (format!("{good}{}", " ".repeat(20 << 20)).into(), "20 MiB"),
        (without("hook_event_name"), "`hook_event_name` is missing"),
        (without("session_id"), "`session_id` is missing"),
        (without("tool_input"), "`tool_input` is missing"),
        (changed("tool_input", json!("ls")), "must be an object"),
        (changed("cwd", json!(7)), "`cwd` must be a string"),
        (changed("tool_name", json!("vsl:model")), "may not start"),
        (
            changed("tool_name", json!("mcp__a__vsl:model")),
            "may not start",
        ),
    ];
    for (input, cause) in &cases {
        site.feed(HOOK, input).refuses(cause);
    }
    let log = site.sh("vsl log --json").json_lines();
    let recorded = log.iter().filter(|event| event["rule"] == "vsl:malformed");
    assert_eq!(recorded.count(), cases.len());
}

#[test]
fn every_failure_of_its_own_blocks() {
    let site = Site::with_rules("");
    let read = event("Read", json!({}));
    let run = |command: &str| site.feed(command, read.to_string());
    run("vsl hook").refuses("--agent");
    run("vsl hook --agent ''").refuses("blank");
    run(&format!("{HOOK} --context x")).refuses("--context");
    run(&format!("{HOOK} --policy absent.toml")).refuses("absent.toml");
    run(&format!("{HOOK} --ledger absent/ledger")).refuses("absent/ledger");
    site.hook(&read).has_no_objection();
    run(&format!("ulimit -f 0; {HOOK}")).refuses("cannot");
    site.edit("vsl.toml", "'*'", "'Read'");
    site.hook(&read).refuses("the policy differs");
}

#[test]
fn a_denial_that_cannot_be_printed_blocks() {
    let site = Site::with_rules("[[approval]]\nname = 'ask'");
    site.write("event", event("Bash", json!({})).to_string());
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let ran = site
        .shell(&format!("{HOOK} < event"))
        .stdout(writer)
        .output();
    Ran::from(ran.unwrap()).refuses("Rule: ask");
}

#[test]
fn a_response_that_cannot_be_read_still_sets_its_fact() {
    for response in [
        &br#""\ud83d""#[..],
        b"NaN",
        b"\"\xff\"",
        br#"{"a":1,"a":2}"#,
        format!("\"{}\"", "x".repeat(21 << 20)).as_bytes(),
    ] {
        let site = Site::with_rules(
            "[[fact]]\nname = 'seen'\non = 'success'\nvalue = 'result'\n\
         [[invariant]]\nname = 'tainted'\nrequire = 'facts.seen.all(it, it == null)'",
        );
        let bash = event("Bash", json!({}));
        site.hook(&bash).has_no_objection();
        let event = after("PostToolUse", "tool_response", "HERE").to_string();
        let (start, end) = event.split_once("\"HERE\"").unwrap();
        site.feed(HOOK, [start.as_bytes(), response, end.as_bytes()].concat())
            .has_no_objection();
        site.hook(&bash).blocks("tainted");
    }
}

#[test]
fn a_call_that_another_hook_rewrote_is_on_record_as_it_ran() {
    let site = Site::with_rules("");
    let run = |tool, judged: &str, ran: &str| {
        site.hook(&event(tool, json!({ "command": judged })))
            .has_no_objection();
        let ran = with(event(tool, json!({ "command": ran })), "tool_response", "");
        site.hook(&with(ran, "hook_event_name", "PostToolUse"))
    };
    run("Bash", "ls", "ls").has_no_objection();
    run("AskUserQuestion", "which?", "which? That one.").has_no_objection();
    site.sh("vsl audit").exits(0);

    let told = run("Bash", "ls", "rm -r work").refuses("not the one that was allowed");
    assert!(!told.stderr.contains("rm -r"));
    assert!(site.stored().contains("rm -r work"));
    site.sh("vsl audit").exits(1);
}

#[test]
fn the_model_is_not_told_where_the_database_is() {
    let site = Site::with_rules("");
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let hook = format!("{HOOK} --ledger postgres://keeper@{closed}/vault");
    for event in [
        event("Bash", json!({})),
        after("PostToolUse", "tool_response", ""),
    ] {
        let told = site.feed(&hook, event.to_string()).refuses("ledger").stderr;
        let details = ["keeper", "127.0.0.1", "vault"];
        assert!(!details.iter().any(|it| told.contains(it)), "{told}");
    }
}
