//! Policies: the rules that a governor enforces, with who may change them.

mod authority;
mod builder;
mod index;
mod outline;
mod source;
mod validate;
mod vet;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

pub use self::builder::PolicyBuilder;
pub(crate) use self::outline::Outline;
use self::source::Origin;
pub use self::source::{Compiler, Source};
use crate::model::PolicyError;
use crate::rules::Rule;

/// A whole, checked policy. Clones share it.
#[derive(Clone, Debug)]
pub struct Policy(Arc<Compiled>, Option<Arc<vet::Vetting>>);

#[derive(Debug)]
struct Compiled {
    parts: PolicyBuilder,
    origin: Option<Origin>,
    outline: Outline,
    index: index::Index,
}

impl Policy {
    /// This policy with more rules: the way to add host rules to a policy file. Every process
    /// that decides under the result must add the same.
    pub fn with_rules(&self, rules: impl IntoIterator<Item = Rule>) -> Result<Self, PolicyError> {
        let parts = rules
            .into_iter()
            .fold(self.0.parts.clone(), PolicyBuilder::rule);
        let Self(compiled, _) = Self::new(parts, self.0.origin.clone())?;
        Ok(Self(compiled, self.1.clone()))
    }

    /// The name that ties the policy to its ledger.
    pub fn name(&self) -> &str {
        &self.0.parts.name
    }

    /// The version that its author gave it.
    pub fn version(&self) -> &str {
        &self.0.parts.version
    }

    /// What identifies it on record. Comments and spacing do not change it.
    pub fn hash(&self) -> Digest {
        self.0.outline.hash
    }

    /// The text that it was compiled from; `None` if it was built in code.
    pub fn source(&self) -> Option<&Source> {
        self.0.outline.source.as_ref()
    }

    /// Whether a governor needs a secret to decide under it.
    pub(crate) fn needs_secret(&self) -> bool {
        !self.0.parts.private.is_empty()
    }

    /// What the policy has to say about `tool`.
    pub fn coverage(&self, tool: &str) -> Coverage {
        let parts = &self.0.parts;
        Coverage {
            can_run: parts.observed || parts.escalates_unlisted || parts.allow.contains(tool),
            is_named: parts.allow.names(tool)
                || parts.rules.iter().any(|rule| rule.tools.names(tool)),
        }
    }

    fn new(parts: PolicyBuilder, origin: Option<Origin>) -> Result<Self, PolicyError> {
        validate::validate(&parts)?;
        let outline = Outline::of(&parts, origin.as_ref());
        let index = index::Index::of(&parts);
        let compiled = Compiled {
            parts,
            origin,
            outline,
            index,
        };
        Ok(Self(Arc::new(compiled), None))
    }

    pub(crate) fn parts(&self) -> &PolicyBuilder {
        &self.0.parts
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.0.outline
    }

    /// The rules that are not enforced; `*` for the whole policy.
    pub(crate) fn observed(&self) -> Vec<String> {
        if self.0.parts.observed {
            return vec!["*".to_owned()];
        }
        let observed = self.0.parts.rules.iter().filter(|rule| rule.observed);
        observed.map(|rule| rule.name.clone()).collect()
    }

    /// The rules that were added in code to those of a source.
    pub(crate) fn added_rules(&self) -> &[Rule] {
        let from_source = self.0.origin.as_ref().map_or(0, |origin| origin.rules);
        self.0.parts.rules.get(from_source..).unwrap_or_default()
    }
}

/// What a policy has to say about one tool, whatever its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Coverage {
    /// False if every call would be denied as unlisted.
    can_run: bool,
    /// Whether the policy spells out its name.
    is_named: bool,
}

impl Coverage {
    /// False if every call would be denied as unlisted.
    pub fn can_run(self) -> bool {
        self.can_run
    }

    /// Whether the allow list or a rule spells out the tool's name. A pattern does not count.
    pub fn is_named(self) -> bool {
        self.is_named
    }
}
