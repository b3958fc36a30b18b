//! Approvals and rejections.

use std::rc::Rc;

use serde::Deserialize;
use vsl_ledger::{Digest, Entry};

use super::decisions::Call;
use super::fields;
use super::people::People;
use crate::list::List;
use crate::moment::Stamp;
use crate::text::{Count, Text};

#[derive(Default)]
pub(crate) struct Answers {
    /// Kept so that an answer can show what was asked.
    pub(crate) requests: List<Request, 1000>,
    comments: List<Rc<Comment>, 1000>,
    pub(crate) latest: List<Answer, 40>,
    pub(crate) approved: Count,
    pub(crate) rejected: Count,
}

pub(crate) struct Request {
    hash: Digest,
    call: Rc<Call>,
}

pub(crate) struct Comment {
    request: String,
    pub(crate) by: Text,
    pub(crate) text: Text,
}

pub(crate) struct Answer {
    pub(crate) place: Stamp,
    pub(crate) approved: bool,
    pub(crate) is_remembered: bool,
    pub(crate) by: People,
    /// Those of the earlier voters.
    pub(crate) comments: List<Rc<Comment>, 5>,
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

    pub(super) fn comment(&mut self, request: &str, by: &str, text: &str) {
        self.comments.push_latest(Rc::new(Comment {
            request: request.to_owned(),
            by: Text::name(by),
            text: Text::prose(text),
        }));
    }

    pub(super) fn take(
        &mut self,
        entry: &Entry,
        by: People,
        reason: Option<&str>,
        is_remembered: bool,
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
        let comments = (self.comments.iter()).filter(|it| it.request == answer.request);
        self.latest.push_latest(Answer {
            place: Stamp::of(entry),
            approved: answer.approved,
            is_remembered,
            by,
            comments: List::first(comments, Rc::clone),
            reason: reason.map(Text::prose),
            request: Text::name(answer.request),
            call: request.map(|request| Rc::clone(&request.call)),
        });
    }
}
