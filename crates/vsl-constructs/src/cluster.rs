//! A group of agents that is governed as one.

use crate::error::not_blank;
use crate::rules::Rules;
use crate::{ClusterKey, IdentityKey, InvalidConstruct, Invariant, PreNode};

/// A group of agents, with rules for every member's inputs of type `I`.
#[derive(Clone, Debug)]
pub struct Cluster<I> {
    name: String,
    members: Vec<IdentityKey>,
    rules: Rules<I>,
}

impl<I> Cluster<I> {
    /// A cluster with no rules. Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        members: impl IntoIterator<Item = IdentityKey>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("a cluster's name", name)?,
            members: members.into_iter().collect(),
            rules: Rules::new(),
        })
    }

    /// Adds a pre-node. Refuses a name that already means something else.
    pub fn with_pre_node(mut self, pre_node: PreNode<I>) -> Result<Self, InvalidConstruct> {
        self.rules.add_pre_node(pre_node)?;
        Ok(self)
    }

    /// Adds an invariant. Refuses a name that already means something else.
    pub fn with_invariant(mut self, invariant: Invariant<I>) -> Result<Self, InvalidConstruct> {
        self.rules.add_invariant(invariant)?;
        Ok(self)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key under which it is recorded.
    pub fn key(&self) -> ClusterKey {
        ClusterKey::derive(&self.members)
    }

    /// Its members, in the order given.
    pub fn members(&self) -> &[IdentityKey] {
        &self.members
    }

    /// Its pre-nodes, in the order added.
    pub fn pre_nodes(&self) -> &[PreNode<I>] {
        &self.rules.pre_nodes
    }

    /// Its invariants, in the order added.
    pub fn invariants(&self) -> &[Invariant<I>] {
        &self.rules.invariants
    }
}
