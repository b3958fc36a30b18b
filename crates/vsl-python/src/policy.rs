//! Policies, from a file or from constructs.

use std::num::NonZeroU32;
use std::path::PathBuf;

use pyo3::prelude::*;
use vsl_governor::policy::{self, Compiler, PolicyBuilder, PolicyError, Source, Tools};
use vsl_policy::{PolicyFile, TomlCompiler};

use crate::constructs::Rule;
use crate::failure::{Failure, contained, detached};

#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Policy(pub(crate) policy::Policy);

#[pymethods]
impl Policy {
    /// The file's policy, with `rules` added.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, rules: Vec<Rule>) -> PyResult<Self> {
        detached(py, || {
            let file = PolicyFile::load(&path).map_err(Failure::policy)?;
            let rules = rules.into_iter().map(|rule| rule.0);
            let policy = file.policy().with_rules(rules).map_err(Failure::policy)?;
            Ok(Self(policy))
        })
    }

    /// A policy that exists only in code. Without `allow`, it allows every tool.
    #[staticmethod]
    fn build(
        heading: (String, String),
        allow: Option<Vec<String>>,
        authority: Option<(String, String)>,
        clusters: Vec<(String, Vec<String>)>,
        rules: Vec<Rule>,
    ) -> Result<Self, Failure> {
        contained(|| {
            let (name, version) = heading;
            let allow = allow.map_or_else(Tools::all, Tools::named);
            let mut builder = policy::Policy::builder(name, version, allow);
            if let Some((name, contact)) = authority {
                builder = builder.authority(name, contact, NonZeroU32::MIN);
            }
            for (name, members) in clusters {
                builder = builder.cluster(name, members);
            }
            let rules = rules.into_iter().map(|rule| rule.0);
            let builder = rules.fold(builder, PolicyBuilder::rule);
            builder.build().map(Self).map_err(Failure::policy)
        })
    }
}

/// Compiles the ledger's policy file, and always adds this process's rules. So if the file is
/// activated without them, as `vsl activate` would do it, the process denies rather than skip them.
pub(crate) struct AddingRules(pub(crate) Vec<Rule>);

impl Compiler for AddingRules {
    fn compile(&self, source: &Source) -> Result<policy::Policy, PolicyError> {
        let rules = self.0.iter().map(|rule| rule.0.clone());
        TomlCompiler.compile(source)?.with_rules(rules)
    }

    fn condition(
        &self,
        text: &str,
    ) -> Result<
        Box<dyn Fn(&vsl_governor::Action, vsl_governor::Verdict) -> bool + Send + Sync>,
        PolicyError,
    > {
        TomlCompiler.condition(text)
    }
}
