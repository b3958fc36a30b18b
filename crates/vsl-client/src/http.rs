//! How every outgoing HTTP client is set up, and reads a reply. `vsl-front` offers this to the other
//! front ends; it is here because that crate opens ledgers through this one.

use std::error::Error as _;
use std::iter;
use std::net::IpAddr;

use reqwest::header::CONTENT_TYPE;
use reqwest::{ClientBuilder, Response, Url, redirect, retry};

/// What a front end calls itself when it speaks in its own name.
pub const USER_AGENT: &str = concat!("vsl/", env!("CARGO_PKG_VERSION"));

/// Starts a client for `url`. It repeats no request, since one decision pays for one, and follows
/// no redirect, which could show a credential to another host.
pub fn builder(url: &Url) -> ClientBuilder {
    // It fails if the program has chosen a provider, which is then used.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but aws-lc is a far larger C build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let builder = ClientBuilder::new()
        .retry(retry::never())
        .redirect(redirect::Policy::none());
    match url.scheme() {
        _ if !is_loopback(url) => builder,
        // Loading the system's certificates takes time, and fails where there are none.
        "http" => builder.no_proxy().tls_certs_only([]),
        _ => builder.no_proxy(),
    }
}

/// Reads a body to its end, or until it is longer than `max_bytes`. The caller must check which.
pub async fn read_body(reply: &mut Response, max_bytes: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= max_bytes
        && let Some(chunk) = reply.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Whether `reply` is a success, and a stream of server-sent events.
pub fn is_event_stream(reply: &Response) -> bool {
    let media_type = reply.headers().get(CONTENT_TYPE);
    reply.status().is_success()
        && media_type.is_some_and(|it| {
            it.as_bytes()
                .to_ascii_lowercase()
                .starts_with(b"text/event-stream")
        })
}

/// The causes of `error`, without the URL, which may hold a secret. They can still name a host.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = iter::successors(error.source(), |cause| (*cause).source());
    let words: Vec<_> = causes.map(ToString::to_string).collect();
    if words.is_empty() {
        error.to_string()
    } else {
        words.join(": ")
    }
}

/// Whether `url` is on this machine, where plain HTTP shows nothing to the network.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|host: IpAddr| host.is_loopback())
}
