//! Stabilisation operators, and where they do harm.

use std::fmt;

use serde::Serialize;

use crate::text::Escaped;

/// A proposed remedy for drift. Displays as one line of a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Operator {
    pub(crate) code: String,
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) targets: Vec<String>,
    pub(crate) contraindicated_on: Vec<String>,
}

impl Operator {
    /// The code as the catalog spells it, such as `SO-8b`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The name, such as `Boundary Enforcement`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// What it is chiefly for: class codes, except in `SO-8b`, whose targets are narrower.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(format_args!("{:<6}  {}", self.code, self.name)).fmt(f)
    }
}

/// A warning that an operator makes a class worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Contraindication<'a> {
    pub(crate) operator: &'a str,
    pub(crate) class: &'a str,
    pub(crate) advice: Option<&'a str>,
}

impl<'a> Contraindication<'a> {
    /// The operator's code.
    pub fn operator(&self) -> &'a str {
        self.operator
    }

    /// The class's code.
    pub fn class(&self) -> &'a str {
        self.class
    }

    /// What goes wrong, and what to do first if anything makes the operator safe.
    pub fn advice(&self) -> Option<&'a str> {
        self.advice
    }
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
