//! Keeps connections between calls, and keeps a failing database from costing more than one deadline.
//!
//! No lock here is ever waited for: in a forked child, the thread that holds it may be gone.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::driver::Deadline;
use crate::fault::DbError;
use crate::schema::Purpose;
use crate::session::Session;
use crate::settings::Settings;

const MAX_IDLE_SESSIONS: usize = 8;

/// A firewall may have forgotten an older connection, and using it would cost the whole deadline.
const MAX_IDLE_TIME: Duration = Duration::from_mins(1);

pub(crate) struct Pool {
    pub(crate) settings: Settings,
    idle: [Slot<(Session, Instant)>; MAX_IDLE_SESSIONS],
    timed_out: Pause,
    locked: Pause,
}

impl Pool {
    pub(crate) fn new(settings: Settings) -> Self {
        Self {
            idle: Default::default(),
            timed_out: Pause::new(settings.deadline),
            locked: Pause::new(settings.deadline),
            settings,
        }
    }

    /// Does `work`, which must be safe to do twice and must leave no transaction open.
    pub(crate) fn ask<T>(
        &self,
        work: impl Fn(&Session, Deadline) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        self.ask_to(Purpose::Read, work)
    }

    /// As [`ask`](Self::ask), on tables that suit `purpose`.
    pub(crate) fn ask_to<T>(
        &self,
        purpose: Purpose,
        work: impl Fn(&Session, Deadline) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        let (session, answer) = self.with_session(purpose, work)?;
        self.keep(session);
        Ok(answer)
    }

    /// Does `begin`, which must be safe to do twice, and gives the session that it locked on.
    pub(crate) fn lock<T>(
        &self,
        purpose: Purpose,
        begin: impl Fn(&Session, Deadline) -> Result<T, DbError>,
    ) -> Result<(Session, T), DbError> {
        if self.locked.is_on() {
            return Err(DbError::Locked(self.settings.deadline));
        }
        self.with_session(purpose, begin)
    }

    pub(crate) fn deadline(&self) -> Deadline {
        Deadline::after(self.settings.deadline)
    }

    pub(crate) fn keep(&self, session: Session) {
        let mut spare = Some((session, Instant::now()));
        for slot in &self.idle {
            spare = spare.and_then(|spare| slot.fill(spare).err());
        }
    }

    /// After a timeout, makes the next calls fail at once for a while.
    pub(crate) fn note(&self, fault: &DbError) {
        match fault {
            DbError::Locked(_) => self.locked.start(),
            DbError::Timeout(_) => {
                self.idle.iter().for_each(|slot| drop(slot.take()));
                self.timed_out.start();
            }
            _ => {}
        }
    }

    /// Does `work`, which must be safe to do twice, and gives the session that it was done on.
    pub(crate) fn with_session<T>(
        &self,
        purpose: Purpose,
        work: impl Fn(&Session, Deadline) -> Result<T, DbError>,
    ) -> Result<(Session, T), DbError> {
        if self.timed_out.is_on() {
            return Err(DbError::Timeout(self.settings.deadline));
        }
        let deadline = self.deadline();
        let attempt = |session| work(&session, deadline).map(|answer| (session, answer));
        let reusable = self.idle.iter().find_map(|slot| {
            let (session, since) = slot.take()?;
            (session.suits(purpose) && since.elapsed() < MAX_IDLE_TIME).then_some(session)
        });
        let result = match reusable.map(attempt) {
            // The server may only have closed the idle connection, so try a new one.
            None | Some(Err(DbError::Database(_) | DbError::Upgraded)) => {
                Session::open(&self.settings, purpose, deadline).and_then(attempt)
            }
            Some(result) => result,
        };
        result.inspect_err(|fault| self.note(fault))
    }
}

/// Holds a cached value, and never blocks. While another thread uses it, `take` finds nothing and
/// `fill` finds no room.
pub(crate) struct Slot<T>(Mutex<Option<T>>);

impl<T> Slot<T> {
    pub(crate) fn take(&self) -> Option<T> {
        self.0.try_lock().ok()?.take()
    }

    pub(crate) fn fill(&self, value: T) -> Result<(), T> {
        match self.0.try_lock().as_deref_mut() {
            Ok(empty @ None) => *empty = Some(value),
            _ => return Err(value),
        }
        Ok(())
    }
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

/// A fifth of a deadline, in which calls fail at once. One decision makes several calls, and
/// others queue behind it; without this, each would wait out a deadline of its own.
struct Pause {
    length: Duration,
    epoch: Instant,
    until_millis: AtomicU64,
}

impl Pause {
    fn new(deadline: Duration) -> Self {
        Self {
            length: deadline / 5,
            epoch: Instant::now(),
            until_millis: AtomicU64::new(0),
        }
    }

    fn start(&self) {
        let until = (self.epoch.elapsed() + self.length).as_millis();
        self.until_millis
            .store(until.try_into().unwrap_or_default(), Relaxed);
    }

    fn is_on(&self) -> bool {
        self.epoch.elapsed() < Duration::from_millis(self.until_millis.load(Relaxed))
    }
}
