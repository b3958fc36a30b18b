//! One `[[token]]` of a tokens file.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use toml::value::Datetime;
use toml_writer::ToTomlValue as _;
use vsl_governor::{Digest, Map, Number, Value};

use super::holder::{Binding, Holder, now};
use crate::{Error, Role};

/// A token that has just been made. Nothing else will ever show its secret.
pub struct NewToken {
    secret: String,
    terms: Entry,
    entry: String,
}

impl NewToken {
    /// Makes a token of 256 random bits. `agent` and `run` bind an agent's or an executor's.
    pub fn generate(
        name: &str,
        role: Role,
        agent: Option<&str>,
        run: Option<&str>,
    ) -> Result<Self, Error> {
        let secret = format!("vsl_{}", fresh_secret().map_err(Error::Tokens)?);
        let entry = Entry {
            name: name.to_owned(),
            role,
            sha256: Digest::of(&secret),
            agent: agent.map(str::to_owned),
            run: run.map(str::to_owned),
            context: None,
            needs_user: false,
            expires: None,
        };
        let text = entry.to_string();
        entry.holder().map_err(Error::Tokens)?;
        Ok(Self {
            secret,
            entry: text,
            terms: entry,
        })
    }

    /// Has it stop working after `lifetime`, rounded up to a whole second.
    pub fn expiring_in(mut self, lifetime: Duration) -> Result<Self, Error> {
        let end = now().saturating_add(lifetime.saturating_add(Duration::from_micros(999_999)));
        let end = end.to_string().parse::<Datetime>().ok();
        let end = end.filter(|_| !lifetime.is_zero()).ok_or_else(|| {
            Error::Tokens("a token must last some time, and expire before the year 10000".into())
        })?;
        self.terms.expires = Some(toml::Value::Datetime(end));
        self.entry = self.terms.to_string();
        Ok(self)
    }

    /// What its holder sends.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// What goes into the tokens file.
    pub fn entry(&self) -> &str {
        &self.entry
    }
}

impl fmt::Debug for NewToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewToken")
            .field("entry", &self.entry)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    name: String,
    role: Role,
    pub(super) sha256: Digest,
    agent: Option<String>,
    run: Option<String>,
    context: Option<toml::Table>,
    #[serde(default)]
    needs_user: bool,
    expires: Option<toml::Value>,
}

impl Entry {
    pub(super) fn holder(&self) -> Result<Holder, String> {
        if self.sha256 == Digest::of("") {
            return Err("`sha256` is that of an empty token".to_owned());
        }
        let context = self.context.clone().map(members).transpose()?;
        let binding = Binding {
            agent: self.agent.clone(),
            run: self.run.clone(),
            context: context.unwrap_or_default(),
            needs_user: self.needs_user,
        };
        let holder = Holder::new(self.sha256, self.name.clone(), self.role, binding)?;
        let expires = match &self.expires {
            None => return Ok(holder),
            Some(toml::Value::Datetime(time)) => time.to_string().parse().ok(),
            Some(other) => other.as_str().and_then(|text| text.parse().ok()),
        };
        let unfit = "`expires` is a time with its offset, such as 2026-01-31T09:00:00Z";
        Ok(holder.until(expires.ok_or(unfit)?))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "[[token]]\nname = {}", self.name.to_toml_value())?;
        writeln!(f, "role = \"{}\"\nsha256 = \"{}\"", self.role, self.sha256)?;
        for (key, value) in [("agent", &self.agent), ("run", &self.run)] {
            if let Some(value) = value {
                writeln!(f, "{key} = {}", value.to_toml_value())?;
            }
        }
        if let Some(toml::Value::Datetime(time)) = &self.expires {
            writeln!(f, "expires = {time}")?;
        }
        Ok(())
    }
}

/// 256 random bits, in hex.
pub(crate) fn fresh_secret() -> Result<String, String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random)
        .map_err(|error| format!("the system gave no randomness: {error}"))?;
    Ok(Digest::of(random).to_string())
}

fn members(table: toml::Table) -> Result<Map, String> {
    let member = |(key, value)| Ok((key, json(value)?));
    table.into_iter().map(member).collect()
}

fn json(value: toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => Value::String(text),
        toml::Value::Integer(integer) => integer.into(),
        toml::Value::Float(float) => {
            Value::Number(Number::from_f64(float).ok_or("`context` holds nan or inf")?)
        }
        toml::Value::Boolean(truth) => Value::Bool(truth),
        toml::Value::Datetime(time) => Value::String(time.to_string()),
        toml::Value::Array(items) => {
            Value::Array(items.into_iter().map(json).collect::<Result<_, _>>()?)
        }
        toml::Value::Table(table) => Value::Object(members(table)?),
    })
}
