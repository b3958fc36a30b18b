//! The client's end and the server's, as one source of events.

use std::future;
use std::time::Duration;

use futures::future::{Fuse, FusedFuture as _, FutureExt as _, LocalBoxFuture};
use tokio::select;
use tokio::time::{Instant, sleep_until, timeout};

use super::held::{Holds, Woken};
use crate::Error;
use crate::server::{self, Connection, GRACE};
use crate::wire::{Inbox, Message, Outbox, Unreadable};

pub(crate) struct Peers {
    input: Inbox,
    pub(super) has_input_ended: bool,
    pub(super) client: Outbox,
    pub(super) server: Connection,
    stop: Fuse<LocalBoxFuture<'static, ()>>,
}

/// What the relay has room for, and when it must look again.
#[derive(Clone, Copy)]
pub(super) struct Interest {
    pub(super) client: bool,
    pub(super) server: bool,
    pub(super) alarm: Option<Instant>,
}

pub(super) enum Event {
    Client(Result<Message, Unreadable>),
    Server(server::Event),
    /// The client took some of what waits for it.
    Written,
    /// The client will send no more, and may still read.
    InputEnded,
    /// The proxy was told to stop, or the client reads no more.
    Stop,
    /// A held call's wait is over.
    Woken(Woken),
    Alarm,
}

impl Peers {
    pub(crate) fn new(
        input: Inbox,
        client: Outbox,
        server: Connection,
        stop: LocalBoxFuture<'static, ()>,
    ) -> Self {
        Self {
            input,
            has_input_ended: false,
            client,
            server,
            stop: stop.fuse(),
        }
    }

    /// Dropping the future loses nothing. No source is favoured, so none can starve another.
    pub(super) async fn next(&mut self, interest: Interest, holds: &mut Holds) -> Event {
        let alarm = async {
            match interest.alarm {
                Some(time) => sleep_until(time).await,
                None => future::pending().await,
            }
        };
        select! {
            written = self.client.write() => written.map_or(Event::Stop, |()| Event::Written),
            event = self.server.next(interest.server) => Event::Server(event),
            said = self.input.next(), if interest.client => {
                self.has_input_ended = said.is_none();
                said.map_or(Event::InputEnded, Event::Client)
            }
            // While the client is not heard, it may have cancelled the call.
            woken = holds.next(), if interest.client => Event::Woken(woken),
            () = &mut self.stop => Event::Stop,
            () = alarm => Event::Alarm,
        }
    }

    /// Stops the server, and meanwhile gives the client what is left for it, as long as it reads.
    /// Returns how the server ended.
    pub(super) async fn close(&mut self, patience: Duration) -> Error {
        let hand_over = async {
            while self.client.backlog() > 0 {
                let is_hurried = self.stop.is_terminated();
                let patience = if is_hurried { GRACE } else { patience };
                select! {
                    written = timeout(patience, self.client.write()) => if written.is_err() {
                        break;
                    },
                    () = &mut self.stop => {}
                }
            }
            self.client.close();
        };
        tokio::join!(self.server.close(), hand_over).0
    }
}
