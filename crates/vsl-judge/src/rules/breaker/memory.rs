//! Each breaker's circuits, which count failures in a row.

use serde::{Deserialize, Serialize};
use vsl_limits::Report;

use super::Breaker;
use crate::expression::Expression;
use crate::model::{Field, is_default};
use crate::rules::{
    Blinding, Compared, Counters, Effects, FoldEvent, Forgotten, Gaps, Held, HeldMut,
    MemoryOutline, OutcomeRecord, OutcomeUse, Rule, RuleKey, RuleMemory, RuleOutline, Run,
    Settling, Succession, Written, doubt_of_keys, key_basis, masked_doubt_of_keys, renew,
};
use crate::said::{Need, VisitNeed};
use crate::table::Among;

/// On record with an allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BreakerUse {
    pub(crate) key: RuleKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) probe: bool,
    pub(crate) rule: String,
}

/// On record with an outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BreakerReport {
    pub(crate) key: RuleKey,
    pub(crate) report: Report,
    pub(crate) rule: String,
}

pub(super) struct Circuits;

impl RuleMemory for Circuits {
    fn outline(&self, rule: &Rule, private: &[Field], outline: &mut RuleOutline) {
        outline.memory = Breaker::of(rule).map(|breaker| MemoryOutline::Breaker {
            config: breaker.config,
            basis: key_basis(&breaker.by, private),
        });
    }

    fn note_error(&self, _: &Rule, _: &str, _: &mut Effects) {}

    fn settle(&self, settling: &Settling<'_>, record: &mut OutcomeRecord) {
        for BreakerUse { key, rule, .. } in &settling.effects.breakers {
            let Some(breaker) = settling.rule(rule).and_then(Breaker::of) else {
                continue;
            };
            let report = match &breaker.counts {
                _ if settling.ok => Report::Success,
                Some(counts) if settling.bindings.truth(counts) == Ok(false) => Report::Ignored,
                _ => Report::Failure,
            };
            let (key, rule) = (key.clone(), rule.clone());
            record.breakers.push(BreakerReport { key, report, rule });
        }
    }

    fn fold(&self, event: FoldEvent<'_>, held: &mut HeldMut<'_>) {
        let (breakers, now) = (&mut held.counters.breakers, held.now);
        let sequence = held.entry.sequence();
        match event {
            FoldEvent::Allow { effects, .. } => {
                for used in effects.breakers.iter().filter(|used| used.probe) {
                    if let Some(circuits) = breakers.get_mut(&used.rule) {
                        circuits.change(&used.key, held.origin, |_, it| {
                            it.start_probe(sequence, now);
                            true
                        });
                    }
                }
            }
            FoldEvent::Outcome { outcome, .. } => {
                for BreakerReport { key, report, rule } in &outcome.breakers {
                    if let Some(circuits) = breakers.get_mut(rule)
                        && circuits.has_counted(outcome.decision)
                    {
                        circuits.change(key, held.origin, |config, circuit| {
                            circuit.record(*config, now, outcome.decision, *report);
                            !circuit.is_clear()
                        });
                    }
                }
            }
            FoldEvent::Activation { next, carried, .. } => {
                renew(breakers, next, carried, sequence, |memory| match memory {
                    MemoryOutline::Breaker { config, basis } => Some((*config, basis)),
                    MemoryOutline::Limit { .. } | MemoryOutline::Loop { .. } => None,
                });
            }
            FoldEvent::Forget(what) => {
                if let Forgotten::Breaker { rule, key } = what
                    && let Some(circuits) = breakers.get_mut(rule)
                {
                    circuits.remove(key.as_ref());
                }
            }
        }
    }

    fn blind(&self, written: &mut Written<'_>, blinding: &Blinding<'_>) {
        let Blinding {
            held,
            key: store,
            key_since,
            sequence,
        } = blinding;
        let blind = |rule: &str, key: &mut RuleKey, decision: u64| {
            // Under a twin that nothing can match, a failure would count for nobody.
            key.twin.take_if(|_| decision < *key_since);
            if let Some(circuits) = held.counters.breakers.get(rule) {
                circuits.blind(key, store, *sequence, decision);
            }
        };
        match written {
            Written::Allow { effects, .. } => {
                (effects.breakers.iter_mut())
                    .for_each(|it| blind(&it.rule, &mut it.key, *sequence));
            }
            Written::Outcome(outcome) => (outcome.breakers.iter_mut())
                .for_each(|it| blind(&it.rule, &mut it.key, outcome.decision)),
        }
    }

    fn needs(&self, held: &Held<'_>, among: Among<'_>, visit: VisitNeed<'_>) {
        for (rule, circuits) in &held.counters.breakers {
            let need = Need::Circuit(rule.clone());
            circuits.traces(among, |_| true, |it| visit(&need, it));
        }
    }

    fn has_erased(
        &self,
        name: &str,
        key: Option<&str>,
        counters: &Counters,
        _: Option<&Run>,
    ) -> bool {
        counters
            .breakers
            .get(name)
            .is_some_and(|it| it.may_be_erased(key))
    }

    fn need_of_key(&self, held: &Held<'_>) -> Option<String> {
        let mut breakers = held.counters.breakers.iter();
        let (rule, _) = breakers.find(|(_, it)| it.hidden().next().is_some())?;
        Some(format!(
            "the breaker `{rule}` cannot find its failures; to do without them, run `vsl clear {rule}`"
        ))
    }

    fn is_lost(&self, name: &str, held: &Held<'_>, next: &Succession<'_>) -> bool {
        let circuits = (held.counters.breakers.get(name)).filter(|_| next.drops_any());
        let mut circuits = circuits.into_iter().flat_map(|it| it.slots().all());
        circuits.any(|(slot, it)| !it.held.is_clear() && next.drops(&it.label(&slot)))
    }

    fn reset_words(&self) -> (&'static str, &'static str) {
        ("failures of", "reset to zero")
    }

    fn clearing(
        &self,
        name: &str,
        only: Option<&str>,
        held: &Held<'_>,
    ) -> Option<(Forgotten, bool)> {
        let circuits = held.counters.breakers.get(name);
        let key = only.and_then(|only| circuits?.named(only));
        let is_held = only.map_or_else(
            || circuits.is_some_and(|it| !it.slots().is_empty()),
            |_| key.is_some(),
        );
        Some((
            Forgotten::Breaker {
                rule: name.to_owned(),
                key,
            },
            is_held,
        ))
    }

    fn outcome_use(&self, rule: &Rule) -> OutcomeUse {
        let counts = Breaker::of(rule).and_then(|it| it.counts.as_ref());
        OutcomeUse {
            is_affected: true,
            digests_result: false,
            terms: vec![counts.map(Expression::to_string)],
        }
    }

    fn believe(&self, settling: &Settling<'_>, reported: &OutcomeRecord, due: &mut OutcomeRecord) {
        for due in &mut due.breakers {
            if !reported.ok
                && settling.reads_result(&due.rule)
                && let Some(said) = reported.breakers.iter().find(|it| it.rule == due.rule)
            {
                due.report = said.report;
            }
        }
    }

    fn doubt(&self, rule: &Rule, gaps: &Gaps<'_>) -> Option<String> {
        doubt_of_keys(rule, gaps)
    }

    fn masked_doubt(&self, rule: &Rule, compared: &Compared<'_>) -> Option<&'static str> {
        masked_doubt_of_keys(rule, compared)
    }
}
