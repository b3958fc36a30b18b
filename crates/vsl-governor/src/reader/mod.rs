//! A view of a ledger for those who only look.

mod audit;
mod earlier;
mod history;
mod index;
mod refold;

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::SystemTime;

use vsl_judge::fold::Folded;
use vsl_judge::model::{Error, Key};
use vsl_judge::policy::Policy;
use vsl_judge::process::Plugins;
use vsl_judge::record::EntryRecord;
use vsl_judge::replay::{KeyRing, Replay, Replayer, Trial};
use vsl_judge::rules::Page;
use vsl_judge::state::State;
use vsl_judge::status::{Status, Unread};
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{Sidecar, Store};
use vsl_ledger::{Entry, Verification};

use self::earlier::Earlier;
pub use self::history::History;
pub use self::index::Index;
pub(crate) use self::index::unread_excerpt;
pub(crate) use self::refold::Refold;
use crate::cache::StateCache;
use crate::engine::Entries;
use crate::secret::Secret;

/// Reads a ledger without locking, creating or changing anything; see
/// [`GovernorBuilder::read_only`](crate::GovernorBuilder::read_only). Its calls block.
///
/// Only [`status`](Self::status) and the [`index`](Self::index) use the saved state. The
/// rest believe nothing but the entries.
pub struct Reader {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) plugins: Plugins,
    pub(crate) secret: Option<Secret>,
    /// The live ledger's, if `store` has its archives too.
    pub(crate) seal: Option<Arc<Seal>>,
}

impl Reader {
    /// Halts, waiting requests and totals, as they stand.
    pub fn status(&self) -> Result<Status, Error> {
        self.status_page(&Page::WHOLE)
    }

    /// One page of that.
    pub fn status_page(&self, page: &Page) -> Result<Status, Error> {
        self.cache().read(|state, ledger| {
            let now = state.time_at(SystemTime::now().into());
            let (mut status, charges) =
                Unread::status(state, now, page).read_back(&Entries(ledger))?;
            status.add_obstacles(charges.obstacles(state, now));
            Ok(status)
        })?
    }

    /// The ledger's index; `None` if it has none, or is short enough to be read whole.
    pub fn index(&self) -> Result<Option<Index>, Error> {
        Index::of(self.cache())
    }

    /// For a store that is a ledger [with its archives](vsl_ledger::archive::Archived): has the audit
    /// check the live ledger's `seal` against them.
    #[must_use]
    pub fn checking(self, seal: Option<Arc<Seal>>) -> Self {
        Self { seal, ..self }
    }

    /// Something to turn this ledger's entries into events.
    pub fn history(&self) -> History {
        History::new(self.refold())
    }

    /// Recomputes every verdict from the policy, action, time and observations on record.
    ///
    /// It needs the builder's compiler. Given the secret too, it can confirm decisions that rest
    /// on keyed digests.
    pub fn replay(&self) -> Result<Replay, Error> {
        let mut replayer = Replayer::new(self.plugins.clone(), self.keys());
        let mut real = self.refold();
        let chain = self.walk(|entry, record, earlier| {
            real.state.resume_at(entry)?;
            replayer.check(entry, &record, &real.state, earlier)?;
            replayer.folded(entry, &record, &real.take(entry, &record)?);
            Ok(())
        })?;
        Ok(replayer.finish(chain, &real.state))
    }

    /// Judges the recorded actions by `policy`, as if it had been active throughout. Totals, facts
    /// and halts follow the new verdicts; what people did, and what tools reported, stay as they were.
    pub fn replay_with(&self, policy: &Policy) -> Result<Replay, Error> {
        let mut start = State::default();
        loop {
            let mut trial = Trial::new(policy.clone(), self.plugins.clone(), self.keys(), start);
            let mut real = self.refold();
            let chain = self.walk(|entry, record, earlier| {
                real.state.resume_at(entry)?;
                trial.resume_at(entry)?;
                match real.take(entry, &record)? {
                    Folded::Applied => trial.take(entry, record, &real.state, earlier),
                    Folded::Ignored(_) => Ok(()),
                }
            })?;
            match trial.finish(chain) {
                ControlFlow::Break(replay) => return Ok(replay),
                ControlFlow::Continue(restarted) => start = restarted,
            }
        }
    }

    fn cache(&self) -> StateCache {
        StateCache::new(Arc::clone(&self.store), self.plugins.verifier.clone())
    }

    fn refold(&self) -> Refold {
        Refold::new(
            Arc::clone(&self.store),
            self.plugins.verifier.clone(),
            State::default(),
        )
    }

    fn keys(&self) -> KeyRing {
        let secret = self.secret.as_ref().and_then(|secret| secret.key().ok());
        let kept = self.store.load(Sidecar::Key).ok().flatten();
        KeyRing::new(secret, kept.and_then(|bytes| Key::of(&bytes).ok()))
    }

    /// Verifies every entry, and visits each with those before it, until `visit` fails.
    fn walk(
        &self,
        mut visit: impl FnMut(&Entry, EntryRecord, &Earlier) -> Result<(), Error>,
    ) -> Result<Verification, Error> {
        let (mut earlier, mut visited) = (Earlier::new(Arc::clone(&self.store)), Ok(()));
        let chain = vsl_ledger::read(&*self.store, |entry| {
            if entry.is_first() {
                earlier.start_at(entry);
            }
            if visited.is_ok() {
                visited = EntryRecord::of(entry).and_then(|record| visit(entry, record, &earlier));
                earlier.push(entry);
            }
        });
        visited.and(chain.map_err(|error| vsl_ledger::Error::from(error).into()))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("store", &self.store)
            .finish_non_exhaustive()
    }
}
