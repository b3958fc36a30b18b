//! What is put to the decider, and what follows from its answers.

use std::mem;

use vsl_governor::{Action, Answer, Decision, Digest, Outcome, Permit, Request};

use super::call::{Allowed, Subject};
use super::denial::Form;
use super::held::Waited;
use super::progress::Progress;
use super::unreported::Side;
use super::{Phase, Relay};
use crate::server::Mirrored;
use crate::wire::{Id, Message, Unreadable};

/// What goes to the decider next, in one batch.
#[derive(Default)]
pub(super) struct Batch {
    requests: Vec<Request>,
    items: Vec<Item>,
    /// Held for the server until the decider has answered.
    pub(super) request_bytes: usize,
    /// Held for the client until the decider has answered.
    pub(super) answer_bytes: usize,
    /// Held for either side until the decider has answered.
    pub(super) unreported_bytes: usize,
}

pub(super) struct Answers(Vec<Item>, Vec<Answer>);

enum Item {
    Proposal(Proposal),
    /// A paused call that has come again.
    Resumption(Proposal, Allowed),
    /// It is refused whatever the decider says, and asked about so that it is on record.
    Malformed(Vec<Option<Id>>, Form),
    /// With the answer that it holds back, if there is one.
    Outcome(Option<(Id, Message)>),
    Unreported(Side, Message),
}

/// A call that is ready to be forwarded, if it is allowed.
pub(super) struct Proposal {
    pub(super) id: Id,
    pub(super) request: Message,
    pub(super) subject: Subject,
    pub(super) fingerprint: Option<Digest>,
    pub(super) mirrored: Mirrored,
    pub(super) was_offered: bool,
    pub(super) waited: Option<Box<Waited>>,
}

impl Batch {
    pub(super) fn add_unreported(&mut self, action: Action, from: Side, message: Message) {
        self.unreported_bytes += message.text.len();
        self.add(action.into(), Item::Unreported(from, message));
    }

    /// Whether it holds a call that has woken from its wait.
    pub(super) fn has_woken(&self) -> bool {
        (self.items.iter()).any(|item| matches!(item, Item::Proposal(it) if it.waited.is_some()))
    }

    fn add(&mut self, request: Request, item: Item) {
        self.requests.push(request);
        self.items.push(item);
    }
}

impl Relay<'_> {
    pub(super) fn propose(&mut self, action: Action, proposal: Proposal) {
        self.hold(&proposal);
        self.batch.add(action.into(), Item::Proposal(proposal));
    }

    /// Asks whether a paused call may go on, since a halt may have come meanwhile.
    pub(super) fn propose_resuming(&mut self, allowed: Allowed, proposal: Proposal) {
        self.hold(&proposal);
        let resume = Request::resume(allowed.permit.id());
        self.batch.add(resume, Item::Resumption(proposal, allowed));
    }

    pub(super) fn turn_down(&mut self, proposal: Proposal, why: &str) {
        let form = Form::of(proposal.subject, &proposal.request);
        self.refuse(Some(proposal.id), form, &proposal.request, why);
    }

    /// Has `request` denied on record as malformed.
    pub(super) fn refuse(&mut self, to: Option<Id>, form: Form, request: &Message, why: &str) {
        let tool = Subject::of(request).map_or("", |subject| subject.tool(request));
        let line = self.quotable(request.text.as_bytes());
        let malformed = Request::malformed(&self.proxy.action(tool), line, why);
        self.batch.add(malformed, Item::Malformed(vec![to], form));
    }

    pub(super) fn refuse_line(&mut self, addressees: Vec<Option<Id>>, unreadable: &Unreadable) {
        let Unreadable { line, code, why } = unreadable;
        let malformed = Request::malformed(&self.proxy.action(""), self.quotable(line), why);
        self.batch
            .add(malformed, Item::Malformed(addressees, Form::Error(*code)));
    }

    /// Has `outcome` recorded, and only then gives the client its `answer`.
    pub(super) fn report(
        &mut self,
        permit: Permit,
        outcome: Outcome,
        answer: Option<(Id, Message)>,
    ) {
        self.batch.answer_bytes += answer.as_ref().map_or(0, |(_, answer)| answer.text.len());
        self.batch
            .add(permit.into_report(outcome), Item::Outcome(answer));
    }

    /// Takes out of the batch each call that has woken and is no longer wanted, which would use up its
    /// approval. Returns whether there were any.
    pub(super) fn spare_approvals(&mut self) -> bool {
        let (requests, items) = (
            mem::take(&mut self.batch.requests),
            mem::take(&mut self.batch.items),
        );
        let count = items.len();
        for (request, item) in requests.into_iter().zip(items) {
            match item {
                Item::Proposal(proposal) if self.has_waited_in_vain(&proposal) => {
                    let is_awaited = self.stop_holding(&proposal);
                    if let Some(waited) = proposal.waited.as_ref().filter(|_| is_awaited) {
                        self.deny(&proposal, &waited.escalation);
                    }
                }
                item => self.batch.add(request, item),
            }
        }
        self.batch.items.len() < count
    }

    pub(super) fn deny(&mut self, proposal: &Proposal, denial: &Decision) {
        let form = Form::of(proposal.subject, &proposal.request);
        let answer = form.deny(Some(&proposal.id), denial, self.proxy.link(denial));
        self.peers.client.send(answer);
    }

    /// Puts the batch to the decider, unless it is empty. This call blocks.
    pub(super) fn ask(&mut self) -> Option<Answers> {
        if self.batch.items.is_empty() {
            return None;
        }
        let items = mem::take(&mut self.batch.items);
        let requests = mem::take(&mut self.batch.requests);
        Some(Answers(
            items,
            self.proxy.decider.ask_all_blocking(requests),
        ))
    }

    pub(super) fn act_on(&mut self, Answers(items, answers): Answers) {
        for (item, answer) in items.into_iter().zip(answers) {
            match item {
                Item::Proposal(proposal) => self.carry_out(proposal, self.verdict(answer)),
                Item::Resumption(proposal, allowed) => self.resume(proposal, allowed, answer),
                Item::Outcome(held) => self.release(held, answer),
                Item::Unreported(from, message) => {
                    self.pass(from, message, self.verdict(answer).ok());
                }
                Item::Malformed(addressees, form) => {
                    let denial = self.logged(answer.into_decision());
                    for to in addressees {
                        self.peers
                            .client
                            .send(form.deny(to.as_ref(), &denial, None));
                    }
                }
            }
        }
        self.admit();
    }

    fn verdict(&self, answer: Answer) -> Result<Permit, Decision> {
        answer.into_permit().map_err(|denial| self.logged(denial))
    }

    /// Tells people the part of a denial's cause that the model may not learn.
    fn logged(&self, denial: Decision) -> Decision {
        if let Some(detail) = denial.detail() {
            self.warn(detail);
        }
        denial
    }

    /// What may go on record of `line`: nothing, if a schema may mark a part of it as secret.
    fn quotable<'l>(&self, line: &'l [u8]) -> &'l [u8] {
        if self.catalog.may_take_secrets() {
            &[]
        } else {
            line
        }
    }

    fn has_waited_in_vain(&self, proposal: &Proposal) -> bool {
        proposal.waited.is_some()
            && (self.requests.is_cancelled(&proposal.id) || !matches!(self.phase, Phase::Serving))
    }

    fn hold(&mut self, proposal: &Proposal) {
        self.requests.start_deciding(&proposal.id);
        self.batch.request_bytes += proposal.request.text.len();
    }

    /// Returns whether the client still wants the call.
    fn stop_holding(&mut self, proposal: &Proposal) -> bool {
        self.batch.request_bytes -= proposal.request.text.len();
        self.requests.end_deciding(&proposal.id)
    }

    /// A call that does not go on stays charged, since its first round ran.
    fn resume(&mut self, proposal: Proposal, allowed: Allowed, answer: Answer) {
        if !self.stop_holding(&proposal) {
            return;
        }
        match answer.into_resumed() {
            Ok(()) => self.forward_call(proposal, allowed),
            // This puts the attempt on record, and under a halt its verdict is the halt's.
            Err(error) => {
                let why = format!("the paused call may not go on: {}", self.for_model(&error));
                self.turn_down(proposal, &why);
            }
        }
    }

    fn carry_out(&mut self, proposal: Proposal, verdict: Result<Permit, Decision>) {
        let is_in_vain = self.has_waited_in_vain(&proposal);
        let is_wanted = self.stop_holding(&proposal);
        match verdict {
            Ok(permit) if is_wanted && !is_in_vain => {
                let progress = proposal.waited.as_ref().and_then(|it| it.progress.as_ref());
                let allowed = Allowed {
                    subject: proposal.subject,
                    permit,
                    uri: (proposal.request.text_at(&["params", "uri"]))
                        .filter(|_| proposal.subject == Subject::Resource)
                        .map(str::to_owned),
                    fingerprint: proposal.fingerprint,
                    pauses: 0,
                    waited_under: progress.map(Progress::token),
                };
                self.forward_call(proposal, allowed);
            }
            // It is sure not to have run, so a limit that releases failures may release it.
            Ok(permit) => {
                let outcome = Outcome::failure().with_result("cancelled before it was sent");
                self.report(permit, outcome, None);
                if is_wanted {
                    self.fail_unsent(&proposal.id, "the proxy is stopping");
                }
            }
            Err(denial) if is_wanted && denial.approval_id().is_some() => {
                self.escalate(proposal, denial);
            }
            Err(denial) if is_wanted => self.deny(&proposal, &denial),
            Err(_) => {}
        }
    }

    fn release(&mut self, held: Option<(Id, Message)>, answer: Answer) {
        self.batch.answer_bytes -= held.as_ref().map_or(0, |(_, held)| held.text.len());
        let failure = answer.into_recorded().err().map(|it| self.for_model(&it));
        match (held, failure) {
            (Some((_, answer)), None) => self.peers.client.send(answer),
            (Some((id, _)), Some(why)) => {
                let told = format!(
                    "The call ran, but its result is withheld because it could not be recorded: \
                     {why}. Do not assume that it had no effect."
                );
                self.fail(&id, &told);
            }
            (None, Some(why)) => self.warn(&format!("a call stays charged: {why}")),
            (None, None) => {}
        }
    }
}
