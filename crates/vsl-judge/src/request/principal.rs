//! Who sends a request, and what that settles about it.

use vsl_ledger::json::{Map, Value};

use super::malformed::Malformed;
use super::{Asked, Reference};
use crate::model::{Action, RESERVED, standing_run};

/// The sender of requests, as a server knows it; see [`Request::parse_as`](super::Request::parse_as).
///
/// What a principal fixes, a request may leave out or repeat, and cannot change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Principal {
    is_executor: bool,
    agent: Option<String>,
    run: Option<String>,
    context: Map,
}

impl Principal {
    /// An agent, which is believed in nothing. It chooses a server, a tool and arguments, may ask
    /// for a token and may delegate. It cannot choose its run or context, redeem, or report.
    pub fn agent(name: impl Into<String>) -> Self {
        Self {
            is_executor: false,
            ..Self::executor().acting_as(name)
        }
    }

    /// Whatever runs the tools. It is believed about agents, runs, contexts and outcomes.
    pub fn executor() -> Self {
        Self {
            is_executor: true,
            agent: None,
            run: None,
            context: Map::new(),
        }
    }

    /// Fixes the agent.
    pub fn acting_as(self, agent: impl Into<String>) -> Self {
        Self {
            agent: Some(agent.into()),
            ..self
        }
    }

    /// Fixes the run.
    pub fn in_run(self, run: impl Into<String>) -> Self {
        Self {
            run: Some(run.into()),
            ..self
        }
    }

    /// Fixes these members of the context. An executor may add others.
    pub fn with_context(self, context: Map) -> Self {
        Self { context, ..self }
    }

    /// Whether it is believed about what it does not fix.
    pub fn is_executor(&self) -> bool {
        self.is_executor
    }

    /// The agent, if it is fixed.
    pub fn fixed_agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    /// The run, if it is fixed.
    pub fn fixed_run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// Whether a decision about `agent` in `run` could be one that it asked for.
    pub fn may_read(&self, agent: &str, run: &str) -> bool {
        let is_own_run = match &self.run {
            Some(fixed) => fixed == run,
            None => self.is_executor || run == standing_run(agent),
        };
        is_own_run && self.agent.as_ref().is_none_or(|fixed| fixed == agent)
    }

    /// An action with all that is fixed; `None` if the agent is not.
    pub fn action(&self, tool: impl Into<String>) -> Option<Action> {
        let action = Action::new(self.fixed_agent()?, tool);
        let action = self.run.iter().fold(action, Action::in_run);
        Some(action.with_context(Value::Object(self.context.clone())))
    }

    pub(crate) fn bind(&self, mut asked: Asked) -> Asked {
        let forbidden = match &mut asked {
            Asked::Action(action) => match self.bind_action(action) {
                Ok(()) => None,
                Err(why) => return self.bind(Asked::Malformed(Malformed::of(action, why))),
            },
            Asked::Malformed(malformed) => {
                malformed.agent = self.agent.clone().or(malformed.agent.take());
                let named = malformed.run.take().filter(|_| self.is_executor);
                malformed.run = self.run.clone().or(named);
                None
            }
            Asked::Delegate(delegation) => self
                .check_agent(&delegation.agent)
                .and_then(|()| self.bind_run(&mut delegation.run))
                .err(),
            Asked::Forbidden(_) => None,
            _ if !self.is_executor => Some("only an executor may report on an action".to_owned()),
            Asked::Outcome { decision, .. }
            | Asked::Handover { decision, .. }
            | Asked::Resume(decision) => {
                *decision = Reference {
                    id: std::mem::take(&mut decision.id),
                    agent: self.agent.clone(),
                    run: self.run.clone(),
                };
                None
            }
            Asked::OutcomeOfCall { call, .. } => self
                .check_agent(&call.agent)
                .and_then(|()| self.bind_run(&mut call.run))
                .err(),
            Asked::Invalid(_) => None,
        };
        forbidden.map_or(asked, Asked::Forbidden)
    }

    fn bind_action(&self, action: &mut Action) -> Result<(), String> {
        self.check_agent(&action.agent)?;
        self.bind_run(&mut action.run)?;
        // An agent cannot shed its deadline, and a run that is fixed keeps its own.
        action.is_untimed &= self.is_executor && self.run.is_none();
        // The sender may be on another host, whose links this one cannot see.
        let paths = action.paths.get_or_insert_default();
        paths.can_ask &= self.is_executor;
        // An agent could hide from its approver whatever it calls a secret.
        if !self.is_executor {
            action.secrets.clear();
        }
        let executors = [
            ("give `paths`", !paths.known.is_empty()),
            ("name a `parent`", action.parent.is_some()),
            ("give a `definition`", action.definition.is_some()),
            ("give a `call_id`", action.call_id.is_some()),
            ("redeem a token", action.redeems.is_some()),
            ("call a `vsl:` tool", action.tool.starts_with(RESERVED)),
        ];
        if let Some((what, _)) = executors.iter().find(|(_, is)| *is && !self.is_executor) {
            return Err(format!("only an executor may {what}"));
        }
        if let Value::Object(context) = &mut action.context {
            let is_free = |(key, value): (&String, &Value)| {
                let fixed = self.context.get(key);
                fixed.map_or(self.is_executor, |fixed| fixed == value)
            };
            if !context.iter().all(is_free) {
                return Err("the caller may not choose this `context`".to_owned());
            }
            context.extend(self.context.clone());
        }
        action.check()
    }

    fn check_agent(&self, agent: &str) -> Result<(), String> {
        match &self.agent {
            Some(fixed) if fixed != agent => Err(format!("the caller may act only as {fixed}")),
            _ => Ok(()),
        }
    }

    fn bind_run(&self, run: &mut Option<String>) -> Result<(), String> {
        if self.is_executor && self.run.is_none() {
            return Ok(());
        }
        if run.is_some() && *run != self.run {
            return Err("the caller may not choose its `run`".to_owned());
        }
        run.clone_from(&self.run);
        Ok(())
    }
}
