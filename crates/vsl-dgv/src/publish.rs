//! Writes evidence packages and their registry: all of them, or none.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use vsl_governor::Timestamp;
use vsl_ledger::Digest;
use vsl_proof::PrivateKey;

use crate::evidence::{BENCHMARK_VERSION, package};
use crate::registry::{Certification, Registry};
use crate::{Card, CardRun, Error, json};

const REGISTRY_FILE: &str = "dgv_claims_registry.json";

/// Signs what runs showed.
#[derive(Debug)]
pub struct Publisher {
    key: PrivateKey,
    binary: Digest,
}

impl Publisher {
    /// Its evidence names the checksum of the program that this process is running.
    pub fn new(key: PrivateKey) -> Result<Self, Error> {
        let program = std::env::current_exe()
            .map_err(|error| Error::Unreadable("this program".into(), error))?;
        let bytes = fs::read(&program).map_err(|error| Error::Unreadable(program, error))?;
        let binary = Digest::of(bytes);
        Ok(Self { key, binary })
    }

    /// Writes into `folder` a package for each run, failed ones too, and the registry, whose path
    /// it returns. If any of those files exists, it writes nothing.
    pub fn publish(&self, runs: &[CardRun<'_>], folder: &Path) -> Result<PathBuf, Error> {
        let now = Timestamp::from(SystemTime::now());
        let timestamp = now.to_string();
        let (mut files, mut certifications) = (BTreeMap::new(), Vec::new());
        for run in runs {
            let (number, card) = (number_of(run.card())?, run.card());
            let name = format!("dgv_tc_{number}_evidence.json");
            let (package, hash) = package(run, self.binary, &timestamp, &self.key)?;
            if files
                .insert(folder.join(&name), json::indented(&package)?)
                .is_some()
            {
                return Err(Error::invalid(format_args!("{} was run twice", card.id())));
            }
            certifications.push(Certification::of(run, number, name, hash, now));
        }
        let registry = Registry::new(certifications, self.key.public(), timestamp)?;
        let path = folder.join(REGISTRY_FILE);
        files.insert(path.clone(), json::indented(&json::value_of(&registry)?)?);
        write_all(folder, &files).map(|()| path)
    }
}

/// An id becomes a file's name and a claim's id, so only DGV's convention will do.
fn number_of(card: &Card) -> Result<&str, Error> {
    let number = card.id().strip_prefix("DGV-TC-");
    let number = number.filter(|it| it.len() == 3 && it.bytes().all(|byte| byte.is_ascii_digit()));
    number.filter(|_| card.form.version == BENCHMARK_VERSION).ok_or_else(|| {
        Error::invalid(format_args!(
            "the card {:?} cannot be in a registry: that takes an id such as DGV-TC-101, and the \
             version {BENCHMARK_VERSION}",
            card.id()
        ))
    })
}

fn write_all(folder: &Path, files: &BTreeMap<PathBuf, String>) -> Result<(), Error> {
    if let Some(taken) = files.keys().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::Exists(taken.clone()));
    }
    for (path, text) in files {
        json::check_marks(path, text.as_bytes())?;
    }
    fs::create_dir_all(folder).map_err(|error| Error::Unwritable(folder.to_owned(), error))?;
    let mut created = Vec::new();
    let written = files.iter().try_for_each(|(path, text)| {
        let written = File::create_new(path).and_then(|mut file| {
            created.push(path);
            writeln!(file, "{text}")
        });
        written.map_err(|error| Error::Unwritable(path.clone(), error))
    });
    if written.is_err() {
        for path in created {
            let _ = fs::remove_file(path);
        }
    }
    written
}
