//! The client, and the addresses and tokens that it accepts.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::header::HeaderValue;
use vsl_governor::{Digest, Error};

use crate::http::is_loopback;
use crate::link::Link;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);

/// A VSL server, as one token may use it.
///
/// It fails closed: whatever keeps it from a fitting answer is a `vsl:store` denial or an error
/// that names the cause. It follows no redirect and repeats no request. A request whose answer was
/// lost may still be on record; an idempotency key makes it safe to send again.
///
/// It works on any executor, and blocks safely inside one. Clones share their connections, and a
/// forked process opens its own.
#[derive(Clone)]
pub struct Client {
    pub(crate) url: Url,
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) deadline: Duration,
    pub(crate) link: Arc<Link>,
    pub(crate) failed_check: Arc<OnceLock<FailedCheck>>,
}

/// A check of the server that failed. Nothing is decided until a later one has passed.
pub(crate) struct FailedCheck {
    pub(crate) error: Error,
    pub(crate) timed_out: Option<Instant>,
    pub(crate) expected: Option<Digest>,
    pub(crate) is_settled: AtomicBool,
}

impl Client {
    /// Reaches nothing yet. `url` is `https://...`, or `http://...` on loopback, and may have a path.
    ///
    /// No error quotes either argument.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, Error> {
        let url = checked(url)
            .map_err(|why| Error::Refused(format!("the server's URL cannot be used: {why}")))?;
        let token = token.map(|token| vsl_ledger::without_bom(token).trim());
        let token = token.filter(|token| !token.is_empty());
        Ok(Self {
            authorization: token.map(bearer).transpose()?,
            deadline: DEFAULT_DEADLINE,
            link: Arc::new(Link::open(&url).map_err(Error::Unavailable)?),
            failed_check: Arc::default(),
            url,
        })
    }

    /// How long one exchange may take, from connecting to the reply's last byte; 30 seconds unless set.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// `text`, without the token. A proxy's complaint may quote the request.
    pub(crate) fn without_token(&self, text: &str) -> String {
        let header = self.authorization.as_ref().and_then(|it| it.to_str().ok());
        match header.and_then(|header| header.strip_prefix("Bearer ")) {
            Some(token) => text.replace(token, "..."),
            None => text.to_owned(),
        }
    }
}

/// The server's URL.
impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url.as_str().trim_end_matches('/'))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("url", &self.url.as_str())
            .finish_non_exhaustive()
    }
}

fn checked(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    let why = match url.scheme() {
        _ if text.contains(['@', '?', '#']) => {
            "it may hold no user, password, query or fragment; the token is given apart from it"
        }
        "https" => return Ok(url),
        "http" if is_loopback(&url) => return Ok(url),
        "http" => {
            "over plain http anyone on the way could read the token and forge an allow; \
             use https, or a loopback address"
        }
        _ => "its scheme must be https, or http on loopback",
    };
    Err(why.to_owned())
}

fn bearer(token: &str) -> Result<HeaderValue, Error> {
    let header = HeaderValue::try_from(format!("Bearer {token}")).ok();
    let mut header = header
        .filter(|_| token.bytes().all(|byte| byte.is_ascii_graphic()))
        .ok_or_else(|| Error::Refused("the token must be one word of ASCII".to_owned()))?;
    header.set_sensitive(true);
    Ok(header)
}
