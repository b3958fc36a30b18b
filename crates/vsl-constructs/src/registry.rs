//! Invariants, looked up by name.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use crate::{InvalidConstruct, Invariant};

/// Invariants by name, in the order registered. It only holds them: registering enforces nothing.
pub struct InvariantRegistry<I> {
    invariants: Vec<Invariant<I>>,
    positions: HashMap<String, usize>,
}

impl<I> InvariantRegistry<I> {
    /// An empty registry.
    pub fn new() -> Self {
        Self {
            invariants: Vec::new(),
            positions: HashMap::new(),
        }
    }

    /// Adds an invariant. Refuses a name that is taken, and keeps the first.
    pub fn register(&mut self, invariant: Invariant<I>) -> Result<(), InvalidConstruct> {
        match self.positions.entry(invariant.name().to_owned()) {
            Entry::Occupied(taken) => Err(InvalidConstruct::DuplicateRule(taken.key().clone())),
            Entry::Vacant(free) => {
                free.insert(self.invariants.len());
                self.invariants.push(invariant);
                Ok(())
            }
        }
    }

    /// The invariant of that name.
    pub fn get(&self, name: &str) -> Option<&Invariant<I>> {
        self.invariants.get(*self.positions.get(name)?)
    }

    /// All of them, in the order registered.
    pub fn invariants(&self) -> &[Invariant<I>] {
        &self.invariants
    }
}

// Deriving these would demand them of `I` too.
impl<I> Default for InvariantRegistry<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I> Clone for InvariantRegistry<I> {
    fn clone(&self) -> Self {
        Self {
            invariants: self.invariants.clone(),
            positions: self.positions.clone(),
        }
    }
}

impl<I> fmt::Debug for InvariantRegistry<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InvariantRegistry")
            .field(&self.invariants)
            .finish()
    }
}
