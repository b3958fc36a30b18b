//! The rules of one specification or cluster, in which every name means one thing.

use std::collections::HashSet;
use std::fmt;

use crate::{InvalidConstruct, Invariant, PreNode, TerminalState};

pub(crate) struct Rules<I> {
    pre_nodes: Vec<PreNode<I>>,
    invariants: Vec<Invariant<I>>,
    names: HashSet<String>,
    terminal_states: Vec<TerminalState>,
}

impl<I> Rules<I> {
    pub(crate) fn new() -> Self {
        Self {
            pre_nodes: Vec::new(),
            invariants: Vec::new(),
            names: HashSet::new(),
            terminal_states: Vec::new(),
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

    fn add_terminal_state(&mut self, state: TerminalState) -> Result<(), InvalidConstruct> {
        match self
            .terminal_states
            .iter()
            .find(|known| known.name() == state.name())
        {
            None => self.terminal_states.push(state),
            Some(known) if *known == state => {}
            Some(_) => {
                return Err(InvalidConstruct::ConflictingTerminalState(
                    state.name().to_owned(),
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn pre_nodes(&self) -> &[PreNode<I>] {
        &self.pre_nodes
    }

    pub(crate) fn invariants(&self) -> &[Invariant<I>] {
        &self.invariants
    }

    fn claim(&mut self, name: &str, state: Option<&TerminalState>) -> Result<(), InvalidConstruct> {
        if !self.names.insert(name.to_owned()) {
            return Err(InvalidConstruct::DuplicateRule(name.to_owned()));
        }
        state.map_or(Ok(()), |state| self.add_terminal_state(state.clone()))
    }
}

impl<I> Clone for Rules<I> {
    fn clone(&self) -> Self {
        Self {
            pre_nodes: self.pre_nodes.clone(),
            invariants: self.invariants.clone(),
            names: self.names.clone(),
            terminal_states: self.terminal_states.clone(),
        }
    }
}

impl<I> fmt::Debug for Rules<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(&self.pre_nodes)
            .entries(&self.invariants)
            .finish()
    }
}
