//! What people have said about an action, and what they must be asked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use vsl_ledger::Digest;

use super::rules::Judging;
use crate::mask::Purpose;
use crate::model::{Action, Field};
use crate::record::DecisionRecord;
use crate::rules::approval::{Asking, Cover, Matter, OpenRequest, Question, RequestState};
use crate::rules::{Bindings, Consequence, RuleResult, Stop, version_1};
use crate::said::Said;
use crate::stored::fingerprint;

const COUNCIL_EXPIRY: Duration = Duration::from_hours(30 * 24);

enum Consent {
    /// This approved request covers everything asked.
    Given(String),
    /// So do the remembered approvals of these.
    Remembered(Vec<String>),
    /// This request already asks it.
    Awaited(String),
    Needed(Question),
}

impl Judging<'_> {
    /// Looks for an approval, or opens a request. It is called only when every one of `stops` is an
    /// escalation. An approval empties `stops`.
    pub(super) fn ask(
        &self,
        stops: &mut Vec<Stop<'_>>,
        matter: Option<Matter>,
        record: &mut DecisionRecord,
    ) {
        let approve = |record: &mut DecisionRecord, stops: &mut Vec<Stop<'_>>| {
            let approved = |stop: Stop<'_>| (stop.objection.rule, RuleResult::Approved);
            record.results.extend(stops.drain(..).map(approved));
        };
        match self.consent(stops, matter) {
            Consent::Given(request) => {
                record.approval = Some(request);
                approve(record, stops);
            }
            Consent::Remembered(requests) => {
                record.remembered = requests;
                approve(record, stops);
            }
            Consent::Awaited(request) => record.approval = Some(request),
            Consent::Needed(_) if let Some(full) = self.lack_of_room_to_ask(matter) => {
                stops.push(full);
            }
            Consent::Needed(question) => {
                (record.approval, record.request) =
                    (Some(self.input.id.to_owned()), Some(question));
            }
        }
    }

    /// The rejection that stands against the action or its matter. It does not depend on any rule
    /// still asking.
    pub(crate) fn rejection(&self, matter: Option<Matter>) -> Option<&OpenRequest> {
        let action = self.bindings.action;
        let mut digests: BTreeMap<&[Field], [Digest; 2]> = BTreeMap::new();
        let mut same_call = self.bindings.memory?.rejected.iter().filter(|request| {
            request.tool == action.tool && request.subject.identity == action.agent
        });
        same_call.find(|request| {
            // Without the secret that keyed it, any call of the tool might be the rejected one.
            if request.secret.is_some() && request.secret != self.state.secret {
                return true;
            }
            let Said { clear, twin, .. } = &request.question;
            let masking = self.bindings.masking;
            let Some(Question {
                covers,
                exact,
                matter: rejected,
                ..
            }) = clear.as_ref().or(twin.as_ref())
            else {
                return masking.purpose == Purpose::Record;
            };
            let as_held = |digest| {
                if clear.is_some() {
                    Some(digest)
                } else {
                    masking.key.map(|key| key.mac(digest))
                }
            };
            if rejected
                .zip(matter)
                .is_some_and(|(rejected, own)| Some(rejected.id) == as_held(own.id))
            {
                return true;
            }
            // What is masked may differ between two calls, or two releases, so both forms are tried.
            covers.iter().enumerate().any(|(index, cover)| {
                let of = |action| fingerprint::of_action(action, self.bindings.run, &cover.ignore);
                let both = digests.entry(&cover.ignore).or_insert_with(|| {
                    let whole = of(action);
                    [whole, self.bindings.masking.masked.map_or(whole, of)]
                });
                let [whole, masked] =
                    both.map(|it| fingerprint::keyed(it, request.secret.and(self.input.secret)));
                let sealed = exact.get(index).zip(self.bindings.masking.digest_key());
                [whole, masked].map(as_held).contains(&Some(cover.digest))
                    || sealed.is_some_and(|(exact, key)| *exact == key.mac(whole))
            })
        })
    }

    /// The other requests that this allow closes, besides the one that it needed: every approval of
    /// the action, and the request about its matter. One left open would let the call run twice. So
    /// would a request that a remembered approval has overtaken.
    pub(crate) fn other_requests(
        &self,
        matter: Option<Matter>,
        allow: &DecisionRecord,
    ) -> Vec<String> {
        let (action, approvals) = (self.bindings.action, &self.state.approvals);
        if !approvals.shares.has_any(&action.agent) {
            return Vec::new();
        }
        let digests: Vec<_> = self.plan.ignores.iter().map(|it| self.digest(it)).collect();
        let covering = digests
            .iter()
            .flat_map(|digest| approvals.asking(*digest, self.bindings.now))
            .filter(|it| it.standing == RequestState::Approved || !allow.remembered.is_empty())
            .filter(|request| {
                request
                    .covers()
                    .iter()
                    .all(|cover| digests.contains(&cover.digest))
            });
        let ids = covering.chain(self.about(matter)).map(|it| it.id.clone());
        let ids: BTreeSet<String> = ids
            .filter(|id| Some(id) != allow.approval.as_ref())
            .collect();
        ids.into_iter().collect()
    }

    /// What `stop` asks, and for how long.
    fn cover(&self, stop: &Stop<'_>) -> Option<(Cover, Duration)> {
        let asking = match &stop.consequence {
            Consequence::Ask(asking) => asking,
            Consequence::AskCouncil => &Asking::plain(COUNCIL_EXPIRY),
            Consequence::None
            | Consequence::Enter(_)
            | Consequence::Throttle(_)
            | Consequence::Intervene(_) => return None,
        };
        let (action, run) = (self.bindings.masked_action(), self.bindings.run);
        let later =
            (asking.remember).and_then(|fields| fingerprint::of_fields(action, run, fields));
        let cover = Cover {
            digest: self.digest(asking.ignore),
            ignore: asking.ignore.to_vec(),
            not_by: asking.not_by.clone(),
            remember: later.map(|it| fingerprint::keyed(it, self.input.secret)),
            rule: stop.objection.rule.clone(),
        };
        Some((cover, asking.expires))
    }

    /// `stops` are all escalations.
    fn consent(&self, stops: &[Stop<'_>], matter: Option<Matter>) -> Consent {
        let (covers, lifetimes): (Vec<_>, Vec<_>) =
            stops.iter().filter_map(|it| self.cover(it)).unzip();
        let lifetime = lifetimes.into_iter().min().unwrap_or(Duration::MAX);
        let Bindings { memory, now, .. } = self.bindings;
        if let Some(requests) = memory.and_then(|run| self.state.runs.answering(run, &covers, now))
        {
            return Consent::Remembered(requests);
        }
        let request = match matter {
            Some(matter) => self.still_asking(matter, &covers),
            None => self.state.approvals.covering(&covers, self.bindings.now),
        };
        match request {
            Some(request)
                if request.standing == RequestState::Approved && request.lists(&covers) =>
            {
                Consent::Given(request.id.clone())
            }
            Some(request) => Consent::Awaited(request.id.clone()),
            None => Consent::Needed(Question {
                exact: self.exact(&covers),
                covers,
                expires_micros: u64::try_from(lifetime.as_micros()).unwrap_or(u64::MAX),
                matter,
            }),
        }
    }

    /// A request that replaces another needs no room. A replay that cannot match requests cannot
    /// tell whether one was needed.
    fn lack_of_room_to_ask<'p>(&self, matter: Option<Matter>) -> Option<Stop<'p>> {
        if self.input.lacks.digests || self.about(matter).is_some() {
            return None;
        }
        let (Action { agent, tool, .. }, approvals) = (self.bindings.action, &self.state.approvals);
        if self.input.lacks.room
            && (approvals.len() >= version_1::REQUESTS
                || approvals.shares.all_bytes >= version_1::REQUEST_BYTES
                || approvals.shares.of_tool(tool) >= version_1::REQUESTS_FOR_A_TOOL)
        {
            return Some(Stop::full("open requests"));
        }
        let capacity = self.policy.parts().capacity;
        let full = approvals.shares.lack_of_room(agent, tool, capacity)?;
        // Version 1 counted what had expired, until that was swept.
        if self.input.lacks.room {
            return Some(full);
        }
        (approvals.live_shares(self.input.now)).lack_of_room(agent, tool, capacity)
    }

    /// The request about `matter`, unless a new one must replace it. A respelling of the same question
    /// joins that request, whichever rules ask about it, so that respelling cannot wipe out votes.
    fn still_asking(&self, matter: Matter, asked: &[Cover]) -> Option<Arc<OpenRequest>> {
        let request = self.about(Some(matter))?;
        let is_unchanged =
            matter.question.is_none() || request.question.clear.as_ref()?.matter == Some(matter);
        let mut covers = request.covers().iter();
        let is_respelt = covers.any(|cover| cover.digest != self.digest(&cover.ignore));
        (is_unchanged && (is_respelt || request.lists(asked))).then_some(request)
    }

    fn about(&self, matter: Option<Matter>) -> Option<Arc<OpenRequest>> {
        self.state.approvals.about(matter?.id, self.bindings.now)
    }

    fn digest(&self, ignore: &[Field]) -> Digest {
        let digest =
            fingerprint::of_action(self.bindings.masked_action(), self.bindings.run, ignore);
        fingerprint::keyed(digest, self.input.secret)
    }

    /// For an action with credentials, each cover's digest of the true action, under the store's key.
    fn exact(&self, covers: &[Cover]) -> Vec<Digest> {
        let (bindings, masking) = (&self.bindings, self.bindings.masking);
        let Some(key) = masking.masked.and(masking.digest_key()) else {
            return Vec::new();
        };
        let whole = |it: &Cover| fingerprint::of_action(bindings.action, bindings.run, &it.ignore);
        let keyed = |it| key.mac(fingerprint::keyed(whole(it), self.input.secret));
        covers.iter().map(keyed).collect()
    }
}
