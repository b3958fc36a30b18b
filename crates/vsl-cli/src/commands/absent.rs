//! Which values a ledger lacks, and which its records account for.

use std::collections::BTreeMap;

use vsl_ledger::Entry;
use vsl_ledger::values::{Doomed, Opened, Ranges, Removal};

/// What one pass over a ledger found.
#[derive(Default)]
pub(super) struct Absent {
    /// For each part, the entries that commit to it and do not have it.
    pub(super) parts: Doomed,
    /// By sequence.
    pub(super) removals: BTreeMap<u64, Removal>,
    /// The archived entries whose keyed digests are in its seal.
    pub(super) sealed_twins: Ranges,
}

/// What some records have taken away.
#[derive(Default)]
pub(super) struct Removed {
    /// What must be in no copy.
    pub(super) doomed: Doomed,
    /// Those entries, and the ones that a repair has named.
    pub(super) excused: Ranges,
    /// The entries whose keyed digests a record says have gone, though they were once kept.
    pub(super) released: Ranges,
}

impl Absent {
    pub(super) fn take(&mut self, entry: &Entry) {
        if let Some(seal) = entry.seal() {
            for (sequence, values) in seal.state_values() {
                self.note(sequence, &values);
                self.sealed_twins
                    .add(&values.json.keyed.map(|_| sequence).into_iter().collect());
            }
            let carried = seal
                .entries_from(0)
                .filter(|it| it.values().keyed.is_some());
            self.sealed_twins
                .add(&carried.map(|it| it.sequence()).collect());
        }
        self.note(entry.sequence(), &entry.opened());
        self.removals
            .extend(Removal::of(entry).map(|it| (entry.sequence(), it)));
    }

    /// The entries that lack values for which `removed` gives no reason.
    pub(super) fn unexplained(&self, removed: &Removed) -> Ranges {
        let mut lacking = self.parts.said.clone();
        lacking.add(&self.parts.keyed);
        lacking.without(&removed.excused)
    }

    fn note(&mut self, sequence: u64, values: &Opened<'_>) {
        if values.lacks_said() {
            self.parts.said.insert(sequence);
        }
        if values.lacks_keyed() {
            self.parts.keyed.insert(sequence);
        }
    }
}

impl Removed {
    /// Keyed digests are doomed only once a record says that they are destroyed: until then, a rule
    /// may need them.
    pub(super) fn by(removals: &BTreeMap<u64, Removal>) -> Self {
        let (mut removed, mut pending, mut still_kept) =
            (Self::default(), BTreeMap::new(), Ranges::default());
        for (sequence, removal) in removals {
            match removal {
                Removal::Erased(erased) => {
                    removed.doomed.said.add(erased);
                    pending.insert(*sequence, erased);
                }
                Removal::Lost(lost) => removed.excused.add(lost),
                Removal::Destroyed {
                    entries,
                    kept,
                    released,
                } => {
                    for (_, erased) in pending.extract_if(..*entries, |_, _| true) {
                        removed.doomed.keyed.add(erased);
                    }
                    still_kept.add(kept);
                    still_kept.remove(released);
                    removed.released.add(released);
                }
            }
        }
        removed.doomed.keyed.add(&removed.released);
        removed.doomed.keyed.remove(&still_kept);
        removed.excused.add(&removed.doomed.said);
        removed.excused.add(&removed.released);
        removed
    }
}
