//! A run's facts, as rules read them and the fold adds to them.

use vsl_ledger::json::Value;

use super::{FactChange, Remembered};
use crate::expression::Rest;
use crate::rules::{Allowed, Run};
use crate::said::Origin;

impl Run {
    /// The whole list, or why that cannot be known.
    pub(crate) fn fact(&self, name: &str) -> Result<&[Value], String> {
        match self.kept(name)? {
            (values, None) => Ok(values),
            (_, Some(_)) => Err(format!("`facts.{name}`: {}", Rest::UNKNOWN)),
        }
    }

    /// The values that a fact holds, and what it has besides if it is full.
    pub(crate) fn kept(&self, name: &str) -> Result<(&[Value], Option<Rest>), String> {
        match self.facts.get(name) {
            None => Ok((&[], None)),
            Some(
                Err(why)
                | Ok(Remembered {
                    fault: Some(why), ..
                }),
            ) => Err(format!(
                "the fact `{name}` is unknown for the rest of this run: {why}"
            )),
            Some(Ok(remembered)) => Ok((&remembered.values, remembered.rest())),
        }
    }

    /// The facts that have a mask among their values.
    pub(crate) fn masked_facts(&self) -> impl Iterator<Item = (&str, &[Value])> {
        self.facts.iter().filter_map(|(name, fact)| {
            let fact =
                (fact.as_ref().ok()).filter(|fact| fact.has_masks && fact.fault.is_none())?;
            Some((name.as_str(), fact.values.as_slice()))
        })
    }

    /// Whether some fact has lost a value in clear.
    pub(crate) fn has_erased_facts(&self) -> bool {
        self.facts.values().flatten().any(|it| it.has_erased)
    }

    /// The facts that an entry after `sequence` has changed.
    pub(crate) fn changed_since(&self, sequence: u64) -> impl Iterator<Item = &String> {
        self.facts_changed
            .iter()
            .filter(move |(_, at)| **at > sequence)
            .map(|(fact, _)| fact)
    }

    /// How many values a fact has; `None` if it cannot be known.
    pub(crate) fn length_of(&self, fact: &str) -> Option<usize> {
        self.fact(fact).ok().map(<[Value]>::len)
    }

    /// The run as rules would read it without the values that only `allow` added, so that a retry is
    /// not stopped by its own first attempt. `None` if it added to no fact.
    pub(crate) fn without(&self, allow: &Allowed) -> Option<Self> {
        if allow.facts.is_empty() {
            return None;
        }
        let facts = self.facts.iter().map(|(name, fact)| {
            let spare = allow.spare.get(name).copied().unwrap_or_default();
            let less = fact.as_ref().map(|it| it.without(allow.permit, spare));
            (name.clone(), less.map_err(String::clone))
        });
        let mut run = Self::default();
        (run.facts, run.loops) = (facts.collect(), self.loops.clone());
        Some(run)
    }

    /// Notes in each of `changes` what the fold of `run` must be told.
    pub(crate) fn foresee(run: Option<&Self>, changes: &mut [FactChange]) {
        for change in changes {
            let fact = run.and_then(|it| it.facts.get(&change.rule)?.as_ref().ok());
            fact.unwrap_or(&Remembered::default()).foresee(change);
        }
    }

    /// `is_allow` says whether the entry `from` is the allow itself, and not its outcome.
    pub(super) fn remember(
        &mut self,
        change: &FactChange,
        from: Origin,
        is_allow: bool,
        version: u32,
    ) {
        self.facts_since.get_or_insert(from.sequence);
        self.facts_changed
            .insert(change.rule.clone(), from.sequence);
        let fact =
            (self.facts.entry(change.rule.clone())).or_insert_with(|| Ok(Remembered::default()));
        let Ok(remembered) = fact else {
            return;
        };
        match change.values() {
            Ok(clear) => remembered.take(change, clear, (from, is_allow), version),
            Err(why) => *fact = Err(why),
        }
    }
}
