//! The records that take values away, as far as a reader who runs no governor needs them.

use super::Ranges;
use crate::json::Raw;
use crate::{Entry, Record};

/// What a record says has gone. Whether it had the authority shows only in a fold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    /// An `erasure` or an `expiry` of these entries.
    Erased(Ranges),
    /// A `repair`, of entries whose values a power cut took.
    Lost(Ranges),
    /// A `destroyed`: the store has carried out the orders among the first `entries`.
    Destroyed {
        /// How many entries those orders are among.
        entries: u64,
        /// The erased entries whose keyed digests had to stay.
        kept: Ranges,
        /// Those whose keyed digests were kept before, and have gone now.
        released: Ranges,
    },
}

impl Removal {
    /// What `entry` takes away, if anything. It reaches only the entries before it.
    pub fn of(entry: &Entry) -> Option<Self> {
        let Record::Current { kind, body, .. } = entry.record()? else {
            return None;
        };
        let ranges = |key| {
            let named: Ranges = serde_json::from_str(body.get(key)?.json()).ok()?;
            Some(named.within(&(0..entry.sequence()).into()))
        };
        let entries = || {
            let entries: u64 = body.get("entries").map(Raw::json)?.parse().ok()?;
            Some(entries.min(entry.sequence()))
        };
        match &*kind {
            "erasure" => ranges("records").map(Self::Erased),
            "expiry" => Some(Self::Erased((0..entries()?).into())),
            "repair" => ranges("without_values").map(Self::Lost),
            "destroyed" => Some(Self::Destroyed {
                entries: entries()?,
                kept: ranges("kept").unwrap_or_default(),
                released: ranges("released").unwrap_or_default(),
            }),
            _ => None,
        }
    }
}
