//! Tower layers that put a VSL gate, or the governor, before any service.
//!
//! ```
//! use std::convert::Infallible;
//! use std::sync::Arc;
//!
//! use tower::{Layer, ServiceExt, service_fn};
//! use vsl_adapter_tower::{GovernorError, GovernorLayer};
//! use vsl_governor::policy::{Policy, Tools};
//! use vsl_governor::{Action, Governor};
//! use vsl_ledger::store::MemoryStore;
//!
//! let policy = Policy::builder("support", "1", Tools::named(["lookup_order"])).build()?;
//! let governor = Governor::builder(MemoryStore::new()).policy(policy).open()?;
//!
//! let tools = service_fn(|tool: String| async move { Ok::<_, Infallible>(format!("ran {tool}")) });
//! let tools = GovernorLayer::new(Arc::new(governor), |tool: &String| Action::new("support", tool))
//!     .layer(tools);
//!
//! # futures::executor::block_on(async {
//! let call = |tool: &str| tools.clone().oneshot(tool.to_owned());
//! assert_eq!(call("lookup_order").await.unwrap(), "ran lookup_order");
//! assert!(matches!(call("delete_account").await, Err(GovernorError::Denied(_))));
//! # });
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`GateLayer`] judges each request against one construct and keeps nothing. [`GovernorLayer`]
//! judges it against a whole policy, and records the decision and the outcome. Neither calls the
//! inner service on a denial, and neither needs a runtime.
//!
//! With the `http` feature, each layer's `http` method turns its denials into responses, so that it
//! fits an axum `Router`. With `notify`, the module of that name tells people of requests and halts.

mod error;
mod gate;
mod governor;
#[cfg(feature = "http")]
mod http;

pub use error::{GateError, GovernorError};
pub use gate::{GateLayer, Gated};
pub use governor::{Governed, GovernorLayer};
#[cfg(feature = "http")]
pub use http::{Http, HttpLayer};

/// Tells people of a ledger's requests, answers, halts and alerts, by webhook, Slack or Teams.
///
/// A [`Notifier`](notify::Notifier) reads the ledger on threads of its own, so it works beside any
/// layer and delays none.
#[cfg(feature = "notify")]
pub mod notify {
    pub use vsl_front::PageUrl;
    pub use vsl_front::notify::{Destination, Error, Kind, Notifier, NotifierBuilder};
}

#[cfg(all(doctest, feature = "notify"))]
#[doc = include_str!("../../../docs/guides/notifications.md")]
struct NotificationsGuide;

/// Takes the service that `poll_ready` readied, and leaves a clone for the next request. The other
/// way round would call a clone, which has reserved nothing and may panic.
fn take_ready<S: Clone>(service: &mut S) -> S {
    let clone = service.clone();
    std::mem::replace(service, clone)
}
