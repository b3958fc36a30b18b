//! A proxy's standing run does not wear out, and stays as restricted as it was.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use vsl_governor::{Action, TokenTerms};

use super::SERVER;
use crate::support::{Running, Site, with};

/// Each fetch adds a list, so that a few calls fill the fact.
fn site(distinct: bool, more: &str) -> Site {
    let rules = format!(
        "[[fact]]\nname = 'read'\ntools = ['fetch']\nvalue = 'args.urls'\ndistinct = {distinct}
        [[approval]]\nname = 'tainted'\ntools = ['mail']\nwhen = 'size(facts.read) > 0'
        [[invariant]]\nname = 'seen'\ntools = ['cite']\nrequire = 'args.url in facts.read'
        [[invariant]]\nname = 'unseen'\ntools = ['put']\nrequire = '!(args.url in facts.read)'
        [[invariant]]\nname = 'size'\ntools = ['count']\nrequire = 'size(facts.read) == args.n'
        {more}"
    );
    let tools = ["fetch", "mail", "cite", "put", "count"];
    let tools = tools.map(|name| json!({ "name": name, "inputSchema": {} }));
    Site::with_rules(&rules).offering(&json!(tools))
}

fn proxy(site: &Site, options: &str) -> Running {
    site.start(&format!("vsl mcp --agent support {options} -- {SERVER}"))
}

fn fetch(proxy: &mut Running, urls: &[impl AsRef<str>]) {
    let urls: Vec<_> = urls.iter().map(AsRef::as_ref).collect();
    assert_eq!(proxy.call_tool("fetch", json!({ "urls": urls })), "done");
}

/// 104 copies of it fit in a fact.
fn long() -> String {
    format!("page {}", "- ".repeat(5_000))
}

/// In the standing run.
fn call(tool: &str, args: impl Into<Value>) -> Value {
    json!({ "agent": "support", "tool": tool, "args": args.into() })
}

fn url(url: &str) -> Value {
    json!({ "url": url })
}

fn is_confirmed(site: &Site) {
    for command in ["audit", "replay", "replay --with vsl.toml"] {
        site.sh(&format!("vsl {command}")).exits(0);
    }
}

#[test]
fn repeats_are_counted_and_leave_the_room_to_new_values() {
    let site = site(false, "");
    let mut first = proxy(&site, "");
    for _ in 0..3 {
        fetch(&mut first, &vec!["a"; 4_000]);
    }
    fetch(&mut first, &["a", "b"]);
    assert_eq!(first.finish(), Some(0));

    let mut proxy = proxy(&site, "");
    assert_eq!(proxy.call_tool("mail", json!({})), "escalate tainted");
    assert_eq!(proxy.call_tool("put", url("b")), "deny unseen");
    assert_eq!(proxy.call_tool("cite", url("c")), "deny seen");
    assert_eq!(site.tools_run(), ["fetch"; 4]);
    assert_eq!(proxy.call_tool("put", url("c")), "done");
    assert_eq!(proxy.call_tool("count", json!({ "n": 12_002 })), "done");
    is_confirmed(&site);
}

#[test]
fn past_the_limit_of_different_values_only_what_is_certain_is_answered() {
    for distinct in [false, true] {
        let site = site(distinct, "");
        let mut proxy = proxy(&site, "");
        let pages: Vec<_> = (0..10_005).map(|it| it.to_string()).collect();
        for some in pages.chunks(2_001) {
            fetch(&mut proxy, some);
        }
        fetch(&mut proxy, &["late"]);
        assert_eq!(proxy.call_tool("mail", json!({})), "escalate tainted");
        for page in ["0", "10000", "late", "never"] {
            assert_eq!(proxy.call_tool("put", url(page)), "deny unseen");
        }
        assert_eq!(site.tools_run(), ["fetch"; 6]);
        assert_eq!(proxy.call_tool("cite", url("9999")), "done");
        let counted = proxy.call_tool("count", json!({ "n": 10_006 }));
        assert_eq!(counted, if distinct { "deny size" } else { "done" });
        let denial = site.decide(&call("put", url("never")));
        assert!(denial.to_string().contains("`vsl end-run`"), "{denial}");
        is_confirmed(&site);

        site.sh("vsl end-run support --by dana").exits(0);
        assert_eq!(proxy.call_tool("put", url("never")), "done");
    }
}

#[test]
fn a_full_fact_is_the_same_to_a_fold_over_erased_records() {
    let site = site(false, "");
    let mut lived = proxy(&site, "");
    for _ in 0..108 {
        fetch(&mut lived, &[long()]);
    }
    fetch(&mut lived, &["page new", &long()]);
    site.sh("vsl erase --containing page --reason asked --by dana")
        .exits(0);
    assert!(!site.stored().contains("page "));
    let check = |proxy: &mut Running| {
        assert_eq!(proxy.call_tool("mail", json!({})), "escalate tainted");
        assert_eq!(proxy.call_tool("put", url(&long())), "deny unseen");
        assert_eq!(proxy.call_tool("cite", url("page new")), "done");
        assert_eq!(proxy.call_tool("put", url("other")), "done");
        assert_eq!(proxy.call_tool("count", json!({ "n": 110 })), "done");
    };
    check(&mut lived);
    assert_eq!(lived.finish(), Some(0));
    site.sh("rm -rf vsl-ledger.jsonl.s[nt]*").exits(0);
    check(&mut proxy(&site, ""));
    assert!(!site.tools_run().contains(&json!("mail")));
    site.sh("vsl audit").exits(0);
}

#[test]
fn a_retry_reads_a_full_fact_without_its_own_values_alone() {
    let rule = "[[invariant]]\nname = 'state'\ntools = ['fetch']\nwhen = 'has(args.sizes)'
        require = \"size(facts.read) in args.sizes && !('b' in facts.read)\"";
    let site = site(false, rule);
    let fetch = |args: Value| call("fetch", args);
    let keyed = |key, args| with(fetch(args), "idempotency_key", key);
    let counted = keyed("1", json!({ "urls": ["a"], "sizes": [12_000] }));
    let kept = keyed(
        "2",
        json!({ "urls": ["b", "b"], "sizes": [12_001, 12_002] }),
    );
    let many = fetch(json!({ "urls": vec!["a"; 4_000] }));
    let ran = site.decide_all(&[
        many.clone(),
        many.clone(),
        many,
        counted.clone(),
        counted,
        kept.clone(),
        kept.clone(),
        fetch(json!({ "urls": ["b"] })),
        kept,
    ]);
    let rulings = ran.rulings();
    assert_eq!(rulings[..8], ["allow"; 8]);
    assert_eq!(rulings[8], "deny state");
    site.sh("vsl replay").exits(0);
}

#[test]
fn only_a_proxy_that_names_no_run_has_no_deadline() {
    let site = site(false, "[run]\ndeadline = '1h'");
    let action = |agent| Action::new(agent, "fetch").with_args(json!({ "urls": ["a"] }));
    let writer = site.writer_at(SystemTime::now() - Duration::from_hours(2));
    for early in [
        action("support"),
        action("support").in_run("r1"),
        action("other").untimed(),
    ] {
        let permit = writer.decide_blocking(early).unwrap();
        assert!(permit.decision().is_allowed());
    }
    drop(writer);

    let mut named = proxy(&site, "--run r1");
    assert_eq!(named.call_tool("cite", url("a")), "deny vsl:deadline");
    assert_eq!(site.ask(&call("cite", url("a"))), "deny vsl:deadline");
    let mut standing = proxy(&site, "");
    assert_eq!(standing.call_tool("mail", json!({})), "escalate tainted");
    assert!(site.tools_run().is_empty());
    assert_eq!(standing.call_tool("cite", url("a")), "done");
    // An untimed action started no clock.
    let other = with(call("cite", url("a")), "agent", "other");
    assert_eq!(site.ask(&other), "allow");

    let untimed = with(call("cite", url("a")), "untimed", true);
    let allow = site.decide(&untimed);
    assert_eq!(allow["verdict"], "allow");
    for (key, value) in [
        ("run", json!("r1")),
        ("parent", allow["decision_id"].clone()),
        ("untimed", json!("yes")),
    ] {
        let line = with(untimed.clone(), key, value);
        assert_eq!(site.ask(&line), "deny vsl:malformed");
    }
    is_confirmed(&site);
}

#[test]
fn a_redemption_has_the_deadline_of_its_token() {
    let site = site(false, "[run]\ndeadline = '1m'");
    let writer = site.writer_at(SystemTime::now() - Duration::from_mins(2));
    let action = Action::new("support", "look");
    let tokens = [action.clone(), action.untimed()].map(|action| {
        let terms = TokenTerms::new("a", "bank").lifetime(Duration::from_hours(1));
        let permit = writer.decide_blocking(action.with_token(terms)).unwrap();
        (permit.decision().token().unwrap().to_owned(), permit)
    });
    let redeem = |token: &str, untimed: bool| {
        let redeem = json!({ "token": token, "action_id": "a", "audience": "bank" });
        let line = with(call("look", json!({})), "redeem", redeem);
        site.ask(&with(line, "untimed", untimed))
    };
    assert_eq!(redeem(&tokens[0].0, true), "deny vsl:deadline");
    assert_eq!(redeem(&tokens[1].0, false), "allow");
    site.sh("vsl replay").exits(0);
}
