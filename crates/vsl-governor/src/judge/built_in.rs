//! The rules that a policy's settings imply.

use super::Case;
use super::finding::{Finding, Pending, Sequel};
use crate::policy::Plan;
use crate::policy::kinds::DEFAULT_EXPIRY;
use crate::rules;

impl Case<'_> {
    pub(super) fn unlisted<'p>(&self, plan: &Plan) -> Option<Finding<'p>> {
        let sequel = if self.policy.parts().escalates_unlisted {
            Sequel::Ask {
                ignore: &[],
                expires: DEFAULT_EXPIRY,
            }
        } else {
            Sequel::None
        };
        let reason = || {
            format!(
                "the policy does not list the tool {:?}",
                self.scene.action.tool
            )
        };
        (!plan.listed).then(|| Finding::new(rules::UNLISTED, reason(), sequel))
    }

    pub(super) fn past_deadline<'p>(&self, pending: &mut Pending) -> Option<Finding<'p>> {
        let deadline = self.policy.parts().run_deadline?;
        pending.effects.timed = true;
        let is_past = self.scene.now.saturating_since(self.scene.memory?.started?) >= deadline;
        is_past.then(|| {
            Finding::new(
                rules::DEADLINE,
                format!("the run is past its deadline of {deadline:?}"),
                Sequel::None,
            )
        })
    }

    pub(super) fn too_deep<'p>(&self, depth: u32) -> Option<Finding<'p>> {
        let max = self.policy.parts().run_depth.filter(|max| depth > *max)?;
        Some(Finding::new(
            rules::DEPTH,
            format!("the action is {depth} levels deep, and the limit is {max}"),
            Sequel::None,
        ))
    }
}
