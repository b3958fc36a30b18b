//! Errors and panics, as the exceptions of `vsl.exceptions`.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde::Serialize;
use vsl_front::ledger;
use vsl_governor::{Error, ErrorKind};
use vsl_ledger::store::StoreError;

/// An exception that can be made without the GIL.
pub(crate) enum Failure {
    /// The name of a class in `vsl.exceptions`, and its message.
    Ours(&'static str, String),
    /// A `ValueError`.
    Invalid(String),
}

impl Failure {
    pub(crate) fn invalid(why: impl Display) -> Self {
        Self::Invalid(why.to_string())
    }

    pub(crate) fn policy(why: impl Display) -> Self {
        Self::Ours("PolicyError", why.to_string())
    }

    pub(crate) fn refused(why: impl Display) -> Self {
        Self::Ours("Refused", why.to_string())
    }

    pub(crate) fn internal(why: impl Display) -> Self {
        Self::Ours("VSLError", why.to_string())
    }
}

/// Runs `work` without the GIL.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> PyResult<T> {
    Ok(py.detach(|| contained(work))?)
}

/// Runs `work`, and turns its panic into an ordinary exception.
pub(crate) fn contained<T, E: From<Failure>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Failure::internal("vsl panicked, which is a bug").into()))
}

pub(crate) fn duration(name: &str, seconds: f64) -> Result<Duration, Failure> {
    Duration::try_from_secs_f64(seconds).map_err(|_| {
        Failure::Invalid(format!(
            "{name} must be a finite number of seconds, and not negative"
        ))
    })
}

pub(crate) fn json(value: &impl Serialize) -> Result<String, Failure> {
    serde_json::to_string(value).map_err(Failure::internal)
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Invalid(message) => PyValueError::new_err(message),
            Failure::Ours(class, message) => Python::attach(|py| {
                let class = py.import("vsl.exceptions")?.getattr(class)?;
                Ok(Self::from_type(class.cast_into::<PyType>()?, message))
            })
            .unwrap_or_else(|error: Self| error),
        }
    }
}

/// Where the governor's message names an option of the command, this names the keyword instead.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Ledger(error) => error.into(),
            Error::Cut(_) => Self::Ours("LedgerIntegrityError", error.to_string()),
            Error::UnknownRecord { .. } | Error::Unavailable(_) => {
                Self::Ours("LedgerError", error.to_string())
            }
            Error::PolicyDiffers { name, version } => Self::Ours(
                "PolicyDiffers",
                format!(
                    "the policy differs from the ledger's active one ({name:?}, version \
                     {version:?}); to make it the active policy, open the governor with \
                     check=False and call activate(by=...)"
                ),
            ),
            Error::NoPolicy => Self::Ours("NoPolicy", error.to_string()),
            Error::CannotFollow(_) | Error::NoVerifier => Self::policy(error),
            Error::KeyNeeded(member) => Self::refused(format_args!(
                "the authority in force has members, so {member} must sign this; give their \
                 private key's file as key="
            )),
            Error::EarlierPolicy => Self::refused(
                "this policy was active earlier and has been replaced; to go back to it, give \
                 roll_back=True",
            ),
            Error::ResetNeeded(rules) => Self::refused(format_args!(
                "the new policy would drop totals or restrictions that are in force; to accept \
                 that, give reset={rules:?}"
            )),
            _ if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Forbidden) => {
                Self::refused(error)
            }
            _ => Self::internal(error),
        }
    }
}

impl From<ledger::Error> for Failure {
    fn from(error: ledger::Error) -> Self {
        match error {
            ledger::Error::Policy(error) => Self::policy(error),
            ledger::Error::Url(why) => Self::Ours("LedgerError", why),
        }
    }
}

impl From<vsl_ledger::Error> for Failure {
    fn from(error: vsl_ledger::Error) -> Self {
        use vsl_ledger::Error::{Broken, Changed, Cut, InvalidEntry, Store, TooLong};
        match error {
            Broken(_) | Cut(_) | Changed(_) => {
                Self::Ours("LedgerIntegrityError", error.to_string())
            }
            Store(error) if error.is_absent() => Self::Ours(
                "LedgerError",
                format!("{error}. In Python, create=True starts one"),
            ),
            InvalidEntry(_) | TooLong => Self::invalid(error),
            _ => Self::Ours("LedgerError", error.to_string()),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        vsl_ledger::Error::from(error).into()
    }
}
