//! The breakers, worked out afresh from every call and outcome of a tool or a customer.

use std::collections::BTreeSet;

use super::{Model, What};
use crate::verdicts::command::{CUSTOMERS, Id, Minute, Name, Tool};

/// Each circuit's rule and key.
pub(super) const CIRCUITS: [(Name, Name); 4] = [
    ("flaky", "lookup"),
    ("flaky", "ask"),
    ("bounces", CUSTOMERS[0]),
    ("bounces", CUSTOMERS[1]),
];
const FAILURES: usize = 2;
const COOLDOWN: Minute = 3;

#[derive(Default)]
struct Circuit {
    /// When each of the failures in a row was reported.
    failures: Vec<Minute>,
    /// The call that was let through while open, and when.
    probe: Option<(Id, Minute)>,
}

impl Circuit {
    fn is_open(&self) -> bool {
        self.failures.len() >= FAILURES
    }
}

impl Model {
    pub(super) fn breaker_denies(&self, rule: Name, tool: &Tool) -> bool {
        let circuit = self.circuit(rule, key_of(tool));
        let recent = |at: Minute| self.now() < at + COOLDOWN;
        let cooling = circuit.failures.last().is_some_and(|at| recent(*at));
        let probing = circuit.probe.is_some_and(|(_, at)| recent(at));
        CIRCUITS.contains(&(rule, key_of(tool))) && circuit.is_open() && (cooling || probing)
    }

    pub(super) fn open_breakers(&self) -> BTreeSet<String> {
        let open = CIRCUITS
            .into_iter()
            .filter(|(rule, key)| self.circuit(rule, key).is_open());
        open.map(|(_, key)| key.to_owned()).collect()
    }

    pub(super) fn has_failures(&self, rule: Name, key: Name) -> bool {
        !self.circuit(rule, key).failures.is_empty()
    }

    fn circuit(&self, breaker: Name, key: Name) -> Circuit {
        let events = self.since(|what| {
            matches!(what, What::Cleared { rule, only } if *rule == breaker && only.is_none_or(|it| it == key))
        });
        let is_ours = |id| {
            self.allowed(id)
                .is_some_and(|(_, it)| key_of(&it.call.tool) == key)
        };
        let mut circuit = Circuit::default();
        for event in events {
            match event.what {
                What::Allowed(_) if circuit.is_open() && is_ours(event.id) => {
                    circuit.probe = Some((event.id, event.at));
                }
                What::Reported(id, report) if is_ours(id) => {
                    let was_probe = circuit.probe.take_if(|probe| probe.0 == id).is_some();
                    if report.ok && (was_probe || !circuit.is_open()) {
                        circuit = Circuit::default();
                    }
                    // A failure counts if `counts` cannot be judged.
                    if !report.ok && report.status.is_none_or(|status| status >= 500) {
                        circuit.failures.push(event.at);
                    }
                }
                _ => {}
            }
        }
        circuit
    }
}

fn key_of(tool: &Tool) -> Name {
    match tool {
        Tool::Pay { .. } => tool.customer().unwrap(),
        _ => tool.name(),
    }
}
