//! Reads any number of lines in bounded memory.

use std::ops::ControlFlow;

use vsl_ledger::store::{Line, Visit};

use crate::fault::DbError;

/// A line and its position.
pub(crate) type Row = (u64, Vec<u8>);

/// Lines to fetch. The one that crosses `bytes` is the last.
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
        let wanted = rows.iter().take_while(|(position, _)| *position < end);
        if visit_each(wanted, visit).is_break() || next >= end {
            return Ok(());
        }
        rows = fetch(Page::full(next))?;
    }
}

pub(crate) fn visit_each<'a>(
    mut rows: impl Iterator<Item = &'a Row>,
    visit: &mut Visit<'_>,
) -> ControlFlow<()> {
    rows.try_for_each(|(position, line)| visit(Line::new(*position, line)))
}
