//! Keeps a forked child out of an SQLite that another thread was in at the fork.
//!
//! SQLite's mutexes, and its table of the locks that the process holds, are global. Such a child
//! would wait for ever, or count on a lock that is its parent's.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, process, thread};

/// A process's id, then 16 bits that count its pauses, then 16 that count its calls.
static USE: AtomicU64 = AtomicU64::new(0);
const CALL: u64 = 1;
const PAUSE: u64 = 1 << 16;
const CALLS: u64 = PAUSE - 1;
const PAUSES: u64 = CALLS << 16;

const POLL: Duration = Duration::from_millis(1);
const MOST_POLLS: u32 = 2000;

/// The right to call SQLite, and to take this crate's mutexes.
pub(crate) struct Call(());

impl Call {
    pub(crate) fn begin() -> io::Result<Self> {
        // The thread that pauses may need this one, as for Python's GIL, so the wait has an end.
        for _ in 0..MOST_POLLS {
            if count(CALL, PAUSES)? {
                return Ok(Self(()));
            }
            thread::sleep(POLL);
        }
        count(CALL, 0)?;
        Ok(Self(()))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        USE.fetch_sub(CALL, SeqCst);
    }
}

/// Keeps every thread out of SQLite until it is dropped, or for about two seconds. Hold one across a
/// `fork`: a child that is forked in the midst of another thread's call gets only errors from
/// [`get`] and [`change`].
///
/// [`get`]: vsl_ledger::store::Pages::get
/// [`change`]: vsl_ledger::store::Pages::change
#[derive(Debug)]
pub struct Pause {
    /// The process in which it counts.
    process: Option<u32>,
}

impl Pause {
    /// Waits for the calls that are under way.
    pub fn begin() -> Self {
        let process = count(PAUSE, 0).ok().map(|_| process::id());
        while process.is_some() && USE.load(SeqCst) & CALLS != 0 {
            thread::sleep(POLL);
        }
        Self { process }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if self.process == Some(process::id()) {
            USE.fetch_sub(PAUSE, SeqCst);
        }
    }
}

/// Adds `one` to this process's counts, unless any of the bits `unless` is set.
fn count(one: u64, unless: u64) -> io::Result<bool> {
    let process = u64::from(process::id());
    loop {
        let seen = USE.load(SeqCst);
        let own = match seen {
            _ if seen >> 32 == process => seen,
            _ if seen & CALLS == 0 => process << 32,
            _ => {
                let why = "this process was forked while another thread was using SQLite";
                return Err(io::Error::other(why));
            }
        };
        if own & unless != 0 {
            return Ok(false);
        }
        if (USE.compare_exchange(seen, own + one, SeqCst, SeqCst)).is_ok() {
            return Ok(true);
        }
    }
}
