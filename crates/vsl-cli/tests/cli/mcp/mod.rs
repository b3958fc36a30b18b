//! `vsl mcp` and `vsl check`, before a small server.

mod lasting;

use serde_json::{Value, json};

use crate::support::{LEDGER, Running, Site, ruling};

pub(crate) const SERVER: &str = "python3 server.py";

impl Site {
    /// Sets up [`SERVER`] with these tools.
    pub(crate) fn offering(self, tools: &Value) -> Self {
        self.write("server.py", include_str!("server.py"));
        self.write("tools.json", tools.to_string());
        self
    }

    /// Sets up [`SERVER`] with `look`, which only reads, and `pay`.
    pub(crate) fn with_shop(self) -> Self {
        let amount = json!({ "properties": { "amount": { "type": "number" } } });
        self.offering(&json!([
            { "name": "look", "inputSchema": {}, "annotations": { "readOnlyHint": true } },
            { "name": "pay", "inputSchema": amount },
        ]))
    }

    /// The tools that [`SERVER`] has run.
    pub(crate) fn tools_run(&self) -> Vec<Value> {
        self.sh("cat calls.jsonl").json_lines()
    }
}

impl Running {
    /// `done` if the server answered, or else the verdict and the rule.
    pub(crate) fn call_tool(&mut self, name: &str, arguments: impl Into<Value>) -> String {
        let params = json!({ "name": name, "arguments": arguments.into() });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let result = &self.ask(&call)["result"];
        match result["_meta"].get("vsl/decision") {
            Some(decision) => ruling(decision),
            None => result["content"][0]["text"].as_str().unwrap().to_owned(),
        }
    }
}

#[test]
fn rules_see_the_options() {
    let rule = r#"[[invariant]]
        name = "cap"
        require = "[agent, server, run] == ['a', 'shop', 'r1'] && args.amount <= context.cap""#;
    let site = Site::with_rules(rule).with_shop();
    let options = r#"--agent a --server shop --context '{"cap":10}'"#;
    let mut proxy = site.start(&format!("env VSL_RUN=r1 vsl mcp {options} -- {SERVER}"));
    assert_eq!(proxy.call_tool("pay", json!({ "amount": 11 })), "deny cap");
    assert_eq!(proxy.call_tool("pay", json!({ "amount": 10 })), "done");
    assert_eq!(proxy.finish(), Some(0));
    assert_eq!(site.tools_run(), ["pay"]);
}

#[test]
fn what_cannot_work_stops_it_before_the_server_starts() {
    let site = Site::with_rules("").without_ledger().with_shop();
    let mcp = |options: &str| site.sh(&format!("vsl mcp {options} -- {SERVER}"));
    mcp("").refuses("--agent");
    mcp("--agent vsl:a").refuses("`agent` may not start with `vsl:`");
    mcp("--agent a --run ''").refuses("`run` is blank");
    mcp("--agent a --server ' s'").refuses("`server` starts or ends with a space");
    mcp("--agent a --context '[]'").refuses("--context must be a JSON object");
    mcp("--agent a --url http://127.0.0.1").refuses("cannot be used with");
    mcp("--agent a --header 'A: b'").refuses("--header");
    site.sh("vsl mcp --agent a").refuses("no server is named");
    mcp("--agent a").refuses("vsl activate");
    assert!(!site.path(LEDGER).exists());

    site.sh("vsl activate --by dana").exits(0);
    site.edit("vsl.toml", "'*'", "'look'");
    mcp("--agent a").refuses("the policy differs");
    assert!(!site.path("started").exists());
}

#[test]
fn a_server_that_fails_is_named() {
    let site = Site::with_rules("");
    for command in [
        "vsl mcp --agent a",
        "vsl check",
        "vsl init --policy new.toml",
    ] {
        site.sh(&format!("{command} -- ./absent"))
            .refuses("cannot start the server \"./absent\"");
    }
    assert!(!site.path("new.toml").exists());
}

#[test]
fn a_header_comes_from_an_option_or_a_variable() {
    let site = Site::with_rules("").with_shop();
    let server = site.start(&format!("{SERVER} 'Bearer s3cret'"));
    let url = format!("--url {}", server.next());
    let check = |header: &str| site.sh(&format!("vsl check {url} {header}"));
    check("--header 'Authorization: Bearer s3cret'").exits(0);
    check("").refuses("401");
    for wrong in ["--header s3cret", "--header-env Authorization=s3cret"] {
        assert!(!check(wrong).refuses("--header").stderr.contains("s3cret"));
    }

    let mcp = format!("vsl mcp --agent a {url} --header-env Authorization=TOKEN");
    let mut proxy = site.start(&format!("env TOKEN='Bearer s3cret' {mcp}"));
    assert_eq!(proxy.call_tool("look", json!({})), "done");
    assert!(!site.stored().contains("s3cret"));
}

#[test]
fn check_finds_a_field_that_the_server_lacks() {
    let rule = "[[invariant]]\nname = 'cap'\ntools = ['pay']\nrequire = 'args.amuont < 5'";
    let site = Site::with_rules(rule).with_shop();
    let check = |options: &str| site.sh(&format!("vsl check {options} -- {SERVER}"));
    site.sh("vsl check").exits(0);
    check("").exits(1).prints("amuont").prints("did you mean");
    let report = check("--json").exits(1).json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["server"]["findings"][0]["rule"], "cap");

    site.edit("vsl.toml", "amuont", "amount");
    check("").exits(0).prints("fits the server's tools");
    assert!(site.tools_run().is_empty() && !site.path(LEDGER).exists());
}

#[test]
fn a_server_inherits_nothing_that_opens_the_ledger() {
    let site = Site::with_rules("").with_shop();
    let ours =
        "PGPASSWORD=s3cret PGPASSFILE=s3cret VSL_TOKEN=s3cret-t COPY=s3cret-t VSL_NOTIFY=s3cret";
    let inherited = |command: &str| {
        let script = format!("{ours} OWN=own PGSSLMODE=require {command} -- {SERVER}");
        let ran = site.sh(&script).exits(0);
        let seen = site.read("started");
        assert!(
            !format!("{ran:?}{seen}").contains("s3cret"),
            "{ran:?}{seen}"
        );
        (ran, serde_json::from_str::<Value>(&seen).unwrap())
    };
    for command in [
        "vsl mcp --agent a",
        "vsl check",
        "vsl init --policy new.toml",
    ] {
        let (ran, seen) = inherited(command);
        assert!(ran.stderr.contains("--pass-env PGPASSWORD"), "{ran:?}");
        assert_eq!([&seen["OWN"], &seen["PGSSLMODE"]], ["own", "require"]);
    }
    let url = "postgres://dana:s3cret@127.0.0.1/vsl";
    inherited(&format!("DATABASE_URL={url} vsl check --ledger {url}"));

    let (ran, seen) = inherited("vsl init --policy other.toml --pass-env PGPASSWORD=OWN");
    assert_eq!(seen["PGPASSWORD"], "own");
    ran.prints("--pass-env=PGPASSWORD=OWN");
    let (_, seen) = inherited("PGPASSWORD=own vsl mcp --agent a --pass-env PGPASSWORD");
    assert_eq!(seen["PGPASSWORD"], "own");
    let unset = site.sh(&format!(
        "vsl check --pass-env PGPASSWORD=s3cret -- {SERVER}"
    ));
    assert!(!unset.refuses("is unset").stderr.contains("s3cret"));
}

#[test]
fn a_server_inherits_the_password_under_no_other_name() {
    let site = Site::with_rules("").with_shop();
    let long = "0f".repeat(12);
    let url = "--ledger postgres://dana:s3%40cret@127.0.0.1/vsl";
    let query = "--ledger 'postgres://127.0.0.1/vsl?password=s3cret'";
    for (ours, options, copies, others) in [
        ("PGPASSWORD=x", "", "DB_PASS=x DB_PW=x", "AXIS=x"),
        (
            "PGPASSWORD=postgres",
            "",
            "POSTGRES_PASSWORD=postgres DSN=postgres://a:postgres@db/b ADO=Password=postgres",
            "USER=postgres DRIVER=postgres PLACE=postgres://postgres@db/postgres",
        ),
        ("PGPASSWORD=shop_1", "", "COPY=shop_1", "POSTGRES_DB=shop_1"),
        (
            "",
            url,
            "COPY=s3@cret RAW=s3%40cret",
            "OWN_PASS=own WHO=dana",
        ),
        ("", query, "COPY=s3cret", "OWN_PASS=own"),
        (
            &format!("VSL_TOKEN={long}"),
            "",
            &format!("HEADER=Bearer:{long}"),
            "HEX=0f",
        ),
        ("PGPASSWORD=x", "--pass-env DB_PASS", "DB_PW=x", "DB_PASS=x"),
    ] {
        let script = format!("{ours} {copies} {others} vsl check {options} -- {SERVER}");
        site.sh(&script).exits(0);
        let seen: Value = serde_json::from_str(&site.read("started")).unwrap();
        for (name, _) in copies.split(' ').filter_map(|it| it.split_once('=')) {
            assert_eq!(seen.get(name), None, "{script}");
        }
        for (name, value) in others.split(' ').filter_map(|it| it.split_once('=')) {
            assert_eq!(seen[name], value, "{script}");
        }
    }
}
