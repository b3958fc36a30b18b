//! The extension module `vsl._native`, behind the Python package in `python/vsl`.
//!
//! Nothing here calls users' code. Where it needs a rule's answer or an object's plain form,
//! it returns a question, and the package calls again with the answer. So rules run on the
//! caller's thread or loop, interrupts and cancellation unwind only Python frames, and a daemon
//! thread that is killed at exit has no Rust frame beneath it.
//!
//! `python/vsl/_native.pyi` describes the module to type checkers.

#![expect(
    clippy::needless_pass_by_value,
    reason = "arguments are extracted from Python as owned values"
)]

mod call;
mod constructs;
mod convert;
mod failure;
mod fork;
mod governor;
mod ledger;
mod location;
mod metrics;
mod notify;
mod opened;
mod order;
mod policy;
mod reference;
mod request;
mod wait;
mod wake_queue;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;
    use std::io::{self, Write as _};

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        call::{Call, Question},
        constructs::{Rule, cluster_key},
        convert::{Digits, Secret, Unfit},
        fork::ForkPause,
        governor::Governor,
        ledger::{Draft, Store, draft},
        location::{Location, Search},
        metrics::{
            assurance_level, delta, eef, eef_zone, ges, is_sufficient, needs_update,
            required_gamma, robust_gamma,
        },
        notify::{Destination, Notifier},
        order::standing_run,
        policy::Policy,
        reference::{adapter_cases, catalog_files, catalog_findings},
        request::{Request, action, explain, outcome, outcome_of_call},
        wait::Wait,
        wake_queue::WakeQueue,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const RULES_VERSION: &str = vsl_metrics::RULES_VERSION;

    /// Runs the `vsl` command, and returns its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, args: Vec<OsString>) -> PyResult<u8> {
        crate::failure::detached(py, || {
            let status = vsl_cli::run(args);
            // A Rust program does this as it ends.
            let _ = io::stdout().flush();
            Ok(status)
        })
    }
}
