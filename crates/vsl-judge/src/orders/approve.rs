//! Approving a request.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    ARGUMENTS_GONE, Act, Actor, Note, OrderKind, Poll, Prepared, Signatory, Stated, answer,
    answerable, names_request, note_of_answer, poll_of, remembered_rules, take_request,
    verify_answer,
};
use crate::mask::in_message;
use crate::model::{Error, Field, check_text};
use crate::process::{Plugins, Situation};
use crate::record::{AnswerRecord, Motion, Voter};
use crate::rules::approval::{Cover, OpenRequest, RememberedApproval, RequestState};
use crate::rules::listed;
use crate::state::State;
use crate::stored::fingerprint;

const ONLY_LIFTS: &str = "The policy has changed since this request, so approving it only lifts the \
    rejection: the agent's next call is judged afresh, and may ask again.";

const NOT_REMEMBERABLE: &str = "this approval cannot be remembered: no rule that holds the call has \
    `remember`, or the call lacks a field that it names";

/// A vote to approve a request. With the quorum, the agent's next identical action passes the rules
/// that asked, once; every other rule is judged again then. It also lifts a rejection, and after a
/// change of policy does [nothing else](super::Tally::only_lifts_rejection).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ApproveOrder {
    /// The request's id, or a start of it that no other has.
    pub approval_id: String,
    /// Asks that it cover the run's later calls too, as far as its rules' `remember` allows. A whole
    /// quorum must ask for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remember: bool,
    /// For the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

impl OrderKind for ApproveOrder {
    type Record = AnswerRecord;

    const SIGNATORY: Signatory<AnswerRecord> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        AnswerRecord::motion,
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        check_text("comment", self.comment.as_deref().unwrap_or_default()).map(|()| self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let request = answerable(situation, &self.approval_id, RequestState::Approved)?;
        check_shown(situation, &request)?;
        let poll = poll_of(&request, situation.state);
        if self.remember && (request.void || poll.panels.iter().all(|it| it.remember.is_none())) {
            return Err(Error::Refused(NOT_REMEMBERABLE.to_owned()));
        }
        actor.voter.remembers = self.remember;
        let mut voters =
            (situation.state.ballots).voters(&Motion::approve(&request), situation.now());
        voters.push(actor.voter.clone());
        let (is_remembered, shortfall) = how_remembered(&poll, &voters);
        let mut prepared = answer(&request, poll, true, self.recorded_comment());
        prepared.done.remembered = Vec::from_iter(is_remembered.then(|| request.id.clone()));
        prepared.done.tally.only_lifts_rejection = request.void;
        prepared.done.notice = if request.void {
            Some(ONLY_LIFTS.to_owned())
        } else {
            let halted =
                (situation.state).check_not_halted(&request.subject.identity, Some(&request.run));
            (halted.err()).map(|halt| format!("The call cannot run yet: {halt}."))
        };
        prepared.done.add_notice(shortfall);
        Ok(prepared)
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        matches!(&stated.motion, Some(Motion::Approve { request, .. }) if names_request(&self.approval_id, request))
            && stated.signer.remembers == self.remember
            && stated.gives_reason(self.recorded_comment())
    }

    fn verify(answer: &AnswerRecord, state: &State, entry: &Entry) -> Result<(), String> {
        verify_answer(answer, state, entry)
    }

    fn apply(answer: &AnswerRecord, state: &mut State, _: &Entry, now: Timestamp) {
        // A rejection whose action nobody can read any more is not lifted.
        let is_erased =
            |it: &OpenRequest| state.retention.erased.contains(it.question.from.sequence);
        if (state.request(&answer.request, now))
            .is_some_and(|it| it.question.clear.is_none() && is_erased(&it))
        {
            return;
        }
        if let Some(request) = take_request(answer, state, now).filter(|it| !it.void) {
            let request = OpenRequest {
                standing: RequestState::Approved,
                since: now,
                ..request
            };
            if !answer.remembered.is_empty() {
                let approval = RememberedApproval {
                    request: request.clone(),
                    rules: answer.remembered.clone(),
                    by: answer.by.iter().map(|it| it.name.clone()).collect(),
                };
                state.runs.remember(approval, now);
            }
            state.approvals.insert(request);
        }
    }

    fn note(answer: &AnswerRecord, _: &Entry) -> Note {
        note_of_answer(answer)
    }
}

impl ApproveOrder {
    fn recorded_comment(&self) -> Option<String> {
        let comment = self
            .comment
            .as_deref()
            .map(str::trim)
            .filter(|it| !it.is_empty());
        comment.map(|it| in_message(it).into_owned())
    }
}

/// Whether the `voters` have the approval remembered, and what to tell them if that is less than
/// they asked for.
fn how_remembered(poll: &Poll, voters: &[Voter]) -> (bool, Option<String>) {
    if poll.lacks(voters) > 0 || !voters.iter().any(|it| it.remembers) {
        return (false, None);
    }
    let rules = remembered_rules(poll, voters);
    let others: Vec<_> = (poll.panels.iter().map(|it| &it.rule))
        .filter(|it| !rules.contains(it))
        .collect();
    let shortfall = (!others.is_empty()).then(|| {
        format!(
            "Later calls are still held by {}: that takes `remember` in the rule, and a whole quorum that asks for it.",
            listed(others)
        )
    });
    (!rules.is_empty(), shortfall)
}

/// Refuses a request whose approval would cover something other than the action that a person is
/// shown. Only a forged entry holds one.
fn check_shown(situation: &Situation<'_>, request: &OpenRequest) -> Result<(), Error> {
    let asked = situation.decision(&request.id)?;
    if request.question.clear.is_none() || asked.as_ref().is_none_or(|it| it.record.is_gone) {
        return Err(Error::Refused(ARGUMENTS_GONE.to_owned()));
    }
    let asked = asked.filter(|it| it.entry_hash == request.entry_hash);
    let is_honest = match asked.and_then(|asked| asked.record.action) {
        // Private fields go into the digests, and are not there to check them by.
        Some(stored) if request.secret.is_some() && !stored.omitted.is_empty() => true,
        Some(stored) => {
            let action = stored.restore(&request.subject.identity, &request.run);
            let key = request
                .secret
                .map(|check| situation.secret.with_check(check));
            // Without the secret, a person can still answer; replay is then the only check.
            key.transpose().ok().is_none_or(|key| {
                let keyed = |digest| fingerprint::keyed(digest, key);
                request.covers().iter().all(|cover| {
                    let whole = fingerprint::of_action(&action, &request.run, &cover.ignore);
                    let later = remembered_fields(cover, situation.state)
                        .and_then(|fields| fingerprint::of_fields(&action, &request.run, fields));
                    cover.digest == keyed(whole)
                        && (request.void || cover.remember == later.map(keyed))
                })
            })
        }
        None => false,
    };
    let forged = "the request covers an action other than the one that it shows, so no governor wrote it; run `vsl replay`";
    is_honest
        .then_some(())
        .ok_or_else(|| Error::Refused(forged.to_owned()))
}

fn remembered_fields<'s>(cover: &Cover, state: &'s State) -> Option<&'s [Field]> {
    let rule = state.policy.as_ref()?.rules.get(&cover.rule)?;
    rule.terms.as_ref()?.remember.as_deref()
}
