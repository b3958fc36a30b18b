//! A streamable HTTP server, made to look like a pipe.

use std::collections::{HashMap, VecDeque};
use std::future;
use std::rc::Rc;

use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use futures::stream::{FuturesUnordered, StreamExt as _};
use reqwest::Url;
use reqwest::header::HeaderMap;
use tokio::select;
use tokio::sync::mpsc;

use super::exchange::Endpoint;
use super::{Event, Mirrored};
use crate::Error;
use crate::wire::{Key, Kind, Message, method};

/// Room for every request in flight, and for a response to each.
const MAX_EXCHANGES: usize = 2 * crate::MAX_IN_FLIGHT + 2;

pub(crate) struct Remote {
    endpoint: Rc<Endpoint>,
    events: mpsc::Receiver<Event>,
    queue: VecDeque<(Message, Mirrored)>,
    queued_bytes: usize,
    exchanges: FuturesUnordered<LocalBoxFuture<'static, Finished>>,
    requests: HashMap<Key, AbortHandle>,
    /// A handshake or a notification is under way, and nothing may overtake it.
    is_held: bool,
    is_listening: bool,
}

/// What to tidy when an exchange is over.
#[derive(Default)]
struct Finished {
    request: Option<Key>,
    held: bool,
    ended_handshake: bool,
}

impl Remote {
    pub(super) fn new(url: Url, headers: HeaderMap) -> Result<Self, Error> {
        let (sender, events) = mpsc::channel(1);
        Ok(Self {
            endpoint: Rc::new(Endpoint::new(url, headers, sender)?),
            events,
            queue: VecDeque::new(),
            queued_bytes: 0,
            exchanges: FuturesUnordered::new(),
            requests: HashMap::new(),
            is_held: false,
            is_listening: false,
        })
    }

    pub(super) fn send(&mut self, message: Message, mirrored: Mirrored) {
        if let Some(id) = message.cancels() {
            self.hang_up(&id.key());
            // In the new era, hanging up is the whole of a cancellation.
            if self.endpoint.is_new_era() {
                return;
            }
        }
        // The server may need a response before it can finish what holds the queue.
        if matches!(message.kind, Kind::Response(_)) && self.exchanges.len() < MAX_EXCHANGES {
            return self.start(message, &mirrored);
        }
        self.queued_bytes += message.text.len();
        self.queue.push_back((message, mirrored));
        self.start_queued();
    }

    pub(super) fn backlog(&self) -> usize {
        self.queued_bytes + usize::from(self.is_held)
    }

    pub(super) async fn next(&mut self) -> Event {
        let finished = select! {
            biased;
            Some(event) = self.events.recv() => return event,
            Some(finished) = self.exchanges.next() => finished,
            else => future::pending().await,
        };
        if let Some(key) = &finished.request {
            self.requests.remove(key);
        }
        self.is_held &= !finished.held;
        if finished.ended_handshake && !self.is_listening {
            self.is_listening = true;
            let endpoint = Rc::clone(&self.endpoint);
            self.exchanges.push(Box::pin(async move {
                endpoint.listen().await;
                Finished::default()
            }));
        }
        self.start_queued();
        Event::Progress
    }

    pub(super) async fn close(&mut self) {
        self.exchanges.clear();
        self.endpoint.end_session().await;
    }

    fn hang_up(&mut self, key: &Key) {
        if let Some(request) = self.requests.remove(key) {
            request.abort();
        }
        self.queue.retain(|(message, _)| {
            let is_it = matches!(&message.kind, Kind::Request(id) if id.key() == *key);
            self.queued_bytes -= if is_it { message.text.len() } else { 0 };
            !is_it
        });
    }

    fn start_queued(&mut self) {
        while !self.is_held
            && self.exchanges.len() < MAX_EXCHANGES
            && let Some((message, mirrored)) = self.queue.pop_front()
        {
            self.queued_bytes -= message.text.len();
            self.start(message, &mirrored);
        }
    }

    fn start(&mut self, message: Message, mirrored: &Mirrored) {
        let finished = Finished {
            request: match &message.kind {
                Kind::Request(id) => Some(id.key()),
                _ => None,
            },
            held: matches!(message.kind, Kind::Notification)
                || message.method() == method::INITIALIZE,
            ended_handshake: message.method() == method::INITIALIZED,
        };
        self.is_held |= finished.held;
        let (exchange, handle) = abortable(Rc::clone(&self.endpoint).post(message, mirrored));
        self.requests
            .extend(finished.request.clone().map(|key| (key, handle)));
        self.exchanges.push(Box::pin(async move {
            let _ = exchange.await;
            finished
        }));
    }
}
