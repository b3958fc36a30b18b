//! A user's rule, monitor or intervention, whether plain or async.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;

use futures::FutureExt;

/// Why a rule, monitor or intervention failed.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What an async rule, monitor or intervention returns: `Box::pin(async move { .. })`.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Takes an input `I` and an argument `A`, and answers with a `T`.
///
/// Plain closures are kept apart so that calling one allocates nothing.
pub(crate) enum Callback<I, A, T> {
    Plain(Arc<PlainFn<I, A, T>>),
    Async(Arc<AsyncFn<I, A, T>>),
}

impl<I: Sync, A, T> Callback<I, A, T> {
    /// Turns a panic into an error here, once, so that no adapter or governor can forget to.
    pub(crate) async fn call(&self, input: &I, argument: A) -> Result<T, BoxError> {
        let answer = async {
            match self {
                Self::Plain(callback) => callback(input, argument),
                Self::Async(callback) => callback(input, argument).await,
            }
        };
        // We hold no state that an unwind could leave half changed.
        AssertUnwindSafe(answer)
            .catch_unwind()
            .await
            .unwrap_or_else(|payload| Err(describe_panic(&*payload).into()))
    }
}

impl<I, A, T> Clone for Callback<I, A, T> {
    fn clone(&self) -> Self {
        match self {
            Self::Plain(callback) => Self::Plain(Arc::clone(callback)),
            Self::Async(callback) => Self::Async(Arc::clone(callback)),
        }
    }
}

fn describe_panic(payload: &(dyn Any + Send)) -> String {
    let literal = payload.downcast_ref::<&str>().copied();
    match literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str)) {
        Some(message) => format!("panicked: {message}"),
        None => "panicked".to_owned(),
    }
}

type PlainFn<I, A, T> = dyn Fn(&I, A) -> Result<T, BoxError> + Send + Sync;
type AsyncFn<I, A, T> = dyn Fn(&I, A) -> BoxFuture<'_, Result<T, BoxError>> + Send + Sync;
