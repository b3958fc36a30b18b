//! Takes up waiting requests, in the order in which they came.

use vsl_governor::Digest;

use super::ask::Proposal;
use super::call::{Call, Subject};
use super::denial::Form;
use super::learn::envelope_of;
use super::requests::{Purpose, Waiting};
use super::{BACKLOG_BYTES, Phase, Relay};
use crate::server::Mirrored;
use crate::wire::reply::INVALID_PARAMS;
use crate::wire::{Id, Message, method, tasks};

impl Relay<'_> {
    pub(super) fn admit(&mut self) {
        while self.has_room()
            && let Some(next) = self.requests.next()
        {
            // What is forwarded at once must not overtake a call that is being decided.
            if next.call.is_none() && self.requests.is_deciding() {
                return;
            }
            let tool = next.call.as_ref().map(|call| call.tool.as_str());
            if tool.is_some_and(|tool| self.catalog.must_learn(tool, next.arrived)) {
                if self.learning.is_some() {
                    return;
                }
                self.start_learning(envelope_of(&next.request));
            } else if let Some(waiting) = self.requests.take_next() {
                self.take_up(waiting);
            }
        }
    }

    pub(super) fn forward(
        &mut self,
        id: Id,
        mut request: Message,
        mirrored: Mirrored,
        purpose: Purpose,
    ) {
        tasks::hide_in_request(&mut request);
        self.requests.send(id, purpose);
        self.ends.server.send(request, mirrored);
    }

    fn has_room(&self) -> bool {
        matches!(self.phase, Phase::Serving | Phase::Draining { .. })
            && self.requests.has_room_in_flight()
            && self.ends.server.backlog() + self.agenda.request_bytes < BACKLOG_BYTES
    }

    fn take_up(&mut self, waiting: Waiting) {
        let Waiting {
            id, request, call, ..
        } = waiting;
        match (call, Subject::of(&request)) {
            (Some(call), _) => self.take_up_tool(id, request, call),
            (None, Some(subject)) => self.take_up_if_named(id, request, subject),
            (None, None) => {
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
            Ok((digest, tool.mirrored(&call.args)))
        });
        match checked {
            Ok((digest, mirrored)) => self.take_up_call(id, request, call, Some(digest), mirrored),
            Err(why) => self.refuse(Some(id), Form::of(call.subject, &request), &request, &why),
        }
    }

    /// A resource or a prompt is governed only by a policy that names its tool.
    fn take_up_if_named(&mut self, id: Id, mut request: Message, subject: Subject) {
        match self.coverage(vec![subject.tool(&request).to_owned()]) {
            Err(why) => self.fail_unsent(&id, &why),
            Ok(coverage) if !coverage.iter().any(|tool| tool.is_named()) => {
                self.forward(id, request, Mirrored::new(), Purpose::Relay);
            }
            Ok(_) => match Call::take(subject, &mut request) {
                Ok(call) => self.take_up_call(id, request, call, None, Mirrored::new()),
                Err(why) => self.refuse(Some(id), Form::Error(INVALID_PARAMS), &request, &why),
            },
        }
    }

    fn take_up_call(
        &mut self,
        id: Id,
        request: Message,
        call: Call,
        definition: Option<Digest>,
        mirrored: Mirrored,
    ) {
        let fingerprint = (request.new_era_version()).map(|_| call.fingerprint(definition));
        let paused = self.rounds.resume(&request, fingerprint);
        let proposal = Proposal {
            id,
            request,
            subject: call.subject,
            fingerprint,
            mirrored,
        };
        match paused {
            Err(why) => self.turn_down(proposal, why),
            Ok(Some(allowed)) => self.propose_resuming(allowed, proposal),
            Ok(None) => {
                let mut action = self.proxy.action(&call.tool).with_args(call.args);
                if let Some(definition) = definition {
                    action = action.with_definition(definition);
                }
                self.propose(action, proposal);
            }
        }
    }
}
