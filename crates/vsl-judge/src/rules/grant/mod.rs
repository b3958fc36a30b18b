//! `[[grant]]`: an agent must hold a live grant for the tool. Orders give and revoke grants.

mod memory;
mod status;
mod terms;

pub(crate) use self::memory::Grants;
pub use self::status::Grant;
pub(crate) use self::status::grant_rows;
pub use self::terms::Revoked;
pub(crate) use self::terms::{GrantTerms, HeldGrant};
use super::Kind;
use super::common::{
    Again, Consequence, Declaration, Judged, ProposedEffects, Rule, RuleInput, RuleKind,
    RuleMemory, Stop,
};
use crate::model::Action;

#[derive(Clone, Debug)]
pub(crate) struct GrantRequired;

impl Rule {
    /// A rule that denies an agent who holds no live grant for the tool.
    pub fn grant(name: impl Into<String>) -> Self {
        Self::new(name, Kind::GrantRequired(GrantRequired))
    }
}

impl RuleKind for GrantRequired {
    /// No decision and no policy changes a grant.
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        Declaration::new("grant", Vec::new())
    }

    fn describe(&self) -> Vec<Option<String>> {
        Vec::new()
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        proposed: &mut ProposedEffects,
    ) -> Judged<'_> {
        let Action { agent, tool, .. } = input.bindings.action;
        proposed.effects.grant = input.grants.covering(agent, tool, input.bindings.now);
        Ok(proposed.effects.grant.is_none().then(|| {
            let detail = format!("{agent} holds no live grant for {tool:?}");
            Stop::with_detail(rule, detail, Consequence::None)
        }))
    }

    fn judge_again<'r>(&self, _: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        Ok(again.stop)
    }
}
