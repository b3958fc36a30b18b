//! A named set of rules, and its way from draft to active.

use crate::error::not_blank;
use crate::rules::Rules;
use crate::{Binding, InvalidConstruct, Invariant, PreNode};

/// A draft: rules over inputs of type `I`, which can still change.
///
/// [`bind`](Self::bind) fixes it, and only then can it be activated:
///
/// ```compile_fail,E0599
/// fn skip_binding(draft: vsl_constructs::Specification<()>) {
///     draft.activate();
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Specification<I> {
    name: String,
    version: String,
    rules: Rules<I>,
}

impl<I> Specification<I> {
    /// A draft with no rules. Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        version: impl Into<String>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("a specification's name", name)?,
            version: version.into(),
            rules: Rules::new(),
        })
    }

    /// Adds a pre-node and its terminal state. Refuses a name that already means something else.
    pub fn with_pre_node(mut self, pre_node: PreNode<I>) -> Result<Self, InvalidConstruct> {
        self.rules.add_pre_node(pre_node)?;
        Ok(self)
    }

    /// Adds an invariant and its terminal state. Refuses a name that already means something else.
    pub fn with_invariant(mut self, invariant: Invariant<I>) -> Result<Self, InvalidConstruct> {
        self.rules.add_invariant(invariant)?;
        Ok(self)
    }

    /// Fixes the rules: nothing can be added to what was proofed.
    pub fn bind(self, binding: Binding) -> BoundSpecification<I> {
        BoundSpecification {
            specification: self,
            binding,
        }
    }
}

/// A [`Specification`] with a verified [`Binding`], ready to be activated.
#[derive(Clone, Debug)]
pub struct BoundSpecification<I> {
    specification: Specification<I>,
    binding: Binding,
}

impl<I> BoundSpecification<I> {
    /// Makes it the kind of specification that a governor runs.
    pub fn activate(self) -> ActiveSpecification<I> {
        ActiveSpecification(self)
    }
}

/// A specification that was proofed, bound and activated.
#[derive(Clone, Debug)]
pub struct ActiveSpecification<I>(BoundSpecification<I>);

impl<I> ActiveSpecification<I> {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.specification.name
    }

    /// Its version. It may be empty.
    pub fn version(&self) -> &str {
        &self.0.specification.version
    }

    /// Its pre-nodes, in the order added.
    pub fn pre_nodes(&self) -> &[PreNode<I>] {
        &self.0.specification.rules.pre_nodes
    }

    /// Its invariants, in the order added.
    pub fn invariants(&self) -> &[Invariant<I>] {
        &self.0.specification.rules.invariants
    }

    /// Its binding.
    pub fn binding(&self) -> &Binding {
        &self.0.binding
    }
}
