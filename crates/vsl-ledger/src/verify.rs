//! Verifies a whole ledger in one pass and constant memory.

use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};

use crate::chain::{End, Wanted, follow};
use crate::line::LineReader;
use crate::store::{Source, StoreError};
use crate::{Break, Checkpoint, Cursor, Entry, Spelling, Torn};

/// Checks every entry's hash, sequence and link, and that the chain holds the store's own
/// [tip](crate::store::Sidecar::Tip).
///
/// Whoever can cut a chain, or hash all of it anew, can remove that tip too. Only a [`Checkpoint`]
/// kept elsewhere shows this; `vsl-proof` signs and checks those.
pub fn verify(store: &(impl Source + ?Sized)) -> Result<Verification, StoreError> {
    scan(store, Wanted::Chain, |_| {})
}

/// Like [`verify`], and visits each entry up to the first break, with the values beside it.
pub fn read(
    store: &(impl Source + ?Sized),
    visit: impl FnMut(&Entry),
) -> Result<Verification, StoreError> {
    scan(store, Wanted::Values, visit)
}

fn scan(
    store: &(impl Source + ?Sized),
    wanted: Wanted,
    mut visit: impl FnMut(&Entry),
) -> Result<Verification, StoreError> {
    let (mut cursor, mut lost) = (Cursor::default(), Checkpoint::furthest_kept_by(store)?);
    let end = follow(
        store,
        &mut LineReader::new(),
        &mut cursor,
        None,
        wanted,
        |entry, _| {
            // An old snapshot may name an entry that has been archived since.
            lost.take_if(|tip| entry.seal().is_some_and(|it| tip.sequence() < it.entries()));
            lost.take_if(|tip| *tip == entry.checkpoint());
            visit(entry);
        },
    )?;
    let (broken, torn) = match end {
        End::Reached { lines, torn } => (lost.map(|tip| Break::cut(lines, tip)), torn),
        End::Broken(at) => (Some(at), None),
        End::Moved => (None, None),
    };
    Ok(Verification {
        cursor,
        broken,
        torn,
    })
}

/// What verifying a ledger found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Verification {
    cursor: Cursor,
    broken: Option<Break>,
    torn: Option<Torn>,
}

impl Verification {
    /// Whether every whole line verified. An interrupted last write is no break.
    pub fn is_intact(&self) -> bool {
        self.broken.is_none()
    }

    /// How many of the [entries](Self::entries) were not read, because a seal stands for them.
    pub fn archived(&self) -> u64 {
        self.cursor.archived
    }

    /// How many entries verified, or lie before the seal.
    pub fn entries(&self) -> u64 {
        self.cursor.entries()
    }

    /// The last entry that verified.
    pub fn tip(&self) -> Option<Checkpoint> {
        self.cursor.tip
    }

    /// Where the chain fails.
    pub fn broken(&self) -> Option<&Break> {
        self.broken.as_ref()
    }

    /// The interrupted write at the end, which the next writer will repair.
    pub fn torn(&self) -> Option<&Torn> {
        self.torn.as_ref()
    }

    /// The ledger's spelling. Any but [`Spelling::Python`] can be read and not extended.
    pub fn spelling(&self) -> Spelling {
        self.cursor.spelling
    }
}

impl Serialize for Verification {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.is_intact())?;
        map.serialize_entry("entries", &self.entries())?;
        if self.archived() > 0 {
            map.serialize_entry("archived", &self.archived())?;
        }
        if let Some(broken) = &self.broken {
            map.serialize_entry("line", &broken.line())?;
            map.serialize_entry("reason", &broken.flaw.to_string())?;
        }
        if let Some(torn) = &self.torn {
            map.serialize_entry("interrupted_write", torn)?;
        }
        map.serialize_entry("tip", &self.tip())?;
        map.serialize_entry("spelling", &self.spelling())?;
        map.end()
    }
}
