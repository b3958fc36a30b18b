//! `--notify`, and `vsl notify --command`.

use serde_json::json;

use super::RULES;
use crate::hook::event;
use crate::mcp::SERVER;
use crate::support::{Site, call, lines, text, with};

/// Commands run side by side, so each writes a file of its own.
const KEEP: &str = "--notify 'echo noise; cat > heard.$$'";

#[test]
fn each_new_escalation_and_halt_is_told_once_with_its_answer() {
    let site = Site::with_rules(RULES);
    let pay = call(
        "pay",
        json!({ "card": "4000-private", "note": "$(touch run)" }),
    );
    let erase = call("erase", json!({}));
    let other = with(erase.clone(), "agent", "other");
    let requests = [
        call("look", json!({})),
        pay.clone(),
        pay,
        erase.clone(),
        erase,
        other,
    ];
    let ran = site.feed(&format!("vsl decide {KEEP}"), lines(&requests));
    assert_eq!(ran.exits(1).json_lines().len(), requests.len());

    let heard = site.sh("cat heard.* | sort");
    assert!(!heard.stdout.contains("4000-private") && !site.path("run").exists());
    let events = heard.json_lines();
    let kinds: Vec<_> = events.iter().map(|event| text(event, "event")).collect();
    assert_eq!(kinds, ["escalation", "halt", "halt"]);
    let args = json!({ "card": "[private]", "note": "$(touch run)" });
    assert_eq!(events[0]["request"]["args"], args);

    for event in events.iter().rev() {
        let answer = text(event, "command").replace("NAME", "dana");
        site.sh(&format!("mkdir -p far && cd far && {answer}"))
            .exits(0);
    }
    let status = site.sh("vsl status --json").json();
    assert_eq!([&status["halts"], &status["pending"]], [&json!([]); 2]);
}

#[test]
fn a_failure_is_reported_and_changes_no_verdict() {
    let site = Site::with_rules(RULES);
    let hook = "VSL_NOTIFY='echo no route >&2; exit 7' vsl hook --agent a";
    let ran = site.feed(hook, event("pay", json!({})).to_string());
    assert!(
        ran.stderr.contains("failed (exit status: 7) no route"),
        "{ran:?}"
    );
    ran.blocks("Rule: ask");
}

#[test]
fn a_command_that_hangs_holds_up_no_call() {
    let site = Site::with_rules(RULES).with_shop();
    site.sh("mkfifo gate gate2").exits(0);
    let notify = "--notify 'cat > gate'";
    let mut proxy = site.start(&format!("vsl mcp --agent a {notify} -- {SERVER}"));
    assert_eq!(proxy.call_tool("pay", json!({})), "escalate ask");
    assert_eq!(proxy.call_tool("look", json!({})), "done");
    assert_eq!(site.sh("cat gate").json()["agent"], "a");

    let hook = "vsl hook --agent b --notify 'cat > gate2'";
    let ran = site.feed(hook, event("pay", json!({})).to_string());
    assert_eq!(site.sh("cat gate2").json()["agent"], "b");
    assert!(ran.stderr.contains("left running"), "{ran:?}");
    ran.blocks("Rule: ask");
}

#[test]
fn the_command_inherits_no_credential() {
    let site = Site::with_rules(RULES);
    let ours = "PGPASSWORD=ours-1 VSL_TOKEN=ours-2 COPY=ours-2 VSL_SECRET_FILE=ours-3";
    site.write("ours-3", "0123456789abcdef".repeat(4));
    site.sh(&format!("{ours} vsl activate --by dana --ledger other"))
        .exits(0);
    let decide = format!("{ours} WEBHOOK=theirs vsl decide --ledger other --notify 'env > heard'");
    site.feed(&decide, lines(&[call("pay", json!({}))]));
    let heard = site.read("heard");
    assert!(heard.contains("WEBHOOK=theirs") && !heard.contains("ours-"));
}

#[test]
fn an_event_is_read_without_the_status_of_all_the_others() {
    let site = Site::with_rules(RULES);
    let server = site.serve("");
    let mut requests: Vec<_> = (0..40).map(|n| call("pay", json!({ "n": n }))).collect();
    requests.push(call("erase", json!({})));
    let decide = format!("vsl decide --ledger {} {KEEP}", server.url);
    let decisions = site.feed(&decide, lines(&requests)).json_lines();
    let metrics = server.curl("/metrics", "").stdout;
    assert!(metrics.contains("/opened") && !metrics.contains("/v1/status"));

    let events = site.sh("cat heard.*").json_lines();
    let status = site.vsl("status --json").json();
    assert_eq!(events.len(), requests.len());
    for (n, decision) in decisions.iter().enumerate() {
        let is_own = |it: &&serde_json::Value| it["decision_id"] == decision["decision_id"];
        let event = events.iter().find(is_own).unwrap();
        assert_eq!(event["request"], status["pending"][n]);
        assert_eq!(event["halt"] == status["halts"][0], n == 40);
    }
}

#[test]
fn on_a_cursor_it_reads_the_same_of_what_any_process_opened() {
    let site = Site::with_rules(RULES);
    site.vsl("activate --by dana");
    let send = "notify --once --command 'cat >> later'";
    site.vsl(send);
    let requests = [call("pay", json!({})), call("erase", json!({}))];
    site.feed(&format!("vsl decide {KEEP}"), lines(&requests));
    site.vsl(send);
    site.vsl(send);
    let heard = site.sh("cat heard.* | sort").json_lines();
    assert_eq!(site.sh("cat later").json_lines(), heard);
    assert_eq!(heard.len(), 2);

    site.vsl("halt --all --by dana --reason why");
    site.vsl(send);
    assert_eq!(site.sh("tail -n 1 later").json()["reason"], "why");
}
