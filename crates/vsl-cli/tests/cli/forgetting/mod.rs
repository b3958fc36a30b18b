//! Erasing, expiring and archiving, in a file and in PostgreSQL.

mod archiving;
mod erasing;
mod expiring;
mod missing;
mod outcomes;
mod samples;
mod voting;

use std::fmt::Write as _;

use serde_json::{Value, json};
use vsl_testkit::Postgres;

use crate::support::{LEDGER, Ran, Site, call, outcome, ruling, with};

const ADA: &str = "ada@example.com";
const BOB: &str = "bob@example.com";

const POLICY: &str = r#"[specification]
    name = "shop"
    allow = ["*"]
    [authority]
    quorum = 1
    [[limit]]
    name = "per-customer"
    tools = ["refund"]
    amount = "args.amount"
    by = ["args.customer"]
    max = 100
    [[breaker]]
    name = "bouncing"
    tools = ["call"]
    failures = 1
    cooldown = "1h"
    by = ["args.customer"]
    [[fact]]
    name = "read"
    tools = ["read"]
    on = "success"
    value = "[result.email]"
    [[invariant]]
    name = "not-read"
    tools = ["post"]
    require = "!(args.customer in facts.read)"
    [[invariant]]
    name = "erring"
    tools = ["open"]
    require = "int(args.customer) > 0"
    [[approval]]
    name = "ask"
    tools = ["close"]
    [[loop]]
    name = "nagging"
    tools = ["remind"]"#;

/// A ledger under [`POLICY`], and the folder from which it is run.
struct Shop {
    site: Site,
    database: Option<Postgres>,
}

fn for_each_store(check: impl Fn(&Shop)) {
    for database in [None, Some(Postgres::start().unwrap())] {
        let site = Site::with_file(POLICY);
        let shop = Shop { site, database };
        shop.vsl("activate --by dana");
        check(&shop);
    }
}

fn about(tool: &str, customer: &str) -> Value {
    call(tool, json!({ "customer": customer, "amount": 60 }))
}

/// Each customer's are in a run of their own, so that they make a loop.
fn reminder(customer: &str) -> Value {
    with(about("remind", customer), "run", customer.get(..1))
}

impl Shop {
    fn in_a_file() -> Self {
        Self::with_policy(POLICY)
    }

    /// In a file, under a policy that allows every tool, but for `rules`.
    fn with_rules(rules: &str) -> Self {
        Self::with_policy(&format!(
            "[specification]\nname = 'shop'\nallow = ['*']\n{rules}"
        ))
    }

    fn with_policy(policy: &str) -> Self {
        let site = Site::with_file(policy);
        site.vsl("activate --by dana");
        Self {
            site,
            database: None,
        }
    }

    /// Starts a command line that reaches this ledger.
    fn place(&self) -> String {
        let url = self.database.as_ref().map(Postgres::url);
        format!("VSL_LEDGER='{}'", url.as_deref().unwrap_or(LEDGER))
    }

    fn feed(&self, script: &str, input: &str) -> Ran {
        let script = format!("export {}; {script}", self.place());
        self.site.feed(&script, input)
    }

    fn sh(&self, script: &str) -> Ran {
        self.feed(script, "")
    }

    #[track_caller]
    fn vsl(&self, arguments: &str) -> Ran {
        self.sh(&format!("vsl {arguments}")).exits(0)
    }

    fn decide(&self, request: &Value) -> Value {
        self.feed("vsl decide", &request.to_string()).json()
    }

    fn ask(&self, tool: &str, customer: &str) -> String {
        ruling(&self.decide(&about(tool, customer)))
    }

    /// Has an action allowed, and reports how it ended.
    #[track_caller]
    fn run(&self, action: &Value, ok: bool, result: Value) {
        let allow = self.decide(action);
        assert_eq!(allow["verdict"], "allow", "{allow}");
        let ended = outcome(&allow, ok, result).to_string();
        self.feed("vsl decide", &ended).exits(0);
    }

    /// Leaves `customer` in every kind of memory. Returns the request that still waits.
    fn serve(&self, customer: &str) -> Value {
        self.run(&about("refund", customer), true, Value::Null);
        self.run(&about("call", customer), false, Value::Null);
        self.run(&call("read", json!({})), true, json!({ "email": customer }));
        for _ in 0..3 {
            self.run(&reminder(customer), true, Value::Null);
        }
        self.ask("open", customer);
        self.feed("vsl decide", &format!("{{\"to\": \"{customer}\""));
        let refused = &self.decide(&about("close", customer))["approval_id"];
        self.vsl(&format!(
            "reject {refused} --by dana --reason 'Not {customer}'"
        ));
        self.decide(&call("close", json!({ "account": customer })))
    }

    /// Asserts that all that [`serve`](Self::serve) left still restricts.
    #[track_caller]
    fn remembers(&self, customer: &str) {
        let rulings = ["refund", "call", "post", "close"].map(|tool| self.ask(tool, customer));
        let rules = ["per-customer", "bouncing", "not-read", "vsl:rejected"];
        assert_eq!(rulings, rules.map(|rule| format!("deny {rule}")));
        assert_eq!(ruling(&self.decide(&reminder(customer))), "deny nagging");
    }

    #[track_caller]
    fn erase(&self, selection: &str) -> Value {
        self.vsl(&format!(
            "erase {selection} --reason asked --by dana --json"
        ))
        .json()
    }

    #[track_caller]
    fn archive_all(&self) -> Value {
        self.vsl("archive --before 0s --to archive --by dana --json")
            .json()
    }

    /// Whether `text` is in any file of the folder, or in any table.
    fn holds(&self, text: &str) -> bool {
        let in_files = self.sh(&format!("grep -rqiF '{text}' .")).code == Some(0);
        let hex = text.bytes().fold(String::new(), |mut hex, byte| {
            write!(hex, "{byte:02x}").unwrap();
            hex
        });
        in_files
            || self.database.as_ref().is_some_and(|database| {
                let dump = format!("{}/pg_dump '{}'", database.bin().display(), database.url());
                let dump = self.sh(&dump).exits(0).stdout;
                dump.contains(text) || dump.contains(&hex)
            })
    }

    /// The audit passes and a replay finds nothing wrong. Returns how many decisions are erased.
    #[track_caller]
    fn is_sound(&self, options: &str) -> u64 {
        self.vsl(&format!("audit {options}"));
        let replay = self.vsl(&format!("replay --json {options}")).json();
        replay["erased"].as_u64().unwrap()
    }
}
