//! Reads a ledger's URL.

mod tls;

use std::collections::HashMap;
use std::env;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::fault::describe;

const DEFAULT_LEDGER: &str = "default";
const DEFAULT_DEADLINE: Duration = Duration::from_secs(5);
const MAX_NAME_BYTES: usize = 100;

/// The parameters that the driver does not know, or knows only in part.
const OWN_PARAMETERS: [&str; 4] = ["ledger", "deadline", "sslmode", "sslrootcert"];

/// Why a URL cannot be used. It never holds the password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot use the PostgreSQL URL: {0}")]
pub struct UrlError(String);

impl UrlError {
    fn new(why: impl Into<String>) -> Self {
        Self(why.into())
    }
}

pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) tls: MakeRustlsConnect,
    pub(crate) ledger: String,
    pub(crate) deadline: Duration,
    /// The URL without its password.
    pub(crate) shown: String,
}

impl Settings {
    pub(crate) fn parse(url: &str) -> Result<Self, UrlError> {
        let url = Parts::of(url.trim())?;
        let own = url.own_parameters()?;
        let own = |name| own.get(name).map(String::as_str);
        let mut config = url.driver_config()?;
        Ok(Self {
            ledger: ledger_name(own("ledger").unwrap_or(DEFAULT_LEDGER))?,
            deadline: own("deadline").map_or(Ok(DEFAULT_DEADLINE), deadline)?,
            tls: tls::configure(&mut config, own("sslmode"), own("sslrootcert"))?,
            shown: url.without_password(),
            config,
        })
    }
}

/// PostgreSQL's URLs may list several hosts, or none, so a general parser refuses them.
struct Parts<'a> {
    credentials: Option<&'a str>,
    /// The hosts and the database.
    place: &'a str,
    /// Each one's decoded name, and the whole of it as written.
    parameters: Vec<(String, &'a str)>,
}

impl<'a> Parts<'a> {
    fn of(url: &'a str) -> Result<Self, UrlError> {
        let is_ours = |scheme: &str| matches!(&*scheme.to_lowercase(), "postgres" | "postgresql");
        let (_, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| is_ours(scheme))
            .ok_or_else(|| UrlError::new("it must start with postgres://"))?;
        let (credentials, rest) = rest
            .split_once('@')
            .map_or((None, rest), |(before, after)| (Some(before), after));
        // Refuse these, or part of a password could be parsed as a host or a parameter, and be
        // shown.
        if rest.contains('@') || credentials.is_some_and(|text| text.contains(['/', '?'])) {
            return Err(UrlError::new(
                "in a name or a password, write @ as %40, / as %2F and ? as %3F",
            ));
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let parameters = query.split('&').filter(|text| !text.is_empty());
        let name = |text: &str| decode(text.split_once('=').map_or(text, |(name, _)| name));
        Ok(Self {
            credentials,
            place,
            parameters: parameters.map(|text| (name(text), text)).collect(),
        })
    }

    fn own_parameters(&self) -> Result<HashMap<&str, String>, UrlError> {
        let mut own = HashMap::new();
        for (name, text) in &self.parameters {
            let (_, value) = text.split_once('=').unwrap_or_default();
            if OWN_PARAMETERS.contains(&&**name) && own.insert(&**name, decode(value)).is_some() {
                return Err(UrlError::new(format!("`{name}` is given twice")));
            }
        }
        Ok(own)
    }

    fn driver_config(&self) -> Result<Config, UrlError> {
        let url = self.join(self.credentials, |name| !OWN_PARAMETERS.contains(&name));
        let mut config: Config = url.parse().map_err(|error| {
            // What follows an `&` in a password would be quoted as an unknown parameter.
            if self.parameters.iter().any(|(name, _)| name == "password") {
                UrlError::new("a parameter is unknown or invalid; in a password, write & as %26")
            } else {
                UrlError::new(describe(&error))
            }
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(UrlError::new("it names no host"));
        }
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("vsl");
        }
        Ok(config)
    }

    fn without_password(&self) -> String {
        let user = self.credentials.and_then(|text| text.split(':').next());
        self.join(user, |name| name != "password")
    }

    fn join(&self, credentials: Option<&str>, keeps: impl Fn(&str) -> bool) -> String {
        let mut url = "postgres://".to_owned();
        url.extend(credentials.into_iter().flat_map(|text| [text, "@"]));
        url.push_str(self.place);
        let kept = self.parameters.iter().filter(|(name, _)| keeps(name));
        for (index, (_, text)) in kept.enumerate() {
            url.extend([if index == 0 { "?" } else { "&" }, text]);
        }
        url
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn ledger_name(name: &str) -> Result<String, UrlError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(name.to_owned());
    }
    Err(UrlError::new(format!(
        "`ledger` must be 1 to {MAX_NAME_BYTES} ASCII letters, digits, `_`, `-` or `.`"
    )))
}

fn deadline(text: &str) -> Result<Duration, UrlError> {
    let (number, per_second) = match text.strip_suffix("ms") {
        Some(number) => (number, 1000.0),
        None => (text.strip_suffix('s').unwrap_or(text), 1.0),
    };
    let seconds = number.parse().map(|number: f64| number / per_second);
    match seconds {
        Ok(seconds @ 0.1..=3600.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(UrlError::new(
            "`deadline` must be from 100ms to 3600s, written like 5s or 500ms",
        )),
    }
}
