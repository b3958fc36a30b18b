//! The live page's cookies, and the check that a request comes from that page.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use reqwest::Url;
use vsl_front::PageUrl;
use vsl_governor::Digest;

use super::issuer::is_private;
use crate::http_error::HttpError;

pub(super) struct Site {
    pub(super) page: PageUrl,
    origin: String,
    pub(super) session: Cookie,
    /// Holds a sign-in that is under way, so that the server need not.
    pub(super) attempt: Cookie,
}

pub(super) struct Cookie {
    name: String,
    attributes: String,
}

impl Site {
    pub(super) fn new(page: PageUrl) -> Result<Self, String> {
        let url = Url::parse(&page.to_string()).ok().filter(is_private);
        let url = url.ok_or("[sign_in] needs a page that is https, or on loopback")?;
        // No other host of the domain can set a cookie with this prefix.
        let (prefix, secure) = match url.scheme() {
            "https" => ("__Host-", "; Secure"),
            _ => ("", ""),
        };
        // Browsers keep one jar for all the ports of a host.
        let own = Digest::of(page.to_string());
        let cookie = |name, same_site| Cookie {
            name: format!("{prefix}vsl-{name}-{own:.8}"),
            attributes: format!("Path=/; HttpOnly; SameSite={same_site}{secure}"),
        };
        Ok(Self {
            origin: url.origin().ascii_serialization(),
            session: cookie("session", "Strict"),
            // It must come back with a browser that the provider sends.
            attempt: cookie("sign-in", "Lax"),
            page,
        })
    }

    /// The session that a request from the page names. Half of its secret is in the cookie, which
    /// browsers show to every port of a host, and half is kept by the page, for its origin alone.
    ///
    /// A form cannot add the header, and another origin's script may not without the server's
    /// consent, which it never gives. `SameSite` alone would let in other ports and subdomains.
    pub(super) fn session_in(&self, headers: &HeaderMap) -> Result<Option<Digest>, HttpError> {
        let get = |name| headers.get(name);
        let Some(cookie) = self.session.read(headers) else {
            return Ok(None);
        };
        let is_own = get("origin").is_none_or(|it| *it == *self.origin)
            && get("sec-fetch-site").is_none_or(|it| it == "same-origin");
        match get("x-vsl-page").filter(|_| is_own) {
            Some(key) => Ok(Some(session_of(cookie, key.as_bytes()))),
            None => Err(HttpError::forbidden(format_args!(
                "a session works only from the page at {}, which sends `X-VSL-Page`",
                self.page
            ))),
        }
    }
}

impl Cookie {
    /// Its value, unless there are two, of which another site has set one.
    pub(super) fn read<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let mut values = (headers.get_all(header::COOKIE).iter())
            .flat_map(|line| line.as_bytes().split(|it| *it == b';'))
            .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
            .filter_map(|(name, value)| (name == self.name).then_some(value));
        values.next().filter(|_| values.next().is_none())
    }

    /// What `Set-Cookie` must say.
    pub(super) fn set(&self, value: &str, lasts: Duration) -> String {
        let (name, attributes) = (&self.name, &self.attributes);
        format!("{name}={value}; Max-Age={}; {attributes}", lasts.as_secs())
    }

    pub(super) fn clear(&self) -> String {
        self.set("", Duration::ZERO)
    }
}

/// What a session is known by.
pub(super) fn session_of(cookie: &str, page_key: &[u8]) -> Digest {
    Digest::of_parts([Digest::of(cookie).as_bytes().as_slice(), page_key])
}
