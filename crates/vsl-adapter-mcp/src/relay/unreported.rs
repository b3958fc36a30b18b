//! Messages that may act, and owe no outcome: a notification that the proxy does not know, and a
//! server's request for the client's model or for something unknown.

use vsl_governor::Permit;

use super::Relay;
use super::call::Call;
use crate::wire::{Kind, Message, reply};

/// Who sent a message.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Client,
    Server,
}

impl Relay<'_> {
    pub(super) fn propose_unreported(&mut self, from: Side, message: Message) {
        let sender = match from {
            Side::Client => "client",
            Side::Server => "server",
        };
        let action = Call::other(&message, sender).into_action(self.proxy);
        self.batch.add_unreported(action, from, message);
    }

    pub(super) fn pass(&mut self, from: Side, message: Message, permit: Option<Permit>) {
        self.batch.unreported_bytes -= message.text.len();
        match (permit, from, &message.kind) {
            (Some(_), Side::Client, _) => self.tell_server(message),
            (Some(_), Side::Server, _) => self.peers.client.send(message),
            // A server is told nothing of the policy.
            (None, Side::Server, Kind::Request(id)) => {
                self.refuse_server(id, reply::DENIED, "VSL did not allow this request");
            }
            _ => self.warn("dropped a notification that was not allowed"),
        }
    }
}
