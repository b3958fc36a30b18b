//! An HTTP client that sends each request once, and to one origin only.

use std::error::Error as _;
use std::iter;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, StatusCode, Url, redirect, retry};

use crate::Error;

/// How long it may take to connect, or to have a notification accepted.
pub(super) const DELIVERY_TIME: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 3;

pub(super) fn build(url: &Url, headers: HeaderMap) -> Result<Client, Error> {
    // It fails if the program has chosen a provider, which is then used.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but aws-lc is a far larger C build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    // Other redirects would drop the body, or show the user's headers to a stranger.
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |redirect| {
        let keeps_body = matches!(
            redirect.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let stays = redirect.url().origin() == origin;
        if keeps_body && stays && redirect.previous().len() <= MAX_REDIRECTS {
            redirect.follow()
        } else {
            redirect.stop()
        }
    });
    let mut client = Client::builder()
        .user_agent(concat!("vsl/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .redirect(redirects)
        .retry(retry::never())
        .connect_timeout(DELIVERY_TIME);
    if is_loopback(url) {
        client = client.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's certificates takes time, and fails where there are none.
            client = client.tls_certs_only([]);
        }
    }
    client
        .build()
        .map_err(|error| Error::Unreachable(cause(error)))
}

/// The error and those beneath it, without the URL, which may hold a secret.
pub(super) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    iter::successors(error.source(), |cause| (*cause).source())
        .fold(error.to_string(), |told, cause| format!("{told}: {cause}"))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|host: IpAddr| host.is_loopback())
}
