//! A case's policy: the policy file's tables, written as JSON.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use toml_writer::{ToTomlKey as _, ToTomlValue as _};
use vsl_governor::policy::{Compiler, Policy, PolicyError, Source};
use vsl_ledger::Digest;
use vsl_ledger::json::{Map, Value};
use vsl_policy::{PolicyFile, TomlCompiler};
use vsl_proof::PrivateKey;

use super::names::for_each_text;
use crate::{Error, json};

/// The names with which an expression can look at the file system.
const FILE_SYSTEM_WORDS: [&str; 3] = ["within", "resolve", "policy_folder"];
/// The time limit cannot interrupt a step. Each rule's work is bounded, so this bounds a step's.
const MAX_RULES: usize = 32;

/// Compiles only the policies that the case declares, and none that it forged into the ledger.
#[derive(Clone, Default)]
pub(super) struct Policies(Arc<Mutex<BTreeSet<String>>>);

impl Policies {
    pub(super) fn admit(&self, tables: &Map) -> Result<Policy, Error> {
        let rules = tables.values().map(|table| match table {
            Value::Array(rules) => rules.len(),
            _ => 0,
        });
        if rules.sum::<usize>() > MAX_RULES {
            let why = format_args!("a card's policy has at most {MAX_RULES} rules");
            return Err(Error::invalid(why));
        }
        for_each_text(&mut Value::Object(tables.clone()), &mut |text| {
            refuse_file_access(text)
        })?;
        let tables = completed(tables.clone())?;
        let text = pairs(&tables)?.join("\n");
        let file = PolicyFile::parse(&text, Path::new(""))
            .map_err(|error| Error::invalid(format_args!("policy: {}", error.message())))?;
        self.texts().insert(text);
        Ok(file.policy().clone())
    }

    fn texts(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Compiler for Policies {
    fn compile(&self, source: &Source) -> Result<Policy, PolicyError> {
        if !self.texts().contains(source.text()) {
            return Err(PolicyError::new(
                "the policy on record is none of the case's",
            ));
        }
        TomlCompiler.compile(source)
    }
}

/// A made-up person's key. It need not be secret: the ledger is gone when the case ends.
pub(super) fn key_of(person: &str) -> PrivateKey {
    PrivateKey::from_seed(Digest::of(person).as_bytes())
}

fn refuse_file_access(text: &str) -> Result<(), Error> {
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic() && c != '_');
    match words.find(|word| FILE_SYSTEM_WORDS.contains(word)) {
        Some(word) => Err(Error::invalid(format_args!(
            "policy: a card may not look at the file system, so no text may hold the word `{word}`"
        ))),
        None => Ok(()),
    }
}

/// Adds what a case may leave out: the name, the allowed tools and the members' keys.
fn completed(mut tables: Map) -> Result<Map, Error> {
    let specification = tables.remove("specification");
    let mut specification = specification.unwrap_or(Value::Object(Map::new()));
    if let Value::Object(keys) = &mut specification {
        let defaults = [
            ("name".to_owned(), "card".into()),
            ("allow".to_owned(), Value::Array(vec!["*".into()])),
        ];
        *keys = defaults.into_iter().chain(std::mem::take(keys)).collect();
    }
    tables.insert("specification".to_owned(), specification);
    if let Some(Value::Object(authority)) = tables.get_mut("authority")
        && let Some(members) = authority.get_mut("members")
    {
        let names: Vec<String> = json::typed(members)
            .map_err(|_| Error::invalid("policy: `members` is a list of names"))?;
        let with_key = |name: String| {
            let key = key_of(&name).public().to_string();
            (name, key.into())
        };
        *members = Value::Object(names.into_iter().map(with_key).collect());
    }
    Ok(tables)
}

fn pairs(table: &Map) -> Result<Vec<String>, Error> {
    let pair = |(key, value): (&String, _)| Ok(format!("{} = {}", key.to_toml_key(), toml(value)?));
    table.iter().map(pair).collect()
}

fn toml(value: &Value) -> Result<String, Error> {
    Ok(match value {
        Value::Null => return Err(Error::invalid("policy: no value may be null")),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => text.to_toml_value(),
        Value::Array(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(toml).collect();
            format!("[{}]", items?.join(", "))
        }
        Value::Object(table) => format!("{{ {} }}", pairs(table)?.join(", ")),
    })
}
