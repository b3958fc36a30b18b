//! One `[[token]]` of a tokens file.

use std::fmt;

use serde::Deserialize;
use tokio::sync::watch;
use toml_writer::ToTomlValue as _;
use vsl_governor::{Action, Digest, Map, Number, Principal, Request, Value};

use super::Holder;
use crate::{Error, Role};

/// A token that has just been made. Nothing else will ever show its secret.
pub struct NewToken {
    secret: String,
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
        let mut random = [0; 32];
        getrandom::fill(&mut random)
            .map_err(|error| Error::Tokens(format!("the system gave no randomness: {error}")))?;
        let secret = format!("vsl_{}", Digest::of(random));
        let entry = Entry {
            name: name.to_owned(),
            role,
            sha256: Digest::of(&secret),
            agent: agent.map(str::to_owned),
            run: run.map(str::to_owned),
            context: None,
        };
        let text = entry.to_string();
        entry.into_holder().map_err(Error::Tokens)?;
        Ok(Self {
            secret,
            entry: text,
        })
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
}

impl Entry {
    pub(super) fn into_holder(mut self) -> Result<Holder, String> {
        let entry = self.clone();
        if self.sha256 == Digest::of("") {
            return Err("`sha256` is that of an empty token".to_owned());
        }
        check_name("name", Some(&self.name))?;
        check_name("agent", self.agent.as_deref())?;
        check_name("run", self.run.as_deref())?;
        let is_bound = self.agent.is_some() || self.run.is_some() || self.context.is_some();
        let principal = match (self.role, &self.agent) {
            (Role::Agent, _) => {
                let agent = self.agent.get_or_insert_with(|| self.name.clone());
                Some(Principal::agent(agent.clone()))
            }
            (Role::Executor, Some(agent)) => Some(Principal::executor().acting_as(agent.clone())),
            (Role::Executor, None) => Some(Principal::executor()),
            (role, _) if is_bound => {
                return Err(format!(
                    "an {role} reads every agent's record, so its token takes no agent, run or context"
                ));
            }
            _ => None,
        };
        let context = self.context.map(members).transpose()?;
        let principal = principal.map(|mut principal| {
            if let Some(run) = &self.run {
                principal = principal.in_run(run.clone());
            }
            context.into_iter().fold(principal, Principal::with_context)
        });
        Ok(Holder {
            entry,
            is_revoked: watch::Sender::new(false),
            name: self.name,
            role: self.role,
            agent: self.agent,
            run: self.run,
            principal,
        })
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
        Ok(())
    }
}

/// Asks the governor, which would otherwise deny this token's every action as malformed.
fn check_name(key: &str, name: Option<&str>) -> Result<(), String> {
    match name.map(|name| Request::from(Action::new(name, "tool"))) {
        Some(request) if request.action().is_none() => Err(format!(
            "`{key}` is blank or too long, has a space at an end or a control character, or starts with `vsl:`"
        )),
        _ => Ok(()),
    }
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
