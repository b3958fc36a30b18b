//! The server's ledger, to be judged here: nothing that the server says of it is believed.

use serde::Deserialize;
use vsl_governor::Error;
use vsl_ledger::Checkpoint;
use vsl_ledger::store::{Line, Sidecar, Source, Store, StoreError, Transaction, Visit};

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
}

#[derive(Deserialize)]
struct Stored {
    position: u64,
    text: String,
}

impl Source for Client {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let mut next = Some(from);
        while let Some(from) = next {
            let page = self.page(from, PAGE_LINES).map_err(unread)?;
            for Stored { position, text } in &page.lines {
                if visit(Line::new(*position, text.as_bytes())).is_break() {
                    return Ok(());
                }
            }
            next = page.next;
        }
        Ok(())
    }

    /// The ledger's key never leaves the server.
    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        if sidecar != Sidecar::Tip {
            return Ok(None);
        }
        let tip = self.page(0, 1).map_err(unread)?.tip;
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
    fn page(&self, from: u64, limit: usize) -> Result<Page, Error> {
        let call = Call::get(format!("entries?from={from}&limit={limit}"));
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

fn unread(error: Error) -> StoreError {
    StoreError::new("cannot read the ledger", error)
}
