//! What a provider says in a JWT.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use vsl_governor::Timestamp;

use crate::tokens::check_name;

/// What providers call the client that a token was issued to: RFC 9068, OIDC, Okta and Entra ID.
const CLIENT: [&str; 4] = ["client_id", "azp", "cid", "appid"];

pub(super) const EMAIL: &str = "email";

#[derive(Deserialize)]
pub(super) struct Claims(Map<String, Value>);

impl Claims {
    /// A path is a claim's name, or several joined by dots. A name may hold dots itself, as a URL does.
    pub(super) fn get(&self, path: &str) -> Option<&Value> {
        find(&self.0, path).filter(|it| !it.is_null())
    }

    pub(super) fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// The strings of a claim that is one, or a list.
    pub(super) fn texts(&self, path: &str) -> Vec<&str> {
        match self.get(path) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            one => Vec::from_iter(one.and_then(Value::as_str)),
        }
    }

    /// A person's name.
    pub(super) fn name(&self, path: &str) -> Result<String, String> {
        let name = (self.text(path)).ok_or_else(|| format!("the provider gave no `{path}`"))?;
        // Amazon Cognito gives it as a string.
        let verified = self.get("email_verified");
        if path == EMAIL && !verified.is_some_and(|it| *it == true || *it == "true") {
            return Err("the provider has not verified that e-mail address".to_owned());
        }
        check_name(path, Some(name)).map(|()| name.to_owned())
    }

    /// Without an `exp`, that is long ago.
    pub(super) fn expires(&self) -> Timestamp {
        let seconds = self.get("exp").and_then(Value::as_f64).unwrap_or_default();
        let since = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        Timestamp::from_micros(0).saturating_add(since)
    }

    /// Whether someone else acts for its subject, as in RFC 8693.
    pub(super) fn has_actor(&self) -> bool {
        self.0.contains_key("act")
    }

    /// Who holds the token: its actor if it has one, and otherwise the client that it was issued to.
    pub(super) fn holder(&self) -> Option<&str> {
        if self.has_actor() {
            let actor = self.0.get("act")?;
            return actor.get("client_id").or(actor.get("sub"))?.as_str();
        }
        CLIENT.iter().find_map(|claim| self.text(claim))
    }

    /// The client that an ID token was issued to.
    pub(super) fn relying_party(&self) -> Option<&str> {
        match self.texts("aud")[..] {
            _ if self.has_actor() => None,
            [only] => self.holder().or(Some(only)),
            _ => self.holder(),
        }
    }
}

fn find<'a>(object: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    object.get(path).or_else(|| {
        object.iter().find_map(|(key, inner)| {
            let rest = path.strip_prefix(key.as_str())?.strip_prefix('.')?;
            find(inner.as_object()?, rest)
        })
    })
}
