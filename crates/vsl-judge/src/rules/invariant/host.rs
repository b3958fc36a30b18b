//! An invariant that is the embedding program's own code.

use vsl_constructs::Invariant;

use crate::model::Action;
use crate::rules::{
    Again, Declaration, HostAnswer, HostRule, Judged, Kind, ProposedEffects, Rule, RuleInput,
    RuleKind, RuleMemory, Stop, entering,
};

#[derive(Clone, Debug)]
pub(crate) struct HostInvariant {
    invariant: Invariant<Action>,
    version: String,
}

impl Rule {
    /// A host rule: the invariant's closure runs before the ledger is locked, and its answer is
    /// recorded. `version` stands for the closure on record, so change the two together.
    pub fn invariant(invariant: Invariant<Action>, version: impl Into<String>) -> Self {
        let [name, description] = [invariant.name(), invariant.description()].map(str::to_owned);
        let version = version.into();
        let kind = Kind::HostInvariant(HostInvariant { invariant, version });
        Self::new(name, kind).description(description)
    }
}

impl RuleKind for HostInvariant {
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            invariant,
            version: _,
        } = self;
        Declaration {
            host: Some(HostRule::Invariant(invariant.clone())),
            ..Declaration::new("invariant", Vec::new())
        }
    }

    fn describe(&self) -> Vec<Option<String>> {
        let version = format!("host rule, version {}", self.version);
        vec![Some(version), self.invariant.terminal_state().map(entering)]
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(&self, rule: &Rule, input: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let otherwise = || "the invariant does not hold".to_owned();
        let holds = *input.seen.answer(&rule.name)? == HostAnswer::Holds(true);
        Ok((!holds).then(|| Stop::violation(rule, otherwise, self.invariant.terminal_state())))
    }

    fn judge_again<'r>(&self, _: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        Ok(again.stop)
    }
}
