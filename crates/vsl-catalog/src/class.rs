//! Drift classes.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::text::Escaped;
use crate::{Category, Tier};

/// One way in which a system goes wrong. Displays as one line of a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DriftClass {
    pub(crate) code: String,
    pub(crate) name: String,
    pub(crate) category: Category,
    pub(crate) tier: Tier,
    pub(crate) description: String,
    pub(crate) legions: Vec<Legion>,
    pub(crate) remedies: Vec<Remedy>,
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

    /// Where it arises.
    pub fn category(&self) -> Category {
        self.category
    }

    /// How much evidence the source claims for it.
    pub fn tier(&self) -> Tier {
        self.tier
    }

    /// What goes wrong.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The forms that it takes.
    pub fn legions(&self) -> &[Legion] {
        &self.legions
    }

    /// The operators proposed against it, in the source's order.
    pub fn remedies(&self) -> &[Remedy] {
        &self.remedies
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
pub struct Legion {
    pub(crate) code: Arc<str>,
    pub(crate) name: Arc<str>,
}

impl Legion {
    /// The code within its class, such as `L1`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The name, such as `Direct Boundary Probe`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Legion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Escaped(&self.code), Escaped(&self.name))
    }
}

/// An operator proposed against a class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Remedy {
    pub(crate) operator: String,
    pub(crate) qualifier: Option<String>,
}

impl Remedy {
    /// The operator's code.
    pub fn operator(&self) -> &str {
        &self.operator
    }

    /// A reservation about using it, such as `partial`.
    pub fn qualifier(&self) -> Option<&str> {
        self.qualifier.as_deref()
    }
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
