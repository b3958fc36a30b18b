//! A policy's text, and what compiles it.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

use super::Policy;
use crate::model::{Action, PolicyError, Verdict};

/// Turns a policy's recorded text back into rules, so that a process can follow the policy that
/// another one activated.
pub trait Compiler: Send + Sync {
    /// Compiles `source`, or refuses a language that it does not know.
    fn compile(&self, source: &Source) -> Result<Policy, PolicyError>;

    /// Compiles the text of a [`Condition`](crate::search::Condition) into a test of a recorded
    /// action and its verdict. The test is false wherever the expression errs.
    #[expect(
        clippy::type_complexity,
        reason = "a name would say less than the type"
    )]
    fn condition(
        &self,
        _text: &str,
    ) -> Result<Box<dyn Fn(&Action, Verdict) -> bool + Send + Sync>, PolicyError> {
        Err(PolicyError::new("this policy language has no conditions"))
    }
}

/// A policy's whole text, as it goes on record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Source {
    language: String,
    text: String,
    /// The absolute folder at which its relative paths start.
    folder: Option<String>,
}

impl Source {
    /// `text` in a `language`, whose name includes its version.
    pub fn new(language: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            language: language.into(),
            text: text.into(),
            folder: None,
        }
    }

    /// Names the absolute folder at which the text's relative paths start.
    #[must_use]
    pub fn in_folder(self, folder: impl Into<String>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..self
        }
    }

    /// The language and its version.
    pub fn language(&self) -> &str {
        &self.language
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where relative paths start.
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }
}

/// The source that a policy's settings and first `rules` rules came from.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub(super) source: Source,
    pub(super) meaning: Digest,
    pub(super) rules: usize,
}
