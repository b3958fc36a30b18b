//! What approving and rejecting share: the request, who may answer it, and the record.

use std::sync::Arc;

use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use super::execute::{Prepared, transition};
use super::note::{Detail, Note, Vote, by_whom};
use super::vote::Poll;
use crate::model::{Error, rule_of};
use crate::process::Situation;
use crate::record::{AnswerRecord, OrderRecord, Voter, locate_decision};
use crate::rules::approval::{OpenRequest, RequestState, Terms};
use crate::state::State;

pub(crate) const NOT_OPEN: &str = "the request that was signed for is not open";

pub(crate) const ARGUMENTS_GONE: &str =
    "the request's arguments were erased or are missing, so it cannot be approved";

/// The vote on the request `id`, which the entry with the hash `asked` holds.
pub(crate) fn poll_on(id: &str, asked: Digest, state: &State, now: Timestamp) -> Poll {
    let request = state.request(id, now);
    Poll {
        is_open: request.as_ref().is_some_and(|it| it.entry_hash == asked),
        ..request.map_or_else(|| Poll::of_authority(state), |it| poll_of(&it, state))
    }
}

/// Each rule that asks has its own people. An extension's question needs the council.
pub(crate) fn poll_of(request: &OpenRequest, state: &State) -> Poll {
    let (council, plain) = (rule_of(&request.tool), Terms::default());
    let panels = state.policy.iter().flat_map(|policy| {
        request.rules.iter().map(|rule| {
            let terms = policy.rules.get(rule).and_then(|it| it.terms.as_ref());
            let cover = request.covers().iter().find(|it| it.rule == *rule);
            let not_by = cover.map_or(&[][..], |it| &it.not_by);
            let mut panel = (policy.authority).panel(rule, terms.unwrap_or(&plain), not_by);
            panel
                .remember
                .take_if(|_| cover.is_some_and(|it| it.remember.is_none()));
            if council.as_ref() == Some(rule) {
                panel.quorum = policy.authority.council().get() as usize;
            }
            panel
        })
    });
    Poll {
        verb: "approve",
        interested: vec![request.subject.identity.clone()],
        panels: panels.collect(),
        ..Poll::of_authority(state)
    }
}

/// The id that `typed` spells or begins, among these `ids`.
pub(crate) fn complete_id(
    typed: &str,
    ids: impl FnOnce(&str) -> Vec<String>,
) -> Result<Option<String>, Error> {
    if let Some((id, _)) = locate_decision(typed) {
        return Ok(Some(id));
    }
    let start = typed.trim().to_ascii_lowercase();
    let mut ids = ids(&start);
    ids.retain(|id| !start.is_empty() && id.starts_with(&start));
    if ids.len() > 1 {
        let why = "several requests have an id that starts so; give more of it";
        return Err(Error::Refused(why.to_owned()));
    }
    Ok(ids.pop())
}

/// Whether `typed` spells or begins the request's `id`.
pub(crate) fn names_request(typed: &str, id: &str) -> bool {
    complete_id(typed, |_| vec![id.to_owned()]).is_ok_and(|it| it.as_deref() == Some(id))
}

/// The request that `typed` names, if it can still become `wanted`.
pub(crate) fn answerable(
    situation: &Situation<'_>,
    typed: &str,
    wanted: RequestState,
) -> Result<Arc<OpenRequest>, Error> {
    let (state, now) = (situation.state, situation.now());
    let id = complete_id(typed, |start| {
        let rejected = state.runs.rejections(now).map(|it| it.id);
        (state.approvals.ids_from(start, now).take(2).chain(rejected)).collect()
    })?;
    let id = id.unwrap_or_default();
    let asked = || {
        Ok::<_, Error>(
            situation
                .decision(&id)?
                .filter(|it| it.record.request.is_some()),
        )
    };
    let refusal = match state.request(&id, now) {
        Some(request) if request.standing != wanted => return Ok(request),
        Some(_) if wanted == RequestState::Approved => "the request is already approved",
        Some(_) => "the request is already rejected",
        None if state.runs.remembered_by_id(&id, now).is_some() => {
            "the request was approved, and that is remembered; `vsl revoke` ends it"
        }
        None => match asked()? {
            Some(asked) if asked.record.is_gone => ARGUMENTS_GONE,
            Some(_) => {
                "the request is no longer open: it has expired or been used, or the policy has changed, or a later request has replaced it"
            }
            None => "there is no request with that id; `vsl status` lists those that wait",
        },
    };
    Err(Error::Refused(refusal.to_owned()))
}

/// The entry that answers `request`, with what its last voter says.
pub(crate) fn answer(
    request: &OpenRequest,
    poll: Poll,
    approved: bool,
    reason: Option<String>,
) -> Prepared {
    let draft = transition(&request.subject.identity, &request.entry_id);
    let (asked, id, run) = (request.entry_hash, request.id.clone(), request.run.clone());
    let mut prepared = Prepared::write(request.subject.mark(draft), {
        let reason = reason.clone();
        move |by, signed| {
            OrderRecord::Answer(AnswerRecord {
                approved,
                asked,
                remembered: remembered_rules(&poll, &by),
                by,
                reason: reason.clone(),
                request: id.clone(),
                run: run.clone(),
                signed,
            })
        }
    });
    prepared.comment = reason;
    prepared
}

/// The rules whose whole quorum has asked that the approval be remembered.
pub(crate) fn remembered_rules(poll: &Poll, voters: &[Voter]) -> Vec<String> {
    let asking: Vec<_> = voters.iter().filter(|it| it.remembers).cloned().collect();
    (poll.count(&asking).into_iter())
        .filter(|panel| panel.remember.is_some() && panel.lacks() == 0)
        .map(|panel| panel.rule)
        .collect()
}

/// Refuses an answer to a request that is not open, or from someone whose answer it is not.
pub(crate) fn verify_answer(
    answer: &AnswerRecord,
    state: &State,
    entry: &Entry,
) -> Result<(), String> {
    let open = state.request(&answer.request, state.time.of(entry));
    let open = open.filter(|it| it.entry_hash == answer.asked && it.run == answer.run);
    let mut poll = poll_of(&*open.ok_or(NOT_OPEN)?, state);
    if !answer.approved {
        // A rejection outlasts the request's values, so whether it counts must not rest on them.
        poll.panels.iter_mut().for_each(|it| it.not_by.clear());
    }
    answer
        .by
        .iter()
        .try_for_each(|it| poll.check_entitled(it))?;
    let may_be = remembered_rules(&poll, &answer.by);
    match answer.remembered.iter().find(|it| !may_be.contains(it)) {
        Some(rule) => Err(format!("too few asked to remember it for {rule}")),
        None => Ok(()),
    }
}

/// Closes the vote on the request, and takes it from those that are open or rejected.
pub(crate) fn take_request(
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

pub(crate) fn note_of_answer(answer: &AnswerRecord) -> Note {
    let AnswerRecord { by, request, .. } = answer;
    let remembered = !answer.remembered.is_empty();
    let verb = match (answer.approved, remembered) {
        (true, true) => "approved for the rest of its run",
        (true, false) => "approved",
        (false, _) => "rejected",
    };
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
            approved: answer.approved,
            remembered,
            by: Vote::all(by),
            reason: answer.reason.clone(),
        }),
    }
}
