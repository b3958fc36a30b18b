//! The values that a run holds for each fact.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;
use vsl_ledger::{Digest, Entry};

use super::memory::FactChange;
use crate::mask::holds_mask;
use crate::model::{size, version_of};
use crate::rules::Run;
use crate::stored::fingerprint;

/// What one fact may hold in one run. Past either, reading it is an error for that run.
const MAX_FACT_VALUES: usize = 10_000;

pub(crate) const MAX_FACT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remembered {
    values: Vec<Value>,
    bytes: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_masks: bool,
    /// A record of version 1 added text that only looks like a mask.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_lookalikes: bool,
    /// By fingerprint, the places of the values that were added as distinct.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    seen: BTreeMap<Digest, usize>,
    /// By a value's place, the allow that alone added it, which may be judged again.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    owners: BTreeMap<usize, u64>,
}

impl Run {
    pub(crate) fn fact(&self, name: &str) -> Result<&[Value], String> {
        match self.facts.get(name) {
            None => Ok(&[]),
            Some(Ok(remembered)) => Ok(&remembered.values),
            Some(Err(why)) => Err(format!(
                "the fact `{name}` is unknown for the rest of this run: {why}"
            )),
        }
    }

    /// The facts that have a mask among their values.
    pub(crate) fn masked_facts(&self) -> impl Iterator<Item = (&str, &[Value])> {
        self.facts.iter().filter_map(|(name, fact)| {
            let fact = fact.as_ref().ok().filter(|fact| fact.has_masks)?;
            Some((name.as_str(), fact.values.as_slice()))
        })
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

    /// The run as rules would read it without the values that only the allow at `sequence` added, so
    /// that a retry is not stopped by its own first attempt. `None` if that allow added none.
    pub(crate) fn without(&self, sequence: u64) -> Option<Self> {
        let mut known = self.facts.values().flatten();
        if !known.any(|fact| fact.owners.values().any(|owner| *owner == sequence)) {
            return None;
        }
        let less = |fact: &Remembered| Remembered {
            values: (fact.values.iter().enumerate())
                .filter(|(place, _)| fact.owners.get(place) != Some(&sequence))
                .map(|(_, value)| value.clone())
                .collect(),
            has_masks: fact.has_masks,
            ..Remembered::default()
        };
        let facts = (self.facts.iter())
            .map(|(name, fact)| (name.clone(), fact.as_ref().map(less).map_err(String::clone)));
        let mut run = Self::default();
        (run.facts, run.loops, run.texts) =
            (facts.collect(), self.loops.clone(), self.texts.clone());
        Some(run)
    }

    /// `is_allow` says whether `entry` is the allow itself, and not its outcome.
    pub(crate) fn remember(&mut self, change: &FactChange, entry: &Entry, is_allow: bool) {
        let sequence = entry.sequence();
        self.facts_changed.insert(change.rule.clone(), sequence);
        let owner = is_allow.then_some(sequence);
        let fact = self
            .facts
            .entry(change.rule.clone())
            .or_insert_with(|| Ok(Remembered::default()));
        if let Some(why) = fact
            .as_mut()
            .ok()
            .and_then(|remembered| remembered.add(change, owner, entry).err())
        {
            *fact = Err(why);
        }
    }
}

impl Remembered {
    fn add(
        &mut self,
        change: &FactChange,
        owner: Option<u64>,
        entry: &Entry,
    ) -> Result<(), String> {
        if let Some(why) = &change.error {
            return Err(why.clone());
        }
        let values = match change.exact.as_deref().map(str::parse) {
            None => change.add.clone(),
            Some(Ok(Value::Array(values))) => values,
            Some(_) => return Err("its record cannot be read".to_owned()),
        };
        for value in values {
            let next = self.values.len();
            if change.distinct {
                let place = *self
                    .seen
                    .entry(fingerprint::of_value(&value))
                    .or_insert(next);
                if place != next {
                    if self.owners.get(&place) != owner.as_ref() {
                        self.owners.remove(&place);
                    }
                    continue;
                }
            }
            self.owners.extend(owner.map(|owner| (next, owner)));
            self.bytes += size(&value);
            if holds_mask(&value) {
                let is_mask = version_of(entry) > 1;
                self.has_masks |= is_mask;
                self.has_lookalikes |= !is_mask;
            }
            self.values.push(value);
        }
        if self.has_masks && self.has_lookalikes {
            return Err("it holds both masks and older text that looks like one".to_owned());
        }
        if self.values.len() > MAX_FACT_VALUES || self.bytes > MAX_FACT_BYTES {
            return Err(format!(
                "it outgrew the limit of {MAX_FACT_VALUES} values or {MAX_FACT_BYTES} bytes"
            ));
        }
        Ok(())
    }
}
