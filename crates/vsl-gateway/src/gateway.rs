//! The gateway's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::Semaphore;
use vsl_governor::{Decider, Governor};

use crate::api::Provider;
use crate::price::{ActivePrices, PriceTables};
use crate::upstream::Upstream;

/// A call goes on after its caller has left, so a limit on connections does not bound them.
pub(crate) const MAX_CALLS: usize = 1024;
/// Each takes a thread, and a few times the size of its request in memory.
const MAX_PARSES: usize = 4;

/// Routes that stand in for the providers' own.
///
/// It authenticates nobody. A layer around it must put a [`Principal`](vsl_governor::Principal)
/// into each request's extensions, and remove the header that held the caller's token. Without a
/// principal, a request is refused.
///
/// A body that comes in one piece is kept, uncopied, for as long as the gateway holds anything made
/// from it. So a layer can bound memory by [owning](bytes::Bytes::from_owner) the piece.
#[derive(Debug)]
#[must_use]
pub struct Gateway {
    pub(crate) governor: Governor,
    pub(crate) decider: Arc<dyn Decider>,
    pub(crate) parses: Semaphore,
    pub(crate) prices: ActivePrices,
    pub(crate) tables: PriceTables,
    pub(crate) passed_fields: BTreeSet<String>,
    pub(crate) upstreams: BTreeMap<Provider, Upstream>,
    pub(crate) slots: Arc<Semaphore>,
}

impl Gateway {
    /// A gateway that serves no provider yet.
    pub fn new(governor: Governor) -> Self {
        Self {
            decider: Arc::new(governor.clone()),
            governor,
            parses: Semaphore::new(MAX_PARSES),
            prices: ActivePrices::default(),
            tables: PriceTables::default(),
            passed_fields: BTreeSet::new(),
            upstreams: BTreeMap::new(),
            slots: Arc::new(Semaphore::new(MAX_CALLS)),
        }
    }

    /// Sends decisions and outcomes through `decider`, which wraps the governor.
    pub fn decider(mut self, decider: Arc<dyn Decider>) -> Self {
        self.decider = decider;
        self
    }

    /// Serves the upstream's provider.
    pub fn upstream(mut self, upstream: Upstream) -> Self {
        self.upstreams.insert(upstream.provider(), upstream);
        self
    }

    /// Prices by these tables the models that the policy does not price.
    pub fn price_tables(mut self, tables: PriceTables) -> Self {
        self.tables = tables;
        self
    }

    /// Vouches that a field which this release does not know adds nothing to the cost of a call,
    /// at any depth. Any other unknown field is denied.
    pub fn pass_field(mut self, name: impl Into<String>) -> Self {
        self.passed_fields.insert(name.into());
        self
    }
}
