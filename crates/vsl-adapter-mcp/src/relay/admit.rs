//! Takes up waiting requests, in the order in which they came.

use vsl_governor::policy::Field;
use vsl_governor::{Action, Digest};

use super::ask::Proposal;
use super::call::{Allowed, Call, Subject};
use super::denial::Form;
use super::learn::envelope_of;
use super::requests::{Purpose, Waiting};
use super::{BACKLOG_BYTES, Phase, Relay};
use crate::server::Mirrored;
use crate::wire::{Id, Message, method, tasks};

/// What a tool's description adds to a call of it.
#[derive(Default)]
struct Described {
    definition: Option<Digest>,
    mirrored: Mirrored,
    secrets: Vec<Field>,
}

impl Relay<'_> {
    pub(super) fn admit(&mut self) {
        while self.has_room()
            && let Some(next) = self.requests.next()
        {
            // What is forwarded at once must not overtake a call that is being decided.
            if next.call.is_none() && self.requests.is_deciding() {
                return;
            }
            let call = next
                .call
                .as_ref()
                .filter(|call| call.subject == Subject::Tool);
            if call.is_some_and(|call| self.catalog.must_learn(&call.tool, next.arrived)) {
                if self.learning.is_some() {
                    return;
                }
                self.start_learning(envelope_of(&next.request));
            } else if let Some(waiting) = self.requests.take_next() {
                self.take_up(waiting);
            }
        }
    }

    /// The only way for a governed call to the server, so it takes the call's permit.
    pub(super) fn forward_call(&mut self, call: Proposal, allowed: Allowed) {
        self.forward(call.id, call.request, call.mirrored, Purpose::Call(allowed));
    }

    fn forward(&mut self, id: Id, mut request: Message, mirrored: Mirrored, purpose: Purpose) {
        tasks::hide_in_request(&mut request);
        self.requests.send(id, purpose);
        self.peers.server.send(request, mirrored);
    }

    fn has_room(&self) -> bool {
        matches!(self.phase, Phase::Serving | Phase::Draining { .. })
            && self.requests.has_room_in_flight()
            && self.peers.server.backlog() + self.batch.request_bytes < BACKLOG_BYTES
    }

    fn take_up(&mut self, waiting: Waiting) {
        let Waiting {
            id, request, call, ..
        } = waiting;
        match call {
            Some(call) if call.subject == Subject::Tool => self.take_up_tool(id, request, call),
            Some(call) => self.take_up_call(id, request, call, Described::default()),
            None => {
                let purpose = match request.method() {
                    method::INITIALIZE | method::DISCOVER => Purpose::Greeting,
                    method::LISTEN => Purpose::Subscription,
                    method::LIST_TOOLS => Purpose::List {
                        is_first_page: request.at(&["params", "cursor"]).is_none(),
                        asked: self.catalog.now(),
                    },
                    _ => Purpose::Relay,
                };
                self.forward(id, request, Mirrored::new(), purpose);
            }
        }
    }

    fn take_up_tool(&mut self, id: Id, request: Message, call: Call) {
        let checked = self.catalog.find(&call.tool).and_then(|(tool, digest)| {
            tool.check(&call.args)?;
            Ok(Described {
                definition: Some(digest),
                mirrored: tool.mirrored(&call.args),
                secrets: tool.secrets(&call.args)?,
            })
        });
        match checked {
            Ok(described) => self.take_up_call(id, request, call, described),
            Err(why) => self.refuse(Some(id), Form::of(call.subject, &request), &request, &why),
        }
    }

    fn take_up_call(&mut self, id: Id, request: Message, mut call: Call, described: Described) {
        let definition = described.definition;
        let fingerprint = (request.new_era_version()).map(|_| call.fingerprint(definition));
        let paused = self.rounds.resume(&request, fingerprint);
        let proposal = Proposal {
            id,
            request,
            subject: call.subject,
            fingerprint,
            mirrored: described.mirrored,
            was_offered: call.was_offered,
            waited: call.waited.take(),
        };
        match paused {
            Err(why) => self.turn_down(proposal, why),
            Ok(Some(allowed)) => self.propose_resuming(allowed, proposal),
            Ok(None) => {
                let secrets = described.secrets.into_iter();
                let mut action = secrets.fold(call.into_action(self.proxy), Action::with_secret);
                if let Some(definition) = definition {
                    action = action.with_definition(definition);
                }
                self.propose(action, proposal);
            }
        }
    }
}
