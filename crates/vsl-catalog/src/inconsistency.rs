//! Where the catalog disagrees with itself.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use crate::Catalog;
use crate::text::{Escaped, key};

/// An inconsistency in the catalog's data. Displays as one line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Inconsistency {
    /// The metadata miscounts the classes.
    CountMismatch {
        /// The number in the metadata.
        stated: usize,
        /// The number of classes.
        actual: usize,
    },
    /// Heuristics are filed under codes that name no class.
    HeuristicsWithoutClass {
        /// Those codes.
        codes: Vec<String>,
    },
    /// Some classes have no heuristic.
    ClassesWithoutHeuristics {
        /// Their codes.
        codes: Vec<String>,
    },
}

impl Catalog {
    /// Reports where the data disagrees with itself, and mends nothing.
    ///
    /// The built-in catalog keeps its source's faults, and so has one finding of each kind.
    pub fn validate(&self) -> Vec<Inconsistency> {
        let mut filed_under: Vec<_> = self.heuristics().iter().map(|it| &*it.class).collect();
        filed_under.dedup();
        let covered: HashSet<_> = filed_under.iter().copied().map(key).collect();

        let classless: Vec<_> = filed_under
            .into_iter()
            .filter(|code| self.class(code).is_none())
            .map(str::to_owned)
            .collect();
        let uncovered: Vec<_> = self
            .class_codes()
            .filter(|code| !covered.contains(&key(code)))
            .map(str::to_owned)
            .collect();

        let mut findings = Vec::new();
        let (stated, actual) = (self.stated_class_count, self.classes().len());
        if stated != actual {
            findings.push(Inconsistency::CountMismatch { stated, actual });
        }
        if !classless.is_empty() {
            findings.push(Inconsistency::HeuristicsWithoutClass { codes: classless });
        }
        if !uncovered.is_empty() {
            findings.push(Inconsistency::ClassesWithoutHeuristics { codes: uncovered });
        }
        findings
    }
}

impl fmt::Display for Inconsistency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, codes) = match self {
            Self::CountMismatch { stated, actual } => {
                return write!(
                    f,
                    "the metadata states {stated} drift classes, but the catalog holds {actual}"
                );
            }
            Self::HeuristicsWithoutClass { codes } => ("heuristics but no drift class", codes),
            Self::ClassesWithoutHeuristics { codes } => ("drift classes with no heuristics", codes),
        };
        write!(f, "{what}: {}", Escaped(codes.join(", ")))
    }
}
