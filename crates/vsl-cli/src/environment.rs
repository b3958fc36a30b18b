//! The credentials in this process's environment, which no child of it inherits.

use std::env::{self, VarError};
use std::ffi::{OsStr, OsString};
use std::sync::{Mutex, PoisonError};

use percent_encoding::percent_decode_str;
use vsl_adapter_mcp::Server;
use vsl_credentials::secret_name;
use vsl_front::ledger::is_url;

use crate::target::Paths;

/// The variables whose values open a ledger.
const LOGINS: [&str; 3] = ["VSL_TOKEN", "PGPASSWORD", "PGSSLPASSWORD"];
pub(crate) const WEBHOOK_URL: &str = "VSL_WEBHOOK_URL";
pub(crate) const WEBHOOK_SECRET: &str = "VSL_WEBHOOK_SECRET";
pub(crate) const SLACK_URL: &str = "VSL_SLACK_URL";
pub(crate) const TEAMS_URL: &str = "VSL_TEAMS_URL";
/// The variables whose words let their holder send notifications.
const RECEIVERS: [&str; 4] = [WEBHOOK_URL, WEBHOOK_SECRET, SLACK_URL, TEAMS_URL];
/// Endings of variables that name a user or a host. A weak password may equal their value.
const PUBLIC: [&str; 5] = ["USER", "NAME", "DB", "DATABASE", "HOST"];
/// A shorter credential may equal another value by chance.
const MIN_DISTINCTIVE_BYTES: usize = 6;
/// A credential of this length is in no other value by chance.
const MIN_UNIQUE_BYTES: usize = 16;

/// The variables that were given to [`withhold`].
static WITHHELD: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Reads a credential that this process uses, such as a provider's key.
pub(crate) fn credential(variable: &str) -> Result<String, VarError> {
    withhold(variable);
    env::var(variable)
}

/// Keeps the credential in `variable` from every child.
pub(crate) fn withhold(variable: &str) {
    let mut taken = WITHHELD.lock().unwrap_or_else(PoisonError::into_inner);
    taken.push(variable.to_owned());
}

/// The variables to withhold. They go by value too, as in `--ledger "$DATABASE_URL"`.
pub(crate) fn withheld(paths: &Paths) -> Vec<OsString> {
    let mut names = WITHHELD
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    names.extend(LOGINS.map(str::to_owned));
    let url = paths.ledger.as_deref().filter(|it| is_url(it));
    let urls = url
        .map(OsString::from)
        .into_iter()
        .chain(env::var_os("VSL_LEDGER"));
    let mut ours: Vec<_> = names.iter().filter_map(|it| env::var(it).ok()).collect();
    ours.extend(urls.flat_map(|url| passwords_in(&url.to_string_lossy())));
    for value in RECEIVERS.iter().filter_map(|it| env::var(it).ok()) {
        ours.extend(value.split_whitespace().map(str::to_owned));
    }
    ours.retain(|value| !value.is_empty());
    let withheld = env::vars_os().filter(|(name, value)| {
        Server::withholds(name)
            || names.iter().any(|it| name == it.as_str())
            || url.is_some_and(|url| url.as_os_str() == value)
            || ours.iter().any(|ours| gives_away(name, value, ours))
    });
    withheld.map(|(name, _)| name).collect()
}

/// Whether a variable reveals `credential`. If the password is `postgres`, then `DB_PASS=postgres`
/// does, and `USER=postgres` does not.
fn gives_away(name: &OsStr, value: &OsStr, credential: &str) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    let value = value.to_string_lossy();
    if value != credential {
        return (credential.len() >= MIN_UNIQUE_BYTES && value.contains(credential))
            || passwords_in(&value).iter().any(|it| it == credential);
    }
    let is_word = credential.chars().all(|c| c.is_ascii_lowercase());
    let is_distinctive = credential.len() >= MIN_DISTINCTIVE_BYTES && !is_word;
    secret_name(&name).is_some()
        || ["PASS", "PW"].iter().any(|it| name.contains(it))
        || credential.len() >= MIN_UNIQUE_BYTES
        || (is_distinctive && !PUBLIC.iter().any(|it| name.ends_with(it)))
}

/// The passwords of a URL or a connection string, as written and as decoded.
fn passwords_in(address: &str) -> Vec<String> {
    let before_host = || {
        let (login, _) = address.split_once("://")?.1.rsplit_once('@')?;
        Some(login.split_once(':')?.1)
    };
    let settings = address.split(['?', '&', ';', ' ']);
    let settings = settings.filter_map(|setting| setting.split_once('='));
    let set = settings.filter(|(key, _)| key.to_ascii_lowercase().ends_with("password"));
    let written = set
        .map(|(_, it)| it.trim_matches(['\'', '"']))
        .chain(before_host());
    written
        .flat_map(|it| {
            [
                it.to_owned(),
                percent_decode_str(it).decode_utf8_lossy().into_owned(),
            ]
        })
        .collect()
}
