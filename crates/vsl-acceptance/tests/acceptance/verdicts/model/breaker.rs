//! The breaker `flaky`, worked out afresh from every call and outcome of a tool.

use std::collections::BTreeSet;

use super::{Model, What};
use crate::verdicts::command::{Id, Minute, Name};

pub(super) const GUARDED: [Name; 2] = ["lookup", "ask"];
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
    pub(super) fn breaker_denies(&self, tool: Name) -> bool {
        let circuit = self.circuit(tool);
        let recent = |at: Minute| self.now() < at + COOLDOWN;
        let cooling = circuit.failures.last().is_some_and(|at| recent(*at));
        let probing = circuit.probe.is_some_and(|(_, at)| recent(at));
        GUARDED.contains(&tool) && circuit.is_open() && (cooling || probing)
    }

    pub(super) fn open_breakers(&self) -> BTreeSet<String> {
        let open = GUARDED
            .into_iter()
            .filter(|tool| self.circuit(tool).is_open());
        open.map(str::to_owned).collect()
    }

    pub(super) fn has_failures(&self, tool: Name) -> bool {
        !self.circuit(tool).failures.is_empty()
    }

    fn circuit(&self, tool: Name) -> Circuit {
        let events = self.since(|what| {
            matches!(what, What::Cleared { rule: "flaky", only } if only.is_none_or(|it| it == tool))
        });
        let is_ours = |id| {
            self.allowed(id)
                .is_some_and(|(_, it)| it.call.tool.name() == tool)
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
