//! What a search gives.

use std::ops::Range;

use crate::text::{from, leading};

pub(crate) const API_KEY: &str = "api-key";
pub(crate) const AUTHORIZATION: &str = "authorization";
pub(crate) const BASIC: &str = "basic-auth";
pub(crate) const BEARER: &str = "bearer-token";
pub(crate) const COOKIE: &str = "cookie";
pub(crate) const PASSWORD: &str = "password";
pub(crate) const SECRET: &str = "secret";
pub(crate) const TOKEN: &str = "token";

/// One credential, or one stretch of a credential that holds punctuation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// What it is, in lower-case letters and hyphens: `github-token`, `password`.
    pub kind: &'static str,
}

impl Found {
    pub(crate) fn new(start: usize, len: usize, kind: &'static str) -> Self {
        let span = start..start + len;
        Self { span, kind }
    }

    /// Whether its own form shows it to be a credential, as with a provider's key or a private key.
    /// The others are known only by what stands beside them.
    pub fn is_certain(&self) -> bool {
        !matches!(
            self.kind,
            API_KEY | AUTHORIZATION | BASIC | BEARER | COOKIE | PASSWORD | SECRET | TOKEN
        )
    }
}

/// Sorts, joins what overlaps, and leaves out the masks that `text` already has.
pub(crate) fn normalise(text: &str, mut found: Vec<Found>) -> Vec<Found> {
    if found.is_empty() {
        return found;
    }
    found.retain(|one| !one.span.is_empty());
    found.sort_by_key(|one| one.span.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
            if next.is_certain() && !kept.is_certain() {
                kept.kind = next.kind;
            }
        }
        overlaps
    });
    let mut masks = masks(text).peekable();
    let mut outside = Vec::with_capacity(found.len());
    for Found { mut span, kind } in found {
        while let Some(mask) = masks.peek().filter(|mask| mask.start < span.end) {
            if span.start < mask.start {
                outside.push(Found::new(span.start, mask.start - span.start, kind));
            }
            span.start = span.start.max(mask.end);
            if mask.end > span.end {
                break;
            }
            masks.next();
        }
        if !span.is_empty() {
            outside.push(Found { span, kind });
        }
    }
    outside
}

fn masks(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("[masked:").filter_map(|(start, open)| {
        let mut end = start + open.len();
        let kind = leading(from(text, end), |c| c.is_ascii_lowercase() || c == '-');
        end += kind.len();
        if let Some(tag) = from(text, end).strip_prefix(':') {
            let tag = leading(tag, |c| c.is_ascii_hexdigit());
            end += (tag.len() <= 32).then_some(1 + tag.len())?;
        }
        (kind.len() <= 24 && from(text, end).starts_with(']')).then_some(start..end + 1)
    })
}
