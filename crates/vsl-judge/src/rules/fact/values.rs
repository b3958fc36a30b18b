//! The values that a run holds for each fact.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use super::memory::FactChange;
use crate::mask::holds_mask;
use crate::model::{is_default, size};
use crate::rules::Run;
use crate::said::{NOT_KEPT, Origin, Said, Trace, VisitCell};
use crate::stored::fingerprint;

/// What one fact may hold in one run. Past either, reading it is an error for that run.
const MAX_FACT_VALUES: usize = 10_000;

pub(crate) const MAX_FACT_BYTES: usize = 1 << 20;

/// All but `additions` follows from those, and is made again when one is erased.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Vec<Addition>")]
pub(crate) struct Remembered {
    additions: Vec<Addition>,
    values: Vec<Value>,
    bytes: usize,
    has_masks: bool,
    /// A record of version 1 added text that only looks like a mask.
    has_lookalikes: bool,
    /// By the fingerprint of either form, the places of the values that were added as distinct.
    seen: BTreeMap<Digest, usize>,
    /// By a value's place, the allow that alone added it, which may be judged again.
    owners: BTreeMap<usize, u64>,
    /// Why it cannot be known.
    fault: Option<String>,
}

/// What one entry added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Addition {
    values: Said<Vec<Value>>,
    #[serde(default, skip_serializing_if = "is_default")]
    distinct: bool,
    /// The entry is the allow itself, and not its outcome.
    #[serde(default, skip_serializing_if = "is_default")]
    is_allow: bool,
    /// Its record is of version 1, which had no masks.
    #[serde(default, skip_serializing_if = "is_default")]
    is_unmasked: bool,
}

impl Run {
    pub(crate) fn fact(&self, name: &str) -> Result<&[Value], String> {
        match self.facts.get(name) {
            None => Ok(&[]),
            Some(
                Err(why)
                | Ok(Remembered {
                    fault: Some(why), ..
                }),
            ) => Err(format!(
                "the fact `{name}` is unknown for the rest of this run: {why}"
            )),
            Some(Ok(remembered)) => Ok(&remembered.values),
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
        let mut additions = self.facts.values().flatten().flat_map(|it| &it.additions);
        additions.any(|it| it.values.clear.is_none())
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
            fault: fact.fault.clone(),
            ..Remembered::default()
        };
        let facts = (self.facts.iter())
            .map(|(name, fact)| (name.clone(), fact.as_ref().map(less).map_err(String::clone)));
        let mut run = Self::default();
        (run.facts, run.loops) = (facts.collect(), self.loops.clone());
        Some(run)
    }

    /// `is_allow` says whether the entry `from` is the allow itself, and not its outcome.
    pub(super) fn remember(
        &mut self,
        change: &FactChange,
        from: Origin,
        is_allow: bool,
        version: u32,
    ) {
        self.facts_changed
            .insert(change.rule.clone(), from.sequence);
        let fact =
            (self.facts.entry(change.rule.clone())).or_insert_with(|| Ok(Remembered::default()));
        let Ok(remembered @ Remembered { fault: None, .. }) = fact else {
            return;
        };
        match change.values() {
            Ok(_) if change.overflows => *fact = Err(overflow()),
            // Its twin may be gone too, since no memory needed that.
            Ok(None) if change.is_known => {}
            Ok(clear) => {
                let addition = Addition {
                    values: from.said(clear, change.twin.clone()),
                    distinct: change.distinct,
                    is_allow,
                    is_unmasked: version == 1,
                };
                let has_changed = remembered.add(&addition);
                if has_changed || !(change.is_known || from.is_on_chain) {
                    remembered.additions.push(addition);
                }
            }
            Err(why) => *fact = Err(why),
        }
    }
}

impl Remembered {
    /// Says on the chain what only the values could tell: whether `change` adds nothing, or too much.
    pub(super) fn foresee(&self, change: &mut FactChange) {
        let (Ok(Some(values)), Some(twins)) = (change.values(), &change.twin) else {
            return;
        };
        let (mut new, mut is_known) = (BTreeMap::new(), true);
        for (index, (value, twin)) in values.iter().zip(twins).enumerate() {
            let prints = change
                .distinct
                .then(|| [value, twin].map(fingerprint::of_value));
            match prints.iter().flatten().find_map(|it| self.seen.get(it)) {
                Some(place) => is_known &= !self.owners.contains_key(place),
                None => drop(new.insert(prints.ok_or(index), size(value))),
            }
        }
        change.is_known = is_known && new.is_empty();
        change.overflows = is_too_much(
            self.values.len() + new.len(),
            self.bytes + new.values().sum::<usize>(),
        );
    }

    pub(super) fn traces(&self) -> impl Iterator<Item = Trace> {
        self.additions.iter().map(|it| it.values.trace())
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        let forms = |it: &Addition| (it.values.clear.is_some(), it.values.twin.is_some());
        let mut has_changed = false;
        for addition in &mut self.additions {
            let before = forms(addition);
            visit(&mut addition.values);
            has_changed |= before != forms(addition);
        }
        if has_changed {
            *self = std::mem::take(&mut self.additions).into();
        }
    }

    /// Returns whether anything changed.
    fn add(&mut self, addition: &Addition) -> bool {
        let Said { from, clear, twin } = &addition.values;
        let Some(values) = clear.as_ref().or(twin.as_ref()) else {
            self.fault.get_or_insert_with(|| NOT_KEPT.to_owned());
            return true;
        };
        let (owner, mut has_changed) = (addition.is_allow.then_some(from.sequence), false);
        for (index, value) in values.iter().enumerate() {
            let next = self.values.len();
            if addition.distinct {
                let forms = [value]
                    .into_iter()
                    .chain(twin.as_ref().and_then(|it| it.get(index)));
                let prints: Vec<_> = forms.map(fingerprint::of_value).collect();
                if let Some(place) = prints.iter().find_map(|it| self.seen.get(it)) {
                    if self.owners.get(place) != owner.as_ref() {
                        has_changed |= self.owners.remove(place).is_some();
                    }
                    continue;
                }
                self.seen.extend(prints.into_iter().map(|it| (it, next)));
            }
            self.owners.extend(owner.map(|owner| (next, owner)));
            self.bytes += size(value);
            if holds_mask(value) {
                let is_lookalike = addition.is_unmasked && clear.is_some();
                self.has_masks |= !is_lookalike;
                self.has_lookalikes |= is_lookalike;
            }
            self.values.push(value.clone());
            has_changed = true;
        }
        if self.has_masks && self.has_lookalikes {
            self.fault = Some("it holds both masks and older text that looks like one".to_owned());
        } else if is_too_much(self.values.len(), self.bytes) {
            self.fault = Some(overflow());
        }
        has_changed
    }
}

impl From<Vec<Addition>> for Remembered {
    fn from(additions: Vec<Addition>) -> Self {
        let mut remembered = Self::default();
        for addition in &additions {
            remembered.add(addition);
        }
        Self {
            additions,
            ..remembered
        }
    }
}

impl Serialize for Remembered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.additions.serialize(serializer)
    }
}

fn is_too_much(values: usize, bytes: usize) -> bool {
    values > MAX_FACT_VALUES || bytes > MAX_FACT_BYTES
}

fn overflow() -> String {
    format!("it outgrew the limit of {MAX_FACT_VALUES} values or {MAX_FACT_BYTES} bytes")
}
