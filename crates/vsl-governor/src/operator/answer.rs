//! Answering an escalation.

use super::{Tally, check_not_agent, check_text, person};
use crate::engine::Session;
use crate::record::{Answer, Motion, Record, Voter};
use crate::state::{Request, Standing};
use crate::{Error, Governor, decision_id};

impl Governor {
    /// Votes to approve a request. With the quorum, the agent's next identical action passes the
    /// rules that asked, once; every other rule is judged again then. It also lifts a rejection.
    pub fn approve(&self, approval_id: &str, by: &str) -> Result<Tally, Error> {
        let (id, voter) = (approval_id.to_owned(), person(by)?);
        self.transact(move |session| {
            let request = session.request(&id, Standing::Approved)?;
            check_not_agent(&voter, [request.subject.identity.as_str()], "approve")?;
            let (tally, voters) = session.vote(
                Motion::Approve {
                    request: request.id.clone(),
                },
                voter,
            )?;
            voters.map_or(Ok(()), |voters| session.answer(request, true, voters, None))?;
            Ok(tally)
        })
    }

    /// Rejects a request, or an approval not yet used. One person is enough. The same action is
    /// then denied for the rest of its run, whatever the policy becomes.
    pub fn reject(&self, approval_id: &str, by: &str, reason: Option<&str>) -> Result<(), Error> {
        check_text("reason", reason.unwrap_or_default())?;
        let (id, voter, reason) = (
            approval_id.to_owned(),
            person(by)?,
            reason.map(str::to_owned),
        );
        self.transact(move |session| {
            let request = session.request(&id, Standing::Rejected)?;
            session.answer(request, false, vec![voter], reason)
        })
    }
}

impl Session<'_> {
    /// The request with this id, if it can still become `wanted`.
    fn request(&self, id: &str, wanted: Standing) -> Result<Request, Error> {
        let (state, now) = (self.state(), self.now());
        let id = decision_id::locate(id)
            .map(|(id, _)| id)
            .unwrap_or_default();
        let rejected = || {
            state
                .runs
                .live(now)
                .flat_map(|(_, run)| &run.rejected)
                .find(|request| request.id == id)
        };
        let refusal = match state.approvals.get(&id, now).or_else(rejected) {
            Some(request) if request.standing != wanted => return Ok(request.clone()),
            Some(_) if wanted == Standing::Approved => "the request is already approved",
            Some(_) => "the request is already rejected",
            None if self
                .find(&id)?
                .is_some_and(|decision| decision.record.request.is_some()) =>
            {
                "the request is no longer open: it has expired or been used, or the policy has changed"
            }
            None => "there is no request with that id; `vsl status` lists those that wait",
        };
        Err(Error::Refused(refusal.to_owned()))
    }

    fn answer(
        &mut self,
        request: Request,
        approved: bool,
        by: Vec<Voter>,
        reason: Option<String>,
    ) -> Result<(), Error> {
        let draft = Voter::transition(&request.subject.identity, &by).caused_by(request.entry_id);
        let answer = Answer {
            approved,
            by,
            reason,
            request: request.id,
            run: request.run,
        };
        self.write(request.subject.mark(draft), &Record::Answer(answer))
    }
}
