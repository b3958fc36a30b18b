//! A named rule, and which actions it applies to.

use super::kind::{Declaration, OnRecord, Phase, Slot};
use super::outcome::OutcomeUse;
use crate::expression::Expression;
use crate::model::{Field, Tools};
use crate::rules::Kind;

/// One rule of a policy. It applies to every action until it is narrowed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) tools: Tools,
    pub(crate) when: Option<Expression>,
    pub(crate) cluster: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) drift_class: Option<String>,
    pub(crate) observed: bool,
}

impl Rule {
    /// Applies the rule only to these tools.
    pub fn tools(self, tools: Tools) -> Self {
        Self { tools, ..self }
    }

    /// Applies the rule only when this is true.
    pub fn when(self, when: Expression) -> Self {
        Self {
            when: Some(when),
            ..self
        }
    }

    /// Applies the rule only to the members of a cluster.
    pub fn in_cluster(self, cluster: impl Into<String>) -> Self {
        Self {
            cluster: Some(cluster.into()),
            ..self
        }
    }

    /// What the agent is told when the rule stops it.
    pub fn description(self, description: impl Into<String>) -> Self {
        let description = Some(description.into()).filter(|text| !text.trim().is_empty());
        Self {
            description,
            ..self
        }
    }

    /// Names the drift class that the rule guards against.
    pub fn drift_class(self, code: impl Into<String>) -> Self {
        Self {
            drift_class: Some(code.into()),
            ..self
        }
    }

    /// Records the verdict that the rule would give, without enforcing it.
    pub fn observe(self) -> Self {
        Self {
            observed: true,
            ..self
        }
    }

    pub(crate) fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            tools: Tools::all(),
            when: None,
            cluster: None,
            description: None,
            drift_class: None,
            observed: false,
        }
    }

    pub(crate) fn declare(&self) -> Declaration<'_> {
        self.kind.settings().declare()
    }

    /// Each of its expressions, `when` first.
    pub(crate) fn slots(&self) -> Vec<Slot<'_>> {
        let when = Slot::each("when", &self.when, Phase::Verdict, OnRecord::No);
        [when, self.declare().expressions].concat()
    }

    /// The expressions by whose values it counts.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Expression> {
        let slots = self.declare().expressions.into_iter();
        slots
            .filter(|slot| slot.on_record == OnRecord::Key)
            .map(|slot| slot.expression)
    }

    pub(crate) fn outcome_use(&self) -> Option<OutcomeUse> {
        self.kind.memory().map(|memory| memory.outcome_use(self))
    }

    /// Whether it takes anything from a tool's result.
    pub(crate) fn reads_result(&self) -> bool {
        self.outcome_use().is_some_and(|it| it.digests_result)
            || self
                .slots()
                .iter()
                .any(|slot| slot.expression.reads_variable("result"))
    }
}

/// Refuses a field that lies in none of the variables `roots`.
pub(crate) fn check_beneath(key: &str, fields: &[Field], roots: &[&str]) -> Result<(), String> {
    match fields.iter().find(|field| !roots.contains(&field.root())) {
        Some(field) => Err(format!(
            "`{key}` names `{field}`, which is not in {}",
            roots.join(" or ")
        )),
        None => Ok(()),
    }
}
