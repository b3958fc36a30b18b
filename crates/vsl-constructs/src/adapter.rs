//! The contract between the constructs and a framework.

use crate::{Denial, Invariant, PreNode};

/// Turns constructs over inputs of type `I` into the gates of one framework.
///
/// `vsl-conformance` checks an implementation against the contract on [`Gate`].
pub trait Adapter<I> {
    /// What both kinds of construct become.
    type Gate: Gate<I>;

    /// A gate that allows an input only when the pre-node's estimate for it is sufficient.
    fn compile_pre_node(&self, pre_node: PreNode<I>) -> Self::Gate;

    /// A gate that allows an input only when the invariant holds for it.
    fn compile_invariant(&self, invariant: Invariant<I>) -> Self::Gate;
}

/// Judges one input at a time, against one construct.
///
/// Each call runs the monitor or rule exactly once, and denies if that fails. A gate keeps nothing
/// between calls, writes no record, calls no intervention and never retries. Calls may overlap.
pub trait Gate<I>: Send + Sync {
    /// Judges `input`, and leaves it to the caller to act on the answer.
    fn check(&self, input: &I) -> impl Future<Output = Result<(), Denial>> + Send;

    /// Judges `input`, and only if it is allowed hands it to `action`.
    ///
    /// Calling `action` is already acting: it must not be called before the verdict, after a
    /// denial, or after the returned future is dropped.
    ///
    /// There is no default, because the order of judging and acting is what an adapter can get
    /// wrong. Send `action` down the path that the framework's real actions take, so that the
    /// conformance suite tests that path.
    fn guard<A, F>(
        &self,
        input: I,
        action: A,
    ) -> impl Future<Output = Result<F::Output, Denial>> + Send
    where
        A: FnOnce(I) -> F + Send + 'static,
        F: Future<Output: Send> + Send + 'static;
}
