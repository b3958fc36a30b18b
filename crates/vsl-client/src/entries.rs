//! The server's ledger, to be judged here: nothing that the server says of it is believed.

use std::cell::{Cell, RefCell};

use serde::Deserialize;
use vsl_governor::Error;
use vsl_ledger::Checkpoint;
use vsl_ledger::store::{Beside, Line, Sidecar, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Values;

use crate::Client;
use crate::exchange::Call;

const PAGE_LINES: usize = 1000;

#[derive(Deserialize)]
struct Page {
    lines: Vec<Stored>,
    // An absent key must not pass for the end of the ledger.
    #[serde(deserialize_with = "Option::deserialize")]
    next: Option<u64>,
    tip: Option<Checkpoint>,
    archived: Option<u64>,
}

#[derive(Deserialize)]
struct Stored {
    position: u64,
    text: String,
    values: Option<StoredValues>,
}

/// Unlike [`Values`], it may gain members in a later release.
#[derive(Deserialize)]
struct StoredValues {
    said: Option<String>,
    keyed: Option<String>,
}

#[derive(Deserialize)]
struct StoredSeal {
    entries: u64,
    text: Option<String>,
}

/// A page that is being visited.
struct Visited<'a> {
    client: &'a Client,
    page: Page,
    has_values: bool,
    /// If it came without values: its lines again, from the first whose values were asked for.
    again: RefCell<Vec<Stored>>,
    was_asked: Cell<bool>,
}

/// What lies beside one line of such a page.
struct BesideLine<'a>(&'a Visited<'a>, &'a Stored);

impl Source for Client {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let (mut next, mut has_values, mut archived) = (Some(from), true, None);
        while let Some(from) = next {
            let page = self.page(from, PAGE_LINES, has_values).map_err(unread)?;
            page.require_archived(*archived.get_or_insert(page.archived))?;
            let visited = Visited {
                client: self,
                page,
                has_values,
                again: RefCell::default(),
                was_asked: Cell::new(false),
            };
            for stored in &visited.page.lines {
                let line = Line::new(stored.position, stored.text.as_bytes());
                if visit(line.with(&BesideLine(&visited, stored))).is_break() {
                    return Ok(());
                }
            }
            // Only a server that has sent values is sure to know how to leave them out.
            let may_omit = !has_values || visited.page.lines.iter().any(|it| it.values.is_some());
            (next, has_values) = (visited.page.next, visited.was_asked.get() || !may_omit);
        }
        Ok(())
    }

    /// The ledger's key never leaves the server.
    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        if sidecar != Sidecar::Tip {
            return Ok(None);
        }
        let tip = self.page(0, 1, true).map_err(unread)?.tip;
        Ok(tip.and_then(|tip| serde_json::to_vec(&tip).ok()))
    }
}

/// Only the server appends.
impl Store for Client {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        Err(StoreError::new(
            format!("cannot write to {self}"),
            "a server alone writes its ledger; name the file or the database behind it",
        ))
    }
}

impl Client {
    fn page(&self, from: u64, limit: usize, has_values: bool) -> Result<Page, Error> {
        let values = if has_values { "" } else { "&values=false" };
        let call = Call::get(format!("entries?from={from}&limit={limit}{values}"));
        let page: Page = self.decode(&self.exchange_blocking(call)?)?;
        let positions = page.lines.iter().map(|line| line.position);
        let rises = (positions.chain(page.next)).is_sorted_by(|one, other| one < other);
        let advances = match page.lines.first() {
            Some(first) => first.position >= from,
            None => page.next.is_none(),
        };
        if rises && advances {
            Ok(page)
        } else {
            Err(self.unreadable("its positions do not lead on"))
        }
    }
}

impl Page {
    /// After an archiving, a file's positions lead to other lines, and the chain would look broken.
    fn require_archived(&self, archived: Option<u64>) -> Result<(), StoreError> {
        (self.archived == archived)
            .then_some(())
            .ok_or_else(StoreError::overtaken)
    }
}

impl Stored {
    fn values(&self) -> Values {
        let values = self.values.as_ref().map(|it| Values {
            said: it.said.clone(),
            keyed: it.keyed.clone(),
        });
        values.unwrap_or_default()
    }
}

impl Beside for BesideLine<'_> {
    fn values(&self, _sequence: u64) -> Result<Values, StoreError> {
        let Self(visited, line) = self;
        visited.was_asked.set(true);
        if visited.has_values {
            return Ok(line.values());
        }
        let find = |lines: &[Stored]| {
            let index = lines.binary_search_by_key(&line.position, |it| it.position);
            lines.get(index.ok()?).map(Stored::values)
        };
        let mut again = visited.again.borrow_mut();
        if find(&again).is_none() {
            let page = (visited.client.page(line.position, PAGE_LINES, true)).map_err(unread)?;
            page.require_archived(visited.page.archived)?;
            *again = page.lines;
        }
        find(&again).ok_or_else(|| unread(visited.client.unreadable("a line has gone")))
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let Visited { client, page, .. } = self.0;
        if page.archived != Some(entries) {
            return Ok(None);
        }
        let reply = client.exchange_blocking(Call::get("seal".to_owned()));
        let seal: StoredSeal = reply.and_then(|it| client.decode(&it)).map_err(unread)?;
        match seal.text {
            Some(_) if seal.entries != entries => Err(StoreError::overtaken()),
            text => Ok(text.map(String::into_bytes)),
        }
    }
}

fn unread(error: Error) -> StoreError {
    StoreError::new("cannot read the ledger", error)
}
