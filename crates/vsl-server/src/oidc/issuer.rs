//! Asks the provider for its endpoints and keys, and keeps the last that it gave.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use reqwest::header::ACCEPT;
use reqwest::{Client, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use vsl_front::http;

use crate::http_error::{HttpError, unquoted};
use crate::local::is_loopback;

pub(super) const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 256 << 10;

/// A key that the provider has withdrawn works for up to this long.
const REFRESH: Duration = Duration::from_mins(5);
/// Anyone can send a JWT with an unknown key, so the provider is asked at most this often.
const REST: Duration = Duration::from_secs(5);

pub(super) struct Issuer {
    /// As JWTs must spell it.
    pub(super) name: String,
    pub(super) client: Client,
    url: Url,
    known: watch::Sender<Known>,
    wanted: Notify,
}

#[derive(Default)]
struct Known {
    endpoints: Option<Arc<Endpoints>>,
    keys: Vec<Key>,
    /// Whether the latest fetch succeeded.
    is_current: bool,
    is_resting: bool,
}

pub(super) struct Endpoints {
    pub(super) authorization: Option<Url>,
    pub(super) token: Option<Url>,
    pub(super) userinfo: Option<Url>,
    /// It takes a client's secret only in the body.
    pub(super) wants_secret_posted: bool,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

struct Key {
    id: Option<String>,
    algorithm: Option<String>,
    public: DecodingKey,
}

impl Issuer {
    pub(super) fn new(name: &str) -> Result<Self, String> {
        let is_bare = |url: &Url| {
            let login = (url.username(), url.password());
            login == ("", None) && url.query().or(url.fragment()).is_none()
        };
        let url = (Url::parse(name)
            .ok()
            .filter(|it| is_private(it) && is_bare(it)))
        .ok_or(
            "`issuer` reads like https://login.example.com; plain http works only on loopback",
        )?;
        let client = http::builder(&url).user_agent(http::USER_AGENT);
        let client = client.timeout(TIME_TO_ANSWER).build();
        Ok(Self {
            name: name.to_owned(),
            client: client
                .map_err(|error| format!("cannot make an HTTP client: {}", http::cause(error)))?,
            url,
            known: watch::Sender::default(),
            wanted: Notify::new(),
        })
    }

    /// Goes on until it is dropped. No request fetches for itself, so none can break a fetch off.
    pub(super) async fn watch(&self) {
        let mut complaint = None;
        loop {
            let fetched = self.fetch().await;
            let failure = fetched.as_ref().err().cloned();
            match (&failure, &self.name) {
                _ if failure == complaint => {}
                (Some(why), name) => tracing::error!("cannot fetch the keys of {name}: {why}"),
                (None, name) => tracing::warn!("the keys of {name} were fetched again"),
            }
            complaint = failure;
            self.known.send_modify(|known| {
                (known.is_current, known.is_resting) = (fetched.is_ok(), true);
                if let Ok((endpoints, keys)) = fetched {
                    (known.endpoints, known.keys) = (Some(Arc::new(endpoints)), keys);
                }
            });
            sleep(REST).await;
            self.known.send_modify(|known| known.is_resting = false);
            if complaint.is_none() {
                let _ = timeout(REFRESH, self.wanted.notified()).await;
            }
        }
    }

    /// The keys that could have signed a JWT with this header.
    pub(super) async fn keys_for(&self, header: &Header) -> Result<Vec<DecodingKey>, HttpError> {
        let fitting = || {
            let known = self.known.borrow();
            let keys = known.keys.iter().filter(|key| key.fits(header));
            keys.map(|key| key.public.clone()).collect::<Vec<_>>()
        };
        let keys = fitting();
        if !keys.is_empty() {
            return Ok(keys);
        }
        self.refetch().await?;
        Ok(fitting())
    }

    pub(super) async fn endpoints(&self) -> Result<Arc<Endpoints>, HttpError> {
        let known = || self.known.borrow().endpoints.clone();
        if known().is_none() {
            self.refetch().await?;
        }
        known().ok_or_else(unreachable)
    }

    async fn refetch(&self) -> Result<(), HttpError> {
        let mut known = self.known.subscribe();
        if !known.borrow_and_update().is_resting {
            self.wanted.notify_one();
            let _ = known.changed().await;
        }
        let is_current = known.borrow().is_current;
        is_current.then_some(()).ok_or_else(unreachable)
    }

    async fn fetch(&self) -> Result<(Endpoints, Vec<Key>), String> {
        let base = self.url.as_str().trim_end_matches('/');
        let discovery = format!("{base}/.well-known/openid-configuration");
        let found: Discovery = ask(self.client.get(discovery)).await?;
        if found.issuer != self.name {
            let name = found.issuer.escape_debug();
            return Err(format!("it calls itself {name}, and `issuer` must match"));
        }
        let endpoint = |text: String| {
            let is_fit = |url: &Url| [self.url.scheme(), "https"].contains(&url.scheme());
            let url = Url::parse(&text).ok();
            (url.filter(|it| is_private(it) && is_fit(it)))
                .ok_or("it names an endpoint that is not https")
        };
        let takes = |method| {
            let methods = &found.token_endpoint_auth_methods_supported;
            methods.iter().any(|it| it == method)
        };
        let endpoints = Endpoints {
            wants_secret_posted: takes("client_secret_post") && !takes("client_secret_basic"),
            authorization: found.authorization_endpoint.map(endpoint).transpose()?,
            token: found.token_endpoint.map(endpoint).transpose()?,
            userinfo: found.userinfo_endpoint.map(endpoint).transpose()?,
        };
        let KeySet { keys } = ask(self.client.get(endpoint(found.jwks_uri)?)).await?;
        Ok((endpoints, keys.iter().filter_map(Key::of).collect()))
    }
}

impl Key {
    /// `None` unless it is a public key for signatures, of a known kind.
    fn of(jwk: &Value) -> Option<Self> {
        let text = |member| jwk.get(member).and_then(Value::as_str).map(str::to_owned);
        let public = DecodingKey::from_jwk(&Jwk::deserialize(jwk).ok()?).ok()?;
        let signs = text("use").is_none_or(|it| it == "sig");
        (signs && public.family() != AlgorithmFamily::Hmac).then(|| Self {
            id: text("kid"),
            algorithm: text("alg"),
            public,
        })
    }

    fn fits(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.public.family() == header.alg.family()
            && (self.algorithm.as_ref()).is_none_or(|it| it.parse().ok() == Some(header.alg))
    }
}

/// The provider's JSON, or why there is none.
pub(super) async fn ask<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, String> {
    let sent = request.header(ACCEPT, "application/json").send();
    let mut reply = sent.await.map_err(http::cause)?;
    let body = http::read_body(&mut reply, MAX_REPLY_BYTES).await;
    let body = body.map_err(http::cause)?;
    if body.len() > MAX_REPLY_BYTES {
        return Err(format!("its reply is over {MAX_REPLY_BYTES} bytes"));
    }
    if !reply.status().is_success() {
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let code = said.get("error").and_then(Value::as_str).map(error_code);
        let code = code.map(|it| format!(" ({it})")).unwrap_or_default();
        return Err(format!("it answered {}{code}", reply.status()));
    }
    serde_json::from_slice(&body)
        .map_err(|error| format!("its reply cannot be read: {}", unquoted(&error.to_string())))
}

/// One of OAuth's words, such as `invalid_client`, and nothing else that stands in its place.
pub(super) fn error_code(text: &str) -> &str {
    let is_word = text.len() <= 40 && text.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
    if is_word { text } else { "an unknown error" }
}

/// Whether what is sent there crosses no network in clear.
pub(super) fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && url.host_str().is_some_and(is_loopback))
}

fn unreachable() -> HttpError {
    HttpError::unavailable("the identity provider cannot be reached; the server's log says why")
}
