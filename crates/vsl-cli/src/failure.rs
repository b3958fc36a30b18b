//! Why a command could not do what was asked.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::Serialize;
use vsl_front::ledger;

use crate::output::{self, Line, Output, style};

/// Ends a command with exit status 2.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Failure {
    ok: bool,
    error: String,
    /// The policy's line at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<String>,
}

impl Failure {
    pub(crate) fn new(error: impl Display) -> Self {
        Self {
            error: without_passwords(&error.to_string()),
            ..Self::default()
        }
    }

    /// From an error that displays as `error: MESSAGE` and further lines.
    pub(crate) fn rendered(error: impl Display) -> Self {
        let text = error.to_string();
        let mut lines = text.trim_start_matches("error: ").lines();
        Self::new(lines.next().unwrap_or_default()).details(lines)
    }

    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::new(format_args!("cannot read {}: {error}", path.display()))
    }

    pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Self {
        Self::new(format_args!("cannot write {}: {error}", path.display()))
    }

    pub(crate) fn details(mut self, lines: impl IntoIterator<Item: Display>) -> Self {
        let lines = lines.into_iter().map(|line| line.to_string());
        self.details
            .extend(lines.map(|line| without_passwords(&line)));
        self
    }

    /// Adds what to do about it.
    pub(crate) fn help(mut self, help: impl Display) -> Self {
        self.help = Some(help.to_string());
        self
    }

    /// Tells people on stderr and, with `--json`, programs on stdout.
    pub(crate) fn report(&self, out: &mut Output) {
        if out.is_json() {
            out.json(self);
        }
        out.flush();
        output::error(&self.error);
        for detail in &self.details {
            output::aside(&Line::new(detail));
        }
        if let Some(help) = &self.help {
            output::aside(&Line::styled(style::STRONG, "help: ").then(help));
        }
    }
}

impl From<vsl_policy::LoadError> for Failure {
    fn from(error: vsl_policy::LoadError) -> Self {
        Self {
            line: error.line(),
            ..Self::rendered(error)
        }
    }
}

impl From<ledger::Error> for Failure {
    fn from(error: ledger::Error) -> Self {
        match error {
            ledger::Error::Policy(error) => error.into(),
            ledger::Error::Url(why) => Self::new(why),
        }
    }
}

/// Lets `?` take the errors whose message is all that there is to tell.
macro_rules! from_message {
    ($($error:ty),*) => {
        $(impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error)
            }
        })*
    };
}

from_message!(
    vsl_adapter_mcp::Error,
    vsl_governor::Error,
    vsl_handover::Error,
    vsl_ledger::store::StoreError
);
#[cfg(feature = "dgv")]
from_message!(vsl_dgv::Error);

/// A message may quote a ledger's URL, with its password, if that was given as another argument.
fn without_passwords(message: &str) -> String {
    let words: Vec<_> = message.split(' ').map(ledger::without_secrets).collect();
    words.join(" ")
}
