//! Whether an allowed action that has paused may go on, now that facts and time have moved.

use super::again::NO_LONGER_REMEMBERED;
use super::rules::{Judging, judge_rule};
use crate::model::Field;
use crate::rules::{Allowed, Phase, ProposedEffects, Rule, Slot};

impl Judging<'_> {
    /// Why the action of `allow` would be stopped now. It is judged as it was stored, so a rule that
    /// must be judged again, and needs a field that was not stored, errs and stops it.
    pub(crate) fn objection_to_resuming(&self, allow: &Allowed) -> Option<String> {
        if self.policy.parts().observed {
            return None;
        }
        if !self.is_still_remembered(allow) {
            return Some(NO_LONGER_REMEMBERED.to_owned());
        }
        let memory = self.bindings.memory;
        let others = memory.and_then(|run| run.without(allow));
        let input = self.rule_input(others.as_ref());
        // An action that is stored whole is judged by every rule that reads facts. Any other is
        // judged only by those whose facts have changed.
        let is_whole = self.bindings.omitted.is_empty() && !self.bindings.masking.has_masks;
        let changed = memory
            .iter()
            .flat_map(|run| run.changed_since(allow.permit));
        let changed: Vec<_> = changed
            .map(|it| Field::variable("facts").join(it))
            .collect();
        let has_changed = |slot: &Slot<'_>| {
            let expression = slot.expression;
            slot.phase == Phase::Verdict
                && (expression.reads_variable("now")
                    || (is_whole && expression.reads_variable("facts"))
                    || expression.reads_any(&changed).is_some())
        };
        let may_have_changed = |rule: &&Rule| {
            !rule.observed
                && !allow.approved.contains(&rule.name)
                && rule.slots().iter().any(has_changed)
        };
        let mut rules = (self.plan.rules_for(self.bindings.cluster)).filter(may_have_changed);
        let objection = rules.find_map(|rule| {
            let why = match judge_rule(rule, &input, Some(allow), &mut ProposedEffects::default()) {
                Ok((_, stop)) => stop?.objection.reason,
                Err(why) => why,
            };
            Some(format!(
                "the rule `{}` has come to stop it: {why}",
                rule.name
            ))
        });
        let late = || self.past_deadline(&mut ProposedEffects::default());
        objection.or_else(|| Some(late()?.objection.reason))
    }
}
