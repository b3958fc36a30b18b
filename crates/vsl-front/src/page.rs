//! Where people find the live page.

use std::fmt;
use std::str::FromStr;

/// The address at which people's browsers reach `vsl serve`. It ends with a slash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageUrl(String);

impl PageUrl {
    /// The link that shows one request. Opening it answers nothing.
    pub fn request(&self, approval_id: &str) -> String {
        format!("{self}#request={approval_id}")
    }
}

impl FromStr for PageUrl {
    type Err = &'static str;

    /// The address goes into messages and to agents, so it holds no password and nothing to escape.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-._~:/[]%".contains(it);
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let (scheme, rest) = (scheme.to_ascii_lowercase(), rest.trim_end_matches('/'));
        let has_host = rest.starts_with(|it| !"/:".contains(it));
        if !["http", "https"].contains(&&*scheme) || !has_host || !rest.chars().all(is_plain) {
            return Err(
                "the page's address reads like https://vsl.example.com, with no user, query or fragment",
            );
        }
        Ok(Self(format!("{scheme}://{rest}/")))
    }
}

impl fmt::Display for PageUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
