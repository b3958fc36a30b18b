//! What an approver may learn: the requests that they may answer, and nothing of anyone else's.

use vsl_governor::history::{Event, Happening};
use vsl_governor::status::{Opened, Page};
use vsl_governor::{Error, Governor, Operator as _, Status};

use crate::caller::Caller;
use crate::tokens::Holder;

/// Its calls block.
pub(crate) struct Approver<'a> {
    holder: &'a Holder,
    governor: &'a Governor,
}

impl<'a> Approver<'a> {
    /// `None` if the caller has another role.
    pub(crate) fn of(caller: &'a Caller, governor: &'a Governor) -> Option<Self> {
        let holder = caller.holder().filter(|_| caller.is_approver())?;
        Some(Self { holder, governor })
    }

    pub(crate) fn status(&self, page: &Page) -> Result<Status, Error> {
        let page = page
            .clone()
            .only_for(&self.holder.name, self.holder.claims());
        self.governor.status_page(&page)
    }

    /// Another's request is as one that is not open.
    pub(crate) fn opened(&self, decision_id: &str) -> Result<Opened, Error> {
        let (whole, mut opened) = (self.governor.opened(decision_id)?, Opened::default());
        opened.request =
            (whole.request).filter(|it| it.is_for(&self.holder.name, self.holder.claims()));
        opened.has_members = whole.has_members;
        Ok(opened)
    }

    /// The decision that opened a request of theirs, without what it says of totals and breakers.
    pub(crate) fn decision(&self, id: &str) -> Result<Option<Event>, Error> {
        if self.requests(id)?.is_empty() {
            return Ok(None);
        }
        let mut event = self.governor.decision(id)?;
        if let Some(Happening::Decision(decided)) = event.as_mut().map(|it| &mut it.what) {
            decided.alerts.clear();
            decided.not_enforced = None;
        }
        Ok(event)
    }

    /// The id of the one request of theirs that `typed` spells or begins. The judge would look among
    /// everyone's, and say of another's that it exists, and who may answer it.
    pub(crate) fn request(&self, typed: &str) -> Result<String, Error> {
        match &self.requests(typed)?[..] {
            [id] => Ok(id.clone()),
            [] => Err(Error::Refused(format!(
                "no request with that id is open for {} to answer; `vsl status` lists those that are",
                self.holder.name
            ))),
            _ => Err(Error::Refused(
                "several requests have an id that starts so; give more of it".to_owned(),
            )),
        }
    }

    /// The ids of their requests that start with `typed`.
    fn requests(&self, typed: &str) -> Result<Vec<String>, Error> {
        let start = typed.trim().to_ascii_lowercase();
        if start.is_empty() {
            return Ok(Vec::new());
        }
        // The whole id of one that waits takes no search.
        if let Some(request) = self.opened(&start)?.request {
            return Ok(vec![request.approval_id]);
        }
        let (mut ids, mut page) = (Vec::new(), Page::first(1000));
        loop {
            let status = self.status(&page)?;
            let lists = [&status.pending, &status.approved, &status.rejected];
            let own = lists.into_iter().flatten().map(|it| &it.approval_id);
            ids.extend(own.filter(|it| it.starts_with(&start)).cloned());
            let Some(next) = status.next else {
                return Ok(ids);
            };
            page = page.after(&next)?;
        }
    }
}
