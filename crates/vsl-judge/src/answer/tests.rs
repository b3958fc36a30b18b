//! The caps of version 1 bind its replay, and nothing else. They are 2 in these tests.
#![expect(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "it plays the governor"
)]

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;
use vsl_constructs::{Fallback, GammaEstimate, PreNode, TerminalState};
use vsl_ledger::store::MemoryStore;
use vsl_ledger::{Digest, Entry, Ledger};
use vsl_limits::{BreakerConfig, Timestamp};

use super::{Attempt, Need, Next};
use crate::decide::{Attempted, JudgeInput, Lacks, Observations, decide};
use crate::expression::Expression;
use crate::extension::{Extension, Hearing, Ruling};
use crate::mask::Masking;
use crate::model::{Action, Decision, Error, Key, Outcome, TokenTerms, Tools, Verdict, built_in};
use crate::orders::activate_first;
use crate::policy::{Policy, PolicyBuilder};
use crate::process::{InForce, Plugins, SecretSource, Situation};
use crate::record::{LookBack, NewEntry};
use crate::request::{Request, Response};
use crate::rules::settings::{Breaker, Fact, Limit, Requirement};
use crate::rules::{HostAnswer, Page, Rule};
use crate::state::State;
use crate::status::Unread;

/// The least that drives the judge. Every monitor's estimate is too low.
struct Driver {
    in_force: InForce,
    ledger: Ledger,
    state: State,
    interventions: usize,
}

impl Driver {
    fn new(rule: Option<Rule>) -> Self {
        let policy = Policy::builder("p", "1", Tools::all());
        let policy = rule
            .into_iter()
            .fold(policy, PolicyBuilder::rule)
            .build()
            .unwrap();
        let mut driver = Self {
            in_force: InForce {
                policy,
                secret: None,
                store_key: Key::NONE,
            },
            ledger: Ledger::new(Arc::new(MemoryStore::new())),
            state: State::default(),
            interventions: 0,
        };
        driver.write(
            driver
                .ask(|it| activate_first(&driver.in_force.policy, it))
                .unwrap(),
        );
        driver
    }

    fn decide(&mut self, action: Action) -> Decision {
        let Response::Decided(decision) = self.answer(action.into()) else {
            panic!()
        };
        decision
    }

    /// The rule that stops `action` in a replay of version 1.
    fn stopped_in_version_1(&self, action: &Action) -> Option<String> {
        let input = JudgeInput {
            state: &self.state,
            policy: Ok(&self.in_force.policy),
            secret: None,
            id: "",
            now: Timestamp::default(),
            clock: Timestamp::default(),
            parent: None,
            observations: &Observations::default(),
            extension: Some(&Rows as &dyn Extension).filter(|_| action.tool().starts_with("vsl:")),
            masking: Masking::default(),
            lacks: Lacks {
                room: true,
                ..Lacks::default()
            },
            fresh_id: Uuid::nil,
        };
        decide(Attempted::Action(action), &input)
            .unwrap()
            .record
            .rule
    }

    fn answer(&mut self, request: Request) -> Response {
        let mut attempt = Attempt::new(request);
        loop {
            if let Some((action, seen)) = attempt.to_observe() {
                for rule in seen.host_rules(&self.in_force.policy, action) {
                    seen.answer(
                        rule.name(),
                        HostAnswer::Gamma {
                            error: 0.0,
                            estimate: 0.5,
                        },
                    );
                }
            }
            let step = self.ask(|it| attempt.step(it, Ok(&self.in_force))).unwrap();
            self.write(step.entry.unwrap());
            match step.next {
                Next::Respond(response) => return response,
                Next::Need(need) => assert!(matches!(need, Need::Intervention(..))),
            }
            attempt.observations.intervened("r", Ok(true));
            self.interventions += 1;
        }
    }

    fn ask<T>(&self, question: impl FnOnce(&Situation<'_>) -> T) -> T {
        question(&Situation {
            state: &self.state,
            ledger: self,
            tip: Digest::of(""),
            next_sequence: self.ledger.cursor().entries(),
            clock: Timestamp::default(),
            plugins: &Plugins {
                extensions: vec![Arc::new(Rows)],
                ..Plugins::default()
            },
            secret: self,
            fresh_id: Uuid::new_v4,
        })
    }

    fn write(&mut self, first: NewEntry) {
        let (mut writer, mut next) = (self.ledger.begin(|_| {}).unwrap(), Some(first));
        while let Some(new) = next {
            let (time, (draft, record)) = (new.time, new.finish(Uuid::new_v4).unwrap());
            let entry = writer.push(draft, 0.0).unwrap();
            drop(self.state.fold(entry, &record, None).unwrap());
            next = self.state.next_follower(time);
        }
        writer.commit().unwrap();
    }
}

impl LookBack for Driver {
    fn look_back(
        &self,
        from: u64,
        visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        Ok(self.ledger.look_back(from, visit).map(drop)?)
    }
}

impl SecretSource for Driver {
    fn with_check(&self, _: Digest) -> Result<Key, Error> {
        Ok(Key::NONE)
    }

    fn or_create(&self) -> Result<Key, Error> {
        Ok(Key::NONE)
    }
}

/// Keeps a row for each agent that writes, and binds the run of one that forbids.
struct Rows;

impl Extension for Rows {
    fn name(&self) -> &'static str {
        "rows"
    }

    fn version(&self) -> u32 {
        1
    }

    fn judge(&self, hearing: &Hearing<'_>) -> Ruling {
        match hearing.action().tool() {
            "vsl:rows.write" => Ruling::allow("").set(hearing.action().agent(), ""),
            _ => Ruling::allow("").forbid("other", "tool"),
        }
    }
}

fn agent() -> Expression {
    Expression::field("agent".parse().unwrap())
}

#[track_caller]
fn only_version_1_is_full(driver: &mut Driver, action: Action) {
    assert_eq!(
        driver.stopped_in_version_1(&action).as_deref(),
        Some(built_in::CAPACITY)
    );
    assert!(driver.decide(action).is_allowed());
}

#[track_caller]
fn only_version_1_denies_the_third(mut driver: Driver, action: impl Fn(&str) -> Action) {
    for name in ["a", "b"] {
        assert_eq!(driver.stopped_in_version_1(&action(name)), None);
        assert!(driver.decide(action(name)).is_allowed());
    }
    only_version_1_is_full(&mut driver, action("c"));
}

fn plain(name: &str) -> Action {
    Action::new(name, "tool")
}

#[test]
fn calls_keys_tokens_and_runs() {
    let kinds: [&dyn Fn(&str) -> Action; 4] = [
        &|name| plain(name).with_call_id("call"),
        &|name| plain(name).with_idempotency_key("key"),
        &|name| plain(name).with_token(TokenTerms::new(name, "bank")),
        &|name| Action::new(name, "vsl:rows.forbid").in_run(name),
    ];
    for action in kinds {
        only_version_1_denies_the_third(Driver::new(None), action);
    }
}

#[test]
fn totals_and_facts() {
    let limit = Limit::new(Expression::constant(9));
    for rule in [
        Rule::limit("r", limit),
        Rule::fact("r", Fact::on_allow(agent())),
    ] {
        only_version_1_denies_the_third(Driver::new(Some(rule)), plain);
    }
}

#[test]
fn circuits() {
    let config = BreakerConfig::new(9, Duration::from_secs(9)).unwrap();
    let mut driver = Driver::new(Some(Rule::breaker("r", Breaker::new(config).by([agent()]))));
    for name in ["a", "b"] {
        let allow = driver.decide(plain(name));
        drop(driver.answer(Request::outcome(allow.id().unwrap(), Outcome::failure())));
    }
    only_version_1_is_full(&mut driver, plain("c"));
}

#[test]
fn halts() {
    let state = TerminalState::new("stopped", "").unwrap();
    let never = Requirement::new(Expression::constant(false)).on_violation(state);
    let mut driver = Driver::new(Some(
        Rule::require("r", never).tools(Tools::named(["wipe"])),
    ));
    for name in ["a", "b", "c"] {
        assert_eq!(
            driver.decide(Action::new(name, "wipe")).verdict(),
            Verdict::Halt
        );
    }
    only_version_1_is_full(&mut driver, plain("d"));
}

#[test]
fn exhausted_fallbacks_stop_no_intervention() {
    let weak = PreNode::new("r", "", |_: &Action| Ok(GammaEstimate::new(0.5))).unwrap();
    let weak = weak.with_intervention(|_, _| Ok(true));
    let weak = weak.with_fallback(Fallback::new(1, 2.0).unwrap());
    let mut driver = Driver::new(Some(Rule::pre_node(weak, "1")));
    for _ in 0..3 {
        assert!(!driver.decide(plain("a")).is_allowed());
    }
    assert_eq!(driver.interventions, 3);
}

#[test]
fn an_extensions_table_that_is_full_stops_only_what_would_add_to_it() {
    let (mut driver, write) = (Driver::new(None), |name| {
        Action::new(name, "vsl:rows.write")
    });
    for name in ["a", "b"] {
        assert!(driver.decide(write(name)).is_allowed());
    }
    assert_eq!(driver.decide(write("c")).rule(), Some(built_in::CAPACITY));
    assert!(driver.decide(write("a")).is_allowed() && driver.decide(plain("c")).is_allowed());
    let status = Unread::status(&driver.state, Timestamp::default(), &Page::WHOLE);
    let (status, _) = status.read_back(&driver).unwrap();
    assert_eq!(status.capacity[0].cap, "rows of the extension rows");
}
