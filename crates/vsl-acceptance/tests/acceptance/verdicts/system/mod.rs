//! Two real governors on one store, driven through their public API.

mod upkeep;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use rust_decimal::Decimal;
use serde_json::{Value, json};
use tempfile::TempDir;
use vsl_governor::Operator as _;
use vsl_governor::orders::{ActivateOrder, ClearOrder, CorrectClockOrder, EndRunOrder};
use vsl_governor::status::Escalation;
use vsl_governor::{
    Action, Decider, Decision, Done, Error, Evidence, Governor, GovernorBuilder, Outcome, Request,
    Response, Status, Tally,
};
use vsl_ledger::store::Store;
use vsl_policy::TomlCompiler;

use super::command::{
    Answer, Call, Command, IN_REASONS, Id, Minute, Place, Report, Standing, Tool, customer,
};
use super::store::TestStore;
use super::terms::Terms;

/// 1 May 2026, in minutes since the Unix epoch.
const FIRST_OF_MAY: i64 = 1_777_593_600 / 60;

pub(crate) struct System {
    pub(crate) store: TestStore,
    archive: TempDir,
    clock: Arc<AtomicI64>,
    governors: Vec<Governor>,
    decisions: BTreeMap<Id, String>,
    requests: BTreeMap<String, Id>,
}

impl System {
    pub(crate) fn new(terms: Terms, clock: Minute, has_pages: bool) -> Self {
        let mut system = Self {
            store: TestStore::new(has_pages),
            archive: TempDir::new().unwrap(),
            clock: Arc::new(AtomicI64::new(clock)),
            governors: Vec::new(),
            decisions: BTreeMap::new(),
            requests: BTreeMap::new(),
        };
        system.governors = vec![system.open(terms), system.open(terms)];
        system
    }

    pub(crate) fn set_clock(&self, clock: Minute) {
        self.clock.store(clock, Ordering::SeqCst);
    }

    /// Closes a governor, runs `meanwhile`, and opens another in its place. Returns whether that
    /// one started from a snapshot.
    pub(crate) fn restart(&mut self, which: usize, terms: Terms, meanwhile: impl FnOnce()) -> bool {
        drop(self.governors.remove(which));
        meanwhile();
        let (governor, restored) = self.store.skips_lines(|| self.open(terms));
        self.governors.insert(which, governor);
        restored
    }

    pub(crate) fn apply(&mut self, which: usize, id: Id, command: &Command) -> Answer {
        let governor = self.governors[which].clone();
        let voted = |tally: Tally| {
            if tally.is_done() {
                Answer::Done
            } else {
                Answer::ShortOfQuorum
            }
        };
        let changed = |changed| {
            if changed {
                Answer::Done
            } else {
                Answer::NothingToDo
            }
        };
        let give = |order, by: &str| governor.carry_out(order, by.into());
        let voted_if_needed = |done: Done| {
            if done.was_needless() {
                Answer::NothingToDo
            } else {
                voted(done.tally())
            }
        };
        let answer = match command {
            Command::Decide(call) => self.submit(&governor, id, self.action(call).into()),
            Command::Report(decision, report) => {
                let request = Request::outcome(&self.decisions[decision], outcome(*report));
                self.submit(&governor, id, request)
            }
            Command::Approve(request, by) => {
                governor.approve(self.approval_id(*request), by).map(voted)
            }
            Command::Reject(request, by) => governor
                .reject(self.approval_id(*request), by, Some(IN_REASONS))
                .map(|()| Answer::Done),
            Command::Halt(scope, by) => governor.halt(scope.clone(), by, IN_REASONS).map(changed),
            Command::ReEnable(scope, by) => {
                let evidence = Evidence::new("a drill", "carry on").unwrap();
                governor.re_enable(scope.clone(), by, &evidence).map(voted)
            }
            Command::EndRun(run, by) => give(EndRunOrder { run: run.clone() }.into(), by)
                .map(|it| changed(!it.was_needless())),
            Command::Clear { rule, only, by } => {
                let (rule, only) = (rule.to_string(), only.map(str::to_owned));
                give(ClearOrder { rule, only }.into(), by).map(|it| changed(!it.was_needless()))
            }
            Command::Activate {
                terms,
                reset,
                rolls_back,
                by,
            } => {
                let order = ActivateOrder {
                    policy: (&terms.policy()).into(),
                    reset: reset.iter().map(|it| (*it).to_owned()).collect(),
                    roll_back: *rolls_back,
                };
                give(order.into(), by).map(voted_if_needed)
            }
            Command::CorrectClock(by) => give(CorrectClockOrder {}.into(), by).map(voted_if_needed),
            Command::Upkeep(upkeep) => self.upkeep(&governor, *upkeep),
        };
        answer.unwrap_or_else(|error| match error {
            Error::Refused(_) => Answer::Refused,
            Error::EarlierPolicy => Answer::EarlierPolicy,
            Error::ResetNeeded(limits) => Answer::ResetNeeded(limits),
            other => panic!("{command:?} failed: {other}"),
        })
    }

    pub(crate) fn status(&self, which: usize) -> Status {
        self.governors[which].status().unwrap()
    }

    /// The status as a new process with no policy of its own reads it from `store`.
    pub(crate) fn fresh_status(&self, store: TestStore) -> Status {
        self.builder(store).build().status().unwrap()
    }

    pub(crate) fn standing(&self, which: usize) -> Standing {
        let status = self.status(which);
        let id = |request: &Escalation| self.requests[&request.approval_id];
        let open = status.breakers.into_iter().filter(|circuit| circuit.open);
        Standing {
            now: status.time.as_micros() / 60_000_000 - FIRST_OF_MAY,
            halts: status.halts.into_iter().map(|halt| halt.scope).collect(),
            pending: status
                .pending
                .iter()
                .map(|it| (id(it), it.rules.clone()))
                .collect(),
            approved: status.approved.iter().map(id).collect(),
            rejected: status.rejected.iter().map(id).collect(),
            totals: status
                .totals
                .into_iter()
                .map(|it| ((it.rule, it.key), it.used.get()))
                .collect(),
            open_breakers: open.map(|circuit| circuit.key).collect(),
            is_held: status.values.legal_hold.is_some(),
            doubts_time: status.values.keep_seconds.is_some()
                && status.values.unconfirmed_time.is_some(),
        }
    }

    fn open(&self, terms: Terms) -> Governor {
        self.builder(self.store.clone())
            .policy(terms.policy())
            .open()
            .unwrap()
    }

    fn builder(&self, store: impl Store + 'static) -> GovernorBuilder {
        let clock = self.clock.clone();
        Governor::builder(store)
            .compiler(TomlCompiler)
            .clock(move || {
                let minutes = FIRST_OF_MAY + clock.load(Ordering::SeqCst);
                UNIX_EPOCH + Duration::from_mins(minutes.try_into().unwrap())
            })
    }

    fn submit(&mut self, governor: &Governor, id: Id, request: Request) -> Result<Answer, Error> {
        match governor.submit_blocking(vec![request]).remove(0) {
            Response::Decided(decision) => Ok(self.decided(id, &decision)),
            Response::Failed(error) => Err(error),
            _ => Ok(Answer::Done),
        }
    }

    fn decided(&mut self, id: Id, decision: &Decision) -> Answer {
        let on_record = decision
            .id()
            .unwrap_or_else(|| panic!("not on record: {decision}"));
        self.decisions.insert(id, on_record.to_owned());
        Answer::Decided {
            verdict: decision.verdict(),
            rule: decision.rule().map(str::to_owned),
            request: decision
                .approval_id()
                .map(|request| *self.requests.entry(request.to_owned()).or_insert(id)),
            not_enforced: decision.not_enforced().map(|it| it.rule().to_owned()),
        }
    }

    fn approval_id(&self, request: Id) -> &str {
        self.requests
            .iter()
            .find(|(_, id)| **id == request)
            .unwrap()
            .0
    }

    fn action(&self, call: &Call) -> Action {
        let mut action = Action::new(call.agent, call.tool.name());
        let mut args = match &call.tool {
            Tool::Refund { amount, total } => {
                action = action.with_context(json!({ "total": total }));
                json!({ "amount": amount.map_or(json!("50"), Value::from) })
            }
            Tool::Write { zones } => json!({ "zones": zones }),
            Tool::Ask { cost } => json!({ "cost": number(*cost) }),
            _ => json!({}),
        };
        args["customer"] = call.tool.customer().into();
        args["attempt"] = call.attempt.into();
        args["note"] = call.note.into();
        action = action.with_args(args);
        match call.place {
            Place::StandingRun => action,
            Place::Run(run) => action.in_run(run),
            Place::Under(parent) => action.with_parent(&self.decisions[&parent]),
        }
    }
}

fn outcome(report: Report) -> Outcome {
    let mut result = json!({
        "status": report.status,
        "order": report.order.map(customer),
        "cost": report.cost.map(number),
    });
    result
        .as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    let outcome = if report.ok {
        Outcome::success()
    } else {
        Outcome::failure()
    };
    outcome.with_result(result)
}

fn number(decimal: Decimal) -> Value {
    decimal.to_string().parse().unwrap()
}
