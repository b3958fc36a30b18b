//! An HTTP client that sends each request once, and to one origin only.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, StatusCode, Url, redirect};
use vsl_front::http;

use crate::Error;

/// How long it may take to connect, or to have a notification accepted.
pub(super) const DELIVERY_TIME: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 3;

pub(super) fn build(url: &Url, headers: HeaderMap) -> Result<Client, Error> {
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
    http::builder(url)
        .user_agent(http::USER_AGENT)
        .default_headers(headers)
        .redirect(redirects)
        .connect_timeout(DELIVERY_TIME)
        .build()
        .map_err(|error| Error::Unreachable(http::cause(error)))
}
