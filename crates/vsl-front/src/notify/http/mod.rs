//! Destinations that are reached over HTTP.

mod chat;
mod webhook;

use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, Url};
use tokio::runtime::{self, Runtime};

use self::webhook::Keys;
use super::Error;
use super::destination::Destination;
use super::notice::Notice;
use super::outlet::{Cause, Outlet, Undelivered};
use crate::{PageUrl, http};

/// From connecting to the reply's headers. Its body is never read.
const TIMEOUT: Duration = Duration::from_secs(15);

impl Destination {
    /// A receiver of [Standard Webhooks](https://www.standardwebhooks.com). `url` is `https://...`,
    /// or `http://...` on loopback. `secret` is `whsec_` and the base64 of 24 to 64 bytes; while one
    /// replaces another, give both with a space between them.
    pub fn webhook(url: &str, secret: &str) -> Result<Self, Error> {
        Post::destination("webhook", url, Form::Webhook(Keys::parse(secret)?))
    }

    /// A Slack incoming webhook.
    pub fn slack(url: &str) -> Result<Self, Error> {
        Post::destination("slack", url, Form::Slack)
    }

    /// The webhook of a Teams workflow that posts an Adaptive Card.
    pub fn teams(url: &str) -> Result<Self, Error> {
        Post::destination("teams", url, Form::Teams)
    }
}

enum Form {
    Webhook(Keys),
    Slack,
    Teams,
}

struct Post {
    url: Url,
    form: Form,
    /// Made for the first message, since most short-lived processes have none.
    link: Option<(Runtime, Client)>,
}

impl Post {
    fn destination(name: &'static str, url: &str, form: Form) -> Result<Destination, Error> {
        let url = checked(vsl_ledger::without_bom(url).trim())
            .map_err(|why| Error(format!("the address cannot be used: {why}")))?;
        let (address, link) = (url.to_string(), None);
        Ok(Destination::new(name, &address, Self { url, form, link }))
    }
}

impl Outlet for Post {
    fn send(&mut self, notice: &Notice, page: Option<&PageUrl>) -> Result<(), Undelivered> {
        let unreached = |why: String, cause| Undelivered {
            why: format!("the receiver was not reached ({why})"),
            cause,
        };
        let link = self.link.take().map_or_else(|| connect(&self.url), Ok);
        let (runtime, client) = self
            .link
            .insert(link.map_err(|why| unreached(why, Cause::Receiver))?);
        let request = client.post(self.url.clone());
        let request = request.header(CONTENT_TYPE, "application/json; charset=utf-8");
        let request = match &self.form {
            Form::Webhook(keys) => keys.signed(request, notice, page),
            Form::Slack => request.body(chat::slack(notice, page).to_string()),
            Form::Teams => request.body(chat::teams(notice, page).to_string()),
        };
        runtime.block_on(async {
            match request.send().await {
                Ok(reply) => judge(&reply),
                Err(error) if error.is_timeout() => Err(unreached(
                    format!("no answer in {TIMEOUT:?}"),
                    Cause::Failed,
                )),
                Err(error) => {
                    // A firewall may hang up on a message that it dislikes.
                    let cause = if error.is_connect() {
                        Cause::Receiver
                    } else {
                        Cause::Failed
                    };
                    let host = self.url.host_str().unwrap_or("HOST");
                    Err(unreached(http::cause(error).replace(host, "HOST"), cause))
                }
            }
        })
    }
}

fn checked(text: &str) -> Result<Url, String> {
    // A URL's parser drops line breaks, and would join two addresses into one.
    if text.is_empty() || text.contains(char::is_whitespace) {
        return Err("it must be one URL, with no space or line break in it".to_owned());
    }
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    let why = match url.scheme() {
        "https" => return Ok(url),
        "http" if http::is_loopback(&url) => return Ok(url),
        "http" => {
            "over plain http anyone on the way could read the messages; \
             use https, or a loopback address"
        }
        _ => "its scheme must be https, or http on loopback",
    };
    Err(why.to_owned())
}

fn connect(url: &Url) -> Result<(Runtime, Client), String> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build();
    // Nothing drives a connection between two messages, so none is kept.
    let client = http::builder(url).pool_max_idle_per_host(0);
    let client = client.user_agent(http::USER_AGENT).timeout(TIMEOUT).build();
    Ok((
        runtime.map_err(|error| error.to_string())?,
        client.map_err(http::cause)?,
    ))
}

fn judge(reply: &Response) -> Result<(), Undelivered> {
    let (status, asked) = (reply.status().as_u16(), retry_after(reply));
    let (cause, more) = match (status, asked) {
        (200..300, _) => return Ok(()),
        (300..400, _) => (Cause::Receiver, ", and no redirect is followed"),
        (410, _) => (Cause::Gone, ", and so wants no more"),
        (429 | 503, Some(pause)) => (Cause::Busy(pause), ""),
        (400 | 403 | 413 | 422, _) => (Cause::Refused, ""),
        (429, _) => (Cause::Receiver, ""),
        _ => (Cause::Failed, ""),
    };
    let why = format!("the receiver answered {status}{more}");
    Err(Undelivered { why, cause })
}

fn retry_after(reply: &Response) -> Option<Duration> {
    let text = reply.headers().get(RETRY_AFTER)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let time = httpdate::parse_http_date(text).ok()?;
        time.duration_since(SystemTime::now()).ok()
    })
}
