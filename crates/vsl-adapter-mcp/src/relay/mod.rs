//! The conversation between one client and one server.
//!
//! A request waits in order of arrival (`from_client`), is taken up once there is room and its
//! tool is known (`admit`), is put to the decider (`ask`) and goes to the server. Its answer
//! (`from_server`) is put to the decider as the outcome, and only then goes to the client. A call that
//! needs approval may wait for it (`held`), and its link is offered to the client (`offer`).

mod admit;
mod ask;
mod blob;
mod call;
mod catalog;
mod denial;
mod from_client;
mod from_server;
mod held;
mod learn;
mod offer;
mod peers;
mod progress;
mod requests;
mod result;
mod rounds;
mod unreported;

use std::time::Duration;

use futures::future::poll_immediate;
use tokio::runtime::Runtime;
use tokio::task::yield_now;
use tokio::time::Instant;

use self::ask::Batch;
use self::catalog::Catalog;
use self::held::Holds;
use self::learn::Learning;
use self::offer::Offers;
pub(crate) use self::peers::Peers;
use self::peers::{Event, Interest};
use self::requests::Requests;
use self::rounds::Rounds;
use crate::server::GRACE;
use crate::wire::{Id, reply};
use crate::{Error, Proxy};

/// When this much waits for one side, no more is taken on for it.
const BACKLOG_BYTES: usize = 1 << 20;
/// How long the client is held back before what it sends is read and refused instead. What would
/// free the server, a cancellation or a response, may be further down its pipe.
const HOLD_BACK: Duration = Duration::from_secs(5);
/// How many events are taken in a row before the decider and the system get a turn.
const MAX_BURST: usize = 4096;

pub(crate) struct Relay<'a> {
    proxy: &'a Proxy,
    peers: Peers,
    requests: Requests,
    batch: Batch,
    catalog: Catalog,
    learning: Option<Learning>,
    rounds: Rounds,
    holds: Holds,
    offers: Offers,
    phase: Phase,
    congested_since: Option<Instant>,
}

enum Phase {
    Serving,
    /// The input has ended. What was read is seen through, while answers keep coming.
    Draining {
        until: Instant,
    },
    /// Nothing more is taken up.
    Stopping {
        until: Instant,
    },
    ServerGone(Option<Error>),
}

impl<'a> Relay<'a> {
    pub(crate) fn new(proxy: &'a Proxy, peers: Peers) -> Self {
        Self {
            proxy,
            peers,
            requests: Requests::default(),
            batch: Batch::default(),
            catalog: Catalog::default(),
            learning: None,
            rounds: Rounds::default(),
            holds: Holds::default(),
            offers: Offers::new(),
            phase: Phase::Serving,
            congested_since: None,
        }
    }

    /// The runtime is entered only for I/O, so the decider may block, or have a runtime of its own.
    pub(crate) fn run(mut self, runtime: &Runtime) -> Result<(), Error> {
        loop {
            if self.batch.has_woken() {
                // The client may have cancelled it, or left, just before it woke.
                runtime.block_on(yield_now());
                self.catch_up(runtime);
                while self.spare_approvals() {
                    self.admit();
                }
            }
            if let Some(answers) = self.ask() {
                // The client may have cancelled a call while it was decided.
                runtime.block_on(yield_now());
                self.catch_up(runtime);
                self.act_on(answers);
            } else if self.is_over() {
                return self.finish(runtime);
            } else {
                let interest = self.interest();
                let event = runtime.block_on(self.peers.next(interest, &mut self.holds));
                self.handle(event);
            }
            self.catch_up(runtime);
        }
    }

    /// Writes and reads all that it can without waiting.
    fn catch_up(&mut self, runtime: &Runtime) {
        for _ in 0..MAX_BURST {
            let interest = Interest {
                alarm: None,
                ..self.interest()
            };
            match runtime.block_on(poll_immediate(self.peers.next(interest, &mut self.holds))) {
                Some(event) => self.handle(event),
                None => return,
            }
        }
        runtime.block_on(yield_now());
    }

    fn handle(&mut self, event: Event) {
        let draining = || Phase::Draining {
            until: Instant::now() + self.proxy.patience,
        };
        let stopping = |grace| Phase::Stopping {
            until: Instant::now() + grace,
        };
        match (event, &self.phase) {
            (Event::Client(said), _) => self.hear_client(said),
            (Event::Server(event), _) => self.hear_server(event),
            (Event::Woken(woken), _) => self.wake(woken),
            (Event::InputEnded, Phase::Serving) | (Event::Written, Phase::Draining { .. }) => {
                self.phase = draining();
            }
            (Event::Stop, Phase::Serving) => self.phase = stopping(GRACE),
            // A client that closes our input and then signals has waited already, and kills next.
            (Event::Stop, Phase::Draining { .. }) => self.phase = stopping(Duration::ZERO),
            _ => {}
        }
        self.tend_held();
        self.give_up_learning_if_late();
        self.admit();
    }

    fn interest(&mut self) -> Interest {
        let now = Instant::now();
        let is_congested = self.requests.is_full() || self.peers.server.backlog() >= BACKLOG_BYTES;
        self.congested_since = is_congested.then(|| self.congested_since.unwrap_or(now));
        let held_until = self.congested_since.map(|since| since + HOLD_BACK);
        let held_until = held_until.filter(|until| now < *until);
        let (is_reading, until) = match self.phase {
            // What the client has sent to a dead server is owed an error.
            Phase::Serving | Phase::ServerGone(_) => (!self.peers.has_input_ended, None),
            Phase::Draining { until } | Phase::Stopping { until } => (false, Some(until)),
        };
        let backlog = self.peers.client.backlog() + self.batch.unreported_bytes;
        let learnt_by = self.learning.as_ref().map(|learning| learning.deadline);
        Interest {
            client: is_reading && backlog < BACKLOG_BYTES && held_until.is_none(),
            server: backlog + self.batch.answer_bytes < BACKLOG_BYTES
                && !matches!(self.phase, Phase::ServerGone(_)),
            alarm: [held_until, until, learnt_by, self.holds.next_progress]
                .into_iter()
                .flatten()
                .min(),
        }
    }

    fn is_over(&self) -> bool {
        let is_quiet = || !self.requests.awaits_answer() && self.peers.server.backlog() == 0;
        match self.phase {
            Phase::Serving => false,
            Phase::Draining { until } => {
                Instant::now() >= until || (self.requests.next().is_none() && is_quiet())
            }
            Phase::Stopping { until } => Instant::now() >= until || is_quiet(),
            Phase::ServerGone(_) => true,
        }
    }

    fn finish(mut self, runtime: &Runtime) -> Result<(), Error> {
        let (why, patience) = match &self.phase {
            Phase::ServerGone(Some(error)) => (error.to_string(), self.proxy.patience),
            Phase::ServerGone(None) => ("the server ended".to_owned(), self.proxy.patience),
            Phase::Draining { until } if Instant::now() < *until => {
                ("the proxy is stopping".to_owned(), self.proxy.patience)
            }
            _ => ("the proxy is stopping".to_owned(), GRACE),
        };
        let (unsent, unanswered) = self.requests.abandon_all();
        let was_idle = unsent.is_empty() && unanswered.is_empty();
        for id in unsent {
            self.fail_unsent(&id, &why);
        }
        for id in unanswered {
            self.fail_unanswered(&id, &why);
        }
        let ending = runtime.block_on(self.peers.close(patience));
        match self.phase {
            Phase::ServerGone(Some(error)) => Err(error),
            // Both sides may leave at once.
            Phase::ServerGone(None) => match ending {
                Error::Exited(how) if how.success() && was_idle && self.peers.has_input_ended => {
                    Ok(())
                }
                ending => Err(ending),
            },
            _ => Ok(()),
        }
    }

    fn fail_unsent(&mut self, id: &Id, why: &str) {
        self.fail(id, &format!("The request was not sent: {why}."));
    }

    fn fail_unanswered(&mut self, id: &Id, why: &str) {
        self.fail(id, &unanswered(why));
    }

    fn fail(&mut self, id: &Id, told: &str) {
        let error = reply::error(Some(id), reply::INTERNAL_ERROR, told);
        self.peers.client.send(error);
    }

    /// What the model may be told of `error`. The whole of it is for people.
    fn for_model(&self, error: &vsl_governor::Error) -> String {
        let (whole, told) = (error.to_string(), error.for_agent());
        if whole != told {
            self.warn(&whole);
        }
        told
    }

    fn warn(&self, trouble: &str) {
        (self.proxy.warn)(trouble);
    }
}

fn unanswered(why: &str) -> String {
    format!("The request was sent and may have run, but has no result: {why}.")
}
