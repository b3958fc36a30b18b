//! Finds a policy's rules by name and by tool, and its clusters by member.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use vsl_constructs::ClusterKey;

use super::Policy;
use super::builder::PolicyBuilder;
use crate::expression::Expression;
use crate::model::RESERVED;
use crate::rules::{Plan, Rule};

/// Agents choose tool names, so the cache is emptied when it reaches this many.
const MAX_CACHED_TOOLS: usize = 1024;

/// After `vsl:`, the tools that stand for what a proxy relays besides tool calls. Under a policy
/// that does not name one, it needs no listing, and is still recorded and stopped by a halt.
const RELAYED: &[&str] = &["resource", "prompt", "request"];

#[derive(Debug)]
pub(crate) struct Membership {
    pub(crate) name: String,
    pub(crate) key: ClusterKey,
}

#[derive(Debug)]
pub(crate) struct Index {
    rules: Vec<Arc<Rule>>,
    by_name: BTreeMap<String, Arc<Rule>>,
    plans: RwLock<BTreeMap<String, Arc<Plan>>>,
    clusters: BTreeMap<String, Arc<Membership>>,
}

impl Index {
    pub(crate) fn of(policy: &PolicyBuilder) -> Self {
        let mut clusters = BTreeMap::new();
        for (name, members) in &policy.clusters {
            let cluster = Arc::new(Membership {
                name: name.clone(),
                key: ClusterKey::derive(members),
            });
            clusters.extend(
                members
                    .iter()
                    .map(|member| (member.clone(), Arc::clone(&cluster))),
            );
        }
        let rules: Vec<_> = policy.rules.iter().cloned().map(Arc::new).collect();
        let by_name = rules
            .iter()
            .map(|rule| (rule.name.clone(), Arc::clone(rule)))
            .collect();
        Self {
            rules,
            by_name,
            plans: RwLock::default(),
            clusters,
        }
    }
}

impl Policy {
    pub(crate) fn plan(&self, tool: &str) -> Arc<Plan> {
        let index = &self.0.index;
        if let Some(plan) = index
            .plans
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(tool)
        {
            return Arc::clone(plan);
        }
        let relayed = (tool.strip_prefix(RESERVED))
            .filter(|bare| RELAYED.contains(bare) && !self.coverage(tool).is_named());
        // A pattern that would match without the prefix too was written for real tools.
        let applies = |rule: &&Arc<Rule>| {
            rule.tools.contains(tool) && !relayed.is_some_and(|bare| rule.tools.contains(bare))
        };
        let rules = index.rules.iter().filter(applies).cloned().collect();
        let listed = relayed.is_some() || self.parts().allow.contains(tool);
        let plan = Arc::new(Plan::new(listed, rules));
        let mut plans = index.plans.write().unwrap_or_else(PoisonError::into_inner);
        if plans.len() >= MAX_CACHED_TOOLS {
            plans.clear();
        }
        plans.insert(tool.to_owned(), Arc::clone(&plan));
        plan
    }

    /// Whether judging a call of `tool` may need paths resolved, which blocks.
    #[doc(hidden)]
    pub fn may_resolve_paths(&self, tool: &str) -> bool {
        (self.plan(tool).expressions.iter()).any(Expression::may_have_paths)
    }

    pub(crate) fn rules_by_name(&self) -> &BTreeMap<String, Arc<Rule>> {
        &self.0.index.by_name
    }

    pub(crate) fn rule(&self, name: &str) -> Option<&Rule> {
        self.0.index.by_name.get(name).map(|rule| &**rule)
    }

    /// Empty for an agent in none.
    pub(crate) fn cluster_name(&self, agent: &str) -> &str {
        self.cluster_of(agent).map_or("", |cluster| &cluster.name)
    }

    pub(crate) fn cluster_of(&self, agent: &str) -> Option<&Membership> {
        self.0.index.clusters.get(agent).map(|cluster| &**cluster)
    }
}
