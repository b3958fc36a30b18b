//! What in the state can be recognised only with the store's key.

use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use super::retention::Retention;
use super::{PERMIT_LIFETIME, State};
use crate::model::Key;
use crate::rules::approval::OpenRequest;
use crate::rules::memories;
use crate::said::Need;
use crate::table::Among;

impl State {
    /// The check value of the store's key.
    pub fn key_check(&self) -> Option<Digest> {
        self.key
    }

    /// The first restriction that would lapse with the key, and how to give it up.
    pub fn need_of_key(&self, now: Timestamp) -> Option<String> {
        let rejection = || {
            let mut rejections = self.runs.rejections(now);
            let id = rejections.find(OpenRequest::has_masks)?.id;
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
        let erased = || {
            let mut first = None;
            self.needs(Among::All, now, &mut |need, trace| {
                // An extension is told that its twins are of no use, and its need never lapses.
                let is_keyed =
                    trace.is_blind && !matches!(need, Need::Outcome | Need::Extension(_));
                if is_keyed && first.is_none() {
                    first = Some(need.clone());
                }
            });
            first.map(|need| format!("an erased value is not recognised: {need}"))
        };
        (memories().find_map(|memory| memory.need_of_key(&held)))
            .or_else(erased)
            .or_else(rejection)
            .or_else(awaited)
    }

    /// The twins of the entries before this sequence are not under `key`.
    pub(crate) fn first_under(&self, key: &Key) -> u64 {
        let is_own = self.key.is_none_or(|it| it == key.check_value());
        if is_own { self.key_since } else { u64::MAX }
    }

    /// The rules that await an outcome which may find no allow, since its call id is lost.
    pub(crate) fn awaiting_in_vain(&self, key: &Key, now: Timestamp) -> Vec<&String> {
        let Retention {
            lost,
            twinless,
            erased,
            ..
        } = &self.retention;
        if [lost, twinless, erased].iter().all(|it| it.is_empty()) {
            return Vec::new();
        }
        let recent = self.time.first_since(now, PERMIT_LIFETIME);
        let mut unknown = erased.within(&(recent..self.first_under(key).max(recent)).into());
        for missing in [lost, twinless] {
            unknown.add(&missing.within(&(recent..u64::MAX).into()));
        }
        self.awaited.among(&unknown)
    }

    /// Closes the requests with masks, since no call could match them under the new key.
    pub(crate) fn change_key(&mut self, new: Option<Digest>, entry: &Entry, now: Timestamp) {
        let Some(new) = new.filter(|new| self.key != Some(*new)) else {
            return;
        };
        if self.key.replace(new).is_some() {
            self.key_since = entry.sequence();
            self.cells(Among::All, &mut |cell| cell.change_key());
        }
        self.approvals.remove_masked(now);
    }
}
