//! Where an HTTP server is, and what goes with every request to it.

use std::fmt;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::http::Remote;
use crate::Error;

pub(super) struct Address {
    url: Url,
    headers: HeaderMap,
}

impl Address {
    pub(super) fn new(
        url: &str,
        headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, Error> {
        let bad_url = |why: &dyn fmt::Display| Error::Setting(format!("the server's URL: {why}"));
        let url = Url::parse(url.trim()).map_err(|error| bad_url(&error))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(bad_url(&"it must start with http:// or https://"));
        }
        let mut checked = HeaderMap::new();
        for (number, (name, value)) in (1..).zip(headers) {
            // A name that is not one may be a secret in the wrong place, so it is not quoted.
            let bad = |part| Error::Setting(format!("header {number} has an invalid {part}"));
            let name = HeaderName::try_from(name.as_ref().trim()).map_err(|_| bad("name"))?;
            let mut value =
                HeaderValue::try_from(value.as_ref().trim()).map_err(|_| bad("value"))?;
            value.set_sensitive(true);
            checked.try_append(name, value).map_err(|_| bad("place"))?;
        }
        Ok(Self {
            url,
            headers: checked,
        })
    }

    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn connect(self) -> Result<Remote, Error> {
        Remote::new(self.url, self.headers)
    }
}
