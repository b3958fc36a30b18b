//! The last entry that a store has been told of. A chain that lacks it was cut or replaced.

use super::{Sidecar, Source, StoreError, Transaction};
use crate::Checkpoint;

/// How a checkpoint's JSON starts, in a tip and near the start of a snapshot. That has two copies, so
/// that damage to one is not taken for a cut.
const START: &str = r#"{"sequence":"#;

impl Checkpoint {
    /// The [tip](Sidecar::Tip) that `source` keeps, or else its snapshot's. One that a crash has
    /// damaged is ignored.
    pub fn kept_by(source: &(impl Source + ?Sized)) -> Result<Option<Self>, StoreError> {
        match Self::named_in(source, Sidecar::Tip)? {
            None => Self::named_in(source, Sidecar::Snapshot),
            tip => Ok(tip),
        }
    }

    /// The later of the tip and the snapshot's tip. A restore may have replaced only one of them.
    pub(crate) fn furthest_kept_by(
        source: &(impl Source + ?Sized),
    ) -> Result<Option<Self>, StoreError> {
        let snapshot = Self::named_in(source, Sidecar::Snapshot)?;
        let both = snapshot
            .into_iter()
            .chain(Self::named_in(source, Sidecar::Tip)?);
        Ok(both.max_by_key(Self::sequence))
    }

    fn named_in(
        source: &(impl Source + ?Sized),
        sidecar: Sidecar,
    ) -> Result<Option<Self>, StoreError> {
        Ok(source.load(sidecar)?.and_then(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            let mut copies = text.match_indices(START).take(2).filter_map(|(at, _)| {
                let mut values = serde_json::Deserializer::from_str(text.get(at..)?).into_iter();
                values.next()?.ok()
            });
            let first: Self = copies.next()?;
            copies.all(|it| it == first).then_some(first)
        }))
    }

    /// Makes this the store's [tip](Sidecar::Tip), once `transaction` is committed.
    pub fn keep_in(&self, transaction: &mut dyn Transaction) {
        // A number and a digest always have a JSON form.
        transaction.keep(Sidecar::Tip, &serde_json::to_vec(self).unwrap_or_default());
    }
}
