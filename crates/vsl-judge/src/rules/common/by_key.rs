//! A rule's memory for each value of its `by`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::keys::{HIDDEN_KEY, is_of_names};
use super::outline::{MemoryOutline, RuleOutlines};
use super::rule_key::RuleKey;
use crate::mask::{Masking, Purpose};
use crate::model::{Key, is_default};
use crate::said::{Blind as _, NOT_KEPT, Origin, Said, Trace, VisitCell};
use crate::table::{Among, Mark, Named, Row, Sweep, Table, Tag, VisitTable};

/// How a key is shown once it has been erased. Its alias and a bracket follow.
pub(super) const ERASED_KEY: &str = "[erased key ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "C: Serialize + for<'a> Deserialize<'a>")]
pub(crate) struct ByKey<C, T: Row> {
    pub(crate) config: C,
    /// The sequence at which counting began. Outcomes of earlier decisions do not touch it.
    since: u64,
    /// Whether the keys are made of more than names.
    has_aliases: bool,
    /// By slot: the key if it is made of names, and otherwise its alias.
    slots: Table<String, Slot<T>>,
}

/// What is held under one key.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slot<T> {
    pub(crate) held: T,
    /// What its alias stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<Said<String>>,
    /// It has no alias, and its key is a digest under the store's key.
    #[serde(default, skip_serializing_if = "is_default")]
    is_hidden: bool,
}

impl<T> Slot<T> {
    /// Its key, as people are shown it.
    pub(crate) fn label(&self, slot: &str) -> String {
        self.key.as_ref().map_or_else(
            || slot.to_owned(),
            |it| (it.clear.clone()).unwrap_or_else(|| format!("{ERASED_KEY}{slot}]")),
        )
    }
}

impl<T: Row> Row for Slot<T> {
    fn marks(&self) -> Vec<Mark> {
        let clear = self.key.as_ref().and_then(|it| it.clear.as_ref());
        let is_hidden = self.is_hidden || clear.is_some_and(|it| it.starts_with(HIDDEN_KEY));
        let mut marks = self.held.marks();
        marks.extend(self.name_marks().chain(Mark::flag(Tag::Keyed, is_hidden)));
        marks
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        self.key.iter_mut().for_each(|it| visit(it));
    }
}

impl<T: Row> Named for Slot<T> {
    type Name = String;

    fn name(&self) -> Option<&Said<String>> {
        self.key.as_ref()
    }

    fn bytes(name: &String) -> &[u8] {
        name.as_bytes()
    }
}

impl<C, T: Row + Default> ByKey<C, T> {
    /// Whether the decision at this sequence was counted here.
    pub(crate) fn has_counted(&self, decision: u64) -> bool {
        self.since < decision
    }

    pub(crate) fn slots(&self) -> &Table<String, Slot<T>> {
        &self.slots
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.slots.has_erased()
    }

    /// Whether the key `text` may be one that was erased.
    pub(crate) fn may_be_erased(&self, text: Option<&str>) -> bool {
        self.has_erased() && text.is_none_or(|it| self.find(it, None).is_none())
    }

    /// What is held under keys that a power cut took, and that may be the key `text`.
    pub(crate) fn strays(&self, text: &str, key: Option<&Key>) -> Vec<Arc<Slot<T>>> {
        self.older_with(Tag::Void, || self.find(text, key))
            .collect()
    }

    /// The slot of the key `text` and what that holds, if it has one.
    pub(crate) fn find(&self, text: &str, key: Option<&Key>) -> Option<(String, Arc<Slot<T>>)> {
        let text = text.to_owned();
        if self.has_aliases {
            self.slots.find(&text, key)
        } else {
            self.slots.get(&text).map(|held| (text, held))
        }
    }

    /// What is held under the key `text`. It fails if that may be one that `is_live` and whose key
    /// is lost. A replay goes on, since it lacks what the writer had.
    pub(crate) fn get(
        &self,
        text: &str,
        masking: Masking<'_>,
        is_live: impl Fn(&T) -> bool,
    ) -> Result<Option<Arc<Slot<T>>>, String> {
        let own = self.find(text, masking.key);
        if masking.purpose == Purpose::Record
            && (self.older_with(Tag::Hole, || own.clone())).any(|it| is_live(&it.held))
        {
            return Err(format!("it cannot tell which key is whose: {NOT_KEPT}"));
        }
        Ok(own.map(|(_, held)| held))
    }

    /// What is held under keys that only the store's key can recognise.
    pub(crate) fn hidden(&self) -> impl Iterator<Item = Arc<Slot<T>>> {
        self.slots.tagged(Tag::Keyed).map(|(_, held)| held)
    }

    /// What is left of the key of each that `is_live`.
    pub(crate) fn traces(
        &self,
        among: Among<'_>,
        is_live: impl Fn(&T) -> bool,
        mut visit: impl FnMut(Trace),
    ) {
        if self.has_aliases {
            let live = self.slots.among(among).filter(|(_, it)| is_live(&it.held));
            live.for_each(|(_, it)| it.key.iter().for_each(|key| visit(key.trace())));
        }
    }

    /// Gives `key` its alias and its twin, for the entry with `sequence` that counts `decision`.
    pub(crate) fn blind(&self, key: &mut RuleKey, store: &Key, sequence: u64, decision: u64) {
        // An earlier policy may have made its key of anything.
        if self.has_aliases || !self.has_counted(decision) {
            key.twin = (key.text.as_ref().and_then(|it| it.blind(store))).or(key.twin.take());
            key.alias = self.alias_of(key).or(key.alias).or(Some(sequence));
        }
    }

    /// The slot of a key on record.
    pub(crate) fn slot_of(&self, key: &RuleKey) -> Option<String> {
        if self.has_aliases {
            self.alias_of(key).or(key.alias).map(|it| it.to_string())
        } else {
            key.text.clone()
        }
    }

    /// Alters what is held under a key on record, if anything is.
    pub(crate) fn alter(&mut self, key: &RuleKey, alter: impl FnOnce(&C, &mut T)) {
        if let Some(slot) = self.slot_of(key) {
            (self.slots).alter(&slot, |it| alter(&self.config, &mut it.held));
        }
    }

    /// Changes what is held under a key that the entry `from` names. It is forgotten unless `change`
    /// returns true.
    pub(crate) fn change(
        &mut self,
        key: &RuleKey,
        from: Origin,
        change: impl FnOnce(&C, &mut T) -> bool,
    ) {
        let said = (self.has_aliases).then(|| from.said(key.text.clone(), key.twin.clone()));
        let (alias, moved) = said.as_ref().map(|it| self.enter(key, it)).unzip();
        let name = alias.as_deref().unwrap_or(key.text());
        self.slots.change(name, |slot| {
            let own = slot.get_or_insert_with(|| Slot {
                held: moved.flatten().unwrap_or_default(),
                key: None,
                is_hidden: said.is_none() && name.starts_with(HIDDEN_KEY),
            });
            // No erasure leaves a value without its twin, so that is a torn write, and replaces nothing.
            let is_whole = |it: &Said<_>| it.twin.is_some() || (from.is_on_chain && !it.is_hole());
            if own.key.is_none() || said.as_ref().is_some_and(is_whole) {
                own.key = said;
            }
            slot.take_if(|it| !change(&self.config, &mut it.held));
        });
    }

    /// Forgets one key, or all.
    pub(crate) fn remove(&mut self, key: Option<&RuleKey>) {
        match key.map(|it| self.slot_of(it)) {
            Some(slot) => drop(slot.map(|it| self.slots.remove(&it))),
            None => self.slots = Table::default(),
        }
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, is_over: impl Fn(&C, &T) -> bool) {
        (self.slots).sweep(sweep, |it| is_over(&self.config, &it.held));
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.slots);
    }

    /// The key that a person means by `label`, as it goes on record. It has no twin, so it must be
    /// one that is held.
    pub(crate) fn named(&self, label: &str) -> Option<RuleKey> {
        let erased = || {
            let slot = label.strip_prefix(ERASED_KEY)?.strip_suffix(']')?;
            let held = self.slots.get(slot).filter(|it| it.label(slot) == label)?;
            Some((slot.to_owned(), held))
        };
        let (slot, _) = self.find(label, None).or_else(erased)?;
        Some(RuleKey {
            alias: slot.parse().ok().filter(|_| self.has_aliases),
            ..label.to_owned().into()
        })
    }

    /// The slots with this tag whose key may be that of `own`, or any key if there is none. A key gets
    /// a new alias once its twin has gone, and a corrected clock can revive the old.
    fn older_with(
        &self,
        tag: Tag,
        own: impl FnOnce() -> Option<(String, Arc<Slot<T>>)>,
    ) -> impl Iterator<Item = Arc<Slot<T>>> {
        let own = self.slots.has(tag).then(own).flatten();
        let own = own.and_then(|(slot, _)| slot.parse::<u64>().ok());
        let is_older =
            move |slot: &str| own.is_none_or(|own| slot.parse().is_ok_and(|it: u64| it < own));
        (self.slots.tagged(tag)).filter_map(move |(slot, held)| is_older(&slot).then_some(held))
    }

    fn alias_of(&self, key: &RuleKey) -> Option<u64> {
        let (slot, _) = (self.slots).find_either(key.text.as_ref(), key.twin.as_ref())?;
        slot.parse().ok()
    }

    /// The alias under which `key` counts from now on, and what it held under another.
    fn enter(&mut self, key: &RuleKey, said: &Said<String>) -> (String, Option<T>) {
        let known = self.alias_of(key);
        // A record cannot take over what is plainly another key's.
        let is_free = |alias: u64| {
            let slot = self.slots.get(&alias.to_string());
            slot.is_none_or(|it| it.key.as_ref().is_none_or(|own| own.clear.is_none()))
        };
        let stated =
            (key.alias).filter(|it| said.clear.is_none() || known == Some(*it) || is_free(*it));
        let alias = stated.or(known).unwrap_or(said.from.sequence);
        // Its writer saw the old total lapse, which a corrected clock has brought back.
        let old = known.filter(|old| *old != alias);
        let moved = old.and_then(|old| self.slots.remove(&old.to_string()));
        (alias.to_string(), moved.map(|it| it.held))
    }
}

/// Leaves in `held` one memory for each rule of `next` that has a `config`: the old one under that
/// config if it is `carried`, and otherwise an empty one that begins at the sequence `since`.
pub(crate) fn renew<C, T: Row>(
    held: &mut BTreeMap<String, ByKey<C, T>>,
    next: &RuleOutlines,
    carried: &dyn Fn(&str) -> bool,
    since: u64,
    config: impl Fn(&MemoryOutline) -> Option<(C, &[String])>,
) {
    let mut old = std::mem::take(held);
    for (name, rule) in next {
        let Some((config, by)) = rule.memory.as_ref().and_then(&config) else {
            continue;
        };
        let memory = match old.remove(name).filter(|_| carried(name)) {
            Some(old) => ByKey { config, ..old },
            None => ByKey {
                config,
                since,
                has_aliases: !is_of_names(by),
                slots: Table::default(),
            },
        };
        held.insert(name.clone(), memory);
    }
}
