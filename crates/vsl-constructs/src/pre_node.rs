//! A check of Gamma before the system commits to an action.

use std::fmt;
use std::sync::Arc;

use crate::callback::Callback;
use crate::error::not_blank;
use crate::{BoxError, BoxFuture, Fallback, GammaEstimate, GammaThreshold, InvalidConstruct};

/// Measures Gamma for an input of type `I`, before the action. Clones share the monitor.
///
/// A gate measures once. Only the governor calls the intervention and follows the [`Fallback`].
pub struct PreNode<I> {
    name: Arc<str>,
    description: Arc<str>,
    monitor: Callback<I, (), GammaEstimate>,
    threshold: GammaThreshold,
    intervention: Option<Callback<I, f64, bool>>,
    fallback: Fallback,
}

impl<I> PreNode<I> {
    /// A pre-node with the default threshold and fallback. Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        monitor: impl Fn(&I) -> Result<GammaEstimate, BoxError> + Send + Sync + 'static,
    ) -> Result<Self, InvalidConstruct> {
        let monitor = Callback::Plain(Arc::new(move |input, ()| monitor(input)));
        Self::from_callback(name.into(), description.into(), monitor)
    }

    /// As [`new`](Self::new), for a monitor that awaits: `|input| Box::pin(async move { .. })`.
    /// Its future may borrow the input.
    pub fn new_async(
        name: impl Into<String>,
        description: impl Into<String>,
        monitor: impl Fn(&I) -> BoxFuture<'_, Result<GammaEstimate, BoxError>> + Send + Sync + 'static,
    ) -> Result<Self, InvalidConstruct> {
        let monitor = Callback::Async(Arc::new(move |input, ()| monitor(input)));
        Self::from_callback(name.into(), description.into(), monitor)
    }

    /// Sets the value that Gamma has to exceed.
    #[must_use]
    pub fn with_threshold(mut self, threshold: GammaThreshold) -> Self {
        self.threshold = threshold;
        self
    }

    /// Sets what to try when Gamma is insufficient. It gets the input and the fallback's
    /// [delta](Fallback::delta), and returns `Ok(false)` when it could do nothing.
    #[must_use]
    pub fn with_intervention(
        mut self,
        intervention: impl Fn(&I, f64) -> Result<bool, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.intervention = Some(Callback::Plain(Arc::new(intervention)));
        self
    }

    /// As [`with_intervention`](Self::with_intervention), for one that awaits.
    #[must_use]
    pub fn with_async_intervention(
        mut self,
        intervention: impl Fn(&I, f64) -> BoxFuture<'_, Result<bool, BoxError>> + Send + Sync + 'static,
    ) -> Self {
        self.intervention = Some(Callback::Async(Arc::new(intervention)));
        self
    }

    /// Sets how often to intervene, and what happens when that does not help.
    #[must_use]
    pub fn with_fallback(mut self, fallback: Fallback) -> Self {
        self.fallback = fallback;
        self
    }

    /// Runs the monitor once. A panic comes back as an error.
    pub fn measure(&self, input: &I) -> impl Future<Output = Result<GammaEstimate, BoxError>> + Send
    where
        I: Sync,
    {
        self.monitor.call(input, ())
    }

    /// Runs the intervention once. `Ok(false)` means that it could do nothing, or that there is
    /// none. A panic comes back as an error.
    pub async fn intervene(&self, input: &I, delta: f64) -> Result<bool, BoxError>
    where
        I: Sync,
    {
        match &self.intervention {
            Some(intervention) => intervention.call(input, delta).await,
            None => Ok(false),
        }
    }

    /// The name that denials and records give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is measured, in words. It may be empty.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The value that Gamma has to exceed.
    pub fn threshold(&self) -> GammaThreshold {
        self.threshold
    }

    /// What the governor does when Gamma is insufficient.
    pub fn fallback(&self) -> &Fallback {
        &self.fallback
    }

    /// Whether there is an intervention to call.
    pub fn has_intervention(&self) -> bool {
        self.intervention.is_some()
    }

    fn from_callback(
        name: String,
        description: String,
        monitor: Callback<I, (), GammaEstimate>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("a pre-node's name", name)?.into(),
            description: description.into(),
            monitor,
            threshold: GammaThreshold::DEFAULT,
            intervention: None,
            fallback: Fallback::default(),
        })
    }
}

// Written by hand, because deriving would require `I: Clone` and `I: Debug`.
impl<I> Clone for PreNode<I> {
    fn clone(&self) -> Self {
        Self {
            name: Arc::clone(&self.name),
            description: Arc::clone(&self.description),
            monitor: self.monitor.clone(),
            threshold: self.threshold,
            intervention: self.intervention.clone(),
            fallback: self.fallback.clone(),
        }
    }
}

impl<I> fmt::Debug for PreNode<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreNode")
            .field("name", &self.name)
            .field("threshold", &self.threshold)
            .field("fallback", &self.fallback)
            .finish_non_exhaustive()
    }
}
