//! Cuts the lists of a status into pages.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use crate::model::Error;

/// However few rows a page shows, so many that it does not show may be passed on the way.
const MAX_PASSED: usize = 10_000;

/// A place in a list. It holds no value of users'.
pub(crate) type Position = (u64, String);

/// Which part of a status is wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Page {
    limit: usize,
    /// Where each list goes on that has not ended; `None` on the first page.
    after: Option<BTreeMap<String, Position>>,
    /// The name and the claims of the one person whose requests it shows.
    pub(crate) approver: Option<(String, Vec<String>)>,
}

impl Page {
    /// How many rows of each list the command and the server give, unless asked otherwise.
    pub const DEFAULT_LIMIT: usize = 100;

    /// Every row.
    pub const WHOLE: Self = Self::first(usize::MAX);

    /// The first `limit` rows of each list, and of each rule's totals or circuits.
    pub const fn first(limit: usize) -> Self {
        Self {
            limit,
            after: None,
            approver: None,
        }
    }

    /// Only the requests that this person [may answer](crate::status::Escalation::is_for), and of the
    /// policy only what they need for that.
    pub fn only_for(self, name: &str, claims: &[String]) -> Self {
        let approver = Some((name.to_owned(), claims.to_vec()));
        Self { approver, ..self }
    }

    /// As many rows again, after the status whose `next` this is.
    pub fn after(self, next: &str) -> Result<Self, Error> {
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let bytes: Option<Vec<u8>> = next.trim().as_bytes().chunks(2).map(byte).collect();
        let after = bytes.and_then(|it| serde_json::from_slice(&it).ok());
        let unfit = || Error::Refused("that is not the `next` of a status".to_owned());
        Ok(Self {
            after: Some(after.ok_or_else(unfit)?),
            ..self
        })
    }

    /// How many rows of each list it holds at most.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// What it was made [after](Self::after).
    pub fn cursor(&self) -> Option<String> {
        self.after.as_ref().map(spelling)
    }
}

/// Fills one page.
pub(crate) struct Pager<'a> {
    pub(crate) page: &'a Page,
    next: BTreeMap<String, Position>,
}

impl<'a> Pager<'a> {
    pub(crate) fn new(page: &'a Page) -> Self {
        Self {
            page,
            next: BTreeMap::new(),
        }
    }

    pub(crate) fn is_first(&self) -> bool {
        self.page.after.is_none()
    }

    /// This page's part of a list. `rows` gives it from a position on; `None` is not to be shown.
    pub(crate) fn take<T, I: Iterator<Item = (Position, Option<T>)>>(
        &mut self,
        list: &str,
        rows: impl FnOnce(Position) -> I,
    ) -> Vec<T> {
        self.take_until(list, rows, |_| false)
    }

    /// The same, but it ends early after the row at which it `is_heavy`.
    pub(crate) fn take_until<T, I: Iterator<Item = (Position, Option<T>)>>(
        &mut self,
        list: &str,
        rows: impl FnOnce(Position) -> I,
        mut is_heavy: impl FnMut(&T) -> bool,
    ) -> Vec<T> {
        let Page { limit, after, .. } = self.page;
        let start = (after.as_ref()).map_or(Some(Position::default()), |it| it.get(list).cloned());
        let (mut taken, mut is_full) = (Vec::new(), *limit == 0);
        for (index, (position, row)) in start.map(rows).into_iter().flatten().enumerate() {
            if (is_full && row.is_some()) || index - taken.len() >= MAX_PASSED.max(*limit) {
                self.next.insert(list.to_owned(), position);
                break;
            }
            if let Some(row) = row {
                is_full = taken.len() + 1 >= *limit || (*limit < usize::MAX && is_heavy(&row));
                taken.push(row);
            }
        }
        taken
    }

    /// What leads to the next page, if there is one.
    pub(crate) fn next(&self) -> Option<String> {
        (!self.next.is_empty()).then(|| spelling(&self.next))
    }
}

/// It needs no quoting in a shell or a URL.
fn spelling(positions: &BTreeMap<String, Position>) -> String {
    let json = serde_json::to_vec(positions).unwrap_or_default();
    json.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
