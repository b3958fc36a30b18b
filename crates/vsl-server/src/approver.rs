//! What an approver may learn: the requests that they may answer, and nothing of anyone else's.

use vsl_governor::history::{Event, Happening};
use vsl_governor::status::{Escalation, Opened, Page};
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

    /// Those of their requests whose ids start with `typed`.
    fn requests(&self, typed: &str) -> Result<Vec<Escalation>, Error> {
        let start = typed.trim().to_ascii_lowercase();
        if start.is_empty() {
            return Ok(Vec::new());
        }
        // The whole id of one that waits takes no search.
        if let Some(request) = self.opened(&start)?.request {
            return Ok(vec![request]);
        }
        let (mut found, mut page) = (Vec::new(), Page::first(1000));
        loop {
            let status = self.status(&page)?;
            let own = [status.pending, status.approved, status.rejected]
                .into_iter()
                .flatten();
            found.extend(own.filter(|it| it.approval_id.starts_with(&start)));
            let Some(next) = status.next else {
                return Ok(found);
            };
            page = page.after(&next)?;
        }
    }
}

/// The id of the request that `typed` spells or begins, unless the server knows that the caller may not
/// answer it. The judge would tell an approver that another's exists, and knows people only by name.
pub(crate) fn request_to_answer(
    holder: &Holder,
    governor: &Governor,
    typed: &str,
) -> Result<String, Error> {
    let name = &holder.name;
    let refusal = match &(Approver { holder, governor }).requests(typed)?[..] {
        [request] => match holder.former_name(&request.context) {
            Some(former) if request.panels.iter().any(|it| it.excludes(former, &[])) => {
                format!(
                    "{name} may not answer this request, which was made on their behalf as {former}"
                )
            }
            _ => return Ok(request.approval_id.clone()),
        },
        [] => format!(
            "no request with that id is open for {name} to answer; `vsl status` lists those that wait"
        ),
        _ => "several requests have an id that starts so; give more of it".to_owned(),
    };
    Err(Error::Refused(refusal))
}
