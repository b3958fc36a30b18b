//! What becomes of each message from the server.

use vsl_front::outcome;

use super::call::{Allowed, CallResult};
use super::requests::{Purpose, Sent};
use super::unreported::Side;
use super::{Phase, Relay, progress, unanswered};
use crate::server::Event;
use crate::wire::{Ending, Id, Kind, Message, Unreadable, method, reply, tasks};

/// One decision covers all the rounds of a call, so they must end.
const MAX_PAUSES: u32 = 16;

impl Relay<'_> {
    pub(super) fn hear_server(&mut self, event: Event) {
        match event {
            Event::Said(Ok(message)) => self.hear_message(message),
            Event::Said(Err(unreadable)) => self.drop_unreadable(&unreadable),
            Event::Unanswered(id, why) => self.lose_answer(&id, &why, None),
            Event::Undelivered(why) => {
                self.warn(&format!("a message did not reach the server: {why}"));
            }
            Event::Progress => {}
            Event::Gone(why) => self.phase = Phase::ServerGone(why),
        }
    }

    fn hear_message(&mut self, mut message: Message) {
        match message.kind.clone() {
            Kind::Response(Some(id)) if self.is_own_request(&id) => self.learn_from(Ok(&message)),
            Kind::Response(Some(id)) => match self.requests.answer(&id) {
                Some((sent, was_cancelled)) => self.hear_answer(sent, was_cancelled, message),
                // It could be a second result, or one that a lenient client would match to a call.
                None => self.warn("dropped an answer from the server to no request that it has"),
            },
            Kind::Request(id) if tasks::concerns(message.method()) => {
                self.refuse_server(&id, reply::METHOD_NOT_FOUND, tasks::REFUSAL);
            }
            Kind::Request(id) if !matches!(self.phase, Phase::Serving) => {
                self.refuse_server(&id, reply::INTERNAL_ERROR, "the client has left");
            }
            Kind::Notification if tasks::concerns(message.method()) => {}
            Kind::Request(_) | Kind::Notification
                if !method::is_harmless_to_client(message.method()) =>
            {
                self.propose_unreported(Side::Server, message);
            }
            _ => {
                if message.method() == method::TOOLS_CHANGED {
                    self.catalog.change();
                }
                if progress::token_in(&message).is_some_and(|it| self.requests.has_waited(&it)) {
                    progress::count_the_wait(&mut message);
                }
                self.peers.client.send(message);
            }
        }
    }

    fn hear_answer(&mut self, sent: Sent, was_cancelled: bool, mut answer: Message) {
        let Sent { id, purpose } = sent;
        answer.address_to(&id);
        match purpose {
            // This error may only mean that the call was cut short, so it must release nothing.
            Purpose::Call(_) if was_cancelled && answer.is_error() => return,
            Purpose::Call(allowed) => return self.hear_result(id, allowed, answer),
            Purpose::Greeting => tasks::hide_in_answer(&mut answer),
            Purpose::List {
                is_first_page,
                asked,
            } if !answer.is_error() => {
                if let Err(why) = self.filter_list(&mut answer, is_first_page, asked) {
                    return self.fail(&id, &format!("The tools cannot be listed: {why}."));
                }
            }
            _ => {}
        }
        self.peers.client.send(answer);
    }

    fn hear_result(&mut self, id: Id, allowed: Allowed, mut answer: Message) {
        match allowed.read(&answer) {
            CallResult::Final(outcome) => {
                allowed.advise(&mut answer);
                self.report(allowed.permit, outcome, Some((id, answer)));
            }
            CallResult::Ambiguous => {
                let why = "the server's answer cannot be read: `isError` must be true or false";
                self.report_unreadable(id, allowed, true, why);
            }
            CallResult::InputRequired if allowed.pauses >= MAX_PAUSES => {
                let why = format!("the server asked for more input over {MAX_PAUSES} times");
                self.fail_unanswered(&id, &why);
            }
            CallResult::InputRequired => {
                let pauses = allowed.pauses + 1;
                self.rounds.pause(Allowed { pauses, ..allowed }, &answer);
                self.peers.client.send(answer);
            }
            CallResult::Deferred => {
                let why = "the server answered with a task, or with another type of result that \
                           VSL cannot record";
                self.fail_unanswered(&id, why);
            }
        }
    }

    fn drop_unreadable(&mut self, unreadable: &Unreadable) {
        self.warn(&format!(
            "dropped a line from the server: {}",
            unreadable.why
        ));
        for trace in unreadable.traces() {
            match trace.id {
                Some(id) if trace.ending.is_some() => {
                    self.lose_answer(&id, &unreadable.as_answer(), trace.ending);
                }
                Some(id) if trace.has_method => {
                    self.refuse_server(&id, unreadable.code, &unreadable.why);
                }
                _ => {}
            }
        }
    }

    /// A call whose answer never came has no outcome, and so stays charged. Of one that came and
    /// cannot be read, all that is known is its `ending`.
    fn lose_answer(&mut self, id: &Id, why: &str, ending: Option<Ending>) {
        if self.is_own_request(id) {
            return self.learn_from(Err(why));
        }
        let Some((Sent { id, purpose }, was_cancelled)) = self.requests.answer(id) else {
            return;
        };
        match (purpose, ending, was_cancelled) {
            (Purpose::Call(allowed), Some(Ending::Success), true) => {
                self.report(allowed.permit, outcome::ended(true, None), None);
            }
            (_, _, true) => {}
            (Purpose::Call(allowed), Some(ending), _) => {
                self.report_unreadable(id, allowed, matches!(ending, Ending::Success), why);
            }
            _ => self.fail_unanswered(&id, why),
        }
    }

    fn report_unreadable(&mut self, id: Id, allowed: Allowed, ok: bool, why: &str) {
        let error = reply::error(Some(&id), reply::INTERNAL_ERROR, &unanswered(why));
        self.report(allowed.permit, outcome::ended(ok, None), Some((id, error)));
    }

    pub(super) fn refuse_server(&mut self, id: &Id, code: i32, why: &str) {
        self.peers
            .server
            .send_if_reading(reply::error(Some(id), code, why));
    }
}
