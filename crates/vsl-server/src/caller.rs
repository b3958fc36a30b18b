//! Who is calling, and what they may do. All of it is settled before a body is read.

use std::sync::{Arc, LazyLock};

use axum::body::{Body, BodyDataStream, HttpBody as _};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use futures::{StreamExt as _, stream};
use vsl_governor::Principal;

use crate::http_error::HttpError;
use crate::tokens::Holder;
use crate::{Role, Tokens};

pub(crate) const VSL_TOKEN: HeaderName = HeaderName::from_static("x-vsl-token");

const REVOKED: &str = "the token was revoked or changed while this request was under way";

/// Where a model's SDK can be made to put a token.
const SDK_HEADERS: [HeaderName; 3] = [
    VSL_TOKEN,
    header::AUTHORIZATION,
    HeaderName::from_static("x-api-key"),
];

/// The holder of a valid token; `None` on a server without tokens, where anything goes.
#[derive(Clone)]
pub(crate) struct Caller(Option<Arc<Holder>>);

impl Caller {
    pub(crate) fn holder(&self) -> Option<&Holder> {
        self.0.as_deref()
    }

    pub(crate) fn require(&self, roles: &[Role]) -> Result<(), HttpError> {
        match self.holder() {
            Some(holder) if !roles.contains(&holder.role) => Err(wrong_role(holder, roles)),
            _ => Ok(()),
        }
    }

    /// As whom this caller asks for decisions.
    pub(crate) fn principal(&self) -> Result<&Principal, HttpError> {
        static UNBOUND: LazyLock<Principal> = LazyLock::new(Principal::executor);
        let Some(holder) = self.holder() else {
            return Ok(&UNBOUND);
        };
        (holder.principal.as_ref()).ok_or_else(|| wrong_role(holder, Role::ASKERS))
    }

    pub(crate) fn may_read(&self, agent: &str, run: &str) -> bool {
        let principal = self.holder().and_then(|holder| holder.principal.as_ref());
        principal.is_none_or(|principal| principal.may_read(agent, run))
    }

    /// Completes when the token stops working.
    async fn revoked(&self) -> HttpError {
        match self.holder() {
            Some(holder) => holder.revoked().await,
            None => std::future::pending().await,
        }
        HttpError::new(StatusCode::UNAUTHORIZED, REVOKED)
    }

    /// Drops `work` if the token stops working first.
    pub(crate) async fn unless_revoked<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, HttpError> {
        tokio::select! {
            biased;
            refusal = self.revoked() => Err(refusal),
            done = work => Ok(done),
        }
    }

    /// A stream that breaks off when the token stops working, so that it cannot pass for whole.
    pub(crate) fn guard(self, body: Body) -> Body {
        if self.0.is_none() || body.size_hint().exact().is_some() {
            return body;
        }
        let next = async |(caller, mut chunks): (Self, BodyDataStream)| {
            let chunk = caller.unless_revoked(chunks.next()).await;
            let chunk = chunk.map_err(|_| axum::Error::new(REVOKED))?.transpose()?;
            Ok::<_, axum::Error>(chunk.map(|chunk| (chunk, (caller, chunks))))
        };
        Body::from_stream(stream::try_unfold((self, body.into_data_stream()), next))
    }

    fn known(holder: Option<Arc<Holder>>, was_sent: bool) -> Result<Self, HttpError> {
        let holder = holder.ok_or_else(|| {
            let why = if was_sent {
                "this server does not know that token"
            } else {
                "this server needs a token, sent as `Authorization: Bearer TOKEN`"
            };
            HttpError::new(StatusCode::UNAUTHORIZED, why)
        })?;
        tracing::Span::current().record("caller", holder.name.as_str());
        Ok(Self(Some(holder)))
    }

    /// Reads the token in `Authorization`.
    pub(crate) fn of(headers: &HeaderMap, tokens: Option<&Tokens>) -> Result<Self, HttpError> {
        let Some(tokens) = tokens else {
            return Ok(Self(None));
        };
        tokens.require_usable()?;
        let secret = headers.get(header::AUTHORIZATION).and_then(bearer);
        let holder = secret.and_then(|secret| tokens.holder(secret));
        Self::known(holder, secret.is_some())
    }

    /// Takes every token out of `headers`, so that none goes on to a provider. The first counts.
    pub(crate) fn taken_from(
        headers: &mut HeaderMap,
        tokens: Option<&Tokens>,
    ) -> Result<Self, HttpError> {
        let Some(tokens) = tokens else {
            return Ok(Self(None));
        };
        tokens.require_usable()?;
        let was_sent = SDK_HEADERS.iter().any(|name| headers.contains_key(name));
        let mut first = None;
        for name in SDK_HEADERS {
            let mut values = headers.get_all(&name).iter();
            let holder = values.find_map(|it| tokens.holder(bearer(it).unwrap_or(it.as_bytes())));
            if let Some(holder) = holder {
                first.get_or_insert(holder);
                headers.remove(name);
            }
        }
        Self::known(first, was_sent)
    }
}

pub(crate) fn reads_everything(
    tokens: Option<&Tokens>,
    authorization: Option<&HeaderValue>,
) -> bool {
    tokens.is_none_or(|tokens| {
        let holder = authorization
            .and_then(bearer)
            .and_then(|it| tokens.holder(it));
        holder.is_some_and(|holder| Role::READERS.contains(&holder.role))
    })
}

fn bearer(value: &HeaderValue) -> Option<&[u8]> {
    let (scheme, secret) = value.as_bytes().split_at_checked("bearer ".len())?;
    (scheme.eq_ignore_ascii_case(b"bearer ")).then(|| secret.trim_ascii())
}

fn wrong_role(holder: &Holder, roles: &[Role]) -> HttpError {
    let roles: Vec<_> = roles.iter().map(|role| format!("an {role}'s")).collect();
    HttpError::forbidden(format_args!(
        "this takes {} token, and that of {} is an {}'s",
        roles.join(" or "),
        holder.name,
        holder.role
    ))
}
