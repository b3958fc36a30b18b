//! One run's events, gathered under the decisions that spawned them.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use vsl_governor::history::{Charged, Decided, Event, Happening};
use vsl_governor::{Amount, Verdict};
use vsl_ledger::Digest;

/// The amount charged to each limit.
pub(super) type Cost = BTreeMap<String, Amount>;

#[derive(Default, Serialize)]
pub(super) struct RunTree {
    #[serde(rename = "run")]
    pub(super) name: String,
    pub(super) calls: usize,
    pub(super) allowed: usize,
    pub(super) retries: usize,
    pub(super) depth: u32,
    pub(super) cost: Cost,
    /// In the ledger's order. An outcome is part of its decision's node.
    #[serde(rename = "events")]
    pub(super) nodes: Vec<Node>,
    #[serde(skip)]
    pub(super) roots: Vec<usize>,
    #[serde(skip)]
    by_id: HashMap<String, usize>,
    /// The latest attempt at each distinct call.
    #[serde(skip)]
    by_call: HashMap<Digest, usize>,
}

#[derive(Serialize)]
pub(super) struct Node {
    #[serde(flatten)]
    pub(super) event: Event,
    /// Whether the action succeeded, once it has reported.
    pub(super) succeeded: Option<bool>,
    /// How many attempts at the same call, in a row, were stopped or failed before this one.
    pub(super) retry: u32,
    pub(super) cost: Cost,
    #[serde(skip)]
    pub(super) children: Vec<usize>,
}

impl RunTree {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, event: Event) {
        let index = self.nodes.len();
        let id = event.decision_id.as_ref();
        let (parent, retry, charges) = match &event.what {
            Happening::Outcome {
                ok,
                settled,
                ran_instead: None,
                ..
            } => return self.settle(id, *ok, settled),
            Happening::Outcome { settled, .. } => {
                self.settle(id, false, settled);
                (self.find(id), 0, [].as_slice())
            }
            Happening::Decision(decided) => {
                let parent = self.find(decided.parent.as_ref());
                self.by_id.extend(id.map(|id| (id.clone(), index)));
                let retry = self.count(&event.agent, decided, index);
                (parent, retry, decided.charges.as_slice())
            }
            _ => (self.find(id), 0, [].as_slice()),
        };
        match parent.and_then(|parent| self.nodes.get_mut(parent)) {
            Some(parent) => parent.children.push(index),
            None => self.roots.push(index),
        }
        let mut cost = Cost::new();
        charge(&mut cost, &mut self.cost, charges);
        self.nodes.push(Node {
            event,
            succeeded: None,
            retry,
            cost,
            children: Vec::new(),
        });
    }

    fn find(&self, decision_id: Option<&String>) -> Option<usize> {
        self.by_id.get(decision_id?).copied()
    }

    /// Counts a call, and returns which retry it is.
    fn count(&mut self, agent: &str, call: &Decided, index: usize) -> u32 {
        let identity = serde_json::json!([agent, call.parent, call.server, call.tool]);
        let identity = Digest::of(format!("{identity}{}", call.args));
        let retry = (self.by_call.insert(identity, index))
            .and_then(|earlier| self.nodes.get(earlier))
            .filter(|earlier| !call.tool.is_empty() && earlier.came_to_nothing())
            .map_or(0, |earlier| earlier.retry.saturating_add(1));
        self.calls += 1;
        self.allowed += usize::from(call.verdict == Verdict::Allow);
        self.retries += usize::from(retry > 0);
        self.depth = self.depth.max(call.depth);
        retry
    }

    fn settle(&mut self, decision_id: Option<&String>, ok: bool, settled: &[Charged]) {
        if let Some(node) = self.find(decision_id).and_then(|at| self.nodes.get_mut(at)) {
            node.succeeded = Some(ok);
            charge(&mut node.cost, &mut self.cost, settled);
        }
    }
}

impl Node {
    fn came_to_nothing(&self) -> bool {
        self.succeeded == Some(false)
            || matches!(&self.event.what, Happening::Decision(it) if it.verdict != Verdict::Allow)
    }
}

/// Puts `charges` in place of what a call was charged before, in its own cost and the run's.
fn charge(call: &mut Cost, run: &mut Cost, charges: &[Charged]) {
    for Charged { rule, amount, .. } in charges {
        let replaced = call.insert(rule.clone(), *amount).unwrap_or(Amount::ZERO);
        let total = run.entry(rule.clone()).or_insert(Amount::ZERO);
        *total = total.saturating_sub(replaced).saturating_add(*amount);
    }
}
