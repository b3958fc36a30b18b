//! What in the state can be recognised only with the store's key.

use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::State;
use crate::rules::memories;

impl State {
    /// The check value of the store's key.
    pub fn key_check(&self) -> Option<Digest> {
        self.key
    }

    /// The first restriction that would lapse with the key, and how to give it up.
    pub fn need_of_key(&self, now: Timestamp) -> Option<String> {
        let rejection = || {
            let mut rejections = self.runs.rejections(now);
            let id = &rejections.find(|it| !it.question.exact.is_empty())?.id;
            Some(format!(
                "a rejection would lapse; to lift it, run `vsl approve {id}`"
            ))
        };
        let awaited = || {
            let rule = self.awaited_under_key.first_open(now)?;
            Some(format!(
                "`{rule}` cannot take an outcome that it awaits; to do without that, run `vsl activate --reset {rule}`"
            ))
        };
        let held = self.held(now);
        (memories().find_map(|memory| memory.need_of_key(&held)))
            .or_else(rejection)
            .or_else(awaited)
    }

    /// Closes the requests with masks, since no call could match them under the new key.
    pub(crate) fn change_key(&mut self, new: Option<Digest>, now: Timestamp) {
        if new.is_none() {
            return;
        }
        self.key = new;
        (self.approvals).remove_all(|it| now < it.expires() && !it.question.exact.is_empty());
    }
}
