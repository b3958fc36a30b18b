//! The rules of one specification or cluster, in which every name means one thing.

use std::collections::{HashMap, HashSet};

use crate::{InvalidConstruct, Invariant, PreNode, TerminalState};

#[derive(Clone, Debug)]
pub(crate) struct Rules<I> {
    pub(crate) pre_nodes: Vec<PreNode<I>>,
    pub(crate) invariants: Vec<Invariant<I>>,
    names: HashSet<String>,
    terminal_states: HashMap<String, TerminalState>,
}

impl<I> Rules<I> {
    pub(crate) fn new() -> Self {
        Self {
            pre_nodes: Vec::new(),
            invariants: Vec::new(),
            names: HashSet::new(),
            terminal_states: HashMap::new(),
        }
    }

    pub(crate) fn add_pre_node(&mut self, pre_node: PreNode<I>) -> Result<(), InvalidConstruct> {
        self.claim(pre_node.name(), pre_node.fallback().terminal_state())?;
        self.pre_nodes.push(pre_node);
        Ok(())
    }

    pub(crate) fn add_invariant(
        &mut self,
        invariant: Invariant<I>,
    ) -> Result<(), InvalidConstruct> {
        self.claim(invariant.name(), invariant.terminal_state())?;
        self.invariants.push(invariant);
        Ok(())
    }

    fn claim(&mut self, name: &str, state: Option<&TerminalState>) -> Result<(), InvalidConstruct> {
        if !self.names.insert(name.to_owned()) {
            return Err(InvalidConstruct::DuplicateRule(name.to_owned()));
        }
        let Some(state) = state else { return Ok(()) };
        let name = state.name().to_owned();
        let known = self.terminal_states.entry(name.clone());
        if known.or_insert_with(|| state.clone()) != state {
            return Err(InvalidConstruct::ConflictingTerminalState(name));
        }
        Ok(())
    }
}
