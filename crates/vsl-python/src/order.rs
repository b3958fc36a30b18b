//! People's orders, and who gives them.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use vsl_governor::orders::ArchiveOrder;
use vsl_governor::{Evidence, Order, Person};
use vsl_proof::PrivateKey;

use crate::failure::Failure;
use crate::policy::Policy;

/// The run of an agent that names none.
#[pyfunction]
pub(crate) fn standing_run(agent: &str) -> String {
    vsl_governor::standing_run(agent)
}

/// A bad argument raises `TypeError` or `ValueError`, as it would anywhere in Python.
pub(crate) fn read(
    json: &str,
    compiled: Option<&Policy>,
    folders: Vec<PathBuf>,
) -> PyResult<Order> {
    let mut order = serde_json::from_str(json).map_err(|error| match error.to_string() {
        why if why.starts_with("invalid type") => PyTypeError::new_err(why),
        why => Failure::Invalid(why).into(),
    })?;
    if let (Order::Activate(activate), Some(compiled)) = (&mut order, compiled) {
        activate.policy = (&compiled.0).into();
    }
    if let Order::ReEnable(lift) = &order {
        Evidence::new(&lift.root_cause, &lift.proposal).map_err(Failure::invalid)?;
    }
    Ok(match (order, folders.first()) {
        (Order::Archive(archive), Some(to)) => ArchiveOrder::new(archive.terms().0, to).into(),
        (Order::Erase(erase), _) => erase.with_archives(folders).into(),
        (order, _) => order,
    })
}

pub(crate) fn person(
    (name, key, passphrase): (String, Option<PathBuf>, Option<String>),
) -> Result<Person, Failure> {
    let Some(path) = key else {
        return Ok(Person::named(&name));
    };
    let unusable = |why: String| {
        Failure::refused(format_args!("cannot use the key {}: {why}", path.display()))
    };
    let file = File::open(&path).map_err(|error| unusable(error.to_string()))?;
    let passphrase = || passphrase.ok_or_else(|| io::Error::other("give it as passphrase="));
    let key = PrivateKey::read(file, passphrase).map_err(|error| unusable(error.to_string()))?;
    Ok(Person::named(&name).signing_with(key))
}
