//! Sets of tool names.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::names::check_name;
use super::pattern::Pattern;

/// The tools that a policy allows, or that a rule applies to.
#[derive(Clone, Debug)]
pub struct Tools(Arc<Lists>);

#[derive(Debug)]
struct Lists {
    names: BTreeSet<String>,
    /// Each with the text that stands for it on record.
    patterns: Vec<(String, Pattern)>,
    /// A language has read the names, so none was meant as a pattern or a list.
    is_parsed: bool,
}

impl Tools {
    /// Every tool.
    pub fn all() -> Self {
        Self::parsed(BTreeSet::new(), vec![("*".to_owned(), Pattern::AnyText)])
    }

    /// Exactly these names. A policy refuses one that is blank, or reads as a pattern or a list.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Arc::new(Lists {
            names: names.into_iter().map(Into::into).collect(),
            patterns: Vec::new(),
            is_parsed: false,
        }))
    }

    /// For a policy language: exact names, and patterns with their texts.
    pub fn parsed(names: BTreeSet<String>, patterns: Vec<(String, Pattern)>) -> Self {
        Self(Arc::new(Lists {
            names,
            patterns,
            is_parsed: true,
        }))
    }

    /// The names and then the patterns, as they are on record.
    pub fn entries(&self) -> impl Iterator<Item = &str> {
        let patterns = self.0.patterns.iter().map(|(text, _)| text);
        self.0.names.iter().chain(patterns).map(String::as_str)
    }

    /// Whether `tool` is one of them.
    pub fn contains(&self, tool: &str) -> bool {
        self.0.names.contains(tool) || self.patterns().any(|pattern| pattern.matches(tool))
    }

    /// False only if it is certain that no tool is in both.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let names_one =
            |ours: &Self, theirs: &Self| (ours.0.names.iter()).any(|name| theirs.contains(name));
        names_one(self, other)
            || names_one(other, self)
            || (self.patterns()).any(|ours| other.patterns().any(|it| ours.may_overlap(it)))
    }

    /// Whether `tool` is spelt out, and not only matched by a pattern.
    pub(crate) fn names(&self, tool: &str) -> bool {
        self.0.names.contains(tool)
    }

    /// Refuses an exact name that reads as a pattern or a list. It would match no tool, yet look on
    /// record as if it did.
    pub(crate) fn check(&self, key: &str) -> Result<(), String> {
        for name in self.0.names.iter().filter(|_| !self.0.is_parsed) {
            check_name(key, name)?;
            if name.contains(['*', '?', '[', ']', '{', '}', ',', ';', '|']) {
                return Err(format!(
                    "`{key}` holds {name:?}, and in code each is one tool's exact name, never a pattern \
                     or a list; give each name by itself, or leave the list out for every tool"
                ));
            }
        }
        Ok(())
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.0.patterns.iter().map(|(_, pattern)| pattern)
    }
}

impl fmt::Display for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.entries().collect::<Vec<_>>().join(", "))
    }
}
