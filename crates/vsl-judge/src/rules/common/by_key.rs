//! A rule's memory for each value of its `by`.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::keys::{HIDDEN_KEY, is_of_names};
use super::outline::{MemoryOutline, RuleOutlines};
use super::rule_key::RuleKey;
use super::runs::cap;
use crate::mask::{Masking, Purpose};
use crate::model::Key;
use crate::said::{Blind as _, Index, NOT_KEPT, Origin, Trace, VisitCell};

/// How many keys one rule may hold. An action that needs another is denied.
const MAX_KEYS: usize = cap(250_000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ByKey<C, T> {
    pub(crate) config: C,
    /// The sequence at which counting began. Outcomes of earlier decisions do not touch it.
    since: u64,
    /// By slot: the key if it is made of names, and otherwise its alias.
    held: BTreeMap<String, T>,
    /// What each alias stands for; `None` if the keys are made of names.
    aliases: Option<Index<String, ()>>,
}

impl<C, T: Default> ByKey<C, T> {
    /// Whether the decision at this sequence was counted here.
    pub(crate) fn has_counted(&self, decision: u64) -> bool {
        self.since < decision
    }

    pub(crate) fn len(&self) -> usize {
        self.held.len()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len() >= MAX_KEYS
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.aliases.as_ref().is_some_and(Index::has_erased)
    }

    /// Whether the key `text` may be one that was erased.
    pub(crate) fn may_be_erased(&self, text: Option<&str>) -> bool {
        self.has_erased() && text.is_none_or(|it| self.slot(it, None).is_none())
    }

    /// What is held under keys that a power cut took, and that may be the key `text`.
    pub(crate) fn strays(&self, text: &str, key: Option<&Key>) -> impl Iterator<Item = &T> {
        let aliases = self
            .aliases
            .as_ref()
            .filter(|it| it.voids_before(u64::MAX).next().is_some());
        let voids = aliases.map(|it| it.voids_before(it.find(text, key).unwrap_or(u64::MAX)));
        (voids.into_iter().flatten()).filter_map(|alias| self.at(&alias.to_string()))
    }

    /// The slot of the key `text`, if it has one.
    pub(crate) fn slot(&self, text: &str, key: Option<&Key>) -> Option<&str> {
        let alias = self
            .aliases
            .as_ref()
            .map(|it| Some(it.find(text, key)?.to_string()));
        let slot = alias.as_ref().map_or(Some(text), Option::as_deref)?;
        Some(self.held.get_key_value(slot)?.0)
    }

    pub(crate) fn at(&self, slot: &str) -> Option<&T> {
        self.held.get(slot)
    }

    /// What is held under the key `text`. It fails if that may be one that `is_live` and whose key
    /// is lost. A replay goes on, since it lacks what the writer had.
    pub(crate) fn get(
        &self,
        text: &str,
        masking: Masking<'_>,
        is_live: impl Fn(&T) -> bool,
    ) -> Result<Option<&T>, String> {
        let slot = self.slot(text, masking.key);
        let held = slot.and_then(|slot| self.at(slot));
        // A key gets a new alias once its twin has gone, and a corrected clock can revive the old.
        let may_be_own = |alias: u64| {
            let own = slot.and_then(|it| it.parse::<u64>().ok());
            own.is_none_or(|own| alias < own)
        };
        let mut holes = self.aliases.iter().flat_map(Index::holes);
        if masking.purpose == Purpose::Record
            && holes.any(|(alias, ())| {
                may_be_own(alias) && self.at(&alias.to_string()).is_some_and(&is_live)
            })
        {
            return Err(format!("it cannot tell which key is whose: {NOT_KEPT}"));
        }
        Ok(held)
    }

    /// Each with its key, as people are shown it.
    pub(crate) fn all(&self) -> impl Iterator<Item = (String, &T)> {
        self.held
            .iter()
            .map(|(slot, held)| (self.label(slot), held))
    }

    /// What is held under keys that only the store's key can recognise.
    pub(crate) fn hidden(&self) -> impl Iterator<Item = &T> {
        let clear = self.aliases.iter().flat_map(|it| hidden(it.in_clear()));
        let aliased = clear.filter_map(|alias| self.at(&alias.to_string()));
        aliased.chain(hidden(&self.held))
    }

    /// What is left of the key of each that `is_live`.
    pub(crate) fn traces(&self, is_live: impl Fn(&T) -> bool) -> impl Iterator<Item = Trace> {
        let all = self.aliases.iter().flat_map(Index::all);
        all.filter(move |(alias, ..)| self.at(&alias.to_string()).is_some_and(&is_live))
            .map(|(_, said, ())| said.trace())
    }

    /// Gives `key` its alias and its twin, for the entry with `sequence` that counts `decision`.
    pub(crate) fn blind(&self, key: &mut RuleKey, store: &Key, sequence: u64, decision: u64) {
        // An earlier policy may have made its key of anything.
        if self.aliases.is_some() || !self.has_counted(decision) {
            key.twin = (key.text.as_ref().and_then(|it| it.blind(store))).or(key.twin.take());
            key.alias = self.alias_of(key).or(key.alias).or(Some(sequence));
        }
    }

    /// The slot of a key on record.
    pub(crate) fn slot_of(&self, key: &RuleKey) -> Option<String> {
        match &self.aliases {
            None => key.text.clone(),
            Some(_) => self.alias_of(key).or(key.alias).map(|it| it.to_string()),
        }
    }

    pub(crate) fn get_mut(&mut self, key: &RuleKey) -> Option<&mut T> {
        self.slot_of(key).and_then(|slot| self.held.get_mut(&slot))
    }

    /// Changes what is held under a key that the entry `from` names.
    pub(crate) fn change(&mut self, key: &RuleKey, from: Origin, change: impl FnOnce(&C, &mut T)) {
        let alias = self.enter(key, from).map(|it| it.to_string());
        let slot = alias.as_deref().unwrap_or(key.text());
        match self.held.get_mut(slot) {
            Some(held) => change(&self.config, held),
            None => change(&self.config, self.held.entry(slot.to_owned()).or_default()),
        }
    }

    pub(crate) fn remove(&mut self, key: &RuleKey) {
        let Some(slot) = self.slot_of(key) else {
            return;
        };
        self.held.remove(&slot);
        if let Some((aliases, alias)) = self.aliases.as_mut().zip(slot.parse().ok()) {
            aliases.remove(alias);
        }
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&C, &T) -> bool) {
        self.held.retain(|_, held| keep(&self.config, held));
        if let Some(aliases) = &mut self.aliases {
            aliases.retain(|alias, ()| self.held.contains_key(&alias.to_string()));
        }
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        if let Some(aliases) = &mut self.aliases {
            aliases.cells(visit, |(), _| {});
        }
    }

    /// The key that a person means by `label`, as it goes on record. It has no twin, so it must be
    /// one that is held.
    pub(crate) fn named(&self, label: &str) -> Option<RuleKey> {
        let slot = self.held.keys().find(|slot| self.label(slot) == label)?;
        Some(RuleKey {
            alias: self.aliases.as_ref().and_then(|_| slot.parse().ok()),
            ..label.to_owned().into()
        })
    }

    fn label(&self, slot: &str) -> String {
        let Some(aliases) = &self.aliases else {
            return slot.to_owned();
        };
        let said = slot.parse().ok().and_then(|alias| aliases.get(alias));
        (said.and_then(|(it, ())| it.clear.clone()))
            .unwrap_or_else(|| format!("[erased key {slot}]"))
    }

    fn alias_of(&self, key: &RuleKey) -> Option<u64> {
        (self.aliases.as_ref()?).find_either(key.text.as_ref(), key.twin.as_ref())
    }

    /// Notes what `key` stands for, and gives its alias.
    fn enter(&mut self, key: &RuleKey, from: Origin) -> Option<u64> {
        let known = self.alias_of(key);
        let (aliases, said) = (
            self.aliases.as_mut()?,
            from.said(key.text.clone(), key.twin.clone()),
        );
        // A record cannot take over what is plainly another key's.
        let stated = key.alias.filter(|it| {
            said.clear.is_none() || aliases.get(*it).is_none_or(|(own, ())| own.clear.is_none())
        });
        let alias = stated.or(known).unwrap_or(from.sequence);
        // Its writer saw the old total lapse, which a corrected clock has brought back.
        if let Some(old) = known
            .filter(|old| *old != alias)
            .and_then(|old| self.held.remove(&old.to_string()))
        {
            self.held.entry(alias.to_string()).or_insert(old);
        }
        // No erasure leaves a value without its twin, so that is a torn write, and replaces nothing.
        let is_whole = said.twin.is_some() || (from.is_on_chain && !said.is_hole());
        if is_whole || aliases.get(alias).is_none() {
            aliases.insert(alias, said, ());
        }
        Some(alias)
    }
}

/// Leaves in `held` one memory for each rule of `next` that has a `config`: the old one under that
/// config if it is `carried`, and otherwise an empty one that begins at the sequence `since`.
pub(crate) fn renew<C, T>(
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
                held: BTreeMap::new(),
                aliases: (!is_of_names(by)).then(Index::default),
            },
        };
        held.insert(name.clone(), memory);
    }
}

/// What is held under keys that are digests under the store's key.
fn hidden<T>(held: &BTreeMap<String, T>) -> impl Iterator<Item = &T> {
    let from = held.range::<str, _>((Bound::Included(HIDDEN_KEY), Bound::Unbounded));
    from.take_while(|(key, _)| key.starts_with(HIDDEN_KEY))
        .map(|(_, it)| it)
}
