//! The rules that no policy spells out.

use super::rules::Judging;
use crate::model::{Action, built_in};
use crate::rules::{Consequence, ProposedEffects, Stop, version_1};

impl Judging<'_> {
    pub(crate) fn unlisted<'p>(&self) -> Option<Stop<'p>> {
        let consequence = Consequence::ask_if(self.policy.parts().escalates_unlisted);
        let tool = &self.bindings.action.tool;
        let reason = || format!("the policy does not list the tool {tool:?}");
        (!self.plan.listed).then(|| Stop::new(built_in::UNLISTED, reason(), consequence))
    }

    pub(crate) fn forbidden<'p>(&self) -> Option<Stop<'p>> {
        let Action { agent, tool, .. } = self.bindings.action;
        let (runs, bindings) = (&self.state.runs, &self.bindings);
        runs.is_forbidden(agent, tool, bindings.run, bindings.now)
            .then(|| {
                let reason = format!("a message to {agent} forbade {tool:?}");
                Stop::deny(built_in::FORBIDDEN, reason)
            })
    }

    /// What the allow would need to be remembered, and version 1 had no room for.
    pub(crate) fn lack_of_room<'p>(&self, proposed: &ProposedEffects) -> Option<Stop<'p>> {
        if !self.input.lacks.room {
            return None;
        }
        if proposed.effects.need_run() && self.lacks_room_for_run(self.bindings.run) {
            return Some(Stop::full("runs"));
        }
        (self.bindings.action.call_id.is_some() && self.state.calls.len() >= version_1::CALLS)
            .then(|| Stop::full("calls without an outcome"))
    }

    /// In version 1.
    pub(super) fn lacks_room_for_run(&self, name: &str) -> bool {
        self.state.runs.len() >= version_1::RUNS && !self.state.runs.holds(name)
    }

    pub(crate) fn past_deadline<'p>(&self, proposed: &mut ProposedEffects) -> Option<Stop<'p>> {
        let is_timed = !self.bindings.action.is_untimed;
        let deadline = self.policy.parts().run_deadline.filter(|_| is_timed)?;
        proposed.effects.timed = true;
        let age = (self.bindings.now).saturating_since(self.bindings.memory?.started?);
        let reason = || format!("the run is past its deadline of {deadline:?}");
        (age >= deadline).then(|| Stop::deny(built_in::DEADLINE, reason()))
    }

    pub(crate) fn too_deep<'p>(&self, depth: u32) -> Option<Stop<'p>> {
        let max = self.policy.parts().run_depth.filter(|max| depth > *max)?;
        let reason = format!("the action is {depth} levels deep, and the limit is {max}");
        Some(Stop::deny(built_in::DEPTH, reason))
    }
}
