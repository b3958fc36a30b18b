//! Searches what an event shows.

use super::{Decided, Event, Happening};
use crate::model::{Action, Verdict};
use crate::search::{Condition, Phrase};

impl Condition {
    /// Whether `event` is a decision of which it is [true](Self::holds_for).
    pub fn holds(&self, event: &Event) -> bool {
        let Happening::Decision(decided) = &event.what else {
            return false;
        };
        let action = Action::new(&event.agent, &decided.tool)
            .in_run(event.run.as_deref().unwrap_or_default())
            .on_server(&decided.server)
            .with_args(decided.args.clone())
            .with_context(decided.context.clone());
        self.holds_for(&action, decided.verdict)
    }

    /// Whether `event` tells of a call that ran in place of an allowed one, and it is true of that.
    pub(crate) fn holds_instead(&self, event: &Event) -> bool {
        let Happening::Outcome {
            tool,
            ran_instead: Some(args),
            ..
        } = &event.what
        else {
            return false;
        };
        let action = Action::new(&event.agent, tool).with_args(args.clone());
        let action = action.in_run(event.run.as_deref().unwrap_or_default());
        self.holds_for(&action, Verdict::Allow)
    }
}

impl Phrase {
    /// Whether it is in what `event` shows, the names of agents, runs, tools and rules included.
    ///
    /// A decision's id must be given whole, or any short number would match some by chance.
    pub fn is_in_event(&self, event: &Event) -> bool {
        self.is_in_any([&event.agent].into_iter().chain(&event.run))
            || event.decision_id.iter().any(|id| self.is(id))
            || match &event.what {
                Happening::Decision(decided) => self.is_in_decided(decided),
                Happening::Outcome {
                    tool, ran_instead, ..
                } => self.is_in_text(tool) || ran_instead.iter().any(|it| self.is_in_value(it)),
                Happening::Note { summary, .. } => self.is_in_text(summary),
                Happening::Unauthorised { claim, why } => self.is_in_any([claim, why]),
            }
    }

    fn is_in_decided(&self, decided: &Decided) -> bool {
        let ids = [
            &decided.approval_id,
            &decided.parent,
            &decided.grant,
            &decided.redeems,
            &decided.repeats,
        ];
        self.is_in_any([&decided.server, &decided.tool])
            || self.is_in_any(decided.rule.iter().chain(&decided.reason))
            || (decided.not_enforced.iter()).any(|it| self.is_in_any([&it.rule, &it.reason]))
            || self.is_in_value(&decided.args)
            || self.is_in_value(&decided.context)
            || ids.into_iter().flatten().any(|id| self.is(id))
    }
}
