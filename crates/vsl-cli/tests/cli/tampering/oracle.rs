//! What an honest ledger looks like under one small policy, worked out by hand. It shares no code
//! with the governor, and knows a signed act only by having seen the members make it.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::forge::kind;
use crate::support::text;

pub(super) const POLICY: &str = "
[specification]
name = 'payments'
allow = ['pay']
[authority]
quorum = 1
[[invariant]]
name = 'positive'
require = 'args.amount > 0'
on_violation = 'probing'
[[terminal_state]]
name = 'probing'
[[invariant]]
name = 'cap'
require = 'args.amount <= 100'
[[approval]]
name = 'large'
when = 'args.amount > 50'
[[limit]]
name = 'total'
amount = 'args.amount'
max = 150
";
const APPROVAL_SECONDS: f64 = 3600.0;

pub(super) struct Oracle<'a> {
    honest: &'a [Value],
    covered: usize,
}

/// An agent and an amount.
type Payment<'a> = (&'a str, u64);

#[derive(Default)]
struct World<'a> {
    now: f64,
    max: u64,
    spent: HashMap<&'a str, u64>,
    halted: HashSet<&'a str>,
    asked: HashMap<&'a str, Payment<'a>>,
    /// When each was approved.
    approved: HashMap<Payment<'a>, f64>,
    unreported: HashSet<&'a str>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(honest: &'a [Value], covered: usize) -> Self {
        Self { honest, covered }
    }

    /// Says why `entries` are no honest extension of what the checkpoint covers.
    pub(super) fn judge(&self, entries: &[Value]) -> Result<(), String> {
        if !entries.starts_with(&self.honest[..self.covered]) {
            return Err("what the checkpoint covers has changed".to_owned());
        }
        let mut world = World::default();
        let mut genuine = self.honest.iter().filter_map(act);
        for entry in entries {
            let is_honest = act(entry).is_none_or(|act| genuine.next() == Some(act));
            if !(is_honest && world.take(entry)) {
                return Err(format!("no honest writer gives {entry}"));
            }
        }
        Ok(())
    }
}

/// What a member signs, if `entry` is an act.
fn act(entry: &Value) -> Option<[&Value; 2]> {
    let is_act = ["activation", "ballot", "answer", "lift"].contains(&kind(entry));
    is_act.then(|| [&entry["timestamp"], &entry["payload"]["vsl"]])
}

impl<'a> World<'a> {
    /// Whether `entry` can come next.
    fn take(&mut self, entry: &'a Value) -> bool {
        self.now = self.now.max(entry["timestamp"].as_f64().unwrap());
        let record = &entry["payload"]["vsl"][kind(entry)];
        match kind(entry) {
            "decision" => self.decide(entry, record),
            "outcome" => self.unreported.remove(text(entry, "decision_id")),
            "activation" => {
                self.max = if self.max == 0 { 150 } else { 200 };
                self.approved.clear();
                true
            }
            "answer" => {
                let payment = self.asked.remove(text(record, "request"));
                self.approved.extend(payment.map(|it| (it, self.now)));
                payment.is_some()
            }
            "halt" => {
                self.halted.insert(text(&record["scope"], "agent"));
                true
            }
            "lift" => self.halted.remove(text(&record["scope"], "agent")),
            other => ["ballot", "follower"].contains(&other),
        }
    }

    fn decide(&mut self, entry: &'a Value, record: &Value) -> bool {
        let (agent, id) = (text(entry, "identity_key"), text(entry, "decision_id"));
        let amount = record["action"]["args"]["amount"].as_u64().unwrap();
        let spent = self.spent.entry(agent).or_default();
        let is_fresh = |at: f64| self.now - at <= APPROVAL_SECONDS;
        let (due, charged) = if self.halted.contains(agent) || amount == 0 {
            self.halted.insert(agent);
            ("halt", None)
        } else if amount > 100 || *spent + amount > self.max {
            ("deny", None)
        } else if amount > 50 && !self.approved.remove(&(agent, amount)).is_some_and(is_fresh) {
            self.asked.insert(id, (agent, amount));
            ("escalate", None)
        } else {
            *spent += amount;
            self.unreported.insert(id);
            ("allow", Some((agent, amount.to_string())))
        };
        let charge = record.pointer("/effects/charges/0");
        record["verdict"] == due
            && entry["payload"]["allowed"] == (due == "allow")
            && json!(charge.map(|it| [&it["key"], &it["amount"]])) == json!(charged)
    }
}
