//! Stabilisation operators, and where they do harm.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Escaped;

/// A proposed remedy for drift. Displays as one line of a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StabilisationOperator {
    /// The code as the catalog spells it, such as `SO-8b`.
    pub code: String,
    /// The name, such as `Boundary Enforcement`.
    pub name: String,
    /// What it does.
    #[serde(rename(deserialize = "proposed_function"))]
    pub description: String,
    /// What it is chiefly for: class codes, except in `SO-8b`, whose targets are narrower.
    #[serde(rename(deserialize = "primary_dc_targets"))]
    pub targets: Vec<String>,
    pub(crate) contraindicated_on: Vec<String>,
}

impl fmt::Display for StabilisationOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(format_args!("{:<6}  {}", self.code, self.name)).fmt(f)
    }
}

/// A warning that an operator makes a class worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Contraindication<'a> {
    /// The operator's code.
    pub operator: &'a str,
    /// The class's code.
    pub class: &'a str,
    /// What goes wrong, and what to do first if anything makes the operator safe.
    pub advice: Option<&'a str>,
}

impl fmt::Display for Contraindication<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", Escaped(self.operator), Escaped(self.class))?;
        match self.advice {
            Some(advice) => write!(f, ": {}", Escaped(advice)),
            None => Ok(()),
        }
    }
}
