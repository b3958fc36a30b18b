//! Lists of tool names and patterns.

use std::collections::BTreeSet;
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet};
use vsl_governor::policy::Tools;

use super::table::Item;
use crate::error::Fault;

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];
const MAX_BYTES: usize = 512;

#[derive(Clone, Debug)]
pub(crate) struct Globs(Arc<Lists>);

#[derive(Debug)]
struct Lists {
    names: BTreeSet<String>,
    patterns: Vec<String>,
    matcher: GlobSet,
}

impl Globs {
    pub(super) fn read(item: Item<'_>) -> Result<Self, Fault> {
        let (mut names, mut patterns, mut matcher) =
            (BTreeSet::new(), Vec::new(), GlobSet::builder());
        for entry in item.list(Ok)? {
            let text = entry.checked(crate::lints::in_tool)?;
            if text.len() > MAX_BYTES {
                return Err(entry.fault("no tool has a name that is longer than 512 bytes"));
            }
            if text.contains(SPECIAL) {
                matcher.add(glob(text).map_err(|error| {
                    entry.fault(format_args!("invalid pattern: {}", error.kind()))
                })?);
                patterns.push(text.to_owned());
            } else {
                names.insert(text.to_owned());
            }
        }
        let matcher = matcher.build().map_err(|error| item.fault(error.kind()))?;
        Ok(Self(Arc::new(Lists {
            names,
            patterns,
            matcher,
        })))
    }

    /// The test that one entry of a list makes.
    pub(crate) fn entry(text: &str) -> impl Fn(&str) -> bool {
        let pattern = Some(text).filter(|text| text.contains(SPECIAL));
        let set = pattern.and_then(|text| GlobSet::builder().add(glob(text).ok()?).build().ok());
        move |tool| set.as_ref().map_or(tool == text, |set| set.is_match(tool))
    }

    pub(super) fn tools(&self) -> Tools {
        let globs = self.clone();
        Tools::matching(self.entries().collect::<Vec<_>>().join(", "), move |tool| {
            globs.matches(tool)
        })
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &str> {
        self.0
            .names
            .iter()
            .chain(&self.0.patterns)
            .map(String::as_str)
    }

    /// False only if it is certain that no name matches both.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.0, &other.0);
        ours.names.iter().any(|name| other.matches(name))
            || ours
                .patterns
                .iter()
                .any(|our| theirs.patterns.iter().any(|their| ends_agree(our, their)))
            || (!ours.patterns.is_empty() && theirs.names.iter().any(|name| self.matches(name)))
    }

    pub(crate) fn matches(&self, tool: &str) -> bool {
        self.0.names.contains(tool) || self.0.matcher.is_match(tool)
    }
}

fn glob(text: &str) -> Result<Glob, globset::Error> {
    // The default for a backslash differs between hosts.
    GlobBuilder::new(text)
        .backslash_escape(true)
        .empty_alternates(true)
        .build()
}

/// Whether the fixed text at the start of two patterns, and at their end, could be one name's.
fn ends_agree(ours: &str, theirs: &str) -> bool {
    // The slash beside `**` is optional.
    let start = |pattern| {
        str::split(pattern, SPECIAL)
            .next()
            .unwrap_or_default()
            .trim_end_matches('/')
    };
    let end = |pattern| {
        str::rsplit(pattern, SPECIAL)
            .next()
            .unwrap_or_default()
            .trim_start_matches('/')
    };
    start(ours)
        .bytes()
        .zip(start(theirs).bytes())
        .all(|(our, their)| our == their)
        && end(ours)
            .bytes()
            .rev()
            .zip(end(theirs).bytes().rev())
            .all(|(our, their)| our == their)
}
