//! Rejecting a request.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Note, OrderKind, Prepared, Signatory, Stated, answer, answerable, names_request,
    note_of_answer, poll_of, take_request, verify_answer,
};
use crate::mask::in_message;
use crate::model::{Error, check_text};
use crate::policy::Outline;
use crate::process::{Plugins, Situation};
use crate::record::{AnswerRecord, OrderRecord};
use crate::rules::approval::{OpenRequest, RequestState};
use crate::state::State;

/// Rejects a request, or an approval not yet used. One person who may answer it is enough. The same
/// action is then denied for the rest of its run, whatever the policy becomes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RejectOrder {
    /// The request's id, or a start of it that no other has.
    pub approval_id: String,
    /// Why.
    pub reason: Option<String>,
}

impl OrderKind for RejectOrder {
    type Record = AnswerRecord;

    const SIGNATORY: Signatory<AnswerRecord> =
        Signatory::Member(|it| Act::transition(&it.by, it.signed.as_ref()));

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        check_text("reason", self.reason.as_deref().unwrap_or_default()).map(|()| self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let request = answerable(situation, &self.approval_id, RequestState::Rejected)?;
        let mut terms = situation.state.policy.iter().flat_map(Outline::terms);
        let excludes = terms.any(|(rule, it)| it.excludes && request.rules.contains(rule));
        if excludes && request.question.clear.is_none() {
            let why = "the request's values are missing, and with them whom `not_by` named; restore them, or halt the agent";
            return Err(Error::Refused(why.to_owned()));
        }
        let poll = poll_of(&request, situation.state);
        poll.check_entitled(&actor.voter).map_err(Error::Refused)?;
        Ok(answer(&request, poll, false, self.recorded_reason()))
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        let Some(OrderRecord::Answer(answer)) = stated.record else {
            return false;
        };
        !answer.approved
            && names_request(&self.approval_id, &answer.request)
            && stated.gives_reason(self.recorded_reason())
    }

    fn verify(answer: &AnswerRecord, state: &State, entry: &Entry) -> Result<(), String> {
        verify_answer(answer, state, entry)
    }

    fn apply(answer: &AnswerRecord, state: &mut State, _: &Entry, now: Timestamp) {
        if let Some(request) = take_request(answer, state, now) {
            state.runs.end_remembered(|it| it.id == request.id);
            let rejected = OpenRequest {
                standing: RequestState::Rejected,
                since: now,
                ..request
            };
            (state.runs).enter(&answer.run, now, |run| run.rejected.push(rejected));
        }
    }

    fn note(answer: &AnswerRecord, _: &Entry) -> Note {
        note_of_answer(answer)
    }
}

impl RejectOrder {
    fn recorded_reason(&self) -> Option<String> {
        self.reason.as_deref().map(|it| in_message(it).into_owned())
    }
}
