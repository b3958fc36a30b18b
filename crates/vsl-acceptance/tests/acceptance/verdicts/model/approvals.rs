//! Requests, and the answers to them.

use super::people::is_same_person;
use super::{Allowed, Model, Motion, What};
use crate::verdicts::command::{Answer, Call, HOUR, Id, Minute, Name, Standing};

pub(super) struct Request {
    call: Call,
    pub(super) run: String,
    rules: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Pending,
    Approved,
    Rejected,
    /// Used, expired or void.
    Over,
}

impl Request {
    /// Whether `rule` asked about this call, less the fields that it ignores.
    fn covers(&self, rule: Name, call: &Call, run: &str) -> bool {
        self.rules.contains(&rule)
            && (self.call.agent, self.run.as_str(), &self.call.tool)
                == (call.agent, run, &call.tool)
            && (self.call.attempt == call.attempt
                || matches!(rule, "large-refund" | "after-the-web"))
            && (self.call.note == call.note || rule == "after-the-web")
    }

    /// The shortest that its rules allow.
    fn lifetime(&self) -> Minute {
        let lifetime = |rule: &Name| match *rule {
            "large-refund" => 20,
            "after-the-web" => 40,
            _ => HOUR,
        };
        self.rules.iter().map(lifetime).min().unwrap()
    }
}

impl Model {
    /// Every call that was put to people.
    pub(crate) fn asked(&self) -> Vec<(Id, Call)> {
        self.requests()
            .map(|(id, request)| (id, request.call.clone()))
            .collect()
    }

    /// The rules of the approval that this decision used, if it used one.
    pub(crate) fn approved_for(&self, decision: Id) -> Option<Vec<Name>> {
        Some(
            self.request(self.allowed(decision)?.1.approval?)
                .rules
                .clone(),
        )
    }

    pub(crate) fn are_alike_and_pending(&self, one: Id, other: Id) -> bool {
        let pending = |id| {
            let (_, request) = self.requests().find(|it| it.0 == id)?;
            (self.stage(id) == Stage::Pending).then_some((&request.call, &request.run))
        };
        pending(one).is_some() && pending(one) == pending(other)
    }

    /// It is enough that one of the rules that asked would take it for the same call.
    pub(super) fn is_rejected(&self, call: &Call, run: &str) -> bool {
        self.requests().any(|(id, request)| {
            request
                .rules
                .iter()
                .any(|rule| request.covers(rule, call, run))
                && self.stage(id) == Stage::Rejected
        })
    }

    pub(super) fn approval(&self, call: &Call, run: &str, asking: &[Name]) -> Option<Id> {
        self.find(Stage::Approved, call, run, asking)
    }

    /// A retry gets the request that already waits.
    pub(super) fn ask(&mut self, call: Call, run: &str, rules: Vec<Name>) -> Id {
        self.find(Stage::Pending, &call, run, &rules)
            .unwrap_or_else(|| {
                self.record(What::Asked(Request {
                    call,
                    run: run.to_owned(),
                    rules,
                }));
                self.id
            })
    }

    pub(super) fn approve(&mut self, id: Id, by: Name) -> Answer {
        let is_own = is_same_person(by, self.request(id).call.agent);
        if is_own
            || self.was_erased(id)
            || !matches!(self.stage(id), Stage::Pending | Stage::Rejected)
        {
            return Answer::Refused;
        }
        self.vote(Motion::Approve(id), by, What::Approved(id))
    }

    pub(super) fn reject(&mut self, id: Id, _by: Name) -> Answer {
        if !matches!(self.stage(id), Stage::Pending | Stage::Approved) {
            return Answer::Refused;
        }
        self.record(What::Rejected(id))
    }

    pub(super) fn list_requests(&self, standing: &mut Standing) {
        for (id, request) in self.requests() {
            match self.stage(id) {
                Stage::Pending => {
                    let rules = request.rules.iter().map(ToString::to_string);
                    standing.pending.insert(id, rules.collect());
                }
                Stage::Approved => standing.approved.extend([id]),
                Stage::Rejected => standing.rejected.extend([id]),
                Stage::Over => {}
            }
        }
    }

    fn find(&self, stage: Stage, call: &Call, run: &str, rules: &[Name]) -> Option<Id> {
        let is_asked = |it: &Request| rules.iter().all(|rule| it.covers(rule, call, run));
        self.requests()
            .find(|(id, it)| !rules.is_empty() && is_asked(it) && self.stage(*id) == stage)
            .map(|(id, _)| id)
    }

    fn stage(&self, id: Id) -> Stage {
        let request = self.request(id);
        let (mut stage, mut since, mut is_void) = (Stage::Over, 0, false);
        for event in self.history.iter().skip_while(|event| event.id < id) {
            stage = match &event.what {
                What::Asked(_) if event.id == id => Stage::Pending,
                // Approving a rejection under another policy lifts it, and grants nothing.
                What::Approved(request) if *request == id && is_void => Stage::Over,
                What::Approved(request) if *request == id => Stage::Approved,
                What::Rejected(request) if *request == id => Stage::Rejected,
                What::Allowed(allowed) if allowed.approval == Some(id) => Stage::Over,
                // Any allow of the same call uses it up, needed or not.
                What::Allowed(Allowed { call, run, .. })
                    if stage == Stage::Approved
                        && request
                            .rules
                            .iter()
                            .all(|rule| request.covers(rule, call, run)) =>
                {
                    Stage::Over
                }
                // Nobody can see what was asked any more. A rejection needs no reading.
                What::Erased(erased) if erased.contains_key(&id) && stage != Stage::Rejected => {
                    Stage::Over
                }
                What::Activated {
                    is_change: true, ..
                } if stage != Stage::Over => {
                    is_void = true;
                    if stage == Stage::Rejected {
                        stage
                    } else {
                        Stage::Over
                    }
                }
                _ => continue,
            };
            since = event.at;
        }
        let stands = match stage {
            Stage::Rejected => true,
            _ => self.now() < since + request.lifetime(),
        };
        if stands { stage } else { Stage::Over }
    }

    pub(super) fn request(&self, id: Id) -> &Request {
        self.requests().find(|request| request.0 == id).unwrap().1
    }

    fn requests(&self) -> impl Iterator<Item = (Id, &Request)> {
        self.history.iter().filter_map(|event| match &event.what {
            What::Asked(request) => Some((event.id, request)),
            _ => None,
        })
    }
}
