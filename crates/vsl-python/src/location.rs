//! Finds the policy and the ledger, by the command's own rules.

use std::path::PathBuf;

use pyo3::prelude::*;
use vsl_front::ledger::{self, AnyStore};

use crate::failure::{Failure, detached};
use crate::ledger::{Store, tuned};

#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Search(ledger::Search);

#[pymethods]
impl Search {
    #[new]
    fn new(
        policy: Option<PathBuf>,
        ledger: Option<PathBuf>,
        secret: Option<PathBuf>,
        token: Option<String>,
        has_rules: bool,
    ) -> Self {
        Self(ledger::Search {
            policy,
            ledger,
            secret,
            token,
            has_rules,
        })
    }

    #[getter]
    fn policy_file(&self) -> Option<PathBuf> {
        self.0.policy_file()
    }

    #[getter]
    fn names_policy(&self) -> bool {
        self.0.names_policy()
    }

    #[getter]
    fn secret_file(&self) -> Option<PathBuf> {
        self.0.secret_file()
    }

    fn find(&self, py: Python<'_>) -> PyResult<Location> {
        detached(py, || Ok(Location(self.0.find()?.absolute())))
    }
}

#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Location(ledger::Location);

#[pymethods]
impl Location {
    #[getter]
    fn file(&self) -> Option<PathBuf> {
        self.0.store.file().map(Into::into)
    }

    /// Without any password.
    #[getter]
    fn name(&self) -> String {
        self.0.store.to_string()
    }

    #[getter]
    fn is_server(&self) -> bool {
        matches!(self.0.store, AnyStore::Server(_))
    }

    #[getter]
    fn secret_file(&self) -> Option<PathBuf> {
        self.0.secret.clone()
    }

    #[getter]
    fn follows_ledger(&self) -> bool {
        self.0.follows_ledger
    }

    fn store(&self, flush: bool, lock_timeout: Option<f64>) -> Result<Store, Failure> {
        tuned(self.0.store.clone(), flush, lock_timeout)
    }
}
