//! The governor before a service.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use tower_layer::Layer;
use tower_service::Service;
use vsl_constructs::BoxFuture;
use vsl_governor::{Action, Decider, Decision, Outcome, Permit};

use crate::{GovernorError, take_ready};

/// Puts a [`Decider`], such as the governor, before a service from `R` to `Result<T, E>`.
///
/// Each request is decided, then served if it is allowed, and its result is released only once its
/// outcome is on record. If the call is dropped after the allow, or the service panics, no outcome
/// is recorded and the action stays charged.
///
/// The service must be `Clone`, since it is called only after the verdict has been awaited.
pub struct GovernorLayer<R, T, E> {
    decider: Arc<dyn Decider>,
    action: Arc<ActionOf<R>>,
    on_allow: Arc<OnAllow<R>>,
    pub(crate) outcome: Option<Arc<OutcomeOf<T, E>>>,
}

type ActionOf<R> = dyn Fn(&R) -> Action + Send + Sync;
type OnAllow<R> = dyn Fn(&mut R, Decision) + Send + Sync;
type OutcomeOf<T, E> = dyn Fn(&Result<T, E>) -> Outcome + Send + Sync;

impl<R, T, E> GovernorLayer<R, T, E> {
    /// Asks `decider` about what `action` makes of each request.
    ///
    /// `action` must read the request as the service will. For one that it cannot read, return an
    /// action whose arguments are `null`: that is denied, on record, as `vsl:malformed`.
    pub fn new(
        decider: Arc<dyn Decider>,
        action: impl Fn(&R) -> Action + Send + Sync + 'static,
    ) -> Self {
        Self {
            decider,
            action: Arc::new(action),
            on_allow: Arc::new(|_, _| {}),
            outcome: None,
        }
    }

    /// Sets what is reported for each result. Unless set, `Ok` is a success and `Err` a failure,
    /// and rules get no `result` to read.
    #[must_use]
    pub fn outcome(
        self,
        outcome: impl Fn(&Result<T, E>) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self {
            outcome: Some(Arc::new(outcome)),
            ..self
        }
    }

    /// Lets `attach` put each allow on its request, for a service that needs the decision's advice,
    /// or its id as the parent of further actions. It must not change what was judged.
    #[must_use]
    pub fn on_allow(self, attach: impl Fn(&mut R, Decision) + Send + Sync + 'static) -> Self {
        Self {
            on_allow: Arc::new(attach),
            ..self
        }
    }

    /// The only call of the inner service. Its result is released once its outcome is on record.
    async fn serve(
        &self,
        permit: Permit,
        mut inner: impl Service<R, Response = T, Error = E>,
        mut request: R,
    ) -> Result<T, GovernorError<E>> {
        (self.on_allow)(&mut request, permit.decision().clone());
        let result = inner.call(request).await;
        let outcome = match &self.outcome {
            Some(outcome) => outcome(&result),
            None if result.is_ok() => Outcome::success(),
            None => Outcome::failure(),
        };
        let decision_id = permit.id().to_owned();
        let reported = permit.report(outcome).await;
        reported.map_err(|cause| GovernorError::Withheld { decision_id, cause })?;
        result.map_err(GovernorError::Inner)
    }
}

impl<S: Service<R, Response = T, Error = E>, R, T, E> Layer<S> for GovernorLayer<R, T, E> {
    type Service = Governed<S, R>;

    fn layer(&self, inner: S) -> Governed<S, R> {
        Governed {
            inner,
            layer: self.clone(),
        }
    }
}

// Deriving these would demand them of `R`, `T` and `E` too.
impl<R, T, E> Clone for GovernorLayer<R, T, E> {
    fn clone(&self) -> Self {
        Self {
            decider: Arc::clone(&self.decider),
            action: Arc::clone(&self.action),
            on_allow: Arc::clone(&self.on_allow),
            outcome: self.outcome.clone(),
        }
    }
}

impl<R, T, E> fmt::Debug for GovernorLayer<R, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GovernorLayer").field(&self.decider).finish()
    }
}

/// The service `S` behind a [`GovernorLayer`]. It is ready when `S` is, so nothing is decided or
/// charged while `S` pushes back.
pub struct Governed<S: Service<R>, R> {
    pub(crate) inner: S,
    layer: GovernorLayer<R, S::Response, S::Error>,
}

impl<S, R> Service<R> for Governed<S, R>
where
    S: Service<R, Response: Send, Error: Send, Future: Send> + Clone + Send + 'static,
    R: Send + 'static,
{
    type Response = S::Response;
    type Error = GovernorError<S::Error>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.inner.poll_ready(context).map_err(GovernorError::Inner)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let inner = take_ready(&mut self.inner);
        let layer = self.layer.clone();
        Box::pin(async move {
            let action = (layer.action)(&request);
            let permit = layer
                .decider
                .decide(action)
                .await
                .map_err(GovernorError::Denied)?;
            layer.serve(permit, inner, request).await
        })
    }
}

impl<S: Service<R> + Clone, R> Clone for Governed<S, R> {
    fn clone(&self) -> Self {
        self.layer.layer(self.inner.clone())
    }
}

impl<S: Service<R> + fmt::Debug, R> fmt::Debug for Governed<S, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Governed").field(&self.inner).finish()
    }
}
