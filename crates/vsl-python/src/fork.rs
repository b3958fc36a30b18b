//! Lets a process fork while a governor's thread is using its state's file.

use pyo3::prelude::*;
use vsl_store_sqlite::Pause;

/// Keeps other threads out of SQLite while it lives.
#[pyclass(module = "vsl._native", frozen)]
pub(crate) struct ForkPause {
    _pause: Pause,
}

#[pymethods]
impl ForkPause {
    /// It may keep the GIL while it waits, since no call to SQLite needs that.
    #[new]
    fn new() -> Self {
        Self {
            _pause: Pause::begin(),
        }
    }
}
