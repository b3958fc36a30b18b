//! The same commands on a database and on a server.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use vsl_testkit::{Postgres, postgres_url};

use super::Desk;
use crate::mcp::SERVER;
use crate::serve::running::Serving;
use crate::signing::EVIDENCE;
use crate::support::{LEDGER, PATIENCE, Site, lines, lookup, outcome, refund, ruling, text};

/// An executor decides, and dana does all that people do. Nothing is left in the folder.
fn play_a_day(executor: &Desk<'_>, dana: &Desk<'_>) {
    let decide = |request: &serde_json::Value| executor.feed("vsl decide", request.to_string());
    let allowed = decide(&refund(50)).exits(0).json();
    decide(&outcome(&allowed, true, json!({}))).exits(0);
    decide(&outcome(&allowed, true, json!({}))).exits(1);
    let mixed = lines(&[refund(5000), refund(500), refund(600), json!("?")]);
    let mixed = executor.feed("vsl decide", mixed).exits(1);
    let escalated = "escalate large-refund";
    assert_eq!(
        mixed.rulings(),
        [
            "deny refund-cap",
            escalated,
            escalated,
            "deny vsl:malformed"
        ]
    );

    let approve = dana.sh("vsl status").offered("vsl approve");
    let last = text(&mixed.json_lines()[2], "approval_id").to_owned();
    dana.sh(&format!("{approve} && vsl reject {last} --by dana"))
        .exits(0);
    decide(&refund(500)).exits(0);
    assert_eq!(ruling(&decide(&refund(600)).json()), "deny vsl:rejected");
    dana.sh("vsl halt support --by dana --reason why")
        .prints("Halted");
    assert_eq!(ruling(&decide(&lookup()).json()), "halt vsl:halted");
    dana.sh(&format!("vsl re-enable support --by dana {EVIDENCE}"))
        .prints("Lifted");
    dana.sh("vsl end-run --run r1 --by dana && vsl clear flaky-tool --by dana")
        .exits(0);
    dana.sh("vsl correct-clock --by dana").prints("not ahead");

    dana.sh("vsl grant lead --tools send_refund --for 1h --by dana")
        .exits(0);
    let terms = json!({ "agent": "lead", "to": "helper", "tools": ["send_refund"], "seconds": 60 });
    decide(&json!({ "delegate": terms }))
        .exits(0)
        .prints("granted");
    dana.sh("vsl status").prints("helper: send_refund");
    dana.sh("vsl revoke lead --by dana --reason why")
        .prints("Ended 2 grants");

    let hook = |kind: &str, id: &str| {
        let event = json!({
            "hook_event_name": kind, "session_id": "s", "cwd": "/", "tool_use_id": id,
            "tool_name": "lookup_order", "tool_input": {}, "tool_response": {}, "error": "",
        });
        executor.feed("vsl hook --agent support", event.to_string())
    };
    assert_eq!(hook("PreToolUse", "t1").exits(0).stdout, "");
    hook("PostToolUse", "t1").exits(0);
    hook("PostToolUseFailure", "t2").exits(0);
    hook("PostToolUse", "t2").refuses("not on record");

    dana.site
        .edit("vsl.toml", "window = \"24h\"", "window = \"48h\"");
    let again = dana
        .sh("vsl activate --by dana")
        .exits(2)
        .offered("vsl activate");
    assert!(again.contains("--reset daily-refunds"), "{again}");
    dana.sh(&again).prints("is active");

    dana.site.keygen("key");
    let id = text(&allowed, "decision_id");
    dana.sh(&format!(
        "set -e; vsl verify \"$VSL_LEDGER\"; vsl audit; vsl replay; vsl log --run r1; vsl certify
         vsl report --out report.html; vsl signatures --out signatures
         vsl export --out copy.jsonl; vsl verify copy.jsonl
         vsl checkpoint --key key > checkpoint; vsl verify --checkpoint checkpoint --key key.pub
         vsl receipt {id} --key key > receipt; vsl verify --receipt receipt --key key.pub"
    ))
    .exits(0)
    .prints("Every decision follows");
    assert!(!dana.site.path(LEDGER).exists());
}

#[test]
fn every_command_works_on_a_database() {
    let (site, ledger) = (
        Site::untested_support().without_ledger(),
        postgres_url().unwrap(),
    );
    let desk = site.desk(&ledger, "");
    for command in [
        "verify",
        "status",
        "halt --all --by dana --reason why",
        "log",
        "decide",
    ] {
        desk.sh(&format!("vsl {command}"))
            .refuses("there is no ledger at postgres://");
    }
    let first = desk.sh("vsl activate --by dana").exits(0);
    assert!(first.stderr.contains("created the ledger postgres://"));
    play_a_day(&desk, &desk);
}

#[test]
fn every_command_works_on_a_server_as_far_as_its_token_goes() {
    let site = Site::untested_support().without_ledger();
    site.vsl("activate --by dana --ledger served.jsonl");
    let tokens = site.issue_tokens([("shop", "executor"), ("dana", "operator")]);
    let mut server = site.serve("--ledger served.jsonl --tokens tokens.toml");
    let [shop, dana] = tokens.map(|token| site.desk(&server.url, &token));
    play_a_day(&shop, &dana);
    assert_eq!(
        dana.sh("vsl log --json").stdout,
        site.sh("vsl log --json served.jsonl").stdout
    );

    let before = site.read("served.jsonl");
    shop.sh("vsl halt --all --by shop --reason why")
        .refuses("an operator's");
    shop.sh("vsl verify").refuses("an auditor's");
    dana.sh("vsl serve --no-tokens --listen 127.0.0.1:0")
        .refuses("is a server");
    let stranger = site.desk(&server.url, "hunter2");
    for (desk, cause) in [
        (&dana, "an agent's"),
        (&stranger, "does not know that token"),
    ] {
        let denial = desk
            .feed("vsl decide", lookup().to_string())
            .exits(2)
            .prints(cause);
        assert_eq!(denial.rulings(), ["deny vsl:store"]);
    }
    assert_eq!(site.read("served.jsonl"), before);

    site.edit("served.jsonl", "send_refund", "send_refunds");
    dana.sh("vsl verify").exits(1).prints("broken");
    server.kill();
    shop.feed("vsl decide", lookup().to_string())
        .exits(2)
        .prints("cannot be reached");
}

#[test]
fn a_policy_may_name_its_server_and_must_then_be_the_active_one() {
    let site = Site::with_rules("");
    site.vsl("activate --by dana --ledger served.jsonl");
    let server = site.serve("--ledger served.jsonl");
    site.write(
        "mine.toml",
        format!("{}ledger = '{}'\n", site.read("vsl.toml"), server.url),
    );
    site.edit("mine.toml", "'*'", "'lookup_order'");
    // Loopback is never reached through a proxy, and this one would answer nothing.
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = proxy.local_addr().unwrap();
    let decide =
        format!("ALL_PROXY=http://{proxy} http_proxy=http://{proxy} vsl decide --policy mine.toml");

    let before = site.read("served.jsonl");
    let stopped = site.feed(&decide, lookup().to_string()).refuses("differs");
    assert_eq!(site.read("served.jsonl"), before);
    site.sh(&stopped.offered("vsl activate")).exits(0);
    let ran = site.feed(&decide, lines(&[lookup(), refund(1)]));
    assert_eq!(ran.rulings(), ["allow", "deny vsl:unlisted"]);
}

#[test]
fn a_named_policy_must_be_the_servers_whatever_the_token() {
    let site = Site::with_rules("");
    let tokens = site.issue_tokens([("shop", "executor"), ("support", "agent")]);
    let server = site.serve("--tokens tokens.toml");
    site.write("mine.toml", site.read("vsl.toml").replace("'*'", "'pay'"));
    let look = json!({ "agent": "support", "tool": "look" }).to_string();
    for token in tokens {
        let (desk, before) = (site.desk(&server.url, &token), site.read(LEDGER));
        desk.feed("vsl decide --policy mine.toml", &look)
            .refuses("differs");
        assert_eq!(site.read(LEDGER), before);
        desk.feed("vsl decide --policy vsl.toml", &look).exits(0);
    }
}

#[test]
fn a_server_that_starts_before_its_database_comes_up_by_itself() {
    let (site, mut database) = (Site::with_rules(""), Postgres::start().unwrap());
    let ledgers = ["new", "old"].map(|name| format!("--ledger '{}?ledger={name}'", database.url()));
    site.write("old.toml", site.read("vsl.toml").replace("'*'", "'pay'"));
    site.sh(&format!(
        "vsl activate --by dana --policy old.toml {}",
        ledgers[1]
    ))
    .exits(0);
    database.stop_now().unwrap();
    let servers = ledgers.each_ref().map(|ledger| site.serve(ledger));
    assert_eq!(ruling(&servers[0].decide(&lookup())), "deny vsl:store");

    database.restart().unwrap();
    let started = Instant::now();
    let once_ready = |server: &Serving<'_>| {
        while server.curl("/readyz", "").stdout != "ready\n" {
            assert!(started.elapsed() < PATIENCE);
            thread::sleep(Duration::from_millis(50));
        }
        ruling(&server.decide(&lookup()))
    };
    assert_eq!(once_ready(&servers[1]), "deny vsl:unlisted");
    assert_eq!(ruling(&servers[0].decide(&lookup())), "deny vsl:store");
    let offer = site
        .sh(&format!("vsl status {}", ledgers[0]))
        .offered("vsl activate");
    site.sh(&offer).exits(0);
    assert_eq!(once_ready(&servers[0]), "allow");
}

#[test]
#[cfg(target_os = "linux")] // Elsewhere the system's own store decides what is trusted.
fn the_proxy_asks_a_server_whose_certificate_it_trusts() {
    let site = Site::with_rules("[[limit]]\nname = 'once'\ntools = ['pay']\nmax = 1").with_shop();
    site.sh("for name in tls other; do
           openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
             -keyout $name.key -out $name.crt || exit
         done")
        .exits(0);
    site.edit("vsl.toml", "'*'", "'pay'");
    let [token] = site.issue_tokens([("a", "executor")]);
    let mut server = site.serve("--tokens tokens.toml --tls-cert tls.crt --tls-key tls.key");
    let proxy = |trusted: &str| {
        let variables = format!("SSL_CERT_FILE={trusted} VSL_TOKEN={token}");
        let mcp = format!("vsl mcp --agent a --ledger {}", server.url);
        site.start(&format!("env {variables} {mcp} -- {SERVER}"))
    };
    let (mut wary, mut proxy) = (proxy("other.crt"), proxy("tls.crt"));
    assert_eq!(wary.call_tool("pay", json!({})), "deny vsl:store");
    let listed = proxy.ask(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }));
    let listed = listed["result"]["tools"].as_array().unwrap();
    assert_eq!((listed.len(), text(&listed[0], "name")), (1, "pay"));
    assert_eq!(proxy.call_tool("pay", json!({})), "done");
    assert_eq!(proxy.call_tool("pay", json!({})), "deny once");
    server.kill();
    assert_eq!(proxy.call_tool("look", json!({})), "deny vsl:store");
    assert_eq!(site.tools_run(), ["pay"]);
}

#[test]
fn a_server_asks_its_caller_where_paths_lead() {
    let rule = "[[invariant]]\nname = 'safe'\nrequire = \"!within(args.path, 'prod')\"";
    let site = Site::with_rules(rule);
    site.sh("mkdir prod work && ln -s ../prod work/link")
        .exits(0);
    let server = site.serve("");
    let write = |path| crate::support::call("write", json!({ "path": site.path(path) }));

    let unresolved = server.decide(&write("work/a"));
    assert!(
        text(&unresolved, "reason").contains("`paths`"),
        "{unresolved}"
    );
    let calls = lines(&[
        write("work/a"),
        json!("?"),
        write("work/link/a"),
        write("work/b"),
    ]);
    let answers = site.desk(&server.url, "").feed("vsl decide", calls);
    assert_eq!(
        answers.rulings(),
        ["allow", "deny vsl:malformed", "deny safe", "allow"]
    );
    assert!(text(&answers.json_lines()[2], "reason").contains("does not hold"));
    site.sh("vsl replay").exits(0);
}
