//! Lists of tools: those that pass, and those that the proxy asks for itself.

use futures::executor::block_on;
use tokio::time::Instant;
use vsl_governor::Value;
use vsl_governor::policy::Coverage;

use super::Relay;
use super::catalog::Moment;
use crate::server::Mirrored;
use crate::tool::{Listing, Page};
use crate::wire::{CAPABILITIES_KEY, Id, Message, VERSION_KEY, tasks, text};
use vsl_governor::RESERVED;

/// How often a list is begun again because the tools changed meanwhile.
const MAX_RESTARTS: u32 = 3;

/// The parts of a request's `_meta` that say who asks. A server may list by them.
const ENVELOPE: &[&str] = &[
    VERSION_KEY,
    CAPABILITIES_KEY,
    "io.modelcontextprotocol/clientInfo",
];

/// A list that the proxy is fetching for itself.
pub(super) struct Learning {
    pub(super) deadline: Instant,
    /// Of the request for the next page.
    id: Id,
    listing: Listing,
    begun: Moment,
    restarts: u32,
}

/// What a request of the proxy's own needs, to be in the era of the client's `request`.
pub(super) fn envelope_of(request: &Message) -> Option<Value> {
    let part = |key| request.at(&["params", "_meta", key]);
    part(VERSION_KEY)?;
    let parts = ENVELOPE
        .iter()
        .filter_map(|key| Some(((*key).to_owned(), part(key)?.clone())));
    Some(Value::Object(parts.collect()))
}

impl Relay<'_> {
    pub(super) fn start_learning(&mut self, envelope: Option<Value>) {
        let learning = Learning {
            deadline: Instant::now() + self.proxy.patience,
            id: Id::fresh(),
            listing: Listing::new(envelope),
            begun: self.catalog.now(),
            restarts: 0,
        };
        self.ask_for_page(learning);
    }

    pub(super) fn is_own_request(&self, id: &Id) -> bool {
        self.learning
            .as_ref()
            .is_some_and(|learning| learning.id == *id)
    }

    /// Takes the answer to the proxy's own request, or why there is none.
    pub(super) fn learn_from(&mut self, answer: Result<&Message, &str>) {
        let Some(mut learning) = self.learning.take() else {
            return;
        };
        let is_stale = self.catalog.has_changed_since(learning.begun);
        let is_last = match answer {
            Ok(_) if is_stale && learning.restarts < MAX_RESTARTS => {
                learning.listing.restart();
                learning.restarts += 1;
                learning.begun = self.catalog.now();
                Ok(false)
            }
            Ok(_) if is_stale => Err("they kept changing".to_owned()),
            Ok(page) => learning.listing.add(page),
            Err(why) => Err(why.to_owned()),
        };
        if is_last == Ok(false) {
            learning.id = Id::fresh();
            return self.ask_for_page(learning);
        }
        let Listing { tools, bytes, .. } = learning.listing;
        self.catalog
            .learn(learning.begun, is_last.map(|_| (tools, bytes)));
    }

    pub(super) fn give_up_learning_if_late(&mut self) {
        let late = self
            .learning
            .take_if(|learning| Instant::now() >= learning.deadline);
        if let Some(Learning { id, .. }) = late {
            // The calls that arrived meanwhile have waited too, and share the failure.
            let now = self.catalog.now();
            let why = "the server did not answer in time".to_owned();
            self.catalog.learn(now, Err(why));
            self.peers
                .server
                .send_if_reading(Message::cancellation(&id));
        }
    }

    /// Learns from a page that the client asked for, and takes out the tools that can never run.
    pub(super) fn filter_list(
        &mut self,
        answer: &mut Message,
        is_first_page: bool,
        asked: Moment,
    ) -> Result<(), String> {
        let bytes = answer.text.len();
        let page = Page::of(answer)?;
        let names = page.entries.iter().flatten().map(|tool| tool.name().into());
        let mut coverage = self.coverage(names.collect())?.into_iter();
        let kept: Vec<_> = (page.entries.iter())
            .map(|entry| {
                let tool = entry.as_ref()?;
                let can_run = coverage.next()?.can_run() && !tool.name().starts_with(RESERVED);
                can_run.then_some(tool)
            })
            .collect();
        let shown: Vec<_> = kept.iter().flatten().copied().collect();
        self.catalog.show(&shown, is_first_page)?;
        if shown.len() < kept.len() {
            answer.edit(&["result", "tools"], |entries| {
                let entries = text::items(entries?).into_iter().zip(&kept);
                Some(text::list(
                    entries.filter_map(|(entry, kept)| kept.and(Some(entry))),
                ))
            });
        }
        if !self.catalog.has_changed_since(asked) {
            let is_whole = is_first_page && page.next_cursor.is_none();
            let tools = page.entries.into_iter().flatten().collect();
            self.catalog.add(tools, bytes, is_whole);
        }
        Ok(())
    }

    /// One for each of `tools`.
    fn coverage(&self, tools: Vec<String>) -> Result<Vec<Coverage>, String> {
        let count = tools.len();
        match block_on(self.proxy.decider.coverage(tools)) {
            Ok(coverage) if coverage.len() == count => Ok(coverage),
            Ok(_) => Err("the decider did not say what the policy covers".to_owned()),
            Err(error) => Err(format!(
                "the policy cannot be read: {}",
                self.for_model(&error)
            )),
        }
    }

    fn ask_for_page(&mut self, learning: Learning) {
        match learning.listing.request(&learning.id) {
            Ok(mut request) => {
                tasks::hide_in_request(&mut request);
                self.peers.server.send(request, Mirrored::new());
                self.learning = Some(learning);
            }
            Err(why) => self.catalog.learn(learning.begun, Err(why)),
        }
    }
}
