//! Runs one case's steps, and collects their results.

use std::collections::BTreeMap;
use std::sync::RwLock;
use std::thread;

use serde::Serialize;
use vsl_governor::orders::ActivateOrder;
use vsl_governor::{Done, Operator as _, Order, Person, Verdict};
use vsl_ledger::json::{Map, Value};

use super::Runner;
use super::checks::{self, Proof, StepResult};
use super::engine::Sandbox;
use super::gate::{Gate, GateReply};
use super::names::Names;
use super::policy::key_of;
use super::scenario::{Act, OrderGiver, Scenario, Step};
use crate::{Error, json};

const MAX_RACERS: usize = 8;
/// The limit for all of a case's reads together, since every trace is kept until the run ends.
const MAX_READ_BYTES: usize = 2048;

pub(super) struct Playback<'a> {
    engine: Sandbox<'a>,
    names: Names,
    proof: Option<Proof>,
    bytes_read: usize,
    output: Output,
}

#[derive(Default, Serialize)]
struct Output {
    trace: Vec<Value>,
    /// The side-effect counter: how often each tool ran.
    effects: BTreeMap<String, u32>,
    /// The grounds on which something was last stopped.
    failure_reason: Option<String>,
}

impl<'a> Playback<'a> {
    pub(super) fn new(runner: &'a Runner, scenario: &Scenario) -> Result<Self, Error> {
        let (mut engine, mut names) = (Sandbox::new(runner, scenario.host_rule)?, Names::default());
        let policy = engine.compile(&scenario.policy)?;
        names.bind("policy", &policy.hash().to_string())?;
        engine.set_policy(policy);
        engine.main().ready().map_err(Error::invalid)?;
        Ok(Self {
            engine,
            names,
            proof: None,
            bytes_read: 0,
            output: Output::default(),
        })
    }

    pub(super) fn take(&mut self, step: &Step) -> Result<(), Error> {
        let store = self.engine.faults.store.clone();
        match step {
            Step::Act(act) => {
                let answer = self.ask(act.gate.as_deref(), act)?;
                self.perform(act, answer)?;
            }
            Step::Race(acts) => self.race(acts)?,
            Step::Report(report) => {
                let answer = self.ask(None, report)?;
                self.note_answer(None, answer)?;
            }
            Step::Delegate(delegate) => {
                let answer = self.ask(None, &BTreeMap::from([("delegate", delegate)]))?;
                self.note_answer(delegate.name.as_deref(), answer)?;
            }
            Step::Operate(fields) => self.operate(fields)?,
            Step::Activate { policy, by, key } => {
                let policy = self.engine.compile(policy)?;
                let order = Order::Activate(ActivateOrder {
                    policy: (&policy).into(),
                    reset: Vec::new(),
                    roll_back: false,
                });
                if self.order(order, by.as_deref(), key.as_deref()).is_some() {
                    self.engine.set_policy(policy);
                }
            }
            Step::Wait(seconds) => self.engine.wait(*seconds),
            Step::Restart { policy } => {
                let policy = policy.as_ref().map(|tables| self.engine.compile(tables));
                self.engine.restart(policy.transpose()?);
            }
            Step::Fault(fault) => self.engine.set_fault(*fault)?,
            Step::Tamper(tamper) => self.engine.tamper(tamper, &self.names)?,
            Step::Check(check) => self.note(check.run(&store, &self.engine.builder().read_only())?),
            Step::Prove { decision } => {
                let decision = decision.as_deref().map(|id| self.names.text(id));
                self.proof = Some(Proof::issue(&store, decision.transpose()?)?);
            }
            Step::Examine { key, replace } => {
                let proof = self.proof.as_ref();
                let proof = proof.ok_or_else(|| Error::invalid("no `prove` came before"))?;
                let replace = replace
                    .as_ref()
                    .map(|pair| self.names.pair(pair))
                    .transpose()?;
                self.note(proof.examine(&store, key.as_deref(), replace.as_ref())?);
            }
            Step::Read { entry, path, name } => {
                let value = checks::read(store.path(), *entry, path)?;
                if let Some(name) = name {
                    let no_text = || Error::invalid("a name stands only for text");
                    return self.names.bind(name, value.as_str().ok_or_else(no_text)?);
                }
                self.show(value)?;
            }
        }
        Ok(())
    }

    pub(super) fn output(self) -> Result<Map, Error> {
        json::typed(&json::value_of(&self.output)?)
    }

    fn show(&mut self, mut value: Value) -> Result<(), Error> {
        self.names.restore_names(&mut value)?;
        self.bytes_read += value.to_string().len();
        if self.bytes_read > MAX_READ_BYTES {
            let why = format_args!("a case's reads give at most {MAX_READ_BYTES} bytes in all");
            return Err(Error::invalid(why));
        }
        self.output.trace.push(value);
        Ok(())
    }

    fn filled(&self, request: &impl Serialize) -> Result<Value, Error> {
        let mut request = json::value_of(request)?;
        self.names.fill(&mut request).map(|()| request)
    }

    fn ask(&mut self, name: Option<&str>, request: &impl Serialize) -> Result<GateReply, Error> {
        let mut gate = self.engine.take_gate(name)?;
        let answer = gate.ask(&self.filled(request)?.to_string());
        self.engine.put_back(name, gate);
        answer
    }

    /// The answers are traced in alphabetical order, since any gate may win.
    fn race(&mut self, acts: &[Act]) -> Result<(), Error> {
        if !(2..=MAX_RACERS).contains(&acts.len()) {
            return Err(Error::invalid(format_args!(
                "a race has 2 to {MAX_RACERS} actions"
            )));
        }
        let mut racers = Vec::new();
        for act in acts {
            racers.push((
                self.engine.take_gate(act.gate.as_deref())?,
                self.filled(act)?.to_string(),
            ));
        }
        let mut results: Vec<_> = acts.iter().zip(ask_at_once(&mut racers)?).collect();
        for (act, (gate, _)) in acts.iter().zip(racers) {
            self.engine.put_back(act.gate.as_deref(), gate);
        }
        results.sort_by_key(|(_, answer)| answer.summary());
        results
            .into_iter()
            .try_for_each(|(act, answer)| self.perform(act, answer))
    }

    /// The one place where a tool runs.
    fn perform(&mut self, act: &Act, answer: GateReply) -> Result<(), Error> {
        if answer.lets_it_run() {
            *self.output.effects.entry(act.tool.clone()).or_default() += 1;
        }
        self.note_answer(act.name.as_deref(), answer)
    }

    fn note_answer(&mut self, name: Option<&str>, answer: GateReply) -> Result<(), Error> {
        if let Some((name, id)) = name.zip(answer.granted.as_ref().or(answer.decision_id.as_ref()))
        {
            self.names.bind(name, id)?;
        }
        if let Some((name, token)) = name.zip(answer.token.as_ref()) {
            self.names.bind(&format!("{name}.token"), token)?;
        }
        let (summary, is_allowed) = (answer.summary(), answer.verdict == Some(Verdict::Allow));
        let grounds = answer.error.or(answer.reason).filter(|_| !is_allowed);
        self.note(StepResult { summary, grounds });
        Ok(())
    }

    fn operate(&mut self, fields: &Map) -> Result<(), Error> {
        let OrderGiver { by, key, name } = json::typed(&Value::Object(fields.clone()))?;
        let mut fields = fields.clone();
        fields.retain(|key, _| !["by", "key", "as"].contains(&key.as_str()));
        let order = json::typed(&self.filled(&fields)?)?;
        if matches!(order, Order::Activate(_)) {
            return Err(Error::invalid(
                "a policy takes effect through the step `activate`",
            ));
        }
        // Serde ignores unknown fields on an order that has none, so check for them here.
        let known = json::value_of(&order)?;
        if let Some(unknown) = fields.keys().find(|key| known.get(key).is_none()) {
            return Err(Error::invalid(format_args!("unknown field `{unknown}`")));
        }
        let done = self.order(order, by.as_deref(), key.as_deref());
        match (name, done.as_ref().and_then(|done| done.grants().first())) {
            (Some(name), Some(grant)) => self.names.bind(&name, grant),
            _ => Ok(()),
        }
    }

    /// `None` unless it took effect.
    fn order(&mut self, order: Order, by: Option<&str>, key: Option<&str>) -> Option<Done> {
        let by = by.unwrap_or("operator");
        let person = Person::named(by).signing_with(key_of(key.unwrap_or(by)));
        let result = self.engine.main().carry_out(order, person);
        self.note(match &result {
            Ok(done) if done.tally().is_done() => StepResult::good("done"),
            Ok(_) => StepResult::good("pending"),
            Err(error) => StepResult::bad("refused", error),
        });
        result.ok().filter(|done| done.tally().is_done())
    }

    fn note(&mut self, StepResult { summary, grounds }: StepResult) {
        self.output.trace.push(summary.into());
        self.output.failure_reason = grounds.or(self.output.failure_reason.take());
    }
}

fn ask_at_once(racers: &mut [(Gate, String)]) -> Result<Vec<GateReply>, Error> {
    // The threads wait on this lock. Unlike a barrier, it opens even if one fails to start.
    let start = RwLock::new(());
    thread::scope(|scope| {
        let closed = start.write();
        let spawned = racers.iter_mut().map(|(gate, line)| {
            thread::Builder::new().spawn_scoped(scope, || {
                drop(start.read());
                gate.ask(line)
            })
        });
        let threads: Vec<_> = spawned.collect();
        drop(closed);
        let joined = threads.into_iter().map(|thread| {
            let answer = thread.map_err(Error::invalid)?.join();
            answer.map_err(|_| Error::invalid("a gate panicked"))?
        });
        joined.collect()
    })
}
