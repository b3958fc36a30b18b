//! A rule as plain data: what goes on record, and all that the fold knows of it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_constructs::{HaltScope, TerminalState};
use vsl_limits::{Amount, BreakerConfig, LoopConfig, Window};

use super::keys::PRIVATE_KEY;
use super::kind::RuleKind as _;
use super::memory::RuleMemory;
use super::rule::Rule;
use crate::model::Field;
use crate::rules::approval::{Approval, Terms};
use crate::rules::breaker::Breaker;
use crate::rules::fact::{Fact, is_fact};
use crate::rules::limit::Limit;
use crate::rules::loops::Loop;

/// By name.
pub(crate) type RuleOutlines = BTreeMap<String, RuleOutline>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleOutline {
    /// The rule in words. For a rule built in code, this is all the text there is.
    pub(crate) definition: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) memory: Option<MemoryOutline>,
    /// A limit's maximum, if it is a plain number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) max: Option<Amount>,
    /// What an approval rule says of its people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) terms: Option<Terms>,
}

/// What a rule keeps between decisions. `basis` says what is counted and by what: the memory
/// passes to a new policy only while that stays the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum MemoryOutline {
    Limit {
        window: Window,
        basis: Vec<String>,
    },
    Breaker {
        config: BreakerConfig,
        basis: Vec<String>,
    },
    Loop {
        config: LoopConfig,
    },
}

impl RuleOutline {
    pub(crate) fn of(rule: &Rule, private: &[Field]) -> Self {
        let mut outline = Self {
            definition: definition(rule),
            memory: None,
            max: None,
            terms: Approval::terms_of(rule).cloned(),
        };
        if let Some(memory) = rule.kind.memory() {
            memory.outline(rule, private, &mut outline);
        }
        outline
    }

    /// The memory of the rule's kind.
    pub(crate) fn kind_memory(&self) -> Option<&'static dyn RuleMemory> {
        match self.memory {
            Some(MemoryOutline::Limit { .. }) => Limit::memory(),
            Some(MemoryOutline::Breaker { .. }) => Breaker::memory(),
            Some(MemoryOutline::Loop { .. }) => Loop::memory(),
            None => Fact::memory().filter(|_| is_fact(self)),
        }
    }

    /// Whether what the rule has counted still means the same to `next`.
    pub(crate) fn carries_over(&self, next: &Self, same_secret: bool) -> bool {
        let keys_hold = |basis: &[String]| {
            same_secret || !basis.iter().any(|part| part.starts_with(PRIVATE_KEY))
        };
        match &self.memory {
            Some(MemoryOutline::Limit { basis, .. }) => {
                self.memory == next.memory && keys_hold(basis)
            }
            Some(MemoryOutline::Breaker { basis, .. }) => {
                matches!(&next.memory, Some(MemoryOutline::Breaker { basis: new, .. }) if new == basis)
                    && keys_hold(basis)
            }
            Some(MemoryOutline::Loop { .. }) => {
                matches!(next.memory, Some(MemoryOutline::Loop { .. }))
            }
            None => false,
        }
    }

    /// No field on record says so, so this is read from the definition.
    pub(crate) fn is_host_rule(&self) -> bool {
        self.definition.contains("; host rule, version ")
    }

    /// The parts of the definition that say what the rule remembers, and of which calls.
    pub(crate) fn what_is_counted(&self) -> impl Iterator<Item = &str> {
        const KEYS: [&str; 5] = ["when ", "value ", "amount ", "by ", "text "];
        let mut parts = self.definition.split("; ");
        parts
            .next()
            .into_iter()
            .chain(parts.filter(|part| KEYS.iter().any(|key| part.starts_with(key))))
    }
}

/// Hashed for a rule built in code, so its wording is part of the format.
pub(crate) fn definition(rule: &Rule) -> String {
    let mut parts = vec![format!("{} on {}", rule.declare().name, rule.tools)];
    parts.extend(rule.cluster.iter().map(|it| format!("in cluster {it}")));
    parts.extend((rule.slots().iter()).map(|it| format!("{} {}", it.key, it.expression)));
    parts.extend(rule.kind.settings().describe().into_iter().flatten());
    parts.extend(rule.drift_class.iter().map(|it| format!("against {it}")));
    parts.extend(flag(rule.observed, "observed only"));
    parts.extend(rule.description.iter().map(|text| format!("\"{text}\"")));
    parts.join("; ")
}

pub(crate) fn flag(is_set: bool, text: &str) -> Option<String> {
    is_set.then(|| text.to_owned())
}

pub(crate) fn entering(state: &TerminalState) -> String {
    let scope = match state.halts() {
        HaltScope::Agent => "agent",
        HaltScope::Run => "run",
        HaltScope::Cluster => "cluster",
        HaltScope::All => "all",
    };
    format!("enters {} and halts {scope}", state.name())
}

pub(crate) fn in_seconds(duration: Duration) -> String {
    format!("{}s", duration.as_secs_f64())
}

pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
