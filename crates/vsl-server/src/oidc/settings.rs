//! The file that names the provider, and gives roles to its people and clients.

use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use serde::{Deserialize, Deserializer, de};
use vsl_governor::Digest;

use super::claims::EMAIL;
use crate::Role;
use crate::tokens::{Binding, Holder, from_toml};

const MAX_BYTES: u64 = 1 << 20;
const MAX_SESSION: Duration = Duration::from_hours(7 * 24);

/// As in a policy's groups, this and a value stand for everyone whose claim of groups has that value.
const CLAIM: &str = "claim:";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) issuer: String,
    /// The API takes a JWT that has any of these.
    #[serde(default, deserialize_with = "one_or_more")]
    pub(super) audience: Vec<String>,
    pub(super) sign_in: Option<SignIn>,
    #[serde(default)]
    pub(super) people: People,
    #[serde(default, rename = "client")]
    pub(super) clients: Vec<Client>,
}

/// The live page, as a client of the provider.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SignIn {
    pub(super) client_id: String,
    pub(super) client_secret_env: Option<String>,
    client_secret_file: Option<PathBuf>,
    #[serde(default)]
    pub(super) scopes: Vec<String>,
    #[serde(default = "working_day", deserialize_with = "session")]
    pub(super) session: Duration,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct People {
    pub(super) name_claim: String,
    pub(super) groups_claim: String,
    operator: Vec<String>,
    approver: Vec<String>,
    auditor: Vec<String>,
}

/// A client of the provider, whose JWTs the API takes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Client {
    pub(super) id: String,
    pub(super) role: Standing,
    agent: Option<String>,
    run: Option<String>,
    pub(super) user_claim: Option<String>,
    #[serde(default)]
    needs_user: bool,
}

/// What a client's JWTs stand for. A client has only one, so none that an agent holds is a person's.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    Agent,
    Executor,
    Auditor,
    /// The person themselves, with the role that [`People`] gives them.
    Person,
    /// They only show on whose behalf another caller acts.
    User,
}

impl Settings {
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        let text = read(path).map_err(|error| format!("it cannot be read: {error}"))?;
        let settings: Self = from_toml(&text)?;
        if settings.sign_in.is_none() && settings.clients.is_empty() {
            return Err("it has no [sign_in] and no [[client]], so it lets nobody in".to_owned());
        }
        if settings.audience.is_empty() != settings.clients.is_empty() {
            return Err("the API takes JWTs only with both an `audience` and a [[client]]".into());
        }
        if settings.audience.iter().any(|it| it.trim().is_empty()) {
            return Err("an `audience` is blank".to_owned());
        }
        for (client, number) in settings.clients.iter().zip(1..) {
            let same = settings.clients.iter().filter(|it| it.id == client.id);
            let checked = match same.count() {
                1 => client.check(),
                _ => Err("another has the same `id`".to_owned()),
            };
            checked.map_err(|why| format!("[[client]] number {number}: {why}"))?;
        }
        Ok(settings)
    }
}

impl SignIn {
    /// `None` for a public client. A relative path starts at `folder`.
    pub(super) fn secret(&self, folder: &Path) -> Result<Option<String>, String> {
        // Neither value is quoted, since the secret itself may have been put there.
        let secret = match (&self.client_secret_env, &self.client_secret_file) {
            (None, None) => return Ok(None),
            (Some(variable), None) => env::var(variable)
                .map_err(|_| "the variable that `client_secret_env` names is not set")?,
            (None, Some(file)) => read(&folder.join(file))
                .map_err(|error| format!("`client_secret_file` cannot be read: {error}"))?,
            _ => return Err("give `client_secret_env` or `client_secret_file`, not both".into()),
        };
        match secret.trim_start_matches('\u{feff}').trim() {
            "" => Err("the client's secret is empty".to_owned()),
            secret => Ok(Some(secret.to_owned())),
        }
    }
}

impl People {
    /// The first that lists the person, of operator, approver and auditor.
    pub(super) fn role(&self, name: &str, groups: &[&str]) -> Option<Role> {
        let is_meant = |entry: &String| match entry.strip_prefix(CLAIM) {
            Some(group) => groups.contains(&group),
            None => entry == name || (self.name_claim == EMAIL && entry.eq_ignore_ascii_case(name)),
        };
        let roles = [
            (Role::Operator, &self.operator),
            (Role::Approver, &self.approver),
            (Role::Auditor, &self.auditor),
        ];
        (roles.into_iter()).find_map(|(role, listed)| listed.iter().any(is_meant).then_some(role))
    }
}

impl Default for People {
    /// `sub` is the one claim that no provider lets its users choose.
    fn default() -> Self {
        Self {
            name_claim: "sub".to_owned(),
            groups_claim: "groups".to_owned(),
            operator: Vec::new(),
            approver: Vec::new(),
            auditor: Vec::new(),
        }
    }
}

impl Client {
    /// The client as a caller in its own right; `None` if its JWTs are people's.
    pub(super) fn machine(&self) -> Result<Option<Holder>, String> {
        let role = match self.role {
            Standing::Agent => Role::Agent,
            Standing::Executor => Role::Executor,
            Standing::Auditor => Role::Auditor,
            Standing::Person | Standing::User => return Ok(None),
        };
        let binding = Binding {
            agent: self.agent.clone(),
            run: self.run.clone(),
            needs_user: self.needs_user,
            ..Binding::default()
        };
        let identity = Digest::of(format!("client {}", self.id));
        Holder::new(identity, self.id.clone(), role, binding).map(Some)
    }

    fn check(&self) -> Result<(), String> {
        let settings = [&self.agent, &self.run, &self.user_claim];
        let is_bound = self.needs_user || settings.iter().any(|it| it.is_some());
        if is_bound && !matches!(self.role, Standing::Agent | Standing::Executor) {
            return Err(
                "only an agent or an executor takes `agent`, `run`, `user_claim` or `needs_user`"
                    .to_owned(),
            );
        }
        self.machine().map(drop)
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(MAX_BYTES + 1);
    let text = io::read_to_string(&mut file);
    match file.limit() {
        0 => Err(io::Error::other("it is larger than the limit of 1 MiB")),
        _ => text,
    }
}

fn working_day() -> Duration {
    Duration::from_hours(8)
}

fn session<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let lasts = vsl_policy::parse_duration(&String::deserialize(from)?);
    match lasts.map_err(de::Error::custom)? {
        lasts if (Duration::from_secs(1)..=MAX_SESSION).contains(&lasts) => Ok(lasts),
        _ => Err(de::Error::custom("a session lasts from 1s to 7d")),
    }
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "give a string, or a list of strings")]
    enum Texts {
        One(String),
        More(Vec<String>),
    }
    Ok(match Texts::deserialize(from)? {
        Texts::One(text) => vec![text],
        Texts::More(texts) => texts,
    })
}
