//! Something that callers share, and that no one token can take from the rest.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vsl_governor::Digest;

use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::tokens::Holder;

/// A token may hold no more than it leaves free: the first to try gets half, the next a quarter.
/// A token that holds nothing yet gets whatever fits.
pub(crate) struct Quota {
    limit: u64,
    /// Reads like "512 requests for decisions".
    what: String,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    total: u64,
    by_token: HashMap<Digest, u64>,
}

impl Quota {
    pub(crate) fn new(limit: u64, what: String) -> Arc<Self> {
        let used = Mutex::default();
        Arc::new(Self { limit, what, used })
    }

    /// An empty claim, which can grow.
    pub(crate) fn claim(self: &Arc<Self>, caller: &Caller) -> Claim {
        Claim {
            quota: Arc::clone(self),
            token: caller.holder().map(Holder::hash),
            amount: 0,
        }
    }

    pub(crate) fn total(&self) -> u64 {
        self.used().total
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Part of a quota, until it is dropped.
pub(crate) struct Claim {
    quota: Arc<Quota>,
    /// A server without tokens has only one caller.
    token: Option<Digest>,
    amount: u64,
}

impl Claim {
    /// Takes `more`, or refuses at once.
    pub(crate) fn grow(&mut self, more: u64) -> Result<(), HttpError> {
        let (what, used) = (&self.quota.what, &mut *self.quota.used());
        let left = (self.quota.limit - used.total).checked_sub(more);
        let refusal = |who| HttpError::unavailable(format_args!("{who} of {what}; try again"));
        let left = left.ok_or_else(|| refusal("the server is at its limit"))?;
        if let Some(token) = self.token {
            let held = used.by_token.entry(token).or_default();
            if *held > 0 && *held + more > left {
                return Err(refusal("this token is at its share of the limit").closing());
            }
            *held += more;
        }
        used.total += more;
        self.amount += more;
        Ok(())
    }

    pub(crate) fn amount(&self) -> u64 {
        self.amount
    }

    /// Moves all that is held into a claim of its own.
    pub(crate) fn split_off(&mut self) -> Self {
        Self {
            quota: Arc::clone(&self.quota),
            token: self.token,
            amount: mem::take(&mut self.amount),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.amount == 0 {
            return;
        }
        let used = &mut *self.quota.used();
        used.total -= self.amount;
        if let Some(Entry::Occupied(mut held)) = self.token.map(|token| used.by_token.entry(token))
        {
            *held.get_mut() -= self.amount;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }
}
