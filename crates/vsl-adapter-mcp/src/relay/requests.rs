//! The client's requests that have no answer yet.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use super::call::{Allowed, Call};
use super::catalog::Moment;
use crate::MAX_IN_FLIGHT;
use crate::wire::{Id, Key, Message};

const MAX_WAITING: usize = 1024;
const MAX_WAITING_BYTES: usize = 8 << 20;
/// How many cancelled requests are remembered, in case the server answers after all.
const MAX_CANCELLED: usize = 4096;

#[derive(Default)]
pub(super) struct Requests {
    /// Every id below, as the client spelt it.
    ids: HashMap<Key, Id>,
    waiting: VecDeque<Waiting>,
    waiting_bytes: usize,
    /// Each with whether it has been cancelled.
    deciding: HashMap<Key, bool>,
    sent: HashMap<Key, Sent>,
    cancelled: HashMap<Key, (Instant, Sent)>,
}

/// A request that has not been taken up.
pub(super) struct Waiting {
    pub(super) id: Id,
    pub(super) request: Message,
    /// Read already, unless it is housekeeping.
    pub(super) call: Option<Call>,
    pub(super) arrived: Moment,
}

/// A request at the server.
pub(super) struct Sent {
    pub(super) id: Id,
    pub(super) purpose: Purpose,
}

/// What is to be done with a request's answer.
pub(super) enum Purpose {
    Relay,
    /// It states the server's capabilities.
    Greeting,
    /// It comes only when the subscription ends.
    Subscription,
    List {
        is_first_page: bool,
        asked: Moment,
    },
    Call(Allowed),
}

impl Requests {
    /// The unanswered request that `id` could be mistaken for.
    pub(super) fn holder_of(&self, id: &Id) -> Option<&Id> {
        self.ids.get(&id.key())
    }

    pub(super) fn is_full(&self) -> bool {
        self.waiting.len() >= MAX_WAITING || self.waiting_bytes >= MAX_WAITING_BYTES
    }

    pub(super) fn has_room_in_flight(&self) -> bool {
        self.deciding.len() + self.sent.len() < MAX_IN_FLIGHT
    }

    pub(super) fn is_deciding(&self) -> bool {
        !self.deciding.is_empty()
    }

    pub(super) fn awaits_answer(&self) -> bool {
        let mut sent = self.sent.values();
        sent.any(|sent| !matches!(sent.purpose, Purpose::Subscription))
    }

    pub(super) fn wait(&mut self, waiting: Waiting) {
        self.ids.insert(waiting.id.key(), waiting.id.clone());
        self.waiting_bytes += waiting.request.text.len();
        self.waiting.push_back(waiting);
    }

    pub(super) fn next(&self) -> Option<&Waiting> {
        self.waiting.front()
    }

    pub(super) fn take_next(&mut self) -> Option<Waiting> {
        self.take_waiting(0)
    }

    pub(super) fn start_deciding(&mut self, id: &Id) {
        self.ids.insert(id.key(), id.clone());
        self.deciding.insert(id.key(), false);
    }

    /// Returns whether the client still wants it.
    pub(super) fn end_deciding(&mut self, id: &Id) -> bool {
        self.ids.remove(&id.key());
        self.deciding.remove(&id.key()) == Some(false)
    }

    /// Keeps a held call's id from being given to another request.
    pub(super) fn reserve(&mut self, id: &Id) {
        self.ids.insert(id.key(), id.clone());
    }

    pub(super) fn release(&mut self, id: &Id) {
        self.ids.remove(&id.key());
    }

    pub(super) fn is_cancelled(&self, id: &Id) -> bool {
        self.deciding.get(&id.key()) == Some(&true)
    }

    /// Whether a call at the server was told of its wait under this progress token.
    pub(super) fn has_waited(&self, token: &Key) -> bool {
        self.sent.values().any(|sent| {
            matches!(&sent.purpose, Purpose::Call(it) if it.waited_under.as_ref() == Some(token))
        })
    }

    pub(super) fn send(&mut self, id: Id, purpose: Purpose) {
        self.ids.insert(id.key(), id.clone());
        self.sent.insert(id.key(), Sent { id, purpose });
    }

    /// The request at the server that `id` answers, with whether it was cancelled.
    pub(super) fn answer(&mut self, id: &Id) -> Option<(Sent, bool)> {
        let key = id.key();
        let answered = match self.sent.remove(&key) {
            Some(sent) => (sent, false),
            None => (self.cancelled.remove(&key)?.1, true),
        };
        self.ids.remove(&key);
        Some(answered)
    }

    /// Returns the request's own id, if the server has it and must be told.
    pub(super) fn cancel(&mut self, id: &Id) -> Option<Id> {
        let key = id.key();
        if let Some(is_cancelled) = self.deciding.get_mut(&key) {
            *is_cancelled = true;
        } else if let Some(place) = self.waiting.iter().position(|it| it.id.key() == key) {
            self.take_waiting(place);
        }
        let sent = self.sent.remove(&key)?;
        if self.cancelled.len() >= MAX_CANCELLED {
            let oldest = self.cancelled.values().min_by_key(|(since, _)| *since);
            if let Some(id) = oldest.map(|(_, sent)| sent.id.clone()) {
                self.answer(&id);
            }
        }
        let id = sent.id.clone();
        self.cancelled.insert(key, (Instant::now(), sent));
        Some(id)
    }

    /// The ids of the requests that wait, and of those at the server.
    pub(super) fn abandon_all(&mut self) -> (Vec<Id>, Vec<Id>) {
        let Self { waiting, sent, .. } = std::mem::take(self);
        (
            waiting.into_iter().map(|waiting| waiting.id).collect(),
            sent.into_values().map(|sent| sent.id).collect(),
        )
    }

    fn take_waiting(&mut self, place: usize) -> Option<Waiting> {
        let waiting = self.waiting.remove(place)?;
        self.waiting_bytes -= waiting.request.text.len();
        self.ids.remove(&waiting.id.key());
        Some(waiting)
    }
}
