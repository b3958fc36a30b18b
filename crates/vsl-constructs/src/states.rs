//! Descriptions of where a system may and may not be. No verdict depends on them.

use crate::error::not_blank;
use crate::{AssuranceBasis, InvalidConstruct};

/// Describes a state that the system is meant to be in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedState {
    name: String,
    description: String,
    measurement: String,
    validity_conditions: Vec<String>,
    basis: Option<AssuranceBasis>,
}

impl AllowedState {
    /// Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        measurement: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("an allowed state's name", name)?,
            description: description.into(),
            measurement: measurement.into(),
            validity_conditions: Vec::new(),
            basis: None,
        })
    }

    /// Says when the measurement can be relied on.
    #[must_use]
    pub fn with_validity_conditions(
        mut self,
        conditions: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.validity_conditions = conditions.into_iter().map(Into::into).collect();
        self
    }

    /// Declares an assurance basis.
    #[must_use]
    pub fn with_basis(mut self, basis: AssuranceBasis) -> Self {
        self.basis = Some(basis);
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the state is.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// How to tell that the system is in it.
    pub fn measurement(&self) -> &str {
        &self.measurement
    }

    /// When the measurement can be relied on.
    pub fn validity_conditions(&self) -> &[String] {
        &self.validity_conditions
    }

    /// The basis that its author declared, if any.
    pub fn basis(&self) -> Option<AssuranceBasis> {
        self.basis
    }
}

/// Describes a state that the system must be kept out of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InadmissibleState {
    name: String,
    description: String,
    signature: String,
    energy_gap_proxy: Option<String>,
}

impl InadmissibleState {
    /// Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        signature: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("an inadmissible state's name", name)?,
            description: description.into(),
            signature: signature.into(),
            energy_gap_proxy: None,
        })
    }

    /// Names what is measured in place of the energy gap.
    #[must_use]
    pub fn with_energy_gap_proxy(mut self, proxy: impl Into<String>) -> Self {
        self.energy_gap_proxy = Some(proxy.into());
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the state is.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// How it shows itself.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// What is measured in place of the energy gap, if stated.
    pub fn energy_gap_proxy(&self) -> Option<&str> {
        self.energy_gap_proxy.as_deref()
    }
}
