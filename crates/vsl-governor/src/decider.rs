//! What front ends call.

use std::fmt;

use futures::future::BoxFuture;

use crate::engine::Caller;
use crate::observe::block_on;
use crate::policy::Coverage;
use crate::{Error, Governor, Request, Response};

/// Answers requests. A front end turns its input into requests, and judges nothing itself.
///
/// There is one response for each request, in order, and none comes before it is on record.
/// Requests sent together share a flush. An `Arc<dyn Decider>` also has `decide` and `ask`, which
/// check the responses and give permits.
pub trait Decider: Send + Sync + fmt::Debug {
    /// Works on any executor, and never blocks it.
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>>;

    /// [`submit`](Self::submit), on this thread.
    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response>;

    /// What the active policy has to say about each of `tools`, in order. It decides nothing.
    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>>;
}

impl Decider for Governor {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        Box::pin(self.answer(requests, Caller::Async))
    }

    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response> {
        block_on(self.answer(requests, Caller::Blocking))
    }

    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        Box::pin(async move {
            let policy = self.policy().await?;
            Ok(tools.iter().map(|tool| policy.coverage(tool)).collect())
        })
    }
}
