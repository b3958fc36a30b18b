//! Approving a request.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Detail, Note, OrderKind, Poll, Prepared, Signatory, Stated, Vote, by_whom,
    transition,
};
use crate::model::{Error, rule_of};
use crate::policy::Outline;
use crate::process::{Plugins, Situation};
use crate::record::{AnswerRecord, Motion, OrderRecord, locate_decision};
use crate::rules::approval::{OpenRequest, RequestState};
use crate::state::State;
use crate::stored::fingerprint;

const ONLY_LIFTS: &str = "The policy has changed since this request, so approving it only lifts the \
    rejection: the agent's next call is judged afresh, and may ask again.";

const GONE: &str = "the request's arguments were erased or are missing, so it cannot be approved";

/// A vote to approve a request. With the quorum, the agent's next identical action passes the rules
/// that asked, once; every other rule is judged again then. It also lifts a rejection, and after a
/// change of policy does [nothing else](super::Tally::only_lifts_rejection).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ApproveOrder {
    /// The request.
    pub approval_id: String,
}

impl OrderKind for ApproveOrder {
    type Record = AnswerRecord;

    const SIGNATORY: Signatory<AnswerRecord> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        AnswerRecord::motion,
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, _: &mut Actor) -> Result<Prepared, Error> {
        let request = answerable(situation, &self.approval_id, RequestState::Approved)?;
        check_shown(situation, &request)?;
        let mut prepared = answer(&request, true, None);
        prepared.done.tally.only_lifts_rejection = request.void;
        prepared.done.notice = if request.void {
            Some(ONLY_LIFTS.to_owned())
        } else {
            let halted =
                (situation.state).check_not_halted(&request.subject.identity, Some(&request.run));
            (halted.err()).map(|halt| format!("The call cannot run yet: {halt}."))
        };
        Ok(prepared)
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        matches!(&stated.motion, Some(Motion::Approve { request, .. }) if names_request(&self.approval_id, request))
            && stated.says(None)
    }

    fn verify(answer: &AnswerRecord, state: &State, entry: &Entry) -> Result<(), String> {
        let open = state.request(&answer.request, state.time.of(entry));
        let is_open = open.is_some_and(|it| it.entry_hash == answer.asked && it.run == answer.run);
        is_open.then_some(()).ok_or_else(|| NOT_OPEN.to_owned())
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
            state.approvals.insert(OpenRequest {
                standing: RequestState::Approved,
                since: now,
                ..request
            });
        }
    }

    fn note(answer: &AnswerRecord, _: &Entry) -> Note {
        let AnswerRecord {
            approved,
            by,
            request,
            ..
        } = answer;
        let verb = if *approved { "approved" } else { "rejected" };
        let reason = answer.reason.as_ref().map(|reason| format!(": {reason}"));
        Note {
            summary: format!(
                "{request} {verb}{}{}",
                by_whom(by),
                reason.unwrap_or_default()
            ),
            run: Some(answer.run.clone()),
            detail: Some(Detail::Answer {
                approval_id: request.clone(),
                approved: *approved,
                by: Vote::all(by),
                reason: answer.reason.clone(),
            }),
        }
    }
}

pub(crate) const NOT_OPEN: &str = "the request that was signed for is not open";

/// An extension's question needs the council, and any other the quorum.
pub(super) fn poll(id: &str, asked: Digest, state: &State, now: Timestamp) -> Poll {
    let mut poll = Poll {
        verb: "approve",
        is_open: false,
        ..Poll::of_authority(state)
    };
    let Some(request) = state.request(id, now) else {
        return poll;
    };
    poll.is_open = request.entry_hash == asked;
    poll.interested.push(request.subject.identity.clone());
    if let Some(Outline { authority, .. }) = &state.policy {
        let council = rule_of(&request.tool);
        let needed = request.rules.iter().map(|asking| match &council {
            Some(rule) if rule == asking => authority.council(),
            _ => authority.quorum,
        });
        poll.quorum = needed.max().unwrap_or(authority.quorum).get() as usize;
    }
    poll
}

/// The request with this id, if it can still become `wanted`.
pub(super) fn answerable(
    situation: &Situation<'_>,
    id: &str,
    wanted: RequestState,
) -> Result<Arc<OpenRequest>, Error> {
    let (id, _) = locate_decision(id).unwrap_or_default();
    let refusal = match situation.state.request(&id, situation.now()) {
        Some(request) if request.standing != wanted => return Ok(request),
        Some(_) if wanted == RequestState::Approved => "the request is already approved",
        Some(_) => "the request is already rejected",
        None if (situation.decision(&id)?)
            .is_some_and(|it| it.record.request.is_some() && it.record.is_gone) =>
        {
            GONE
        }
        None if (situation.decision(&id)?).is_some_and(|it| it.record.request.is_some()) => {
            "the request is no longer open: it has expired or been used, or the policy has changed, or a later request has replaced it"
        }
        None => "there is no request with that id; `vsl status` lists those that wait",
    };
    Err(Error::Refused(refusal.to_owned()))
}

pub(super) fn answer(request: &OpenRequest, approved: bool, reason: Option<String>) -> Prepared {
    let draft = transition(&request.subject.identity, &request.entry_id);
    let (asked, id, run) = (request.entry_hash, request.id.clone(), request.run.clone());
    Prepared::write(request.subject.mark(draft), move |by, signed| {
        let (reason, request, run) = (reason.clone(), id.clone(), run.clone());
        OrderRecord::Answer(AnswerRecord {
            approved,
            asked,
            by,
            reason,
            request,
            run,
            signed,
        })
    })
}

/// Closes the vote on the request, and takes it from those that are open or rejected.
pub(super) fn take_request(
    answer: &AnswerRecord,
    state: &mut State,
    now: Timestamp,
) -> Option<OpenRequest> {
    state.ballots.close(&answer.motion());
    state.approvals.remove(&answer.request).or_else(|| {
        state.runs.enter(&answer.run, now, |run| {
            (run.rejected.extract_if(.., |it| it.id == answer.request)).next()
        })
    })
}

/// Whether `typed` is a spelling of the request's `id`.
pub(super) fn names_request(typed: &str, id: &str) -> bool {
    locate_decision(typed).is_some_and(|(typed, _)| typed == id)
}

/// Refuses a request whose approval would cover something other than the action that a person is
/// shown. Only a forged entry holds one.
fn check_shown(situation: &Situation<'_>, request: &OpenRequest) -> Result<(), Error> {
    let asked = situation.decision(&request.id)?;
    if request.question.clear.is_none() || asked.as_ref().is_none_or(|it| it.record.is_gone) {
        return Err(Error::Refused(GONE.to_owned()));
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
                request.covers().iter().all(|cover| {
                    let digest = fingerprint::of_action(&action, &request.run, &cover.ignore);
                    cover.digest == fingerprint::keyed(digest, key)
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
