//! A group of agents that is governed as one.

mod descriptions;

use std::collections::HashSet;
use std::fmt;

pub use descriptions::{ClusterInadmissibleState, ClusterPreNode};

use crate::error::not_blank;
use crate::rules::Rules;
use crate::{ClusterKey, IdentityKey, InvalidConstruct, Invariant, PreNode};

/// A group of agents, with rules for every member's inputs of type `I`.
///
/// Its [`PreNode`]s and [`Invariant`]s judge. Its [`ClusterPreNode`]s and
/// [`ClusterInadmissibleState`]s only describe.
pub struct Cluster<I> {
    name: String,
    key: ClusterKey,
    members: Vec<IdentityKey>,
    rules: Rules<I>,
    described_pre_nodes: Vec<ClusterPreNode>,
    inadmissible_states: Vec<ClusterInadmissibleState>,
}

impl<I> Cluster<I> {
    /// A cluster whose key is derived from its members. Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        members: impl IntoIterator<Item = IdentityKey>,
    ) -> Result<Self, InvalidConstruct> {
        let members: Vec<_> = members.into_iter().collect();
        Ok(Self {
            name: not_blank("a cluster's name", name)?,
            key: ClusterKey::derive(&members),
            members,
            rules: Rules::new(),
            described_pre_nodes: Vec::new(),
            inadmissible_states: Vec::new(),
        })
    }

    /// Uses the key of a wider group. Refuses one that leaves out a member.
    pub fn with_key(mut self, key: ClusterKey) -> Result<Self, InvalidConstruct> {
        let covered: HashSet<&str> = key.members().iter().map(String::as_str).collect();
        if let Some(member) = self
            .members
            .iter()
            .find(|member| !covered.contains(member.as_str()))
        {
            return Err(InvalidConstruct::MemberNotInKey(member.to_string()));
        }
        self.key = key;
        Ok(self)
    }

    /// Adds a member, and derives the key anew from the members.
    #[must_use]
    pub fn with_member(mut self, member: IdentityKey) -> Self {
        self.members.push(member);
        self.key = ClusterKey::derive(&self.members);
        self
    }

    /// Adds a pre-node that judges. Refuses a name that already means something else.
    pub fn with_pre_node(mut self, pre_node: PreNode<I>) -> Result<Self, InvalidConstruct> {
        self.rules.add_pre_node(pre_node)?;
        Ok(self)
    }

    /// Adds an invariant. Refuses a name that already means something else.
    pub fn with_invariant(mut self, invariant: Invariant<I>) -> Result<Self, InvalidConstruct> {
        self.rules.add_invariant(invariant)?;
        Ok(self)
    }

    /// Adds the description of a pre-node.
    #[must_use]
    pub fn with_described_pre_node(mut self, pre_node: ClusterPreNode) -> Self {
        self.described_pre_nodes.push(pre_node);
        self
    }

    /// Adds the description of a state to keep out of.
    #[must_use]
    pub fn with_inadmissible_state(mut self, state: ClusterInadmissibleState) -> Self {
        self.inadmissible_states.push(state);
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key under which it is recorded.
    pub fn key(&self) -> &ClusterKey {
        &self.key
    }

    /// Its members, in the order given.
    pub fn members(&self) -> &[IdentityKey] {
        &self.members
    }

    /// The pre-nodes that judge, in the order added.
    pub fn pre_nodes(&self) -> &[PreNode<I>] {
        self.rules.pre_nodes()
    }

    /// Its invariants, in the order added.
    pub fn invariants(&self) -> &[Invariant<I>] {
        self.rules.invariants()
    }

    /// The pre-nodes that are only described.
    pub fn described_pre_nodes(&self) -> &[ClusterPreNode] {
        &self.described_pre_nodes
    }

    /// The states to keep out of.
    pub fn inadmissible_states(&self) -> &[ClusterInadmissibleState] {
        &self.inadmissible_states
    }
}

// Deriving these would demand them of `I` too.
impl<I> Clone for Cluster<I> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            key: self.key.clone(),
            members: self.members.clone(),
            rules: self.rules.clone(),
            described_pre_nodes: self.described_pre_nodes.clone(),
            inadmissible_states: self.inadmissible_states.clone(),
        }
    }
}

impl<I> fmt::Debug for Cluster<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("name", &self.name)
            .field("members", &self.members)
            .field("rules", &self.rules)
            .finish_non_exhaustive()
    }
}
