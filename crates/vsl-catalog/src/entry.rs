//! Everything that the catalog says about one code.

use std::fmt;

use serde::Serialize;

use crate::catalog::section;
use crate::text::Escaped;
use crate::{Catalog, Contraindication, DriftClass, Heuristic, StabilisationOperator};

/// Everything that the catalog says about one code, to display as a page or to serialise.
#[derive(Debug, Clone, Serialize)]
pub struct CodeEntry<'a> {
    class: Option<&'a DriftClass>,
    operator: Option<&'a StabilisationOperator>,
    contraindications: Vec<Contraindication<'a>>,
    heuristics: Vec<&'a Heuristic>,
}

impl Catalog {
    /// The entry for a class, an operator, or a code that has only heuristics.
    pub fn entry(&self, code: &str) -> Option<CodeEntry<'_>> {
        let mentions_code = |warning: &Contraindication<'_>| {
            warning.class.eq_ignore_ascii_case(code) || warning.operator.eq_ignore_ascii_case(code)
        };
        let entry = CodeEntry {
            class: self.class(code),
            operator: self.operator(code),
            contraindications: self.contraindications().filter(mentions_code).collect(),
            heuristics: self.heuristics_for(code).collect(),
        };
        let is_known =
            entry.class.is_some() || entry.operator.is_some() || !entry.heuristics.is_empty();
        is_known.then_some(entry)
    }
}

impl fmt::Display for CodeEntry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(class) = self.class {
            write!(f, "{class}\n{}", Escaped(&class.description))?;
            section(f, "Legions", &class.legions)?;
            section(f, "Operators", &class.remedies)?;
        } else if let Some(operator) = self.operator {
            write!(f, "{operator}\n{}", Escaped(&operator.description))?;
            section(f, "Targets", operator.targets.iter().map(Escaped))?;
        } else {
            f.write_str("This code has heuristics, but is not a drift class.")?;
        }
        section(f, "Contraindications", &self.contraindications)?;

        let heuristics = self
            .heuristics
            .iter()
            .map(|heuristic| match &heuristic.description {
                Some(description) => format!("{heuristic}\n    {}", Escaped(description)),
                None => heuristic.to_string(),
            });
        section(f, "Heuristics", heuristics)
    }
}
