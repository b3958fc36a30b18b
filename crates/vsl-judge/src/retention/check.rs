//! The audit of a ledger's values, and of its seal.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use vsl_ledger::Entry;
use vsl_ledger::seal::Seal;
use vsl_ledger::values::Ranges;
use vsl_limits::{Amount, Timestamp};

use crate::model::from_seconds;
use crate::record::Record;
use crate::state::State;
use crate::table::Among;

/// Finds the values that are missing or wrong, though no order erased them or none should have, and
/// those that are there though one did.
#[derive(Debug, Default)]
pub struct ValuesCheck {
    /// The ids of the entries that lack values, by sequence.
    lacking: BTreeMap<u64, String>,
    /// The sequence and the time of each entry that has values and has not expired.
    times: VecDeque<(u64, Timestamp)>,
    /// The ids of expiries that took younger values than they say.
    early: Vec<String>,
    /// What the seal lacks.
    unsealed: Ranges,
    /// The entries that have values in clear beside them.
    present: Ranges,
    has_any: bool,
}

impl ValuesCheck {
    /// For a ledger that is read with its archives, and so not from its `seal`.
    pub fn beside(seal: Option<&Seal>) -> Self {
        Self {
            unsealed: seal.map(Seal::lacking).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Takes the next entry that had authority. `state` is the fold with it, which is needed only
    /// once anything has been erased.
    pub fn take(&mut self, entry: &Entry, state: Option<&State>) {
        if let Some(seal) = entry.seal() {
            self.unsealed.add(&seal.lacking());
        }
        let values = entry.opened();
        self.has_any |= !entry.values().is_empty() && !entry.has_values_on_chain();
        if !values.commitments.is_empty() {
            self.times
                .push_back((entry.sequence(), from_seconds(entry.timestamp())));
        }
        if values.json.said.is_some() && !entry.has_values_on_chain() {
            self.present.insert(entry.sequence());
        }
        if values.lacks_any() {
            self.lacking
                .insert(entry.sequence(), entry.entry_id().into_owned());
        }
        let Some(state) = state.filter(|it| it.retention.changed == entry.sequence()) else {
            return;
        };
        if let Ok(Some(Record::Expiry(expiry))) = Record::of(entry) {
            let expired = self
                .times
                .partition_point(|(sequence, _)| *sequence < expiry.entries);
            let mut expired = self.times.drain(..expired);
            if expired.any(|(sequence, time)| state.time.corrected(sequence, time) > expiry.until) {
                self.early.push(entry.entry_id().into_owned());
            }
            self.lacking = self.lacking.split_off(&expiry.entries);
        }
    }

    /// Whether any values lay beside the entries.
    pub fn has_met_any(&self) -> bool {
        self.has_any
    }

    /// The entries at fault. `state` is the whole ledger's, if it was folded.
    pub fn finish(mut self, state: Option<&State>) -> Vec<String> {
        let Some(state) = state else {
            return self.lacking.into_values().collect();
        };
        let mut lost = self.unsealed.without(&state.retention.erased);
        lost.add(&state.retention.lost);
        // An archive is erased only when it is given.
        let live = (state.retention.archived..u64::MAX).into();
        lost.add(
            &self
                .present
                .within(&live)
                .within(&state.retention.destroyed()),
        );
        state.needs(Among::All, state.now(), &mut |_, trace| {
            // With its archives, a ledger is read without the twins that only its seal keeps.
            let sequence = trace.from.sequence;
            if trace.is_hole
                && sequence >= state.retention.archived
                && state.retention.kept.contains(sequence)
            {
                lost.insert(sequence);
            }
        });
        let name = |it| {
            self.lacking
                .remove(&it)
                .unwrap_or_else(|| format!("entry {it}"))
        };
        let mut faults: Vec<_> = lost.ranges().flatten().map(name).collect();
        faults.append(&mut self.early);
        faults
    }
}

impl State {
    /// Whether `seal` restricts as this state does. Values count only where both still have them.
    pub fn agrees_with(&self, seal: &Seal) -> bool {
        Self::of_seal(seal).is_ok_and(|sealed| {
            let now = self.now().min(sealed.now());
            let (own, its) = (self.clone().texts(), sealed.clone().texts());
            self.restrictions(now) == sealed.restrictions(now)
                && its
                    .iter()
                    .all(|(from, texts)| own.get(from).is_none_or(|it| texts.is_subset(it)))
        })
    }

    /// Its values in clear, by the entry that they came from.
    fn texts(mut self) -> BTreeMap<u64, BTreeSet<String>> {
        let mut texts = BTreeMap::<_, BTreeSet<_>>::new();
        self.cells(Among::All, &mut |cell| {
            if let Some(text) = cell.text() {
                texts
                    .entry(cell.origin().sequence)
                    .or_default()
                    .insert(text.to_string());
            }
        });
        texts
    }

    fn restrictions(&self, now: Timestamp) -> impl PartialEq + use<'_> {
        let own = self.halts.own_from(String::new()).map(|(_, it)| it);
        let halts = own.chain(self.halts.foreign());
        let halts: Vec<_> = halts.map(|it| (it.record().cloned(), it.scope)).collect();
        let totals = self.counters.limits.iter().map(|(rule, limit)| {
            let used = limit
                .slots()
                .all()
                .map(|(_, it)| it.held.total.used(limit.config, now));
            let mut used: Vec<_> = used.filter(|it| *it > Amount::ZERO).collect();
            used.sort();
            (rule, used)
        });
        let circuits = self
            .counters
            .breakers
            .iter()
            .map(|(rule, it)| (rule, it.slots().len()));
        let runs = self.runs.live(now).map(|(name, run)| {
            let rejected: BTreeSet<_> = run.rejected.iter().map(|it| it.id.clone()).collect();
            (
                name,
                (
                    run.facts.keys().cloned().collect::<Vec<_>>(),
                    rejected,
                    run.prohibitions().clone(),
                    run.started,
                ),
            )
        });
        let remembered = (self.runs.remembered_from(0, now)).map(|it| (it.request.id, it.rules));
        let approved = self
            .approvals
            .live(now)
            .map(|it| (it.id.clone(), it.standing));
        (
            (
                &self.policy,
                self.secret,
                halts,
                &self.retention.hold,
                &self.retention.erased,
            ),
            (
                totals.collect::<Vec<_>>(),
                circuits.collect::<Vec<_>>(),
                runs.collect::<Vec<_>>(),
            ),
            (
                approved.collect::<Vec<_>>(),
                remembered.collect::<Vec<_>>(),
                self.grants.live(now).collect::<Vec<_>>(),
                self.unauthorised,
            ),
        )
    }
}
