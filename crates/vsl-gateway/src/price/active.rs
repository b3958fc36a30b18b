//! The `[[price]]` entries of whichever policy is active.

use std::sync::Arc;

use tokio::sync::Mutex;
use vsl_governor::policy::Policy;
use vsl_governor::{Digest, Error};
use vsl_policy::Prices;

/// Reads each policy's entries once.
#[derive(Debug, Default)]
pub(crate) struct ActivePrices(Mutex<Option<(Digest, Arc<Prices>)>>);

impl ActivePrices {
    pub(crate) async fn of(&self, policy: Policy) -> Result<Arc<Prices>, Error> {
        let hash = policy.hash();
        let mut latest = self.0.lock().await;
        if let Some((_, prices)) = latest.as_ref().filter(|(known, _)| *known == hash) {
            return Ok(Arc::clone(prices));
        }
        let read = move || policy.source().map(Prices::of).transpose();
        let prices = tokio::task::spawn_blocking(read)
            .await
            .map_err(|error| Error::Internal(error.to_string()))?
            .map_err(|error| Error::CannotFollow(error.to_string()))?;
        let prices = Arc::new(prices.unwrap_or_default());
        *latest = Some((hash, Arc::clone(&prices)));
        Ok(prices)
    }
}
