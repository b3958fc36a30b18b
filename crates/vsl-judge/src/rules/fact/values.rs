//! The values that a run holds for one fact, and what it only counts once it is full.
//!
//! The writer says on the chain which values are repeats and which find no room. So the fold keeps
//! and counts the same, whatever has been erased.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize, Serializer};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;
use vsl_ledger::values::Ranges;

use super::memory::FactChange;
use crate::expression::Rest;
use crate::mask::holds_mask;
use crate::model::{is_default, size};
use crate::said::{NOT_KEPT, Origin, Said, Trace, VisitCell};
use crate::stored::fingerprint;

/// A fact is full at either limit. Its different values then have both to themselves.
const MAX_FACT_VALUES: usize = 10_000;

pub(super) const MAX_FACT_BYTES: usize = 1 << 20;

/// All but `stored` follows from that, and is made again when a value is erased.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Stored")]
pub(crate) struct Remembered {
    stored: Stored,
    pub(super) values: Vec<Value>,
    all: Room,
    different: Room,
    pub(super) has_masks: bool,
    /// A record of version 1 added text that only looks like a mask.
    has_lookalikes: bool,
    pub(super) has_erased: bool,
    /// By the fingerprint of either form, the places of the values that were added as distinct.
    seen: BTreeMap<Digest, usize>,
    /// By the same, every value, with the allow that added all its copies, if one did.
    holders: BTreeMap<Digest, Option<u64>>,
    /// By a value's place, the allow that alone added it, which may be judged again.
    owners: BTreeMap<usize, u64>,
    /// Why it cannot be known.
    pub(super) fault: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    additions: Vec<Addition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    full: Option<Unkept>,
}

/// What a full fact has been given, and does not hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Unkept {
    /// How many values, of those that were not added as distinct.
    count: u64,
    /// A new value has found no room. No new one is kept after it.
    #[serde(default, skip_serializing_if = "is_default")]
    has_others: bool,
    /// Some were added as distinct, so they cannot be counted: they may repeat each other.
    #[serde(default, skip_serializing_if = "is_default")]
    is_inexact: bool,
    /// The first entry with one of those, which makes the list longer by one at least.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    uncounted: Option<u64>,
}

/// What one entry added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct Addition {
    values: Said<Vec<Value>>,
    #[serde(default, skip_serializing_if = "is_default")]
    distinct: bool,
    /// The entry is the allow itself, and not its outcome.
    #[serde(default, skip_serializing_if = "is_default")]
    is_allow: bool,
    /// Its record is of version 1, which had no masks.
    #[serde(default, skip_serializing_if = "is_default")]
    is_unmasked: bool,
    /// The places of the values that go when the fact is full.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    spare: Ranges,
    /// Those are all.
    #[serde(default, skip_serializing_if = "is_default")]
    is_spare: bool,
}

/// What some values take up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Room {
    values: usize,
    bytes: usize,
}

impl Remembered {
    /// What it does not hold; `None` if `values` is the whole list.
    pub(super) fn rest(&self) -> Option<Rest> {
        let unkept = self.stored.full?;
        let least = (unkept.count).saturating_add(unkept.uncounted.is_some().into());
        let are_repeats = !unkept.has_others;
        (least > 0 || !are_repeats).then_some(Rest {
            least,
            is_exact: !unkept.is_inexact,
            are_repeats,
        })
    }

    /// What rules may read of it, less the values that only the allow at `sequence` added, of which
    /// `spare` were not needed.
    pub(super) fn without(&self, sequence: u64, spare: u64) -> Self {
        // An allow from before the run was ended is in no count.
        let first = self.stored.additions.first();
        let is_counted = first.is_some_and(|it| it.values.from.sequence <= sequence);
        let full = self.stored.full.map(|unkept| Unkept {
            count: (unkept.count).saturating_sub(if is_counted { spare } else { 0 }),
            // What it left out may be all that was.
            uncounted: unkept.uncounted.filter(|it| *it != sequence),
            ..unkept
        });
        Self {
            values: (self.values.iter().enumerate())
                .filter(|(place, _)| self.owners.get(place) != Some(&sequence))
                .map(|(_, value)| value.clone())
                .collect(),
            has_masks: self.has_masks,
            fault: self.fault.clone(),
            stored: Stored {
                additions: Vec::new(),
                full,
            },
            ..Self::default()
        }
    }

    /// Says on the chain what only the values could tell.
    pub(super) fn foresee(&self, change: &mut FactChange) {
        let Ok(Some(values)) = change.values() else {
            return;
        };
        let (mut all, mut different) = (self.all, self.different);
        let mut has_room = self.stored.full.is_none_or(|it| !it.has_others);
        let (mut repeats, mut overflows) = (Ranges::default(), Ranges::default());
        let likenesses = self.likenesses(&values, change);
        for ((place, value), likeness) in (0..).zip(&values).zip(likenesses) {
            if !change.distinct || likeness == Likeness::New {
                all.take(value);
            }
            match likeness {
                Likeness::Repeat => repeats.insert(place),
                Likeness::Second => {}
                Likeness::New => {
                    different.take(value);
                    has_room &= !different.is_too_much();
                    if !has_room {
                        overflows.insert(place);
                    }
                }
            }
        }
        change.fills = self.stored.full.is_none() && all.is_too_much();
        change.is_spare = repeats.count() + overflows.count() == values.len() as u64;
        (change.repeats, change.overflows) = (repeats, overflows);
    }

    /// Takes the `clear` values of `change`, if they are still there.
    pub(super) fn take(
        &mut self,
        change: &FactChange,
        clear: Option<Vec<Value>>,
        (from, is_allow): (Origin, bool),
        version: u32,
    ) {
        // Any other fault may be a hole that goes when the fact is full.
        if version == 1 && self.fault.is_some() {
            return;
        }
        let is_believed = version > 1 && clear.as_ref().is_none_or(|it| self.bears_out(change, it));
        let mut addition = Addition {
            values: from.said(clear, change.twin.clone()),
            distinct: change.distinct,
            is_allow,
            is_unmasked: version == 1,
            spare: Ranges::default(),
            is_spare: is_believed && change.is_spare,
        };
        if is_believed {
            addition.spare = change.spare();
            if change.fills || !change.overflows.is_empty() {
                self.fill();
            }
        }
        if let Some(unkept) = &mut self.stored.full {
            unkept.count = unkept.count.saturating_add(addition.count());
            if is_believed && !change.overflows.is_empty() {
                unkept.has_others = true;
                unkept.is_inexact |= change.distinct;
                let first = change.distinct.then_some(from.sequence);
                unkept.uncounted = unkept.uncounted.or(first);
            }
        }
        let needs_all = self.stored.full.is_none() && !change.distinct;
        let is_kept = (needs_all && !(addition.is_spare && addition.spare.is_empty()))
            || addition.drop_spare();
        if is_kept && (self.add(&addition) || !from.is_on_chain) {
            self.has_erased |= addition.values.clear.is_none();
            self.stored.additions.push(addition);
        }
    }

    pub(super) fn traces(&self) -> impl Iterator<Item = Trace> {
        self.stored.additions.iter().map(|it| it.values.trace())
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        let forms = |it: &Addition| (it.values.clear.is_some(), it.values.twin.is_some());
        let mut has_changed = false;
        for addition in &mut self.stored.additions {
            let before = forms(addition);
            visit(&mut addition.values);
            has_changed |= before != forms(addition);
        }
        if has_changed {
            *self = std::mem::take(&mut self.stored).into();
        }
    }

    /// Gives up its repeats for a count of them.
    fn fill(&mut self) {
        if self.stored.full.is_some() {
            return;
        }
        let mut stored = std::mem::take(&mut self.stored);
        let counts = stored.additions.iter().map(Addition::count);
        stored.full = Some(Unkept {
            count: counts.fold(0, u64::saturating_add),
            ..Unkept::default()
        });
        stored.additions.retain_mut(Addition::drop_spare);
        *self = stored.into();
    }

    fn likenesses(&self, values: &[Value], change: &FactChange) -> Vec<Likeness> {
        let mut met = BTreeSet::new();
        let likeness = |(index, value)| {
            let prints = prints(value, change.twin.as_ref(), index);
            let is_owned = prints.iter().find_map(|it| {
                if change.distinct {
                    Some(self.owners.contains_key(self.seen.get(it)?))
                } else {
                    self.holders.get(it).map(Option::is_some)
                }
            });
            match (met.insert(prints), is_owned) {
                (false, _) | (_, Some(false)) => Likeness::Repeat,
                (true, Some(true)) => Likeness::Second,
                (true, None) => Likeness::New,
            }
        };
        values.iter().enumerate().map(likeness).collect()
    }

    /// Whether `change` is right to call these of its `values` spare, so that it can hide none.
    fn bears_out(&self, change: &FactChange, values: &[Value]) -> bool {
        let (spare, length) = (change.spare(), values.len() as u64);
        let are_repeats = || {
            let mut likenesses = (0..).zip(self.likenesses(values, change));
            likenesses.all(|(place, it)| it == Likeness::Repeat || !change.repeats.contains(place))
        };
        spare.end() <= length
            && (!change.is_spare || spare.count() == length)
            && (change.repeats.is_empty() || self.fault.is_some() || are_repeats())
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
            let (next, prints) = (self.values.len(), prints(value, twin.as_ref(), index));
            if addition.distinct {
                if let Some(place) = prints.iter().find_map(|it| self.seen.get(it)) {
                    if self.owners.get(place) != owner.as_ref() {
                        has_changed |= self.owners.remove(place).is_some();
                    }
                    continue;
                }
                self.seen.extend(prints.iter().map(|it| (*it, next)));
            }
            let is_masked = holds_mask(value);
            let is_lookalike = is_masked && addition.is_unmasked && clear.is_some();
            self.has_masks |= is_masked && !is_lookalike;
            self.has_lookalikes |= is_lookalike;
            let holder = prints.iter().find_map(|it| self.holders.get(it)).copied();
            if holder.is_none() {
                self.different.take(value);
            }
            // A true mask is no repeat of text that looks like it.
            if !is_lookalike {
                let holder = owner.filter(|_| holder.is_none_or(|it| it == owner));
                (self.holders).extend(prints.into_iter().map(|it| (it, holder)));
            }
            self.owners.extend(owner.map(|owner| (next, owner)));
            self.all.take(value);
            self.values.push(value.clone());
            has_changed = true;
        }
        if self.has_masks && self.has_lookalikes {
            self.fault = Some("it holds both masks and older text that looks like one".to_owned());
        } else if addition.is_unmasked && self.all.is_too_much() {
            self.fault = Some(format!(
                "it outgrew the limit of {MAX_FACT_VALUES} values or {MAX_FACT_BYTES} bytes"
            ));
        }
        has_changed
    }
}

/// How a value stands to those that a fact holds.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    New,
    /// One allow alone has added it. That allow's retry reads the fact without its own copy, so
    /// this one must be kept too.
    Second,
    Repeat,
}

impl Addition {
    /// How many of its values are only counted in a full fact.
    fn count(&self) -> u64 {
        if self.distinct { 0 } else { self.spare.count() }
    }

    /// Returns whether any value is left.
    fn drop_spare(&mut self) -> bool {
        let (spare, Said { clear, twin, .. }) = (std::mem::take(&mut self.spare), &mut self.values);
        for values in [clear, twin].into_iter().flatten() {
            let all = (0..).zip(std::mem::take(values));
            values.extend(all.filter_map(|(place, it)| (!spare.contains(place)).then_some(it)));
        }
        !self.is_spare
    }
}

impl Room {
    fn take(&mut self, value: &Value) {
        self.values += 1;
        self.bytes += size(value);
    }

    fn is_too_much(self) -> bool {
        self.values > MAX_FACT_VALUES || self.bytes > MAX_FACT_BYTES
    }
}

impl From<Stored> for Remembered {
    fn from(stored: Stored) -> Self {
        let mut remembered = Self::default();
        for addition in &stored.additions {
            remembered.add(addition);
        }
        Self {
            has_erased: (stored.additions.iter()).any(|it| it.values.clear.is_none()),
            stored,
            ..remembered
        }
    }
}

impl Serialize for Remembered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

/// The fingerprints of `value`, and of the one at `index` among its `twins`.
fn prints(value: &Value, twins: Option<&Vec<Value>>, index: usize) -> Vec<Digest> {
    let forms = [value]
        .into_iter()
        .chain(twins.and_then(|it| it.get(index)));
    forms.map(fingerprint::of_value).collect()
}
