//! A named set of rules, and its way from draft to active.

use std::fmt;
use std::sync::Arc;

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
            specification: Arc::new(self),
            binding,
        }
    }
}

/// A [`Specification`] with a verified [`Binding`], ready to be activated.
pub struct BoundSpecification<I> {
    specification: Arc<Specification<I>>,
    binding: Binding,
}

impl<I> BoundSpecification<I> {
    /// Makes it the kind of specification that a governor runs.
    pub fn activate(self) -> ActiveSpecification<I> {
        ActiveSpecification(self)
    }
}

/// A specification that was proofed, bound and activated. Clones share the rules.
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
        self.0.specification.rules.pre_nodes()
    }

    /// Its invariants, in the order added.
    pub fn invariants(&self) -> &[Invariant<I>] {
        self.0.specification.rules.invariants()
    }

    /// Its binding.
    pub fn binding(&self) -> &Binding {
        &self.0.binding
    }
}

// Written by hand, because deriving would require `I: Clone` and `I: Debug`.
impl<I> Clone for Specification<I> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            version: self.version.clone(),
            rules: self.rules.clone(),
        }
    }
}

impl<I> Clone for BoundSpecification<I> {
    fn clone(&self) -> Self {
        Self {
            specification: Arc::clone(&self.specification),
            binding: self.binding.clone(),
        }
    }
}

impl<I> Clone for ActiveSpecification<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I> fmt::Debug for Specification<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Specification")
            .field("name", &self.name)
            .field("version", &self.version)
            .field("rules", &self.rules)
            .finish()
    }
}

impl<I> fmt::Debug for BoundSpecification<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoundSpecification")
            .field("specification", &self.specification)
            .field("binding", &self.binding)
            .finish()
    }
}

impl<I> fmt::Debug for ActiveSpecification<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ActiveSpecification").field(&self.0).finish()
    }
}
