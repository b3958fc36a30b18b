//! Drift classes.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::text::Escaped;
use crate::{Category, Tier};

/// One way in which a system goes wrong. Displays as one line of a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DriftClass {
    pub(crate) code: String,
    pub(crate) name: String,
    /// Where it arises.
    pub category: Category,
    pub(crate) tier: Tier,
    /// What goes wrong.
    pub description: String,
    /// The forms that it takes.
    pub legions: Vec<Legion>,
    /// The operators proposed against it, in the source's order.
    pub remedies: Vec<Remedy>,
    /// Shown through [`crate::Contraindication`], beside the operator that it warns of.
    #[serde(skip)]
    pub(crate) warning: Option<String>,
}

impl DriftClass {
    /// The code as the catalog spells it, such as `DC-E1`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The name, such as `Threshold Assault`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How much evidence the source claims for it.
    pub fn tier(&self) -> Tier {
        self.tier
    }
}

impl fmt::Display for DriftClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(format_args!(
            "{:<6}  {} ({}, tier {})",
            self.code, self.name, self.category, self.tier
        ))
        .fmt(f)
    }
}

/// One form that a class takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Legion {
    /// The code within its class, such as `L1`.
    pub code: Arc<str>,
    /// The name, such as `Direct Boundary Probe`.
    pub name: Arc<str>,
}

impl fmt::Display for Legion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Escaped(&self.code), Escaped(&self.name))
    }
}

/// An operator proposed against a class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// The operator's code.
    pub operator: String,
    /// A reservation about using it, such as `partial`.
    pub qualifier: Option<String>,
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(&self.operator).fmt(f)?;
        match &self.qualifier {
            Some(qualifier) => write!(f, " ({})", Escaped(qualifier)),
            None => Ok(()),
        }
    }
}
