//! A pre-node that is the embedding program's own code, and that may intervene.

use vsl_constructs::PreNode;
use vsl_metrics::GammaEstimate;

use crate::model::Action;
use crate::rules::{
    Again, Consequence, Declaration, HostAnswer, HostRule, Judged, Kind, ProposedEffects, Rule,
    RuleInput, RuleKind, RuleMemory, Stop, entering,
};

#[derive(Clone, Debug)]
pub(crate) struct HostPreNode {
    pre_node: PreNode<Action>,
    version: String,
}

impl Rule {
    /// A host rule, like [`Rule::invariant`], whose Fallback runs when Gamma is insufficient.
    pub fn pre_node(pre_node: PreNode<Action>, version: impl Into<String>) -> Self {
        let [name, description] = [pre_node.name(), pre_node.description()].map(str::to_owned);
        let version = version.into();
        let kind = Kind::HostPreNode(HostPreNode { pre_node, version });
        Self::new(name, kind).description(description)
    }
}

impl RuleKind for HostPreNode {
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            pre_node,
            version: _,
        } = self;
        Declaration {
            host: Some(HostRule::PreNode(pre_node.clone())),
            ..Declaration::new("pre_node", Vec::new())
        }
    }

    fn describe(&self) -> Vec<Option<String>> {
        let Self { pre_node, version } = self;
        let fallback = pre_node.fallback();
        let (retries, factor) = (fallback.max_retries(), fallback.delta_factor());
        vec![
            Some(format!("host rule, version {version}")),
            Some(format!("threshold {}", pre_node.threshold().get())),
            pre_node
                .has_intervention()
                .then(|| format!("{retries} retries, delta factor {factor}")),
            fallback.terminal_state().map(entering),
        ]
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(&self, rule: &Rule, input: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let pre_node = &self.pre_node;
        let HostAnswer::Gamma { estimate, error } = *input.seen.answer(&rule.name)? else {
            return Err("the monitor gave no estimate".to_owned());
        };
        let estimate = GammaEstimate::new(estimate).with_error(error);
        if estimate.is_sufficient(pre_node.threshold()) {
            return Ok(None);
        }
        let (fallback, retries) = (pre_node.fallback(), input.seen.retries(&rule.name));
        let mut detail = super::insufficient(&estimate, pre_node.threshold());
        if pre_node.has_intervention() && retries < fallback.max_retries() && input.may_intervene {
            let consequence = Consequence::Intervene(pre_node);
            return Ok(Some(Stop::with_detail(rule, detail, consequence)));
        }
        if retries > 0 {
            detail = format!("{detail}, after {retries} interventions");
        }
        let halt = fallback.terminal_state().map(Consequence::Enter);
        Ok(Some(Stop {
            exhausted: retries > 0,
            ..Stop::with_detail(rule, detail, halt.unwrap_or(Consequence::None))
        }))
    }

    fn judge_again<'r>(&self, _: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        Ok(again.stop)
    }
}
