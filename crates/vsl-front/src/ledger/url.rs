//! Tells a URL from a file, and keeps its password from being shown.

use std::net::SocketAddr;
use std::path::Path;

use super::Error;

const SCHEMES: [&str; 4] = ["postgres", "postgresql", "http", "https"];

/// Any connection string has one of these.
const CONNECTION_KEYS: [&str; 6] = [
    "host", "hostaddr", "dbname", "database", "service", "password",
];

pub(super) enum Address {
    File,
    Postgres(String),
    Server(String),
}

impl Address {
    /// An error names only the scheme, since the rest may hold a password.
    pub(super) fn of(ledger: &Path) -> Result<Self, Error> {
        let text = ledger.to_string_lossy();
        let (start, rest) = text.trim().split_once(":/").unwrap_or_default();
        let scheme = last_word(start);
        let kind: fn(String) -> Self = match scheme.as_str() {
            "postgres" | "postgresql" => Self::Postgres,
            "https" | "http" => Self::Server,
            _ if !is_url(ledger) => return Self::file(&text.trim().to_ascii_lowercase()),
            _ => {
                return Err(Error::Url(format!(
                    "a ledger is a file, postgres://... or a server's https://..., and not {scheme}://..."
                )));
            }
        };
        if start.len() == scheme.len() && rest.starts_with('/') {
            return Ok(kind(format!("{scheme}:/{rest}")));
        }
        Err(Error::Url(format!(
            "the ledger looks like a URL that was made into a path; give it as text that starts with {scheme}://"
        )))
    }

    /// Taken for a file, a mistyped address would start a new ledger, without its halts and totals.
    fn file(path: &str) -> Result<Self, Error> {
        let mistake = if is_connection_string(path) {
            "a connection string"
        } else if is_nearly_url(path) {
            "a mistyped URL"
        } else {
            return Ok(Self::File);
        };
        Err(Error::Url(format!(
            "the ledger looks like {mistake}; give a file, postgres://USER@HOST/DATABASE or a server's https://HOST"
        )))
    }
}

/// Whether a ledger is named by a URL, and not by a path.
pub fn is_url(ledger: &Path) -> bool {
    ledger.to_string_lossy().contains("://")
}

/// `word`, less what may be a password or a token. It is given URLs that no parser takes, such as
/// one with a bare `/` in its password.
pub fn without_secrets(word: &str) -> String {
    let Some((start, rest)) = word.split_once("://") else {
        let word_in_lower_case = word.to_ascii_lowercase();
        let is_suspect = word_in_lower_case.contains("password=")
            || (word.contains('@') && is_nearly_url(&word_in_lower_case));
        return if is_suspect { "..." } else { word }.to_owned();
    };
    let is_suspect = if last_word(start).starts_with("postgres") {
        let (credentials, _) = rest.rsplit_once('@').unwrap_or_default();
        credentials.contains(':') || rest.to_ascii_lowercase().contains("password=")
    } else {
        rest.contains(['@', '?'])
    };
    format!("{start}://{}", if is_suspect { "..." } else { rest })
}

/// Such as `host=db dbname=vsl`, but not a path through a folder such as `logs/host=web1/`.
fn is_connection_string(path: &str) -> bool {
    path.match_indices('=').any(|(at, _)| {
        let (before, after) = path.split_at(at);
        let key = last_word(before.trim_end());
        let is_folder = before.ends_with(&format!("/{key}")) && after.contains('/');
        CONNECTION_KEYS.contains(&key.as_str()) && (!is_folder || key == "password")
    })
}

/// Such as `postgres:db`, `https//host`, `dana:secret@host/db` or `localhost:8470`. Any part
/// counts, since a policy's folder may have been put in front.
fn is_nearly_url(path: &str) -> bool {
    let is_scheme = |word: &str| SCHEMES.contains(&word);
    let lacks_colon = (path.split_once("//"))
        .is_some_and(|(start, _)| is_scheme(start.trim_end_matches([';', ' '])));
    lacks_colon
        || path.split(['/', '\\']).any(|part| {
            let mut before_colons = part.rsplit(':').skip(1);
            before_colons.any(|word| is_scheme(word.trim_matches(['"', '\'', ' '])))
                || (part.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'))
                || part.starts_with("localhost:")
                || part.parse::<SocketAddr>().is_ok()
        })
}

/// The word at the end of `start`, such as the scheme that stands before a URL's colon.
fn last_word(start: &str) -> String {
    let scheme = start.rsplit(|c: char| !c.is_ascii_alphanumeric()).next();
    scheme.unwrap_or_default().to_ascii_lowercase()
}
