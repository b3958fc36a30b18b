//! The state on disk, the index, the pages of a status, and the caps that remain.

mod caps;
mod finding;
mod state;

use serde_json::{Value, json};

use crate::support::Site;

const STATE: &str = "vsl-ledger.jsonl.state";

const RULES: &str = r#"
[[limit]]
name = "once"
tools = ["pay"]
max = 1
by = ["args.customer"]

[[fact]]
name = "untrusted"
tools = ["fetch"]
value = "tool"

[[approval]]
name = "mail"
tools = ["mail"]
when = "size(facts.untrusted) > 0"

[[approval]]
name = "asks"
tools = ["ask"]
"#;

fn act(run: &str, tool: &str, args: impl Into<Value>) -> Value {
    json!({ "agent": "support", "run": run, "tool": tool, "args": args.into() })
}

fn pay(number: usize) -> Value {
    let customer = format!("customer-{number}@example.com");
    act(
        &format!("r{number}"),
        "pay",
        json!({ "customer": customer }),
    )
}

fn ask(number: usize) -> Value {
    act("asking", "ask", json!({ "number": number }))
}

/// So many customers have been paid, each in a run of its own.
fn crowded(customers: usize) -> Site {
    let site = Site::with_rules(RULES);
    let mut actions = vec![act("tainted", "fetch", json!({}))];
    actions.extend((0..customers).map(pay));
    site.decide_all(&actions).exits(0);
    assert!(site.path(STATE).exists());
    site
}
