//! Whether an entry that loosens something has the authority that it needs.
//!
//! This is part of the fold, so it binds whoever wrote the entry, and by whatever means.

use std::collections::BTreeMap;

use vsl_ledger::{Entry, EntryType, Verifier};

use super::Folded;
use crate::model::Error;
use crate::orders::{Act, NOT_OPEN, motion_of, poll};
use crate::policy::Outline;
use crate::record::{OrderRecord, PREPARED_LIFETIME, Record, Voter, statement_in};
use crate::state::State;

impl State {
    pub(super) fn authorise(
        &self,
        entry: &Entry,
        record: Option<&Record>,
        verifier: Option<&dyn Verifier>,
    ) -> Result<Folded, Error> {
        let folded = |checked: Result<(), String>| {
            Ok(checked.map_or_else(Folded::Ignored, |()| Folded::Applied))
        };
        if let (Some(Record::Delegation(delegation)), EntryType::Monitor) =
            (record, entry.entry_type())
        {
            if self.time.is_redated(entry) {
                // It had authority when it was written, and now has no effect.
                return Ok(Folded::Applied);
            }
            return folded(self.check_delegation(
                &entry.identity_key(),
                delegation,
                self.time.of(entry),
            ));
        }
        if let Some(Err(why)) = record.map(|it| self.check_retention(entry, it)) {
            return Ok(Folded::Ignored(why));
        }
        let is_due = || {
            (self.followers.as_ref().zip(record))
                .is_some_and(|(it, record)| it.is_due(entry, record))
        };
        if is_due() {
            return Ok(Folded::Applied);
        }
        let Some(members) = self.members() else {
            // Nothing proves the names, but they must still be the right ones.
            let answer =
                record.filter(|it| is_answer(it) && self.policy.iter().any(Outline::names_people));
            let act = answer.and_then(|record| Some((record, Act::of(record)?)));
            return folded(act.map_or(Ok(()), |(record, act)| {
                self.check_votes(entry, record, &act)
            }));
        };
        let Some((record, act)) = record.and_then(|record| Some((record, Act::of(record)?))) else {
            // The audit takes these as answers to halts and failures, whatever they hold.
            let kind = entry.entry_type();
            let answers = [
                EntryType::HumanAuthorisedTransition,
                EntryType::ReEnablement,
                EntryType::SpecificationUpdate,
            ];
            let unsigned = || Folded::Ignored(format!("no member signed this {kind}"));
            return Ok(if answers.contains(&kind) {
                unsigned()
            } else {
                Folded::Applied
            });
        };
        let verifier = verifier.ok_or(Error::NoVerifier)?;
        let signed = self.check_signature(entry, &act, members, verifier);
        folded(signed.and_then(|()| self.check_votes(entry, record, &act)))
    }

    fn check_signature(
        &self,
        entry: &Entry,
        act: &Act<'_>,
        members: &BTreeMap<String, String>,
        verifier: &dyn Verifier,
    ) -> Result<(), String> {
        let name = &act.voters.last().ok_or("it names nobody")?.name;
        let key = members.get(name);
        let key = key.ok_or_else(|| format!("{name:?} is not a member"))?;
        let signed = act.signed.ok_or("it is not signed")?;
        let is_in_place = match signed.at.filter(|_| act.may_be_signed_ahead) {
            Some(at) if self.time.of(entry).saturating_since(at) > PREPARED_LIFETIME => {
                return Err("it was signed too long before it was recorded".to_owned());
            }
            Some(_) => self.last_act == Some(signed.after),
            None => entry.follows(signed.after),
        };
        if !is_in_place {
            return Err(
                "it was signed for another ledger, or another place in this one".to_owned(),
            );
        }
        statement_in(entry, signed)
            .filter(|statement| verifier.verify(key, statement.as_bytes(), &signed.signature))
            .map(drop)
            .ok_or_else(|| format!("the signature is not {name}'s over this act"))
    }

    fn check_votes(&self, entry: &Entry, record: &Record, act: &Act<'_>) -> Result<(), String> {
        let named = entry.payload().get("authorised_by");
        let names_others =
            named.is_some_and(|named| named.as_str().as_deref() != Some(&Voter::names(act.voters)));
        if entry.entry_type() != act.entry_type || names_others {
            return Err("the entry says something other than what was signed".to_owned());
        }
        let (signer, others) = act.voters.split_last().ok_or("it names nobody")?;
        if let Record::Order(order) = record {
            order.verify(self, entry)?;
        }
        let Some(motion) = motion_of(record) else {
            return Ok(());
        };
        let now = self.time.of(entry);
        let poll = poll(&motion, self, now);
        if !poll.is_open {
            return Err(NOT_OPEN.to_owned());
        }
        poll.check_disinterested(signer)?;
        poll.check_entitled(signer)?;
        let cast = self.ballots.voters(&motion, now);
        let mut counted = vec![signer];
        for voter in others {
            if !cast.contains(voter) || counted.iter().any(|it| it.may_be(voter)) {
                return Err(format!("{:?} has no signed vote for it", voter.name));
            }
            counted.push(voter);
        }
        let (votes, lacks) = (counted.len(), poll.lacks(act.voters));
        if lacks > 0 && !matches!(record, Record::Ballot(_)) {
            return Err(format!("it has {votes} of {} votes", votes + lacks));
        }
        Ok(())
    }
}

/// Whether it answers a request, or votes to.
fn is_answer(record: &Record) -> bool {
    matches!(record, Record::Order(OrderRecord::Answer(_)))
        || matches!(record, Record::Ballot(it) if it.motion.request().is_some())
}
