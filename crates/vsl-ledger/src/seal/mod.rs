//! What a ledger starts from once its first entries have moved to an archive.
//!
//! A seal is lines of text. The first is its header, whose SHA-256 an `archive` record on the live
//! chain holds. The rest are what the header commits to, and can be erased one by one.

mod excerpt;
mod peaks;
mod sealer;

pub use self::excerpt::{Excerpt, Part};
pub use self::peaks::{leaf_hash, node_hash, push_leaf};
pub use self::sealer::Sealer;
use crate::audit::OpenItems;
use crate::parts::{Doomed, Ranges, seal_lines};
pub use crate::sealed::Seal;
use crate::store::{Source, StoreError};
use crate::{Entry, Error};

impl Seal {
    /// The seal that `source` starts from, if it does. It is not checked against the chain.
    pub fn of(source: &(impl Source + ?Sized)) -> Result<Option<std::sync::Arc<Self>>, Error> {
        Ok(crate::chain::first_entry(source)?.and_then(|entry| entry.seal))
    }

    /// How many entries lie before the first that `source` has. No seal is read for that.
    pub fn entries_before(source: &(impl Source + ?Sized)) -> Result<u64, StoreError> {
        let first = crate::chain::first_from(source, &mut crate::line::LineReader::new(), 0)?;
        Ok(first.map_or(0, |(sequence, _)| sequence))
    }

    /// The seal in `bytes`, less its `doomed` values; `None` if it holds none of them.
    pub fn without(bytes: &[u8], doomed: &Doomed) -> Option<Vec<u8>> {
        seal_lines::without(bytes, doomed)
    }

    /// The archived entries that it carries, from the sequence `from` on.
    pub fn entries_from(&self, from: u64) -> impl Iterator<Item = Entry> {
        self.carried
            .range(from..)
            .filter_map(|(sequence, _)| self.entry(*sequence))
    }

    /// The archived entry with `sequence`, if it carries that.
    pub fn entry(&self, sequence: u64) -> Option<Entry> {
        let (line, values) = self.carried.get(&sequence)?;
        let entry: Entry = line.parse().ok()?;
        (self.header.carried.get(&sequence) == Some(&entry.entry_hash()))
            .then(|| entry.with_values(values.clone()))
    }

    /// The sequences for which it lacks an entry or values that its header commits to.
    pub fn lacking(&self) -> Ranges {
        let is_whole = |it: &u64| self.entry(*it).is_some_and(|it| !it.opened().lacks_any());
        let in_state = self.state_values().filter(|(_, it)| it.lacks_any());
        let carried = self.carries().filter(|it| !is_whole(it));
        in_state.map(|(it, _)| it).chain(carried).collect()
    }

    /// Whether it knows of archived entries with this decision id. It forgets a decision that no
    /// later entry can be part of.
    pub fn knows_decision(&self, id: &str) -> bool {
        OpenItems::of(self).is_none_or(|it| it.has_decision(id))
            || (self.entries_from(0)).any(|it| it.decision_id().is_some_and(|it| it == id))
    }
}

/// The bytes of the seal that `source` starts from, and how many entries it stands for.
pub fn seal_bytes(source: &(impl Source + ?Sized)) -> Result<Option<(u64, Vec<u8>)>, StoreError> {
    let (mut reader, mut found) = (crate::line::LineReader::new(), Ok(None));
    source.read(0, &mut |line| {
        match crate::chain::entry_on(&mut reader, line) {
            Ok(None) => return std::ops::ControlFlow::Continue(()),
            Ok(Some(entry)) if entry.sequence > 0 => {
                found = (line.seal(entry.sequence)).map(|it| Some((entry.sequence, it?)));
            }
            Ok(Some(_)) | Err(_) => {}
        }
        std::ops::ControlFlow::Break(())
    })?;
    found
}
