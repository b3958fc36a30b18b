//! Callers whom an OIDC provider vouches for: people on the live page, and the holders of JWTs.

mod browser;
mod claims;
mod crypto;
mod flow;
mod issuer;
mod jwt;
mod provider;
mod sessions;
mod settings;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::http::HeaderMap;
use tokio::sync::Semaphore;
use vsl_front::PageUrl;
use vsl_governor::Timestamp;

use self::browser::Site;
use self::flow::{Flow, MAX_EXCHANGES};
use self::issuer::Issuer;
use self::provider::Provider;
use self::sessions::Sessions;
use self::settings::Settings;
use crate::Error;
use crate::http_error::HttpError;
use crate::tokens::{Holder, User};

/// An identity provider, and the roles that a server gives to its people and clients.
/// `docs/guides/sign-in.md` describes the file.
///
/// Unless the program has chosen a `CryptoProvider` for the crate `jsonwebtoken` by then, reading
/// the file installs one, which only verifies.
#[derive(Clone)]
pub struct Oidc {
    provider: Arc<Provider>,
    flow: Option<Arc<Flow>>,
}

impl Oidc {
    /// Reads a file, once. The provider need not be up. If the file has `[sign_in]`, it needs the
    /// address of the `page`, to which the provider sends people back.
    pub fn from_file(path: &Path, page: Option<&PageUrl>) -> Result<Self, Error> {
        crypto::install();
        Self::read(path, page).map_err(|why| Error::Oidc(format!("{}: {why}", path.display())))
    }

    /// The variable that holds the client's secret, which no child process should inherit.
    pub fn secret_variable(&self) -> Option<&str> {
        self.flow.as_ref()?.settings.client_secret_env.as_deref()
    }

    /// Whether people can sign in to the live page.
    pub fn has_sign_in(&self) -> bool {
        self.flow.is_some()
    }

    /// Keeps the provider's keys current, until it is dropped.
    pub(crate) async fn watch(self) {
        self.provider.issuer.watch().await;
    }

    pub(crate) fn router(&self) -> Router {
        self.flow.clone().map(Flow::router).unwrap_or_default()
    }

    /// Whether `secret` is a JWT that claims to be for this server. One for a model's provider may
    /// have the same issuer.
    pub(crate) fn is_addressed_by(&self, secret: &[u8]) -> bool {
        jwt::unverified(secret).is_some_and(|claims| match &claims.texts("aud")[..] {
            [] => claims.text("iss") == Some(&self.provider.issuer.name),
            named => {
                jwt::is_for(&claims, &self.provider.audience)
                    || (self.flow.iter()).any(|it| named.contains(&&*it.settings.client_id))
            }
        })
    }

    pub(crate) async fn bearer(&self, jwt: &[u8]) -> Result<Holder, HttpError> {
        self.provider.bearer(jwt).await
    }

    pub(crate) async fn user(&self, jwt: &[u8]) -> Result<(User, Timestamp), HttpError> {
        self.provider.user(jwt).await
    }

    /// `None` if the request names no session.
    pub(crate) fn session(&self, headers: &HeaderMap) -> Result<Option<Arc<Holder>>, HttpError> {
        self.flow
            .as_ref()
            .map_or(Ok(None), |it| it.session(headers))
    }

    fn read(path: &Path, page: Option<&PageUrl>) -> Result<Self, String> {
        let settings = Settings::read(path)?;
        let provider = Arc::new(Provider {
            issuer: Issuer::new(&settings.issuer)?,
            audience: settings.audience,
            people: settings.people,
            clients: settings.clients,
        });
        let Some(settings) = settings.sign_in else {
            return Ok(Self {
                provider,
                flow: None,
            });
        };
        let page =
            page.ok_or("[sign_in] needs the address at which people reach the page (--page)")?;
        let flow = Flow {
            provider: Arc::clone(&provider),
            site: Site::new(page.clone())?,
            secret: settings.secret(path.parent().unwrap_or(path))?,
            settings,
            sessions: Sessions::default(),
            exchanges: Semaphore::new(MAX_EXCHANGES),
        };
        Ok(Self {
            provider,
            flow: Some(Arc::new(flow)),
        })
    }
}

impl fmt::Debug for Oidc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Oidc")
            .field("issuer", &self.provider.issuer.name)
            .finish_non_exhaustive()
    }
}
