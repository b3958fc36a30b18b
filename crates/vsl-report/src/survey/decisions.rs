//! The latest decisions, and the rules that stopped any.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use vsl_governor::history::{Decided, Event};
use vsl_governor::{Digest, Value, Verdict, standing_run};

use super::Verdicts;
use crate::list::List;
use crate::moment::Stamp;
use crate::text::{Count, Text};

const MAX_RULES: usize = 200;

#[derive(Default)]
pub(crate) struct Decisions {
    pub(crate) latest: List<Rc<DecisionRow>, 15>,
    pub(crate) stopped: List<Rc<DecisionRow>, 50>,
    pub(crate) not_enforced: List<Rc<DecisionRow>, 15>,
    /// By the digest of the rule's name, which may be long.
    rules: HashMap<Digest, Fired>,
    /// How often a rule fired that there was no room for.
    pub(crate) under_other_rules: Count,
}

pub(crate) struct DecisionRow {
    pub(crate) place: Stamp,
    pub(crate) id: Option<Text>,
    pub(crate) verdict: Verdict,
    pub(crate) call: Rc<Call>,
    pub(crate) rule: Option<Text>,
    pub(crate) reason: Option<Text>,
    pub(crate) used_approval: bool,
    /// The stricter verdict of a rule in observe mode, and that rule.
    pub(crate) not_enforced: Option<(Verdict, Text)>,
}

pub(crate) struct Call {
    pub(crate) agent: Text,
    pub(crate) run: Option<Text>,
    pub(crate) server: Option<Text>,
    /// `None` if the request named none that could be read.
    pub(crate) tool: Option<Text>,
    /// Each argument is shortened separately, so that a long one cannot hide the next.
    pub(crate) args: List<(Text, Text), 8>,
    pub(crate) is_erased: bool,
}

pub(crate) struct Fired {
    pub(crate) rule: Text,
    pub(crate) enforced: Verdicts,
    pub(crate) not_enforced: Count,
    pub(crate) latest: u64,
}

impl Decisions {
    pub(super) fn take(&mut self, place: Stamp, event: &Event, decided: &Decided) -> Rc<Call> {
        let observed = decided.not_enforced.as_ref();
        let decision = Rc::new(DecisionRow {
            place,
            id: event.decision_id.as_ref().map(Text::name),
            verdict: decided.verdict,
            call: Rc::new(Call::of(event, decided)),
            rule: decided.rule.as_ref().map(Text::name),
            reason: (decided.reason.as_ref().filter(|_| !decided.erased)).map(Text::prose),
            used_approval: decided.verdict == Verdict::Allow && decided.approval_id.is_some(),
            not_enforced: observed.map(|it| (it.verdict(), Text::name(it.rule()))),
        });
        self.latest.push_latest(Rc::clone(&decision));
        if decided.verdict != Verdict::Allow {
            self.stopped.push_latest(Rc::clone(&decision));
            let rule = decided.rule.as_deref().unwrap_or_default();
            self.fire(rule, place, |fired| fired.enforced.add_one(decided.verdict));
        }
        if let Some(objection) = observed {
            self.not_enforced.push_latest(Rc::clone(&decision));
            self.fire(objection.rule(), place, |fired| {
                fired.not_enforced.add_one();
            });
        }
        Rc::clone(&decision.call)
    }

    /// The busiest first.
    pub(crate) fn rules(&self) -> Vec<&Fired> {
        let mut rules: Vec<_> = self.rules.values().collect();
        rules.sort_by_key(|it| Reverse((it.enforced.total(), it.not_enforced, it.latest)));
        rules
    }

    fn fire(&mut self, rule: &str, place: Stamp, count: impl FnOnce(&mut Fired)) {
        let key = Digest::of(rule);
        if self.rules.len() == MAX_RULES && !self.rules.contains_key(&key) {
            return self.under_other_rules.add_one();
        }
        let fired = self.rules.entry(key).or_insert_with(|| Fired {
            rule: Text::name(rule),
            enforced: Verdicts::default(),
            not_enforced: Count(0),
            latest: 0,
        });
        fired.latest = place.sequence;
        count(fired);
    }
}

impl Fired {
    /// In the order of the table's columns.
    pub(crate) fn counts(&self) -> [Count; 4] {
        let Verdicts {
            escalate,
            deny,
            halt,
            ..
        } = self.enforced;
        [escalate, deny, halt, self.not_enforced]
    }
}

impl Call {
    fn of(event: &Event, decided: &Decided) -> Self {
        let named = |name: &String| (!name.is_empty()).then(|| Text::name(name));
        let argument =
            |(key, value): (&str, &Value)| (Text::name(key), Text::value(value.to_string()));
        let run = event.run.as_ref();
        Self {
            agent: Text::name(&event.agent),
            run: run
                .filter(|run| **run != standing_run(&event.agent))
                .and_then(named),
            server: named(&decided.server),
            tool: named(&decided.tool),
            is_erased: decided.erased,
            args: match &decided.args {
                _ if decided.erased => List::default(),
                Value::Object(args) => {
                    List::first(args.iter().map(|(key, value)| (&**key, value)), argument)
                }
                Value::Null => List::default(),
                other => List::first([("args", other)], argument),
            },
        }
    }
}
