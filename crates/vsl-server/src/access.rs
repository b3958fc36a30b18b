//! Recognises callers by their tokens, JWTs and sessions.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};

use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::tokens::Holder;
use crate::{Oidc, Tokens};

const VSL_TOKEN: HeaderName = HeaderName::from_static("x-vsl-token");

/// The JWT of the user on whose behalf the caller acts.
const VSL_USER: HeaderName = HeaderName::from_static("x-vsl-user");

/// Where a model's SDK can be made to put a token.
const SDK_HEADERS: [HeaderName; 3] = [
    VSL_TOKEN,
    header::AUTHORIZATION,
    HeaderName::from_static("x-api-key"),
];

/// The ways in which a server knows its callers.
#[derive(Debug, Default)]
pub(crate) struct Access {
    pub(crate) tokens: Option<Tokens>,
    pub(crate) oidc: Option<Oidc>,
}

/// A credential that is meant for this server, and may yet be refused.
enum Credential<'a> {
    Token(Arc<Holder>),
    Jwt(&'a Oidc, Vec<u8>),
}

impl Access {
    /// Whether it has none, so that anything goes.
    pub(crate) fn is_open(&self) -> bool {
        self.tokens.is_none() && self.oidc.is_none()
    }

    /// Reads the token in `Authorization`, or else the live page's session.
    pub(crate) async fn caller(&self, headers: &HeaderMap) -> Result<Caller, HttpError> {
        if self.is_open() {
            return self.with_user(None, headers).await;
        }
        let secret = headers.get(header::AUTHORIZATION).and_then(bearer);
        let holder = match (secret, &self.oidc) {
            (Some(secret), _) => match self.recognise(secret) {
                Some(credential) => Some(credential.check().await?),
                None => None,
            },
            (None, Some(oidc)) => oidc.session(headers)?,
            (None, None) => None,
        };
        let holder = holder.ok_or_else(|| self.unknown(secret))?;
        self.with_user(Some(holder), headers).await
    }

    /// The caller, whatever its user. An outcome must get on record after that user's JWT has expired.
    pub(crate) async fn reporter(&self, mut headers: HeaderMap) -> Result<Caller, HttpError> {
        headers.remove(VSL_USER);
        Ok(self.caller(&headers).await?.needing_no_user())
    }

    /// Takes every credential of ours out of `headers`, so that none goes on to a provider. The
    /// first counts.
    pub(crate) async fn take_caller(&self, headers: &mut HeaderMap) -> Result<Caller, HttpError> {
        // Without the file, a token could not be told from a provider's key.
        self.tokens.iter().try_for_each(Tokens::require_usable)?;
        let sent = SDK_HEADERS.iter().find_map(|it| headers.get(it)).cloned();
        let mut first = None;
        for name in SDK_HEADERS {
            let mut values = headers.get_all(&name).iter();
            if let Some(found) = values.find_map(|it| self.recognise(secret_in(it))) {
                first.get_or_insert(found);
                headers.remove(name);
            }
        }
        let holder = match first {
            Some(credential) => Some(credential.check().await?),
            None if self.is_open() => None,
            None => return Err(self.unknown(sent.as_ref().map(secret_in))),
        };
        let caller = self.with_user(holder, headers).await?;
        for name in [VSL_TOKEN, VSL_USER, header::COOKIE] {
            headers.remove(name);
        }
        Ok(caller)
    }

    fn recognise(&self, secret: &[u8]) -> Option<Credential<'_>> {
        let holder = self.tokens.as_ref().and_then(|it| it.holder(secret));
        holder.map(Credential::Token).or_else(|| {
            let oidc = self.oidc.as_ref().filter(|it| it.is_addressed_by(secret));
            oidc.map(|oidc| Credential::Jwt(oidc, secret.to_vec()))
        })
    }

    fn unknown(&self, secret: Option<&[u8]>) -> HttpError {
        if let Some(Err(unusable)) = self.tokens.as_ref().map(Tokens::require_usable) {
            return unusable;
        }
        let why = match secret {
            None => "this server needs a token, sent as `Authorization: Bearer TOKEN`",
            Some(secret) if self.oidc.is_some() && secret.starts_with(b"eyJ") => {
                "this server does not know that token; a JWT must have its issuer and its audience"
            }
            Some(_) => "this server does not know that token",
        };
        HttpError::new(StatusCode::UNAUTHORIZED, why)
    }

    async fn with_user(
        &self,
        holder: Option<Arc<Holder>>,
        headers: &HeaderMap,
    ) -> Result<Caller, HttpError> {
        if let Some(holder) = &holder {
            tracing::Span::current().record("caller", holder.name.as_str());
        }
        let Some(jwt) = headers.get(VSL_USER) else {
            return Ok(Caller::new(holder));
        };
        if headers.get_all(VSL_USER).iter().count() > 1 {
            return Err(HttpError::malformed("there is more than one `X-VSL-User`"));
        }
        // Were it ignored, the sender would believe that the rules had seen its user.
        let (oidc, holder) = self.oidc.as_ref().zip(holder).ok_or_else(|| {
            HttpError::malformed("this server has no identity provider to check `X-VSL-User` with")
        })?;
        let (user, expires) = oidc.user(secret_in(jwt)).await?;
        let holder = Arc::unwrap_or_clone(holder).acting_for(user)?;
        Ok(Caller::new(Some(Arc::new(holder.until(expires)))))
    }
}

impl Credential<'_> {
    async fn check(self) -> Result<Arc<Holder>, HttpError> {
        match self {
            Self::Token(holder) => holder.require_current().map(|()| holder),
            Self::Jwt(oidc, jwt) => oidc.bearer(&jwt).await.map(Arc::new),
        }
    }
}

fn bearer(value: &HeaderValue) -> Option<&[u8]> {
    let (scheme, secret) = value.as_bytes().split_at_checked("bearer ".len())?;
    (scheme.eq_ignore_ascii_case(b"bearer ")).then(|| secret.trim_ascii())
}

fn secret_in(value: &HeaderValue) -> &[u8] {
    bearer(value).unwrap_or(value.as_bytes())
}
