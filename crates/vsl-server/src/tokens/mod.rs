//! Who may call a server.

mod entry;
mod holder;
mod watch;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use toml::Spanned;
use vsl_governor::Digest;

use self::entry::Entry;
pub use self::entry::NewToken;
pub(crate) use self::entry::fresh_secret;
pub(crate) use self::holder::{Binding, Holder, User, check_name, now};
use self::watch::Source;
use crate::Error;
use crate::http_error::{HttpError, unquoted};

/// The tokens that a server accepts: those in a TOML [file](Self::from_file), or in its text.
/// It holds only their hashes.
///
/// ```
/// use vsl_server::{NewToken, Role, Tokens};
///
/// let token = NewToken::generate("support", Role::Agent, None, None)?;
/// assert!(!token.entry().contains(token.secret()));
/// let tokens: Tokens = token.entry().parse()?;
/// # Ok::<(), vsl_server::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tokens(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// `None` while the file cannot be used.
    holders: RwLock<Option<Holders>>,
    source: Option<Source>,
}

type Holders = HashMap<Digest, (Entry, Arc<Holder>)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    token: Vec<Spanned<Entry>>,
}

impl Tokens {
    /// Reads a file, which a running server then reads again every second. A token that is deleted
    /// from it stops working, and so does every token while the file cannot be used.
    ///
    /// A pipe is read only once.
    pub fn from_file(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let text = fs::read_to_string(&path)
            .map_err(|error| Error::Tokens(format!("cannot read {}: {error}", path.display())))?;
        let holders = parse(&text).and_then(require_some);
        let holders = holders.map_err(|why| Error::Tokens(format!("{}: {why}", path.display())))?;
        let source = path.is_file().then(|| Source {
            path,
            first: Digest::of(&text),
            asked: Notify::new(),
        });
        Ok(Self::of(holders, source))
    }

    /// Has the server read the file now, and log what it found.
    pub fn reload(&self) {
        if let Some(source) = &self.0.source {
            source.asked.notify_one();
        }
    }

    /// The look-up compares hashes, so its timing tells nothing of use about a token.
    pub(crate) fn holder(&self, secret: &[u8]) -> Option<Arc<Holder>> {
        let holders = self.holders();
        let (_, holder) = holders.as_ref()?.get(&Digest::of(secret))?;
        Some(Arc::clone(holder))
    }

    pub(crate) fn require_usable(&self) -> Result<(), HttpError> {
        let why = "the server cannot use its tokens file, so it accepts no token; its log says why";
        (self.holders().is_some().then_some(())).ok_or_else(|| HttpError::unavailable(why))
    }

    fn of(holders: Holders, source: Option<Source>) -> Self {
        let holders = RwLock::new(Some(holders));
        Self(Arc::new(Shared { holders, source }))
    }

    fn holders(&self) -> RwLockReadGuard<'_, Option<Holders>> {
        self.0
            .holders
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Revokes each token whose entry is gone or changed, which ends its requests under way.
    fn replace(&self, mut new: Option<Holders>) {
        let mut holders = self
            .0
            .holders
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        for (hash, (entry, old)) in holders.take().into_iter().flatten() {
            match new.as_mut().and_then(|new| new.get_mut(&hash)) {
                Some((same, holder)) if *same == entry => *holder = old,
                _ => old.revoke(),
            }
        }
        *holders = new;
    }
}

impl FromStr for Tokens {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let holders = parse(text).and_then(require_some).map_err(Error::Tokens)?;
        Ok(Self::of(holders, None))
    }
}

/// Reads a file that a secret may have been pasted into, so a mistake's line is named and never shown.
pub(crate) fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let start = error.span().unwrap_or_default().start;
        at(text, start, &unquoted(error.message()))
    })
}

fn at(text: &str, offset: usize, why: &str) -> String {
    let line = text.get(..offset).unwrap_or(text).split('\n').count();
    format!("line {line}: {why}")
}

fn parse(text: &str) -> Result<Holders, String> {
    let file: File = from_toml(text)?;
    let mut holders = HashMap::new();
    for entry in file.token {
        let (start, entry) = (entry.span().start, entry.into_inner());
        let holder = entry.holder().map_err(|why| at(text, start, &why))?;
        if holders
            .insert(holder.hash(), (entry, Arc::new(holder)))
            .is_some()
        {
            return Err(at(text, start, "an earlier token has the same `sha256`"));
        }
    }
    Ok(holders)
}

fn require_some(holders: Holders) -> Result<Holders, String> {
    (!holders.is_empty())
        .then_some(holders)
        .ok_or_else(|| "it holds no [[token]]".to_owned())
}
