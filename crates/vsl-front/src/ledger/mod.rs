//! How a policy and a ledger are found and opened.

#[cfg(not(all(feature = "http", feature = "postgres")))]
mod left_out;
mod open;
mod store;
mod url;

use std::env;
use std::ffi::OsString;
use std::fmt;
use std::path::{self, Path, PathBuf};

use vsl_policy::LoadError;

pub use self::open::{Expected, equip};
pub use self::store::AnyStore;
pub use self::url::{is_url, without_secrets};

/// The policy file, unless another is named.
pub const DEFAULT_POLICY: &str = "vsl.toml";
/// The ledger file, unless another is named.
pub const DEFAULT_LEDGER: &str = "vsl-ledger.jsonl";

/// What the user named. What is left out is taken from the environment, and then from the defaults.
#[derive(Default)]
pub struct Search {
    /// Else `VSL_POLICY`, else `vsl.toml` if it is there.
    pub policy: Option<PathBuf>,
    /// A file or a URL. Else `VSL_LEDGER`, else the policy's, else `vsl-ledger.jsonl` beside that.
    pub ledger: Option<PathBuf>,
    /// The secret's file. Else `VSL_SECRET_FILE`, else `FILE.secret` beside a ledger file.
    pub secret: Option<PathBuf>,
    /// A server's token. Else `VSL_TOKEN`.
    pub token: Option<String>,
    /// Whether the caller brings rules in code, which take the place of the default policy file.
    pub has_rules: bool,
}

impl Search {
    /// Reads no more of the policy than its `ledger`, so that a broken rule stops no halt.
    pub fn find(&self) -> Result<Location, Error> {
        let policy = self.policy_file();
        let named = given(self.ledger.as_ref(), "VSL_LEDGER");
        let follows_ledger = !self.names_policy() && (named.is_some() || policy.is_none());
        let ledger = match (named, &policy) {
            (Some(ledger), _) => ledger,
            (None, Some(policy)) => vsl_policy::ledger_of(policy)
                .map_err(Error::Policy)?
                .unwrap_or_else(|| policy.with_file_name(DEFAULT_LEDGER)),
            (None, None) => DEFAULT_LEDGER.into(),
        };
        let token = || variable("VSL_TOKEN").map(|it| it.to_string_lossy().into_owned());
        let store = AnyStore::at(ledger, self.token.clone().or_else(token).as_deref())?;
        let beside = || Some(store.file()?.with_added_extension("secret"));
        Ok(Location {
            secret: self.secret_file().or_else(beside),
            store,
            follows_ledger,
        })
    }

    /// Only the default file may be absent without that being an error.
    pub fn policy_file(&self) -> Option<PathBuf> {
        let default = Path::new(DEFAULT_POLICY);
        let is_at_hand = || !self.has_rules && default.symlink_metadata().is_ok();
        given(self.policy.as_ref(), "VSL_POLICY").or_else(|| is_at_hand().then(|| default.into()))
    }

    /// Whether the caller asked for a policy, which must then be the ledger's active one.
    pub fn names_policy(&self) -> bool {
        self.has_rules || given(self.policy.as_ref(), "VSL_POLICY").is_some()
    }

    /// The secret's file, if one is named.
    pub fn secret_file(&self) -> Option<PathBuf> {
        given(self.secret.as_ref(), "VSL_SECRET_FILE")
    }
}

impl fmt::Debug for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Search").finish_non_exhaustive()
    }
}

/// A ledger that was found. Nothing has been read of it, or created.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Location {
    /// Its store.
    pub store: AnyStore,
    /// The secret's file. A ledger with a URL has none unless it is named.
    pub secret: Option<PathBuf>,
    /// Whether to go by the ledger's active policy, if it has one, and look for no policy file.
    pub follows_ledger: bool,
}

impl Location {
    /// The same, wherever the process goes from here.
    #[must_use]
    pub fn absolute(mut self) -> Self {
        let ledger = match &mut self.store {
            AnyStore::File(_, path) => Some(path),
            AnyStore::Postgres(_) | AnyStore::Server(_) => None,
        };
        for path in ledger.into_iter().chain(&mut self.secret) {
            *path = path::absolute(&path).unwrap_or_else(|_| path.clone());
        }
        self
    }
}

/// Why a policy or a ledger cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The policy file cannot be read.
    #[error(transparent)]
    Policy(LoadError),
    /// The ledger's URL is unfit. The message quotes no password.
    #[error("{0}")]
    Url(String),
}

fn given(path: Option<&PathBuf>, name: &str) -> Option<PathBuf> {
    path.cloned().or_else(|| variable(name).map(Into::into))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
