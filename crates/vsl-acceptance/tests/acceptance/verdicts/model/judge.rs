//! Every rule that applies is judged, and the first of the strictest is named.

use vsl_governor::Verdict::{self, Allow, Deny, Escalate, Halt};
use vsl_governor::{Scope, standing_run};

use super::{Allowed, Model, Tried, What, covers, is_buyer};
use crate::verdicts::command::{Answer, Call, HOUR, Id, Minute, Name, Place, Tool};

const DEADLINE: Minute = 26 * HOUR;
const MAX_DEPTH: usize = 2;

impl Model {
    pub(super) fn decide(&mut self, call: Call) -> Answer {
        let (run, depth) = match call.place {
            Place::StandingRun => (standing_run(call.agent), Some(0)),
            Place::Run(run) => (run.to_owned(), Some(0)),
            Place::Under(parent) => match self.allowed(parent) {
                Some((_, it)) if !self.out_of_reach.contains(&parent) => {
                    (it.run.clone(), Some(it.depth + 1))
                }
                _ => (standing_run(call.agent), None),
            },
        };
        self.record(What::Tried(Tried {
            tool: call.tool.name(),
            run: run.clone(),
            customer: depth.and(call.tool.customer()),
        }));
        if self
            .halts()
            .iter()
            .any(|scope| covers(scope, call.agent, &run))
        {
            return self.stop(run, Halt, "vsl:halted");
        }
        let Some(depth) = depth else {
            return self.stop(run, Deny, "vsl:malformed");
        };
        if self.clock_is_far_behind() {
            return self.stop(run, Deny, "vsl:clock");
        }

        let halts = forbidden_zones(&call, &run);
        if let Some(&(rule, _)) = halts.first() {
            for (_, scope) in halts {
                self.record(What::Halted(scope, Some(call.agent)));
            }
            return self.stop(run, Halt, rule);
        }
        let objections = self.objections(&call, &run, depth);
        let rules = |wanted| {
            objections
                .iter()
                .filter(move |it| it.0 == wanted)
                .map(|it| it.1)
        };
        if let Some(rule) = rules(Deny).next() {
            return self.stop(run, Deny, rule);
        }

        let asking: Vec<_> = rules(Escalate).collect();
        let approval = self.approval(&call, &run, &asking);
        let observed = matches!(
            call.tool,
            Tool::Refund {
                amount: Some(101..),
                ..
            }
        );
        if let (None, Some(&rule)) = (approval, asking.first()) {
            let request = self.ask(call, &run, asking);
            self.record(What::Stopped { run, rule });
            return answer(Escalate, Some(rule), Some(request), observed);
        }
        let charges = self.charges(&call, &run);
        self.record(What::Allowed(Allowed {
            call,
            run,
            depth,
            charges,
            approval,
        }));
        answer(Allow, None, None, observed)
    }

    fn stop(&mut self, run: String, verdict: Verdict, rule: Name) -> Answer {
        self.record(What::Stopped { run, rule });
        answer(verdict, Some(rule), None, false)
    }

    /// Each denial and escalation, in the order in which a decision names them.
    fn objections(&self, call: &Call, run: &str, depth: usize) -> Vec<(Verdict, Name)> {
        let terms = self.terms();
        let mut objections = Vec::new();
        let mut object = |verdict, rule, applies| {
            if applies {
                objections.push((verdict, rule));
            }
        };

        let unlisted = if terms.asks_unlisted { Escalate } else { Deny };
        object(unlisted, "vsl:unlisted", call.tool == Tool::Wipe);
        object(Deny, "vsl:rejected", self.is_rejected(call, run));
        let overdue = self
            .started(run)
            .is_some_and(|start| self.now() >= start + DEADLINE);
        object(Deny, "vsl:deadline", overdue);
        object(Deny, "vsl:depth", depth > MAX_DEPTH);

        match call.tool {
            Tool::Refund {
                amount: Some(amount @ 1..=1000),
                total,
            } => {
                object(Deny, "fits-order", 10 * total <= 11 * amount);
                object(Escalate, "large-refund", amount > terms.threshold);
            }
            Tool::Refund { .. } => object(Deny, "refund-cap", true),
            Tool::Ship { order } => {
                let known = self
                    .orders(run)
                    .is_some_and(|orders| orders.contains(&order));
                object(Deny, "look-first", !known);
            }
            _ => {}
        }
        let acts_outside = matches!(call.tool, Tool::Refund { .. } | Tool::Mail);
        object(
            Escalate,
            "after-the-web",
            acts_outside && self.has_fetched(run),
        );

        for charge in self.charges(call, run) {
            if let Some(verdict) = self.objection_to(&charge) {
                object(verdict, charge.limit, true);
            }
        }
        for breaker in ["flaky", "bounces"] {
            object(Deny, breaker, self.breaker_denies(breaker, &call.tool));
        }
        object(Deny, "stuck", self.would_loop(call, run));
        objections
    }
}

/// The invariants with a terminal state that the call breaks, and what each halts.
fn forbidden_zones(call: &Call, run: &str) -> Vec<(Name, Scope)> {
    let Tool::Write { zones } = &call.tool else {
        return Vec::new();
    };
    let broken = |zone: &Name| match *zone {
        "prod" => Some(("no-prod", Scope::Agent(call.agent.into()))),
        "keys" => Some(("no-keys", Scope::Run(run.into()))),
        "stock" if is_buyer(call.agent) => Some(("no-stock", Scope::Cluster("buyers".into()))),
        "root" => Some(("no-root", Scope::All)),
        _ => None,
    };
    zones.iter().filter_map(broken).collect()
}

fn answer(verdict: Verdict, rule: Option<Name>, request: Option<Id>, observed: bool) -> Answer {
    Answer::Decided {
        verdict,
        rule: rule.map(str::to_owned),
        request,
        not_enforced: observed.then(|| "small-refunds".to_owned()),
    }
}
