//! What front ends call.

use std::fmt;

use futures::future::BoxFuture;
use vsl_judge::model::Error;
use vsl_judge::policy::Coverage;
use vsl_judge::request::{Request, Response};

/// Answers requests. A front end turns its input into requests, and judges nothing itself.
///
/// There is one response for each request, in order, and none comes before it is on record.
/// Requests sent together share a flush. An `Arc<dyn Decider>` also has `decide` and `ask`, which
/// check the responses and give permits, and `decide_waiting` and `ask_waiting`, which
/// [wait](crate::Wait) for people.
pub trait Decider: Send + Sync + fmt::Debug {
    /// Works on any executor, and never blocks it.
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>>;

    /// [`submit`](Self::submit), on this thread.
    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response>;

    /// What the active policy has to say about each of `tools`, in order. It decides nothing.
    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>>;

    /// Completes once the call behind this request is worth judging again: the request was answered
    /// or is gone, or its agent is halted. It decides and records nothing, outlasts an outage, and
    /// fails only if waiting is of no use: with [`Error::Refused`] if the call must not be judged again, and
    /// the escalation is then the call's answer. It works on any executor.
    ///
    /// A decider that wraps another should pass this on. The default cannot tell and completes at
    /// once, so a waiting call is then judged again, on record, at intervals that grow to 8 seconds.
    fn settled<'a>(&'a self, _approval_id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }
}
