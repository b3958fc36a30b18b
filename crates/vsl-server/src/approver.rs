//! What an approver may learn: the requests that they may answer, and nothing of anyone else's.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use serde_json::{Value, json};
use vsl_governor::history::{Event, Happening};
use vsl_governor::status::{Escalation, Opened, Page};
use vsl_governor::{Done, Error, Governor, Operator as _, Status};

use crate::caller::Caller;
use crate::tokens::Holder;

/// The lists of a status that hold requests.
const LISTS: [&str; 3] = ["pending", "approved", "rejected"];

/// Pages of everyone's requests are gathered into one of an approver's, up to either of these.
const MAX_PAGES: usize = 20;
const MAX_BYTES: usize = 4 << 20;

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
        let mut status = self.page(&requests_of(page)?)?;
        let mut bytes = size(&status);
        for _ in 1..MAX_PAGES {
            let Some(next) = status.next.as_ref().filter(|_| bytes < MAX_BYTES) else {
                break;
            };
            let more = self.page(&page.clone().after(next)?)?;
            let [ours, added] = [&status, &more].map(|it| lists(it).map(Vec::len));
            if ours
                .iter()
                .zip(added)
                .any(|(ours, added)| ours + added > page.limit())
            {
                break;
            }
            bytes += size(&more);
            status.extend(more);
        }
        Ok(status)
    }

    /// Another's request is as one that is not open.
    pub(crate) fn opened(&self, decision_id: &str) -> Result<Opened, Error> {
        let (whole, mut opened) = (self.governor.opened(decision_id)?, Opened::default());
        opened.request = whole.request.and_then(|it| self.own(it));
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
        let (mut ids, mut page) = (Vec::new(), requests_of(&Page::first(1000))?);
        loop {
            let status = self.page(&page)?;
            let own = lists(&status)
                .into_iter()
                .flatten()
                .map(|it| &it.approval_id);
            ids.extend(own.filter(|it| it.starts_with(&start)).cloned());
            let Some(next) = status.next else {
                return Ok(ids);
            };
            page = page.after(&next)?;
        }
    }

    /// It starts from nothing, so that what a status may gain later is not shown unasked.
    fn page(&self, page: &Page) -> Result<Status, Error> {
        let whole = self.governor.status_page(page)?;
        let policy = whole.policy.map(|it| {
            json!({
                "name": it.name, "version": it.version, "hash": it.hash, "quorum": it.quorum,
                "members": it.members, "authority": "", "contact": "", "limits": [],
            })
        });
        let mut status: Status = decode(&json!({
            "time": whole.time.to_string(), "policy": policy, "next": whole.next,
            "pending": [], "approved": [], "rejected": [], "halts": [], "totals": [], "breakers": [],
            "grants": [], "exhausted_fallbacks": 0, "unauthorised": 0,
        }))?;
        let own = |all: Vec<_>| all.into_iter().filter_map(|it| self.own(it)).collect();
        (status.pending, status.approved) = (own(whole.pending), own(whole.approved));
        status.rejected = own(whole.rejected);
        Ok(status)
    }

    fn own(&self, mut request: Escalation) -> Option<Escalation> {
        // They need to know that a limit is in the way, and not what others have used of it.
        for obstacle in &mut request.obstacles {
            let end = obstacle.rfind(", where ");
            obstacle.truncate(end.unwrap_or(obstacle.len()));
        }
        (request.is_for(&self.holder.name, self.holder.claims())).then_some(request)
    }
}

/// What a halt answers, without the names of other agents and runs that it offers for a typo.
pub(crate) fn without_others(done: &Done) -> Result<Done, Error> {
    let mut plain = json!(done);
    if let Some(members) = plain.as_object_mut() {
        members.retain(|key, _| key != "nearest" && key != "notice");
    }
    let notice = "Nothing of that name was seen on this ledger; check its spelling.";
    Ok(decode::<Done>(&plain)?.with_notice(done.has_missed().then(|| notice.to_owned())))
}

/// Leaves out the other lists, whose places in a `next` would name what is halted or counted.
fn requests_of(page: &Page) -> Result<Page, Error> {
    let mut places = BTreeMap::from(LISTS.map(|list| (list.to_owned(), json!([0, ""]))));
    if let Some(cursor) = page.cursor() {
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let text: Vec<u8> = cursor.as_bytes().chunks(2).filter_map(byte).collect();
        places = serde_json::from_slice(&text).unwrap_or_default();
        places.retain(|list, _| LISTS.contains(&list.as_str()));
    }
    let mut cursor = String::new();
    for byte in json!(places).to_string().bytes() {
        let _ = write!(cursor, "{byte:02x}");
    }
    page.clone().after(&cursor)
}

fn lists(status: &Status) -> [&Vec<Escalation>; 3] {
    [&status.pending, &status.approved, &status.rejected]
}

fn size(status: &Status) -> usize {
    serde_json::to_vec(status).map_or(0, |text| text.len())
}

fn decode<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, Error> {
    T::deserialize(value).map_err(|error| Error::Internal(error.to_string()))
}
