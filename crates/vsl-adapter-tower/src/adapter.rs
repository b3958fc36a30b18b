//! Constructs as layers.

use std::convert::Infallible;
use std::fmt;
use std::future::poll_fn;
use std::task::{Context, Poll};

use tower_layer::Layer;
use tower_service::Service;
use vsl_adapter_plain::{PlainAdapter, PlainGate};
use vsl_constructs::{Adapter, BoxFuture, Denial, Gate, Invariant, PreNode};

use crate::{GateError, GateLayer, Gated};

/// Compiles constructs into [`TowerGate`]s.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct TowerAdapter;

impl TowerAdapter {
    /// The adapter. It has no settings.
    pub const fn new() -> Self {
        Self
    }
}

impl<I: Send + Sync + 'static> Adapter<I> for TowerAdapter {
    type Gate = TowerGate<I>;

    fn compile_pre_node(&self, pre_node: PreNode<I>) -> TowerGate<I> {
        TowerGate(PlainAdapter::new().compile_pre_node(pre_node))
    }

    fn compile_invariant(&self, invariant: Invariant<I>) -> TowerGate<I> {
        TowerGate(PlainAdapter::new().compile_invariant(invariant))
    }
}

/// One pre-node or invariant, as a [`Gate`] and as a [`Layer`] for services that take an `I`.
pub struct TowerGate<I>(PlainGate<I>);

impl<S, I: Send + Sync + 'static> Layer<S> for TowerGate<I> {
    type Service = Gated<S, I>;

    fn layer(&self, inner: S) -> Gated<S, I> {
        GateLayer::new(self.0.clone()).layer(inner)
    }
}

impl<I: Send + Sync + 'static> Gate<I> for TowerGate<I> {
    async fn check(&self, input: &I) -> Result<(), Denial> {
        self.0.check(input).await
    }

    async fn guard<A, F>(&self, input: I, action: A) -> Result<F::Output, Denial>
    where
        A: FnOnce(I) -> F + Send + 'static,
        F: Future<Output: Send> + Send + 'static,
    {
        let layer = GateLayer::borrowing(self.0.clone(), |(input, _): &(I, A)| input);
        let mut service = layer.layer(Act);
        poll_fn(|context| service.poll_ready(context))
            .await
            .map_err(denial)?;
        service.call((input, action)).await.map_err(denial)
    }
}

// Deriving these would demand them of `I` too.
impl<I> Clone for TowerGate<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I> fmt::Debug for TowerGate<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TowerGate").field(&self.0).finish()
    }
}

/// Calls an action. That travels in the request, since it runs once and a service must be `Clone`.
#[derive(Clone)]
struct Act;

impl<I, A, F> Service<(I, A)> for Act
where
    A: FnOnce(I) -> F,
    F: Future + Send + 'static,
{
    type Response = F::Output;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<F::Output, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, (input, action): (I, A)) -> Self::Future {
        let acting = action(input);
        Box::pin(async move { Ok(acting.await) })
    }
}

fn denial(GateError::Denied(denial): GateError<Infallible>) -> Denial {
    denial
}
