//! Keeps web pages away from a server that has no tokens.
//!
//! Loopback is no barrier to them: a page on any site can make its visitor's browser post to it, or
//! have its own name resolve to it.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use crate::http_error::HttpError;

pub(crate) fn require_same_origin(headers: &HeaderMap) -> Result<(), HttpError> {
    let text = |name: &str| (headers.get(name)).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST.as_str()).unwrap_or_default();
    if !is_loopback(host) {
        return Err(HttpError::forbidden(
            "a server without tokens answers only to localhost or a loopback address, and `Host` is neither",
        ));
    }
    let is_own = |origin: &str| {
        let authority = origin.split_once("://").map(|(_, authority)| authority);
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
    };
    // `same-site` is not enough: another port of this machine is another program.
    if text(header::ORIGIN.as_str()).is_none_or(is_own)
        && matches!(text("sec-fetch-site"), None | Some("same-origin" | "none"))
    {
        return Ok(());
    }
    Err(HttpError::forbidden(
        "a server without tokens refuses requests and links from other sites",
    ))
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name
                .parse()
                .is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    })
}
