//! The threads that send, and how they start and end.

use std::io::{self, Write as _};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, mem, process, thread};

use vsl_governor::{Governor, GovernorBuilder, Timestamp, Verifier};
use vsl_ledger::store::Store;
use vsl_proof::SshVerifier;

use super::Error;
use super::destination::Destination;
use super::sender::{Common, Round, Sender};
use crate::PageUrl;
use crate::feed::Place;

/// How often the ledger's tip is looked at.
const POLL: Duration = Duration::from_millis(500);
/// How often the ledger is read even if its tip is the same. Other libraries' writers keep none.
const FULL_POLL: Duration = Duration::from_secs(5);
const TIME_TO_END: Duration = Duration::from_secs(2);

/// Sends a ledger's events for as long as it lives, each at least once and in order.
///
/// Any number of processes may have one for the same ledger and destination: they take turns.
/// Dropping it blocks for up to two seconds while it sends what is due. The next one sends the rest.
#[must_use = "it stops when it is dropped"]
pub struct Notifier {
    common: Arc<Common>,
    process: u32,
    /// Dropping one has its thread make a last round.
    running: Vec<mpsc::Sender<()>>,
    /// Each thread's word on whether that round left nothing to send.
    ended: Mutex<Vec<Receiver<bool>>>,
}

impl Notifier {
    /// Starts a notifier for the ledger in `store`. Give it a clone of the governor's.
    pub fn builder(store: impl Store + Clone + 'static) -> NotifierBuilder {
        NotifierBuilder {
            view: Governor::builder(store.clone()).verifier(SshVerifier),
            store: Arc::new(store),
            destinations: Vec::new(),
            folder: None,
            page: None,
            // A closed stderr must not stop the sending.
            warn: Box::new(|text| drop(writeln!(io::stderr(), "vsl: warning: {text}"))),
            resumes: false,
            since: None,
        }
    }

    /// Sends what is due, and stops. Returns whether nothing was left within `bound`, but for what
    /// another process is sending. This call blocks.
    pub fn finish(mut self, bound: Duration) -> bool {
        self.end(bound).unwrap_or(false)
    }

    /// `None` if the time ran out.
    fn end(&mut self, bound: Duration) -> Option<bool> {
        let ended = mem::take(self.ended.get_mut().unwrap_or_else(PoisonError::into_inner));
        let running = mem::take(&mut self.running);
        if self.process != process::id() {
            // A child of a fork has the channels, perhaps half changed, and not the threads.
            mem::forget((running, ended));
            return Some(false);
        }
        drop(running);
        let (start, mut is_done) = (Instant::now(), Some(true));
        for thread in ended {
            let word = thread.recv_timeout(bound.saturating_sub(start.elapsed()));
            is_done = is_done.zip(word.ok()).map(|(all, own)| all && own);
        }
        self.common.is_abandoned.store(true, Ordering::Relaxed);
        is_done
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        if self.end(TIME_TO_END).is_none() {
            (self.common.warn)(&format!(
                "notifications were not all sent within {TIME_TO_END:?}; the next process sends the rest"
            ));
        }
    }
}

impl fmt::Debug for Notifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notifier").finish_non_exhaustive()
    }
}

/// A notifier in the making; see [`Notifier::builder`].
#[must_use]
pub struct NotifierBuilder {
    store: Arc<dyn Store>,
    view: GovernorBuilder,
    destinations: Vec<Destination>,
    folder: Option<PathBuf>,
    page: Option<PageUrl>,
    warn: Box<dyn Fn(&str) + Send + Sync>,
    resumes: bool,
    since: Option<Timestamp>,
}

impl NotifierBuilder {
    /// Adds a destination. One that the ledger has never had is told of what happens from the start
    /// of this notifier on.
    pub fn to(mut self, destination: Destination) -> Self {
        self.destinations.push(destination);
        self
    }

    /// Has each message link to the live page.
    pub fn page(mut self, page: PageUrl) -> Self {
        self.page = Some(page);
        self
    }

    /// Keeps the cursors in `folder`, for a store that has no place for them or may only be read.
    pub fn cursors_in(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.folder = Some(std::path::absolute(&folder).unwrap_or(folder));
        self
    }

    /// Checks members' signatures with the governor's `verifier`, if that is not `vsl-proof`'s.
    pub fn verifier(mut self, verifier: impl Verifier + 'static) -> Self {
        self.view = self.view.verifier(verifier);
        self
    }

    /// Has `warn` told of each failure, in place of stderr. It is called on any thread.
    pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.warn = Box::new(warn);
        self
    }

    /// Tries each destination at once, even one that has failed or is gone. With `since`, it first
    /// moves their cursors to that time.
    pub fn resume(mut self, since: Option<Timestamp>) -> Self {
        (self.resumes, self.since) = (true, since);
        self
    }

    /// Starts sending, and fails if the ledger or a cursor cannot be opened. Whatever is recorded
    /// after this returns will be sent, by this process or a later one. This call blocks.
    pub fn open(self) -> Result<Notifier, Error> {
        self.launch(true)
    }

    /// As [`open`](Self::open), for a service that should go on until its store is up: it only warns.
    pub fn start(self) -> Result<Notifier, Error> {
        self.launch(false)
    }

    fn launch(self, needs_store: bool) -> Result<Notifier, Error> {
        let common = Arc::new(Common {
            store: self.store,
            reader: Arc::new(self.view.read_only()),
            folder: self.folder,
            page: self.page,
            warn: self.warn,
            is_abandoned: AtomicBool::new(false),
        });
        let mut senders = Vec::new();
        for destination in self.destinations {
            let mut sender = Sender::new(&common, destination);
            (sender.resumes, sender.rewind) = (self.resumes, self.since.map(Place::since));
            // Otherwise the first round meets the same fault, and warns.
            if let (Err(error), true) = (sender.begin(), needs_store) {
                return Err(Error(error.to_string()));
            }
            senders.push(sender);
        }
        let (mut running, mut ended) = (Vec::new(), Vec::new());
        for mut sender in senders {
            let ((runs, stop), (end, word)) = (mpsc::channel(), mpsc::channel());
            let thread = thread::Builder::new().name("vsl-notify".into());
            (thread.spawn(move || end.send(run(&mut sender, &stop))))
                .map_err(|error| Error(format!("cannot start a thread: {error}")))?;
            running.push(runs);
            ended.push(word);
        }
        Ok(Notifier {
            common,
            process: process::id(),
            running,
            ended: Mutex::new(ended),
        })
    }
}

impl fmt::Debug for NotifierBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("NotifierBuilder"))
            .field("destinations", &self.destinations)
            .finish_non_exhaustive()
    }
}

/// Returns whether nothing was left for this process to send.
fn run(sender: &mut Sender, stop: &Receiver<()>) -> bool {
    let (mut seen, mut due) = (None, Instant::now());
    loop {
        let tip = sender.tip();
        if seen.is_some_and(|it| it != tip) || Instant::now() >= due {
            let pause = match sender.round() {
                Round::Done => {
                    seen = Some(tip);
                    FULL_POLL
                }
                // The holder may have read the ledger before its last entries, or may die.
                Round::Taken => Duration::ZERO,
                Round::Paused(pause) => {
                    seen = None;
                    pause.min(FULL_POLL)
                }
            };
            due = Instant::now() + pause;
        }
        if stop.recv_timeout(POLL) != Err(RecvTimeoutError::Timeout) {
            break;
        }
    }
    loop {
        match sender.round() {
            // Another process may have found the cursor held, and left its events to this one.
            Round::Done if sender.has_news() => {}
            Round::Taken if sender.owes_a_round() => thread::sleep(POLL / 10),
            Round::Done | Round::Taken => return true,
            Round::Paused(_) => return false,
        }
    }
}
