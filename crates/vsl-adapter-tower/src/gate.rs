//! A gate before a service.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use tower_layer::Layer;
use tower_service::Service;
use vsl_constructs::{BoxFuture, Denial, Gate};

use crate::{GateError, take_ready};

/// Puts a [`Gate`] before a service whose requests are of type `R`.
///
/// The service must be `Clone`, since it is called only after the verdict has been awaited.
///
/// ```
/// # use std::convert::Infallible;
/// # use tower::{Layer, ServiceExt, service_fn};
/// # use vsl_adapter_plain::PlainAdapter;
/// # use vsl_adapter_tower::{GateError, GateLayer};
/// # use vsl_constructs::{Adapter, Invariant};
/// let cap = Invariant::new("refund-cap", "", |amount: &u32| Ok(*amount <= 1000))?;
/// let layer = GateLayer::new(PlainAdapter::new().compile_invariant(cap));
/// let refunds = layer.layer(service_fn(|amount| async move { Ok::<u32, Infallible>(amount) }));
///
/// let answer = futures::executor::block_on(refunds.oneshot(5000));
/// assert!(matches!(answer, Err(GateError::Denied(denial)) if denial.rule() == "refund-cap"));
/// # Ok::<(), vsl_constructs::InvalidConstruct>(())
/// ```
pub struct GateLayer<R> {
    admit: Arc<Admit<R>>,
}

/// Gives the request back only if it is allowed, so a denial leaves nothing to call a service with.
type Admit<R> = dyn Fn(R) -> BoxFuture<'static, Result<R, Denial>> + Send + Sync;

impl<R: Send + 'static> GateLayer<R> {
    /// Has `gate` judge each request.
    pub fn new(gate: impl Gate<R> + 'static) -> Self {
        let gate = Arc::new(gate);
        let admit: Arc<Admit<R>> = Arc::new(move |request| {
            let gate = Arc::clone(&gate);
            Box::pin(async move { gate.check(&request).await.map(|()| request) })
        });
        Self { admit }
    }

    /// Has `gate` judge what `input` makes of each request. This suits a request that is not
    /// `Sync`, as an HTTP request with a streaming body is not.
    pub fn with_input<I: Send + 'static>(
        gate: impl Gate<I> + 'static,
        input: impl Fn(&R) -> I + Send + Sync + 'static,
    ) -> Self {
        let gate = Arc::new(gate);
        let admit: Arc<Admit<R>> = Arc::new(move |request| {
            let (gate, input) = (Arc::clone(&gate), input(&request));
            Box::pin(async move { gate.check(&input).await.map(|()| request) })
        });
        Self { admit }
    }
}

impl<S, R> Layer<S> for GateLayer<R> {
    type Service = Gated<S, R>;

    fn layer(&self, inner: S) -> Gated<S, R> {
        Gated {
            inner,
            layer: self.clone(),
        }
    }
}

// Deriving these would demand them of `R` too.
impl<R> Clone for GateLayer<R> {
    fn clone(&self) -> Self {
        Self {
            admit: Arc::clone(&self.admit),
        }
    }
}

impl<R> fmt::Debug for GateLayer<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GateLayer").finish_non_exhaustive()
    }
}

/// The service `S` behind a [`GateLayer`]. It is ready when `S` is.
pub struct Gated<S, R> {
    pub(crate) inner: S,
    layer: GateLayer<R>,
}

impl<S, R> Service<R> for Gated<S, R>
where
    S: Service<R, Future: Send> + Clone + Send + 'static,
    R: Send + 'static,
{
    type Response = S::Response;
    type Error = GateError<S::Error>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.inner.poll_ready(context).map_err(GateError::Inner)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let mut inner = take_ready(&mut self.inner);
        let admitted = (self.layer.admit)(request);
        Box::pin(async move {
            let request = admitted.await.map_err(GateError::Denied)?;
            inner.call(request).await.map_err(GateError::Inner)
        })
    }
}

impl<S: Clone, R> Clone for Gated<S, R> {
    fn clone(&self) -> Self {
        self.layer.layer(self.inner.clone())
    }
}

impl<S: fmt::Debug, R> fmt::Debug for Gated<S, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gated").field(&self.inner).finish()
    }
}
