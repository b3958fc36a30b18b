//! The rules for one tool, found once, so that rules for other tools cost a decision nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::kind::Phase;
use super::rule::Rule;
use crate::expression::Expression;
use crate::model::Field;
use crate::rules::approval::Approval;

/// What a policy has to do for one tool.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) listed: bool,
    pub(crate) rules: Vec<Arc<Rule>>,
    pub(crate) has_host_rules: bool,
    /// The expressions, any of which may want paths resolved.
    pub(crate) expressions: Vec<Expression>,
    /// The fields that are read again with the outcome or that an approval remembers, and so must
    /// be stored whole.
    pub(crate) kept: Vec<Field>,
    /// Each list of fields that an approval of this tool may ignore, the empty one included.
    pub(crate) ignores: BTreeSet<Vec<Field>>,
}

impl Plan {
    pub(crate) fn new(listed: bool, rules: Vec<Arc<Rule>>) -> Self {
        let slots = || rules.iter().flat_map(|rule| rule.slots());
        let late = slots().filter(|slot| slot.phase == Phase::Outcome);
        let ignores = rules.iter().filter_map(|rule| rule.declare().ignores);
        let terms = rules.iter().filter_map(|rule| Approval::terms_of(rule));
        let user = Field::user();
        let remembered = (terms.filter_map(|it| it.remember.as_ref()))
            .flat_map(|fields| fields.iter().chain([&user]));
        Self {
            listed,
            has_host_rules: rules.iter().any(|rule| rule.declare().host.is_some()),
            expressions: slots().map(|slot| slot.expression.clone()).collect(),
            kept: late
                .flat_map(|slot| slot.expression.reads())
                .chain(remembered)
                .cloned()
                .collect(),
            ignores: ignores.map(<[Field]>::to_vec).chain([Vec::new()]).collect(),
            rules,
        }
    }

    /// The rules for an agent in `cluster`, which is empty for an agent in none.
    pub(crate) fn rules_for<'a>(&'a self, cluster: &'a str) -> impl Iterator<Item = &'a Rule> {
        let applies = move |rule: &&Rule| rule.cluster.as_deref().is_none_or(|own| own == cluster);
        self.rules.iter().map(|rule| &**rule).filter(applies)
    }
}
