//! The reference VSL adapter, for plain async functions.
//!
//! ```
//! use vsl_adapter_plain::PlainAdapter;
//! use vsl_constructs::{Adapter, Gate, Invariant};
//!
//! async fn send_refund(amount: u32) -> String {
//!     format!("sent {amount}")
//! }
//!
//! # futures::executor::block_on(async {
//! let cap = Invariant::new("refund-cap", "Refunds are at most 1000.", |amount: &u32| {
//!     Ok(*amount <= 1000)
//! })?;
//! let gate = PlainAdapter::new().compile_invariant(cap);
//!
//! assert_eq!(gate.guard(500, send_refund).await?, "sent 500");
//!
//! let denial = gate.guard(5000, send_refund).await.unwrap_err();
//! assert_eq!(denial.rule(), "refund-cap");
//! # Ok::<(), vsl_constructs::BoxError>(())
//! # }).unwrap();
//! ```
//!
//! A gate judges one input and keeps nothing. For a record, halts that last, retries and deadlines,
//! use `vsl-governor`.

use std::fmt;

use vsl_constructs::{Adapter, Denial, Gate, Invariant, PreNode};

/// Compiles constructs into [`PlainGate`]s, which run on any executor.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct PlainAdapter;

impl PlainAdapter {
    /// The adapter. It has no settings.
    pub const fn new() -> Self {
        Self
    }
}

impl<I: Send + Sync> Adapter<I> for PlainAdapter {
    type Gate = PlainGate<I>;

    fn compile_pre_node(&self, pre_node: PreNode<I>) -> PlainGate<I> {
        PlainGate(Construct::PreNode(pre_node))
    }

    fn compile_invariant(&self, invariant: Invariant<I>) -> PlainGate<I> {
        PlainGate(Construct::Invariant(invariant))
    }
}

/// One pre-node or invariant, as a [`Gate`].
///
/// Allowing allocates nothing of its own: the only allocation is the boxed future of an async
/// monitor or rule. One that errs or panics denies.
pub struct PlainGate<I>(Construct<I>);

impl<I: Send + Sync> Gate<I> for PlainGate<I> {
    async fn check(&self, input: &I) -> Result<(), Denial> {
        match &self.0 {
            Construct::PreNode(pre_node) => match pre_node.measure(input).await {
                Ok(estimate) if estimate.is_sufficient(pre_node.threshold()) => Ok(()),
                Ok(estimate) => Err(Denial::insufficient_gamma(pre_node, estimate)),
                Err(cause) => Err(Denial::failed(pre_node.name(), cause)),
            },
            Construct::Invariant(invariant) => match invariant.check(input).await {
                Ok(true) => Ok(()),
                Ok(false) => Err(Denial::violation(invariant)),
                Err(cause) => Err(Denial::failed(invariant.name(), cause)),
            },
        }
    }

    async fn guard<A, F>(&self, input: I, action: A) -> Result<F::Output, Denial>
    where
        A: FnOnce(I) -> F + Send + 'static,
        F: Future<Output: Send> + Send + 'static,
    {
        self.check(&input).await?;
        Ok(action(input).await)
    }
}

// Written by hand, because deriving would require `I: Clone` and `I: Debug`.
impl<I> Clone for PlainGate<I> {
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Construct::PreNode(pre_node) => Construct::PreNode(pre_node.clone()),
            Construct::Invariant(invariant) => Construct::Invariant(invariant.clone()),
        })
    }
}

impl<I> fmt::Debug for PlainGate<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let construct: &dyn fmt::Debug = match &self.0 {
            Construct::PreNode(pre_node) => pre_node,
            Construct::Invariant(invariant) => invariant,
        };
        f.debug_tuple("PlainGate").field(construct).finish()
    }
}

enum Construct<I> {
    PreNode(PreNode<I>),
    Invariant(Invariant<I>),
}
