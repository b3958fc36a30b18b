//! The data that the package carries: the catalog, and the cases for adapters.

use pyo3::prelude::*;
use vsl_catalog::Catalog;

use crate::failure::Failure;

/// The JSON of the classes and operators, and of the heuristics.
#[pyfunction]
pub(crate) fn catalog_files() -> (&'static str, &'static str) {
    (
        include_str!("../catalog-data/drift_classes.json"),
        include_str!("../catalog-data/legion_patterns.json"),
    )
}

#[pyfunction]
pub(crate) fn catalog_findings() -> Result<Vec<String>, Failure> {
    let catalog = Catalog::builtin()
        .map_err(|error| Failure::Ours("CatalogValidationError", error.to_string()))?;
    Ok(catalog.validate().iter().map(ToString::to_string).collect())
}

#[pyfunction]
pub(crate) fn adapter_cases() -> &'static str {
    include_str!("../fixtures/adapter-cases.json")
}
