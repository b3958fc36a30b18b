//! What becomes of each line from the client.

use vsl_governor::RESERVED;

use super::Relay;
use super::call::{Call, Subject};
use super::denial::Form;
use super::requests::Waiting;
use super::unreported::Side;
use crate::wire::reply::{self, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND};
use crate::wire::{Id, Kind, Message, Unreadable, method, tasks};

impl Relay<'_> {
    pub(super) fn hear_client(&mut self, said: Result<Message, Unreadable>) {
        let message = match said {
            Ok(message) => message,
            Err(unreadable) => return self.refuse_unreadable(&unreadable),
        };
        match message.kind.clone() {
            Kind::Request(id) => self.hear_request(id, message),
            Kind::Notification if tasks::concerns(message.method()) => {}
            Kind::Notification if message.method() == method::CANCELLED => self.cancel(message),
            // A server may run any method, whether or not an answer is wanted.
            Kind::Notification if Subject::of(&message).is_some() => {
                self.propose_unreported(Side::Client, message);
            }
            Kind::Response(Some(id)) if self.offers.take_response(&id) => {}
            Kind::Notification | Kind::Response(_) => self.tell_server(message),
        }
    }

    fn hear_request(&mut self, id: Id, mut request: Message) {
        if self.requests.holder_of(&id).is_some() {
            let why = "`id` is that of a request that has no answer yet";
            let form = Form::Error(INVALID_REQUEST);
            return self.refuse(self.address(Some(id)), form, &request, why);
        }
        if tasks::concerns(request.method()) {
            let refusal = reply::error(Some(&id), METHOD_NOT_FOUND, tasks::REFUSAL);
            return self.peers.client.send(refusal);
        }
        if self.requests.is_full() {
            return self.fail_unsent(&id, "too many others are waiting for the server");
        }
        if request.method() == method::INITIALIZE {
            self.offers.hear_handshake(&request);
        }
        let call = Subject::of(&request).map(|subject| {
            let was_offered = self.offers.take_input(&mut request)?;
            Call::take(subject, &mut request).map(|call| Call {
                was_offered,
                ..call
            })
        });
        match call.transpose() {
            Err(why) => self.refuse(Some(id), Form::Error(INVALID_PARAMS), &request, &why),
            Ok(Some(call)) if call.subject == Subject::Tool && call.tool.starts_with(RESERVED) => {
                let why = format!("a tool's name may not start with `{RESERVED}`");
                self.refuse(Some(id), Form::of(call.subject, &request), &request, &why);
            }
            Ok(call) => self.requests.wait(Waiting {
                id,
                request,
                call,
                arrived: self.catalog.now(),
            }),
        }
    }

    /// The server hears only of requests that it has.
    fn cancel(&mut self, mut cancellation: Message) {
        let Some(id) = cancellation.cancels() else {
            return;
        };
        self.cancel_held(&id);
        let Some(id) = self.requests.cancel(&id) else {
            return;
        };
        let path = ["params", "requestId"];
        if cancellation.at(&path).and_then(Id::exact).as_ref() != Some(&id) {
            cancellation.edit(&path, |_| Some(id.to_string()));
        }
        self.tell_server(cancellation);
    }

    pub(super) fn tell_server(&mut self, message: Message) {
        if !self.peers.server.send_if_reading(message) {
            self.warn("dropped a message from the client: the server has stopped reading");
        }
    }

    fn refuse_unreadable(&mut self, unreadable: &Unreadable) {
        let mut addressees = Vec::new();
        for trace in unreadable.traces() {
            if trace.ending.is_some() && !trace.has_method {
                // Its id is one of the server's, and means nothing to the client.
                addressees.push(None);
            } else if !trace.is_notification {
                addressees.push(self.address(trace.id));
            }
        }
        addressees.dedup();
        self.refuse_line(addressees, unreadable);
    }

    /// An error may not carry the id of another request, which it would seem to answer.
    fn address(&self, id: Option<Id>) -> Option<Id> {
        id.filter(|id| self.requests.holder_of(id) != Some(id))
    }
}
