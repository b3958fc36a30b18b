//! Sets of tool names.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// The tools that a policy allows, or that a rule applies to.
#[derive(Clone)]
pub struct Tools {
    label: String,
    matches: Arc<dyn Fn(&str) -> bool + Send + Sync>,
}

impl Tools {
    /// Every tool.
    pub fn all() -> Self {
        Self::matching("*", |_| true)
    }

    /// Exactly these names.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: BTreeSet<String> = names.into_iter().map(Into::into).collect();
        let label = names
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ");
        Self::matching(label, move |tool| names.contains(tool))
    }

    /// The names that a pure test accepts. `label` stands for the test on record.
    pub fn matching(
        label: impl Into<String>,
        matches: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            label: label.into(),
            matches: Arc::new(matches),
        }
    }

    /// Whether `tool` is spelt out, and not only matched by a pattern.
    pub(crate) fn names(&self, tool: &str) -> bool {
        self.label.split(", ").any(|name| name == tool)
    }

    pub(crate) fn contains(&self, tool: &str) -> bool {
        (self.matches)(tool)
    }
}

impl fmt::Display for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tools").field(&self.label).finish()
    }
}
