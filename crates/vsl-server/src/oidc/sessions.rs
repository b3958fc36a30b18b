//! The people who are signed in to this process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vsl_governor::Digest;

use crate::http_error::HttpError;
use crate::tokens::Holder;

const MAX_SESSIONS: usize = 10_000;
const MAX_EACH: usize = 8;

/// Only someone with a role gets a session, and a new one displaces none but their own.
#[derive(Default)]
pub(super) struct Sessions(Mutex<Open>);

#[derive(Default)]
struct Open {
    /// By the hash of each one's secret, with its place in the order of opening.
    sessions: HashMap<Digest, (u64, Arc<Holder>)>,
    opened: u64,
}

impl Sessions {
    pub(super) fn open(&self, session: Digest, holder: Holder) -> Result<(), HttpError> {
        let Open { sessions, opened } = &mut *self.lock();
        sessions.retain(|_, (_, it)| it.require_current().is_ok());
        let own = (sessions.iter()).filter(|(_, (_, it))| it.hash() == holder.hash());
        let own: Vec<_> = own.map(|(key, (place, _))| (*place, *key)).collect();
        let oldest = own.iter().min_by_key(|(place, _)| place);
        let displaced = oldest.filter(|_| own.len() >= MAX_EACH);
        if let Some((_, displaced)) = displaced.and_then(|(_, key)| sessions.remove(key)) {
            displaced.revoke();
        }
        if sessions.len() >= MAX_SESSIONS {
            return Err(HttpError::unavailable(format_args!(
                "the server is at its limit of {MAX_SESSIONS} sessions"
            )));
        }
        *opened += 1;
        sessions.insert(session, (*opened, Arc::new(holder)));
        Ok(())
    }

    pub(super) fn holder(&self, session: Digest) -> Option<Arc<Holder>> {
        let (_, holder) = self.lock().sessions.get(&session).cloned()?;
        holder.require_current().is_ok().then_some(holder)
    }

    pub(super) fn close(&self, session: Digest) {
        if let Some((_, holder)) = self.lock().sessions.remove(&session) {
            holder.revoke();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
