//! Reads any number of lines in bounded memory.

use std::ops::ControlFlow;

use crate::fault::DbError;

/// A line and its position.
pub(crate) type Row = (u64, Vec<u8>);

/// Is given each row in turn, and may stop the reading.
pub(crate) type Visit<'a> = dyn FnMut(&Row) -> ControlFlow<()> + 'a;

/// Lines to fetch, or the values of as many entries. It ends at about `bytes`.
#[derive(Clone, Copy)]
pub(crate) struct Page {
    pub(crate) from: u64,
    pub(crate) lines: i64,
    pub(crate) bytes: i64,
}

impl Page {
    /// Holds nothing, since it lies beyond every ledger's end.
    pub(crate) const NONE: Self = Self::small(u64::MAX);

    /// For the start of a read, since most reads want only a line or two.
    pub(crate) const fn small(from: u64) -> Self {
        Self {
            from,
            lines: 8,
            bytes: 64 << 10,
        }
    }

    pub(crate) const fn full(from: u64) -> Self {
        Self {
            from,
            lines: 2048,
            bytes: 4 << 20,
        }
    }
}

/// Visits the lines before `end`, from those of `first` on. No fetch is under way during a visit,
/// so a visitor may itself read.
pub(crate) fn visit_until(
    end: u64,
    first: Vec<Row>,
    mut fetch: impl FnMut(Page) -> Result<Vec<Row>, DbError>,
    visit: &mut Visit<'_>,
) -> Result<(), DbError> {
    let mut rows = first;
    loop {
        let next = rows.last().ok_or(DbError::Shrunk)?.0 + 1;
        let mut wanted = rows.iter().take_while(|(position, _)| *position < end);
        if wanted.try_for_each(&mut *visit).is_break() || next >= end {
            return Ok(());
        }
        rows = fetch(Page::full(next))?;
    }
}
