//! What people do. Answers with more than one part come back as JSON.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use vsl_governor::{Evidence, Person, Scope, standing_run};
use vsl_proof::PrivateKey;

use crate::failure::{Failure, detached, json};
use crate::governor::{Governor, Opened};
use crate::policy::Policy;

/// A scope's kind and name.
type NamedScope = (String, String);

/// One person, at one governor.
#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Operator {
    opened: Arc<Opened>,
    name: String,
    person: Person,
}

#[pymethods]
impl Operator {
    #[new]
    fn new(
        py: Python<'_>,
        governor: &Governor,
        name: String,
        key: Option<PathBuf>,
        passphrase: Option<String>,
    ) -> PyResult<Self> {
        let mut person = Person::named(&name);
        if let Some(path) = key {
            person = person.signing_with(detached(py, || read_key(path, passphrase))?);
        }
        Ok(Self {
            opened: Arc::clone(&governor.opened),
            name,
            person,
        })
    }

    fn approve(&self, py: Python<'_>, id: &str) -> PyResult<String> {
        self.act(py, |governor, by| json(&governor.approve(id, by)?))
    }

    fn reject(&self, py: Python<'_>, id: &str, reason: Option<&str>) -> PyResult<()> {
        self.act(py, |governor, by| Ok(governor.reject(id, by, reason)?))
    }

    fn halt(&self, py: Python<'_>, scope: NamedScope, reason: &str) -> PyResult<bool> {
        self.act(py, |governor, _| {
            Ok(governor.halt(scope_of(scope)?, &self.name, reason)?)
        })
    }

    fn re_enable(
        &self,
        py: Python<'_>,
        scope: NamedScope,
        root_cause: &str,
        proposal: &str,
    ) -> PyResult<String> {
        self.act(py, |governor, by| {
            let evidence = Evidence::new(root_cause, proposal).map_err(Failure::invalid)?;
            json(&governor.re_enable(scope_of(scope)?, by, &evidence)?)
        })
    }

    fn end_run(&self, py: Python<'_>, scope: NamedScope) -> PyResult<bool> {
        self.act(py, |governor, by| {
            let run = match scope_of(scope)? {
                Scope::Run(run) => run,
                Scope::Agent(agent) => standing_run(&agent),
                other => return Err(Failure::Invalid(format!("{other} is no run"))),
            };
            Ok(governor.end_run(&run, by)?)
        })
    }

    fn activate(
        &self,
        py: Python<'_>,
        policy: &Policy,
        reset: Vec<String>,
        roll_back: bool,
    ) -> PyResult<String> {
        let reset: Vec<&str> = reset.iter().map(String::as_str).collect();
        self.act(py, |governor, by| {
            json(&if roll_back {
                governor.roll_back(&policy.0, by, &reset)?
            } else {
                governor.activate(&policy.0, by, &reset)?
            })
        })
    }
}

impl Operator {
    fn act<T: Send>(
        &self,
        py: Python<'_>,
        act: impl FnOnce(&vsl_governor::Governor, Person) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        detached(py, || act(self.opened.governor()?, self.person.clone()))
    }
}

fn read_key(path: PathBuf, passphrase: Option<String>) -> Result<PrivateKey, Failure> {
    let unusable = |why: String| {
        Failure::refused(format_args!("cannot use the key {}: {why}", path.display()))
    };
    let file = File::open(&path).map_err(|error| unusable(error.to_string()))?;
    let passphrase = || passphrase.ok_or_else(|| io::Error::other("give it as passphrase="));
    PrivateKey::read(file, passphrase).map_err(|error| unusable(error.to_string()))
}

fn scope_of((kind, name): NamedScope) -> Result<Scope, Failure> {
    match kind.as_str() {
        "agent" => Ok(Scope::Agent(name)),
        "run" => Ok(Scope::Run(name)),
        "cluster" => Ok(Scope::Cluster(name)),
        "all" => Ok(Scope::All),
        other => Err(Failure::Invalid(format!("{other:?} is no kind of scope"))),
    }
}
