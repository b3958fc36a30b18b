//! A server's list of tools, page by page.

use std::collections::HashSet;

use serde_json::json;
use vsl_governor::{Digest, Value};

use super::{Tool, digest_of};
use crate::wire::{Id, Message, lookalike, method};

pub(crate) const MAX_LISTING_BYTES: usize = 16 << 20;
const MAX_PAGES: usize = 1000;

/// One answer to `tools/list`.
pub(crate) struct Page {
    /// One for each entry; `None` where that has no name.
    pub(crate) entries: Vec<Option<Tool>>,
    pub(crate) next_cursor: Option<Value>,
}

impl Page {
    pub(crate) fn of(answer: &Message) -> Result<Self, String> {
        // The reason goes on record for good, so it leaves out the server's own words.
        if answer.is_error() {
            let code = answer.at(&["error", "code"]).and_then(Value::as_decimal);
            let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
            return Err(format!("the server answered with an error{code}"));
        }
        if answer.text.len() > MAX_LISTING_BYTES {
            return Err(too_long());
        }
        let (Some(Value::Object(result)), Some(Value::Array(entries))) =
            (answer.at(&["result"]), answer.at(&["result", "tools"]))
        else {
            return Err("the server's answer has no list of `tools`".to_owned());
        };
        lookalike::check_keys(result, &["tools"])?;
        Ok(Self {
            entries: entries.iter().map(Tool::of).collect(),
            next_cursor: answer.at(&["result", "nextCursor"]).cloned(),
        })
    }
}

/// A whole list that is being fetched.
pub(crate) struct Listing {
    /// The `_meta` that the new era needs on each request.
    envelope: Option<Value>,
    cursor: Option<Value>,
    cursors_seen: HashSet<Digest>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) bytes: usize,
}

impl Listing {
    pub(crate) fn new(envelope: Option<Value>) -> Self {
        Self {
            envelope,
            cursor: None,
            cursors_seen: HashSet::new(),
            tools: Vec::new(),
            bytes: 0,
        }
    }

    pub(crate) fn restart(&mut self) {
        *self = Self::new(self.envelope.take());
    }

    /// The request for the next page.
    pub(crate) fn request(&self, id: &Id) -> Result<Message, String> {
        let mut params = serde_json::Map::new();
        for (key, value) in [("_meta", &self.envelope), ("cursor", &self.cursor)] {
            if let Some(value) = value {
                let value = serde_json::to_value(value).map_err(|error| error.to_string())?;
                params.insert(key.to_owned(), value);
            }
        }
        Ok(Message::request(id, method::LIST_TOOLS, &json!(params)))
    }

    /// Takes a page, and returns whether it was the last.
    pub(crate) fn add(&mut self, answer: &Message) -> Result<bool, String> {
        let page = Page::of(answer)?;
        self.bytes += answer.text.len();
        if self.bytes > MAX_LISTING_BYTES || self.cursors_seen.len() >= MAX_PAGES {
            return Err(too_long());
        }
        self.tools.extend(page.entries.into_iter().flatten());
        // Some servers end a list with an empty cursor, which leads back to its start.
        self.cursor = page
            .next_cursor
            .filter(|cursor| self.cursors_seen.insert(digest_of(cursor)));
        Ok(self.cursor.is_none())
    }
}

fn too_long() -> String {
    let mib = MAX_LISTING_BYTES >> 20;
    format!("the list is longer than the limit of {mib} MiB or {MAX_PAGES} pages")
}
