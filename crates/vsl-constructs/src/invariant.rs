//! A rule that must hold for every action.

use std::fmt;
use std::sync::Arc;

use crate::callback::Callback;
use crate::error::not_blank;
use crate::{BoxError, BoxFuture, InvalidConstruct, TerminalState};

/// A rule that must hold for every input of type `I`. Clones share the rule.
pub struct Invariant<I> {
    name: Arc<str>,
    description: Arc<str>,
    rule: Callback<I, (), bool>,
    terminal_state: Option<TerminalState>,
}

impl<I> Invariant<I> {
    /// An invariant that holds when `rule` returns `Ok(true)`. Refuses a blank name.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        rule: impl Fn(&I) -> Result<bool, BoxError> + Send + Sync + 'static,
    ) -> Result<Self, InvalidConstruct> {
        let rule = Callback::Plain(Arc::new(move |input, ()| rule(input)));
        Self::from_callback(name.into(), description.into(), rule)
    }

    /// As [`new`](Self::new), for a rule that awaits. Its future may borrow the input.
    ///
    /// ```
    /// # use vsl_constructs::{BoxError, Invariant};
    /// # async fn is_customer(address: &str) -> Result<bool, BoxError> { Ok(address == "a@b.c") }
    /// let known = Invariant::new_async("known", "Mail goes to customers.", |address: &String| {
    ///     Box::pin(async move { is_customer(address).await })
    /// })?;
    /// # assert!(futures::executor::block_on(known.check(&"a@b.c".to_owned()))?);
    /// # Ok::<(), BoxError>(())
    /// ```
    pub fn new_async(
        name: impl Into<String>,
        description: impl Into<String>,
        rule: impl Fn(&I) -> BoxFuture<'_, Result<bool, BoxError>> + Send + Sync + 'static,
    ) -> Result<Self, InvalidConstruct> {
        let rule = Callback::Async(Arc::new(move |input, ()| rule(input)));
        Self::from_callback(name.into(), description.into(), rule)
    }

    /// Makes a violation enter `state`, as well as deny the action.
    #[must_use]
    pub fn on_violation(mut self, state: TerminalState) -> Self {
        self.terminal_state = Some(state);
        self
    }

    /// Runs the rule once. Only `Ok(true)` means that it holds; a panic comes back as an error.
    pub fn check(&self, input: &I) -> impl Future<Output = Result<bool, BoxError>> + Send
    where
        I: Sync,
    {
        self.rule.call(input, ())
    }

    /// The name that denials and records give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What must hold, in words. It may be empty.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The state that a violation enters, if any.
    pub fn terminal_state(&self) -> Option<&TerminalState> {
        self.terminal_state.as_ref()
    }

    fn from_callback(
        name: String,
        description: String,
        rule: Callback<I, (), bool>,
    ) -> Result<Self, InvalidConstruct> {
        Ok(Self {
            name: not_blank("an invariant's name", name)?.into(),
            description: description.into(),
            rule,
            terminal_state: None,
        })
    }
}

// Written by hand, because deriving would require `I: Clone` and `I: Debug`.
impl<I> Clone for Invariant<I> {
    fn clone(&self) -> Self {
        Self {
            name: Arc::clone(&self.name),
            description: Arc::clone(&self.description),
            rule: self.rule.clone(),
            terminal_state: self.terminal_state.clone(),
        }
    }
}

impl<I> fmt::Debug for Invariant<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invariant")
            .field("name", &self.name)
            .field("terminal_state", &self.terminal_state)
            .finish_non_exhaustive()
    }
}
