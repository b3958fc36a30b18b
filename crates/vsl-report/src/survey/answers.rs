//! Approvals and rejections.

use std::rc::Rc;

use serde::Deserialize;
use vsl_governor::history::Vote;
use vsl_ledger::{Digest, Entry};

use super::decisions::Call;
use super::{Names, fields};
use crate::list::List;
use crate::moment::Stamp;
use crate::text::{Count, Text};

#[derive(Default)]
pub(crate) struct Answers {
    /// Kept so that an answer can show what was asked.
    pub(crate) requests: List<Request, 1000>,
    pub(crate) latest: List<Answer, 40>,
    pub(crate) approved: Count,
    pub(crate) rejected: Count,
}

pub(crate) struct Request {
    hash: Digest,
    call: Rc<Call>,
}

pub(crate) struct Answer {
    pub(crate) place: Stamp,
    pub(crate) approved: bool,
    pub(crate) by: Names,
    pub(crate) is_signed: bool,
    pub(crate) reason: Option<Text>,
    pub(crate) request: Text,
    /// `None` if the request is no longer remembered.
    pub(crate) call: Option<Rc<Call>>,
}

#[derive(Deserialize)]
struct Recorded {
    approved: bool,
    asked: Digest,
    request: String,
}

impl Answers {
    pub(super) fn ask(&mut self, entry: &Entry, call: Rc<Call>) {
        let hash = entry.entry_hash();
        self.requests.push_latest(Request { hash, call });
    }

    pub(super) fn take(
        &mut self,
        entry: &Entry,
        by: &[Vote],
        reason: Option<&str>,
        is_signed: bool,
    ) {
        let Some(answer) = fields::<Recorded>(entry, "answer") else {
            return;
        };
        if answer.approved {
            self.approved.add_one();
        } else {
            self.rejected.add_one();
        }
        let request = self.requests.iter().find(|it| it.hash == answer.asked);
        self.latest.push_latest(Answer {
            place: Stamp::of(entry),
            approved: answer.approved,
            by: List::first(by, |vote| Text::name(&vote.name)),
            is_signed,
            reason: reason.map(Text::prose),
            request: Text::name(answer.request),
            call: request.map(|request| Rc::clone(&request.call)),
        });
    }
}
