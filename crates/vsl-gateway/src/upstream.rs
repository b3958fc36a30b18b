//! The way to a provider, and the headers that may cross it.

use std::time::Duration;

use axum::http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue};
use bytes::Bytes;
use reqwest::{Client, Url};
use vsl_front::http;
use vsl_governor::Permit;

use crate::api::{Api, Endpoint, Provider};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// As long as both SDKs wait.
pub(crate) const SILENCE_TIME: Duration = Duration::from_mins(10);
const CALL_TIME: Duration = Duration::from_hours(1);
/// Servers that check no key are given a word such as `not-needed`, which a model may well write.
const SHORTEST_REAL_KEY: usize = 20;
/// Replacing anything shorter could garble an error.
const SHORTEST_HIDDEN_KEY: usize = 6;

/// Where one provider's calls go, and with whose key.
#[derive(Clone, Debug)]
pub struct Upstream {
    provider: Provider,
    base: Url,
    key: Option<Key>,
    client: Client,
}

#[derive(Clone, Debug)]
struct Key {
    bare: HeaderValue,
    bearer: HeaderValue,
}

/// Why a gateway cannot be set up. No message quotes a URL or a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL is no base URL.
    #[error("the URL must start with https:// or http://, and have no user, password or query")]
    Url,
    /// The key cannot stand in a header.
    #[error("the key is blank, or holds a space or a character that is not ASCII")]
    Key,
    /// The HTTP client could not be built.
    #[error("cannot make an HTTP client: {0}")]
    Client(String),
    /// The file is no price table.
    #[error("it is no price table of genai-prices: {0}")]
    Prices(String),
}

impl Upstream {
    /// Sends calls to `url`, a base URL as the provider's SDK takes it, with each caller's own key.
    pub fn new(provider: Provider, url: &str) -> Result<Self, Error> {
        let base = Url::parse(url).ok().filter(is_base).ok_or(Error::Url)?;
        let client = http::builder(&base)
            .connect_timeout(CONNECT_TIME)
            .read_timeout(SILENCE_TIME)
            .timeout(CALL_TIME)
            .build();
        Ok(Self {
            provider,
            key: None,
            client: client.map_err(|error| Error::Client(http::cause(error)))?,
            base,
        })
    }

    /// Sends this key in place of any that a caller brings.
    pub fn with_key(self, key: &str) -> Result<Self, Error> {
        let key = key.trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Key);
        }
        let secret = |text: &str| {
            let mut value = HeaderValue::from_str(text).map_err(|_| Error::Key)?;
            value.set_sensitive(true);
            Ok(value)
        };
        let key = Some(Key {
            bare: secret(key)?,
            bearer: secret(&format!("Bearer {key}"))?,
        });
        Ok(Self { key, ..self })
    }

    pub(crate) fn provider(&self) -> Provider {
        self.provider
    }

    pub(crate) fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// What the provider sent, less the server's key, which some servers quote back.
    pub(crate) fn hide_key(&self, sent: Bytes, is_error: bool) -> Bytes {
        let shortest = if is_error {
            SHORTEST_HIDDEN_KEY
        } else {
            SHORTEST_REAL_KEY
        };
        let key = self.key.as_ref().and_then(|key| key.bare.to_str().ok());
        let Some(key) = key.filter(|key| key.len() >= shortest) else {
            return sent;
        };
        let text = String::from_utf8_lossy(&sent);
        if text.contains(key) {
            return text.replace(key, "[the server's key]").into();
        }
        sent
    }

    /// Those of a provider's headers that its caller gets.
    pub(crate) fn reply_headers(&self, headers: &HeaderMap) -> HeaderMap {
        keep(headers, |name, value| {
            let value = Bytes::copy_from_slice(value.as_bytes());
            (REPLY_HEADERS.contains(&name) || REPLY_PREFIXES.iter().any(|it| name.starts_with(it)))
                && self.hide_key(value.clone(), true) == value
        })
    }

    /// The only way to a provider, so it takes the permit of the call.
    pub(crate) async fn send(
        &self,
        _permit: &Permit,
        Endpoint { api, path, .. }: Endpoint,
        callers: &HeaderMap,
        body: Bytes,
    ) -> reqwest::Result<reqwest::Response> {
        // Only whoever holds the key chooses the account that is billed.
        let mut headers = keep(callers, |name, _| {
            PROTOCOL_HEADERS.contains(&name) || (!self.has_key() && ACCOUNT_HEADERS.contains(&name))
        });
        if let Some(Key { bare, bearer }) = self.key.clone() {
            // As Anthropic's SDK does for each version of its API.
            let version = callers.get("anthropic-version");
            if api == Api::Messages && version.is_none_or(|version| *version <= "2023-06-01") {
                headers.insert("x-api-key", bare);
            } else {
                headers.insert(AUTHORIZATION, bearer);
            }
        }
        let base = self.base.as_str().trim_end_matches('/');
        self.client
            .post(format!("{base}/{path}"))
            .headers(headers)
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT_ENCODING, "identity")
            .body(body)
            .send()
            .await
    }
}

fn keep(headers: &HeaderMap, is_kept: impl Fn(&str, &HeaderValue) -> bool) -> HeaderMap {
    let kept = headers
        .iter()
        .filter(|(name, value)| is_kept(name.as_str(), value));
    kept.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn is_base(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && [url.password(), url.query(), url.fragment()] == [None; 3]
}

const PROTOCOL_HEADERS: [&str; 5] = [
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "user-agent",
    "x-client-request-id",
];
const ACCOUNT_HEADERS: [&str; 5] = [
    "anthropic-workspace-id",
    "authorization",
    "openai-organization",
    "openai-project",
    "x-api-key",
];
const REPLY_HEADERS: [&str; 8] = [
    "cache-control",
    "content-encoding",
    "content-type",
    "request-id",
    "retry-after",
    "retry-after-ms",
    "x-request-id",
    "x-should-retry",
];
const REPLY_PREFIXES: [&str; 2] = ["anthropic-ratelimit-", "x-ratelimit-"];
