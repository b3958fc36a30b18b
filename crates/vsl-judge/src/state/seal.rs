//! The state as a seal holds it: without its values, which lie beside it to be erased one by one.

use std::collections::BTreeMap;

use uuid::Uuid;
use vsl_ledger::Entry;
use vsl_ledger::json::Raw;
use vsl_ledger::seal::Seal;
use vsl_ledger::values::{Parts, Values};

use super::{Index, State};
use crate::model::{Error, Key};
use crate::record::{ActivationRecord, fresh_salt};
use crate::table::Among;

impl State {
    /// Gets ready to judge or fold `entry`. It starts from the seal, if that is the first after one.
    pub fn resume_at(&mut self, entry: &Entry) -> Result<(), Error> {
        if let Some(seal) = entry.seal() {
            let mut sealed = Self::of_seal(seal)?;
            // Its maker knew the later ones, and a replay must meet them where the writers did.
            sealed.time.forget_corrections_from(seal.entries());
            sealed.time = self.time.resume(sealed.time, seal.entries());
            sealed.unordered_seal = Some(seal.digest());
            let has_members = sealed.members().is_some();
            sealed.index = self
                .index
                .is_some()
                .then(|| Index::after(seal, has_members));
            *self = sealed;
        }
        self.follow_version_of(entry);
        Ok(())
    }

    /// Its JSON, and its values by the entry that they came from: each part is a list, in the order
    /// in which they are visited. Values that were on the chain get their twins here.
    ///
    /// It sweeps nothing, since a fold that passes this entry does not.
    pub fn seal(
        mut self,
        key: &Key,
        fresh_id: fn() -> Uuid,
    ) -> Result<(String, BTreeMap<u64, Values>), Error> {
        self.unordered_seal = None;
        let is_own_key = self.key.is_none_or(|it| it == key.check_value());
        let mut taken: BTreeMap<u64, Vec<Parts<String>>> = BTreeMap::new();
        self.cells(Among::All, &mut |cell| {
            if std::mem::take(&mut cell.origin().is_on_chain) && is_own_key {
                cell.blind(key);
            }
            taken
                .entry(cell.origin().sequence)
                .or_default()
                .push(cell.take());
        });
        self.followers
            .iter_mut()
            .for_each(super::PendingFollowers::drop_reasons);
        self.retention.lacks_seals_twins = false;
        let salted = |(from, cells): (u64, Vec<Parts<String>>)| {
            let list = |part: fn(&Parts<String>) -> Option<&str>| {
                let items: Vec<_> = cells.iter().map(|it| part(it).unwrap_or("null")).collect();
                (cells.iter().any(|it| part(it).is_some()))
                    .then(|| format!("[{}]", items.join(",")))
            };
            let (said, keyed) = (
                list(|it| it.said.as_deref()),
                list(|it| it.keyed.as_deref()),
            );
            let json = Parts {
                said: said.as_deref(),
                keyed: keyed.as_deref(),
            };
            (!json.is_empty()).then(|| (from, Values::salted(json, fresh_salt(fresh_id))))
        };
        let json = serde_json::to_string(&self).map_err(|it| Error::Internal(it.to_string()))?;
        Ok((json, taken.into_iter().filter_map(salted).collect()))
    }

    /// An activation of the active policy, for a replay that starts after the real one.
    pub(crate) fn activation(&self) -> Option<ActivationRecord> {
        Some(ActivationRecord {
            by: Vec::new(),
            observed: Vec::new(),
            policy: self.policy.clone()?,
            reset: std::collections::BTreeSet::new(),
            secret: self.secret,
            signed: None,
        })
    }

    pub(crate) fn of_seal(seal: &Seal) -> Result<Self, Error> {
        let mut state: Self =
            serde_json::from_str(seal.state()).map_err(|error| Error::UnknownRecord {
                sequence: seal.entries(),
                why: format!("the state in the seal before it cannot be read: {error}"),
            })?;
        let mut lists = BTreeMap::new();
        for (from, values) in seal.state_values() {
            let retention = &mut state.retention;
            let is_erased = retention.erased.contains(from);
            if values.lacks_any() && !is_erased {
                retention.lost.insert(from);
            }
            if values.lacks_keyed() && (!is_erased || retention.kept.contains(from)) {
                retention.twinless.insert(from);
            }
            let parts = [values.json.said, values.json.keyed];
            lists.insert(
                from,
                parts.map(|it| Raw::new(it.unwrap_or_default()).items()),
            );
        }
        state.cells(Among::All, &mut |cell| {
            if let Some(lists) = lists.get_mut(&cell.origin().sequence) {
                let [said, keyed] = lists.each_mut().map(|it| it.next().map(Raw::json));
                cell.put(Parts { keyed, said });
            }
        });
        Ok(state)
    }
}
