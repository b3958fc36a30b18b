//! The secret that keeps private values from being guessed against their digests.

use std::cell::Cell;
use std::fs::OpenOptions;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use uuid::Uuid;
use vsl_judge::model::{Error, Key};
use vsl_judge::process::SecretSource;
use vsl_ledger::Digest;

/// What keys the digests of a policy with private fields. Without a key, anyone could find a card
/// number or a name by hashing guesses.
///
/// Every process that decides on the ledger needs the same secret. Auditors do not, and must not
/// be given it.
#[derive(Clone)]
pub struct Secret(Origin);

#[derive(Clone)]
enum Origin {
    Bytes(Vec<u8>),
    File(PathBuf),
}

impl Secret {
    /// At least 16 bytes that nobody can guess.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Origin::Bytes(bytes.into()))
    }

    /// The contents of a file, read only if the policy needs a secret. Activating such a policy
    /// creates the file, for its owner alone, if it is missing.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Origin::File(path.into()))
    }

    pub(crate) fn key(&self) -> Result<Key, String> {
        let bytes = match &self.0 {
            Origin::Bytes(bytes) => bytes.clone(),
            Origin::File(path) => fs::read(path)
                .map_err(|error| format!("cannot read the secret {}: {error}", path.display()))?,
        };
        Key::of(&bytes)
    }

    fn create_if_missing(&self) -> Result<(), String> {
        match &self.0 {
            Origin::File(path) if !path.exists() => create(path)
                .map_err(|error| format!("cannot create the secret {}: {error}", path.display())),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").finish_non_exhaustive()
    }
}

/// A process's secret, if it was given one, and the key that was last read from it.
#[derive(Default)]
pub(crate) struct HeldSecret {
    secret: Option<Secret>,
    read: Cell<Option<(Digest, Key)>>,
}

impl HeldSecret {
    pub(crate) fn new(secret: Option<Secret>) -> Self {
        Self {
            secret,
            read: Cell::default(),
        }
    }

    /// The key for a store that keeps none.
    pub(crate) fn store_key(&self) -> Option<Key> {
        Some(self.secret.as_ref()?.key().ok()?.for_store())
    }

    fn given(&self) -> Result<&Secret, Error> {
        let missing = "it has private fields, and no secret was given; the `vsl` command reads one from the file that VSL_SECRET_FILE names";
        (self.secret.as_ref()).ok_or_else(|| Error::CannotFollow(missing.to_owned()))
    }
}

impl SecretSource for HeldSecret {
    fn with_check(&self, check: Digest) -> Result<Key, Error> {
        if let Some((_, key)) = self.read.get().filter(|(held, _)| *held == check) {
            return Ok(key);
        }
        let key = self.given()?.key().map_err(Error::CannotFollow)?;
        if key.check_value() != check {
            let why = "its secret is not the one that the policy was activated with";
            return Err(Error::CannotFollow(why.to_owned()));
        }
        self.read.set(Some((check, key)));
        Ok(key)
    }

    fn or_create(&self) -> Result<Key, Error> {
        let secret = self.given()?;
        (secret.create_if_missing().and_then(|()| secret.key())).map_err(Error::CannotFollow)
    }
}

/// A line of text that nobody can guess.
pub(crate) fn random() -> String {
    format!("{}{}\n", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

fn create(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(random().as_bytes())
        .and_then(|()| file.sync_all())
        .inspect_err(|_| drop(fs::remove_file(path)))?;
    // The ledger is about to depend on this file, so its name must be durable too.
    match std::path::absolute(path)?.parent() {
        Some(folder) if cfg!(unix) => fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
