//! The one function that makes a verdict. Live decisions, replay and trials all call `decide`.

mod again;
mod built_in_rules;
mod consent;
mod extension;
mod observations;
mod resume;
mod rules;

use std::sync::Arc;

use uuid::Uuid;
use vsl_constructs::PreNode;
use vsl_limits::Timestamp;

pub use self::observations::{Observations, host_failure};
pub(crate) use self::rules::Judging;
use crate::extension::Extension;
use crate::mask::{Masking, Purpose};
use crate::model::{
    Action, Error, Field, Key, MAX_CLOCK_LAG, Objection, Throttle, TokenCode, UNKNOWN_AGENT,
    Verdict, built_in, owner_of, standing_run,
};
use crate::policy::Policy;
use crate::record::{DecisionRecord, FallbackStep, Unreadable};
use crate::request::Malformed;
use crate::rules::{Bindings, Run};
use crate::state::State;

/// All that a verdict depends on.
#[derive(Clone, Copy)]
pub(crate) struct JudgeInput<'a> {
    pub(crate) state: &'a State,
    /// The active policy, or why this process cannot judge by it.
    pub(crate) policy: Result<&'a Policy, &'a str>,
    /// The secret of a policy with private fields.
    pub(crate) secret: Option<Key>,
    /// The id that the decision will have.
    pub(crate) id: &'a str,
    /// The ledger's time.
    pub(crate) now: Timestamp,
    /// The writer's own.
    pub(crate) clock: Timestamp,
    /// The decision that the action names as its parent, if the ledger has it.
    pub(crate) parent: Option<&'a DecisionRecord>,
    pub(crate) observations: &'a Observations,
    /// The extension that owns the tool.
    pub(crate) extension: Option<&'a dyn Extension>,
    pub(crate) masking: Masking<'a>,
    pub(crate) lacks: Lacks<'a>,
    /// Gives each halt its id.
    pub(crate) fresh_id: fn() -> Uuid,
}

/// What an action lacks if it was read back from the record. A live one lacks nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lacks<'a> {
    pub(crate) fields: &'a [Field],
    /// Its digests cannot be had again, for want of a field or a key.
    pub(crate) digests: bool,
    /// It is a redemption or a retry that version 1 judged by only some rules.
    pub(crate) some_rules: bool,
    /// It is of version 1, which had caps that all agents shared.
    pub(crate) room: bool,
}

/// What is to be decided.
#[derive(Clone, Copy)]
pub(crate) enum Attempted<'a> {
    Action(&'a Action),
    Malformed(&'a Malformed),
}

pub(crate) struct Judgement {
    /// It lacks only the stored action, the observations and the token.
    pub(crate) record: DecisionRecord,
    pub(crate) ground: Ground,
}

/// What a verdict rests on.
pub(crate) enum Ground {
    /// Something that comes before every rule: a halt, a malformed request, or this process.
    Obstacle,
    /// The rules. A throttled denial says when to try again.
    Rules(Option<Throttle>),
    /// Only insufficient Gamma stands in the way, and this pre-node has a retry left.
    Intervene(Box<PreNode<Action>>, FallbackStep),
}

/// It fails only on a ledger that has no policy, where nothing can be recorded.
pub(crate) fn decide(attempted: Attempted<'_>, input: &JudgeInput<'_>) -> Result<Judgement, Error> {
    let action = match attempted {
        Attempted::Action(action) => action,
        Attempted::Malformed(line) => return malformed(line, input),
    };
    let (run, depth) = match admit(action, input) {
        Ok(place) => place,
        Err(why) => return malformed(&Malformed::of(action, why.to_owned()), input),
    };
    let mut record = input.open_record(&action.agent, run.clone())?;
    record.depth = depth;
    let obstacle = (input.halted(&action.agent, &record))
        .or_else(|| input.lagging())
        .or_else(|| input.lacking_extension(action));
    let objection = match (obstacle, input.policy) {
        (None, Ok(policy)) => {
            let ground = input
                .judging(policy, action, &input.run(&run))
                .judge(&mut record);
            return Ok(Judgement { record, ground });
        }
        (None, Err(why)) => Objection::deny(built_in::POLICY, why),
        (Some(obstacle), _) => obstacle,
    };
    record.object(objection);
    let ground = Ground::Obstacle;
    Ok(Judgement { record, ground })
}

/// The action's run and depth, or why it is malformed.
fn admit(action: &Action, input: &JudgeInput<'_>) -> Result<(String, u32), &'static str> {
    let place = match (action.parent(), input.parent) {
        (None, _) => (
            (action.run.clone()).unwrap_or_else(|| standing_run(&action.agent)),
            0,
        ),
        (Some(_), None) => return Err("`parent` names no decision on this ledger"),
        (Some(_), Some(parent)) if parent.verdict != Verdict::Allow => {
            return Err("`parent` names a decision that was not allowed");
        }
        (Some(_), Some(parent)) if action.run().is_some_and(|run| run != parent.run) => {
            return Err("`parent` belongs to another run");
        }
        (Some(_), Some(parent)) => (parent.run.clone(), parent.depth.saturating_add(1)),
    };
    // An extension checks signatures over its arguments and keeps parts of them, so they have no masks.
    if input.masking.masked.is_some() && owner_of(&action.tool).is_some() {
        return Err("it holds a credential, which would go on record in clear; take that out");
    }
    Ok(place)
}

fn malformed(line: &Malformed, input: &JudgeInput<'_>) -> Result<Judgement, Error> {
    let agent = line.agent.as_deref().unwrap_or(UNKNOWN_AGENT);
    let run = line.run.clone().unwrap_or_else(|| standing_run(agent));
    let mut record = input.open_record(agent, run)?;
    // A line that names no agent is in no halt's scope.
    let halted = input
        .halted(agent, &record)
        .filter(|_| line.agent.is_some());
    let is_public = (input.policy).is_ok_and(|policy| policy.parts().private.is_empty());
    record.object(halted.unwrap_or_else(|| Objection::deny(built_in::MALFORMED, &line.why)));
    record.code = line.redeems.then_some(TokenCode::InvalidRequest);
    record.unreadable = Some(Unreadable {
        bytes: line.bytes,
        start: line.start.clone().filter(|_| is_public),
        tool: line.tool.clone(),
    });
    let ground = Ground::Obstacle;
    Ok(Judgement { record, ground })
}

/// A run, and what it remembers.
pub(crate) struct InRun<'a> {
    name: &'a str,
    memory: Option<Arc<Run>>,
}

impl<'a> JudgeInput<'a> {
    pub(crate) fn run<'n>(&self, name: &'n str) -> InRun<'n> {
        let memory = self.state.runs.get(name, self.now);
        InRun { name, memory }
    }

    /// `action` in `run`, before the rules of `policy`.
    pub(crate) fn judging(
        &'a self,
        policy: &'a Policy,
        action: &'a Action,
        run: &'a InRun<'_>,
    ) -> Judging<'a> {
        Judging {
            input: self,
            state: self.state,
            policy,
            plan: policy.plan(&action.tool),
            bindings: Bindings {
                run: run.name,
                cluster: policy.cluster_name(&action.agent),
                now: self.now,
                memory: run.memory.as_deref(),
                paths: Some(&self.observations.seen.paths),
                omitted: self.lacks.fields,
                masking: self.masking,
                ..Bindings::of_action(action)
            },
        }
    }

    fn open_record(&self, agent: &str, run: String) -> Result<DecisionRecord, Error> {
        let outline = self.state.policy.as_ref().ok_or(Error::NoPolicy)?;
        let mut record = DecisionRecord::new(outline.hash, run);
        record.cluster = match self.policy {
            Ok(policy) => policy.cluster_of(agent).map(|it| it.name.clone()),
            Err(_) => outline.cluster_of(agent).map(str::to_owned),
        };
        Ok(record)
    }

    fn halted(&self, agent: &str, record: &DecisionRecord) -> Option<Objection> {
        let halt =
            (self.state.halts).stopping(agent, Some(&record.run), record.cluster.as_deref())?;
        Some(Objection::new(
            Verdict::Halt,
            built_in::HALTED,
            halt.to_string(),
        ))
    }

    fn lagging(&self) -> Option<Objection> {
        let Self { clock, now, .. } = *self;
        (now.saturating_since(clock) > MAX_CLOCK_LAG).then(|| {
            let reason = format!(
                "this clock says {clock}, and the ledger has reached {now}; set the clock or, if the \
                 ledger is the one that is wrong, run `vsl correct-clock`"
            );
            Objection::deny(built_in::CLOCK, reason)
        })
    }

    /// A replay that lacks the extension goes on, since it can still check the rules.
    fn lacking_extension(&self, action: &Action) -> Option<Objection> {
        let name = owner_of(&action.tool)?;
        (self.extension.is_none() && self.masking.purpose == Purpose::Record).then(|| {
            let reason = format!("this process lacks the extension `{name}`, which owns the tool");
            Objection::deny(built_in::POLICY, reason)
        })
    }
}
