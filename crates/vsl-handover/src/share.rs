//! Keeps one sender from filling the table. `share[sender]` holds what its rows take up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use vsl_cstl::Quoted;
use vsl_governor::extension::{Hearing, Ruling};

use crate::table::{HEAD, Table as _, key};

/// How far past its share an agent may go to rotate its key.
const ROTATION_MARGIN: Size = Size(1_000, 128 << 10);
/// The room that is kept free in the table for rotations.
const RESERVE: Size = Size(100_000, 16 << 20);

/// Rows, and the bytes of their keys and values.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Size(usize, usize);

/// How much room a message may ask for.
#[derive(Clone, Copy)]
pub(crate) enum RoomNeeded {
    Ordinary,
    Rotation,
    /// It frees more than it adds.
    Revocation,
}

/// The rows that one message sets or removes.
#[derive(Default)]
pub(crate) struct Changes(BTreeMap<String, Option<String>>);

impl Changes {
    pub(crate) fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.insert(key.into(), Some(value.into()));
    }

    pub(crate) fn remove(&mut self, key: impl Into<String>) {
        self.0.insert(key.into(), None);
    }

    /// Adds the changes to `ruling`, on the account of `owner`, if they fit.
    pub(crate) fn charge(
        mut self,
        owner: &str,
        need: RoomNeeded,
        hearing: &Hearing<'_>,
        ruling: Ruling,
    ) -> Result<Ruling, String> {
        let (mut added, mut freed) = (Size::default(), Size::default());
        for (key, value) in self.0.iter().filter(|(key, _)| *key != HEAD) {
            added = added.plus(Size::of(key, value.as_deref()));
            let old = hearing.table().size_of(key);
            freed = freed.plus(old.map_or_else(Size::default, |bytes| Size(1, bytes)));
        }
        let account = key("share", &[owner]);
        let used = hearing.read::<Size>(&account).unwrap_or_default();
        let used = used.plus(added).minus(freed);
        let (rows, bytes) = hearing.share();
        let share = Size(rows, bytes);
        let (rows, bytes) = hearing.room();
        let (is_within_share, leaves_reserve) = match need {
            RoomNeeded::Ordinary => (
                used.fits(share),
                added.plus(RESERVE).fits(Size(rows, bytes).plus(freed)),
            ),
            RoomNeeded::Rotation => (used.fits(share.plus(ROTATION_MARGIN)), true),
            RoomNeeded::Revocation => (true, true),
        };
        if !is_within_share {
            let (owner, Size(rows, bytes)) = (Quoted(owner), share);
            return Err(format!(
                "this would take {owner} past its share of handovers' memory: {rows} rows or {bytes} bytes, \
                 by the policy's capacity.extension_rows and extension_bytes"
            ));
        }
        if !leaves_reserve {
            return Err("handovers' memory is full, but for rotations and revocations".to_owned());
        }
        self.set(account, json!(used).to_string());
        let change = |ruling: Ruling, (key, value): (String, Option<String>)| match value {
            Some(value) => ruling.set(key, value),
            None => ruling.remove(key),
        };
        Ok(self.0.into_iter().fold(ruling, change))
    }
}

impl Size {
    fn of(key: &str, value: Option<&str>) -> Self {
        value.map_or_else(Self::default, |value| Self(1, key.len() + value.len()))
    }

    fn plus(self, more: Self) -> Self {
        Self(self.0.saturating_add(more.0), self.1.saturating_add(more.1))
    }

    fn minus(self, less: Self) -> Self {
        Self(self.0.saturating_sub(less.0), self.1.saturating_sub(less.1))
    }

    fn fits(self, room: Self) -> bool {
        self.0 <= room.0 && self.1 <= room.1
    }
}
