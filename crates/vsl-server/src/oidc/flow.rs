//! Signing in to the live page: the authorization code flow, with PKCE.

use std::fmt::Display;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::header::{CONTENT_TYPE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse as _, Redirect, Response};
use axum::routing::{get, post};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use form_urlencoded::{Serializer, byte_serialize};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use vsl_governor::Digest;

use super::browser::{Site, session_of};
use super::claims::{Claims, EMAIL};
use super::issuer::{Endpoints, TIME_TO_ANSWER, ask, error_code};
use super::jwt::{self, refused};
use super::provider::Provider;
use super::sessions::Sessions;
use super::settings::SignIn;
use crate::http_error::HttpError;
use crate::tokens::{Holder, fresh_secret, now};

const TIME_TO_SIGN_IN: Duration = Duration::from_mins(10);

/// Anyone can start a sign-in, so the provider is shown only so many codes at once.
pub(super) const MAX_EXCHANGES: usize = 16;

pub(super) struct Flow {
    pub(super) provider: Arc<Provider>,
    pub(super) settings: SignIn,
    pub(super) secret: Option<String>,
    pub(super) site: Site,
    pub(super) sessions: Sessions,
    pub(super) exchanges: Semaphore,
}

/// The secret in one browser's cookie, from which its state, nonce and code verifier follow.
struct Attempt<'a>(&'a str);

#[derive(Deserialize)]
struct Issued {
    id_token: String,
    access_token: Option<String>,
}

impl Flow {
    pub(super) fn router(self: Arc<Self>) -> Router {
        let start = async |State(flow): State<Arc<Self>>, RawQuery(query)| {
            flow.shown(flow.start(&query.unwrap_or_default()).await)
        };
        let finish = async |State(flow): State<Arc<Self>>, RawQuery(query), headers: HeaderMap| {
            flow.shown(flow.finish(&query.unwrap_or_default(), &headers).await)
        };
        let sign_out =
            async |State(flow): State<Arc<Self>>, headers: HeaderMap| flow.sign_out(&headers);
        Router::new()
            .route("/auth/sign-in", get(start))
            .route("/auth/callback", get(finish))
            .route("/auth/sign-out", post(sign_out))
            .with_state(self)
    }

    /// `None` if the request names no session.
    pub(super) fn session(&self, headers: &HeaderMap) -> Result<Option<Arc<Holder>>, HttpError> {
        let Some(session) = self.site.session_in(headers)? else {
            return Ok(None);
        };
        let ended = || unauthorised("the session has ended; sign in again");
        self.sessions.holder(session).map(Some).ok_or_else(ended)
    }

    async fn start(&self, query: &str) -> Result<Response, HttpError> {
        let request = parameter(query, "request").unwrap_or_default();
        if !is_request(&request) {
            return Err(HttpError::malformed("`request` is no request's id"));
        }
        let endpoints = self.provider.issuer.endpoints().await?;
        let url = endpoints.authorization.clone();
        let mut url = url.ok_or_else(|| failed("it has no authorization endpoint"))?;
        let secret = fresh_secret().map_err(HttpError::unavailable)?;
        let attempt = Attempt(&secret);
        let challenge = digest(&SHA256, attempt.derive("verifier").as_bytes());
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", &self.redirect_uri()),
            ("scope", &self.scope()),
            ("state", &attempt.derive("state")),
            ("nonce", &attempt.derive("nonce")),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(challenge)),
            ("code_challenge_method", "S256"),
        ]);
        let cookie = (self.site.attempt).set(&format!("{secret}.{request}"), TIME_TO_SIGN_IN);
        Ok(([(SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response())
    }

    async fn finish(&self, query: &str, headers: &HeaderMap) -> Result<Response, HttpError> {
        let cookie = self.site.attempt.read(headers);
        let (attempt, request) = (cookie.and_then(|it| it.split_once('.')))
            .map(|(secret, request)| (Attempt(secret), request))
            .filter(|(attempt, _)| parameter(query, "state") == Some(attempt.derive("state")))
            .filter(|(_, request)| is_request(request))
            .ok_or_else(|| {
                let why = "this browser did not begin it at this address in the last ten minutes";
                unauthorised(why)
            })?;
        if parameter(query, "iss").is_some_and(|it| it != self.provider.issuer.name) {
            return Err(unauthorised("another provider has answered"));
        }
        let code = parameter(query, "code").ok_or_else(|| {
            let error = parameter(query, "error").unwrap_or_else(|| "no_code".to_owned());
            unauthorised(format_args!("the provider said {}", error_code(&error)))
        })?;
        let lasts = self.settings.session;
        let holder = self.redeem(&code, &attempt).await?;
        let fresh = || fresh_secret().map_err(HttpError::unavailable);
        let (secret, page_key) = (fresh()?, fresh()?);
        let session = session_of(&secret, page_key.as_bytes());
        (self.sessions).open(session, holder.until(now().saturating_add(lasts)))?;
        let cookies = AppendHeaders([
            (SET_COOKIE, self.site.session.set(&secret, lasts)),
            (SET_COOKIE, self.site.attempt.clear()),
        ]);
        let page = match request {
            "" => format!("{}#session={page_key}", self.site.page),
            id => format!("{}&session={page_key}", self.site.page.request(id)),
        };
        Ok((cookies, Redirect::to(&page)).into_response())
    }

    fn sign_out(&self, headers: &HeaderMap) -> Result<Response, HttpError> {
        // A request from another site has no cookie, and must not clear it either.
        let session = self.site.session_in(headers)?;
        if let Some(session) = session {
            self.sessions.close(session);
        }
        let cookie = session.map(|_| [(SET_COOKIE, self.site.session.clear())]);
        Ok((StatusCode::NO_CONTENT, cookie, ()).into_response())
    }

    /// The person to whom the provider gave `code`.
    async fn redeem(&self, code: &str, attempt: &Attempt<'_>) -> Result<Holder, HttpError> {
        let _turn = (timeout(TIME_TO_ANSWER, self.exchanges.acquire()).await)
            .map_err(|_| HttpError::unavailable("too many people are signing in"))?;
        let Provider { issuer, people, .. } = &*self.provider;
        let (endpoints, client) = (issuer.endpoints().await?, &self.settings.client_id);
        let issued = self.exchange(&endpoints, code, attempt).await?;
        let jwt = issued.id_token.as_bytes();
        let claims = jwt::verify(jwt, issuer, slice::from_ref(client)).await?;
        if claims.relying_party() != Some(client)
            || claims.text("nonce") != Some(&attempt.derive("nonce"))
        {
            return Err(refused("it was issued for another sign-in"));
        }
        // Some providers keep their ID tokens short, and give the rest when asked.
        let lacks =
            claims.name(&people.name_claim).is_err() || claims.get(&people.groups_claim).is_none();
        let mut more = None;
        if let (true, Some(url), Some(token)) = (lacks, &endpoints.userinfo, issued.access_token) {
            let asked = ask::<Claims>(issuer.client.get(url.clone()).bearer_auth(token));
            let found = asked.await.map_err(failed)?;
            if found.text("sub") != claims.text("sub") {
                return Err(failed("it described another person"));
            }
            more = Some(found);
        }
        self.provider.person(&claims, more.as_ref())
    }

    async fn exchange(
        &self,
        endpoints: &Endpoints,
        code: &str,
        attempt: &Attempt<'_>,
    ) -> Result<Issued, HttpError> {
        let url = endpoints.token.clone();
        let url = url.ok_or_else(|| failed("it has no token endpoint"))?;
        let mut request = self.provider.issuer.client.post(url);
        let (redirect_uri, verifier) = (self.redirect_uri(), attempt.derive("verifier"));
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &redirect_uri),
            ("code_verifier", &verifier),
        ];
        match (self.settings.client_id.as_str(), self.secret.as_deref()) {
            (id, Some(secret)) if !endpoints.wants_secret_posted => {
                let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encoded(id), Some(encoded(secret)));
            }
            (id, secret) => {
                form.push(("client_id", id));
                form.extend(secret.map(|it| ("client_secret", it)));
            }
        }
        let body = Serializer::new(String::new()).extend_pairs(form).finish();
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        ask(request.body(body)).await.map_err(failed)
    }

    fn redirect_uri(&self) -> String {
        format!("{}auth/callback", self.site.page)
    }

    fn scope(&self) -> String {
        let mut scopes = vec!["openid"];
        scopes.extend((self.provider.people.name_claim == EMAIL).then_some(EMAIL));
        for scope in &self.settings.scopes {
            scopes.extend((!scopes.contains(&scope.as_str())).then_some(scope.as_str()));
        }
        scopes.join(" ")
    }

    /// A person reads these replies, so a failure is plain text.
    fn shown(&self, result: Result<Response, HttpError>) -> Response {
        result.unwrap_or_else(|error| {
            let page = &self.site.page;
            error.into_text(|why| format!("Signing in failed: {why}.\nStart again at {page}\n"))
        })
    }
}

impl Attempt<'_> {
    fn derive(&self, purpose: &str) -> String {
        Digest::of(format!("{purpose} {}", self.0)).to_string()
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(query.as_bytes());
    pairs.find_map(|(key, value)| (key == name).then(|| value.into_owned()))
}

/// It goes into a cookie and a redirect, and may be empty.
fn is_request(id: &str) -> bool {
    id.len() <= 36 && id.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
}

fn unauthorised(why: impl Display) -> HttpError {
    HttpError::new(StatusCode::UNAUTHORIZED, why)
}

/// The cause may name a host, and anyone can ask.
fn failed(why: impl Display) -> HttpError {
    tracing::warn!("the identity provider did not complete a sign-in: {why}");
    HttpError::unavailable("the identity provider did not complete it; the server's log says why")
}
