//! Sends one destination what it has yet to hear, while it holds that destination's cursor.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use vsl_governor::history::Happening;
use vsl_governor::{Error, Reader, Timestamp};
use vsl_ledger::store::{Bookmark, Durability, FileBookmark, Store, StoreError};
use vsl_ledger::{Checkpoint, Entry};

use super::destination::Destination;
use super::mark::{Mark, Tries};
use super::notice::Notice;
use super::recent::RecentAlerts;
use crate::PageUrl;
use crate::feed::{Feed, Place, Scan, Stretch};

/// How far back sending starts again if the cursor is damaged.
const AFTER_DAMAGE: Duration = Duration::from_hours(24);
/// How long a process waits for another that is placing the first cursor.
const WAIT_FOR_FIRST: Duration = Duration::from_secs(1);

/// What a notifier's senders share.
pub(super) struct Common {
    pub(super) store: Arc<dyn Store>,
    pub(super) reader: Arc<Reader>,
    pub(super) folder: Option<PathBuf>,
    pub(super) page: Option<PageUrl>,
    pub(super) warn: Box<dyn Fn(&str) + Send + Sync>,
    /// Nobody waits for the senders any more, so they begin nothing new.
    pub(super) is_abandoned: AtomicBool,
}

pub(super) struct Sender {
    common: Arc<Common>,
    destination: Destination,
    name: String,
    feed: Feed,
    recent: RecentAlerts,
    /// Where to go on if the cursor is lost.
    known: Place,
    /// The next round is to ignore a pause, and to start from this place if there is one.
    pub(super) resumes: bool,
    pub(super) rewind: Option<Place>,
    /// The last fault that was told, so that one which lasts is told once.
    told: String,
}

/// How a round ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Round {
    /// All was sent.
    Done,
    /// Another holds the cursor.
    Taken,
    /// Something failed, and there is no use in trying before this time is over.
    Paused(Duration),
}

impl Sender {
    pub(super) fn new(common: &Arc<Common>, destination: Destination) -> Self {
        Self {
            feed: Feed::new(Arc::clone(&common.store), Arc::clone(&common.reader)),
            common: Arc::clone(common),
            name: destination.name(),
            destination,
            recent: RecentAlerts::default(),
            known: Place::since(SystemTime::now().into()),
            resumes: false,
            rewind: None,
            told: String::new(),
        }
    }

    /// Makes sure that there is a cursor, so that whatever is written from now on will be sent.
    pub(super) fn begin(&mut self) -> Result<(), Error> {
        let (mut bookmark, start) = (self.bookmark()?, Instant::now());
        while !bookmark.is_saved().map_err(stored)? && start.elapsed() < WAIT_FOR_FIRST {
            if !bookmark.try_hold().map_err(stored)? {
                thread::sleep(WAIT_FOR_FIRST / 200);
            } else if !bookmark.is_saved().map_err(stored)? {
                self.known = self.feed.end()?;
                let line = Mark::at(self.known).line();
                bookmark.save(&line, Durability::Flushed).map_err(stored)?;
                self.warn("it has no cursor yet, and is told of what happens from now on");
            }
        }
        Ok(())
    }

    pub(super) fn tip(&self) -> Option<Checkpoint> {
        self.feed.tip()
    }

    pub(super) fn round(&mut self) -> Round {
        self.try_round().unwrap_or_else(|error| {
            let why = error.for_agent();
            if self.told != why {
                self.warn(&why);
                self.told = why;
            }
            Round::Paused(Duration::from_secs(1))
        })
    }

    /// Whether it has yet to resume, which another holder of the cursor would not do for it.
    pub(super) fn owes_a_round(&self) -> bool {
        self.resumes && !self.is_abandoned()
    }

    /// Whether there is something to send that the last round did not see.
    pub(super) fn has_news(&self) -> bool {
        let scan = self.feed.scan(&self.known, |it| self.wants(it));
        matches!(scan, Ok(Scan::Read(it)) if !it.wanted.is_empty())
    }

    fn try_round(&mut self) -> Result<Round, Error> {
        let mut bookmark = self.bookmark()?;
        if !bookmark.try_hold().map_err(stored)? {
            return Ok(Round::Taken);
        }
        let mut held = self.load(bookmark)?;
        if let Some(pause) = held.mark.tries.pause() {
            if self.told.is_empty() {
                self.told = format!("a message waits, and is tried again in {}", about(pause));
                self.warn(&self.told);
            }
            return Ok(Round::Paused(pause));
        }
        loop {
            let place = held.mark.place;
            let (next, is_last) = match self.feed.scan(&place, |it| self.wants(it))? {
                Scan::Read(stretch) => match self.send_all(&stretch, &mut held)? {
                    Round::Done => (Mark::at(stretch.end), stretch.is_last),
                    paused => return Ok(paused),
                },
                // The entry in hand is still there.
                Scan::Archived(_, place) if place.at.is_some() => {
                    (Mark { place, ..held.mark }, false)
                }
                Scan::Archived(entries, rest) => {
                    if !entries.is_empty() {
                        let notice = Notice::archived(place.origin(), &entries);
                        if let paused @ Round::Paused(_) = self.send(&notice, &mut held)? {
                            return Ok(paused);
                        }
                        let (first, last) = (entries.start, entries.end - 1);
                        self.warn(&format!("entries {first} to {last} were archived unread"));
                    }
                    (Mark::at(rest), false)
                }
                Scan::Replaced(rest) => {
                    self.warn("the ledger was replaced; sending goes on by the entries' times");
                    (Mark::at(rest), false)
                }
            };
            (held.mark, self.known) = (next, next.place);
            held.save(Durability::Unflushed)?;
            if is_last {
                self.told.clear();
                return Ok(Round::Done);
            } else if self.is_abandoned() {
                return Ok(Round::Paused(Duration::ZERO));
            }
        }
    }

    fn load(&mut self, mut bookmark: Box<dyn Bookmark>) -> Result<Held, Error> {
        let line = bookmark.load().map_err(stored)?;
        let saved = Mark::read(&line);
        let mut mark = saved.unwrap_or_else(|| {
            if line.is_empty() {
                return Mark::at(self.known);
            }
            self.warn("its cursor is damaged, so the last day's events are sent again");
            let since = SystemTime::now().checked_sub(AFTER_DAMAGE);
            Mark::at(since.map_or_else(Place::default, |it| Place::since(Timestamp::from(it))))
        });
        if let Some(place) = self.rewind {
            mark = Mark::at(place);
        } else if self.resumes {
            mark.tries.hasten();
        }
        let mut held = Held {
            bookmark,
            saved,
            mark,
        };
        held.save(Durability::Flushed)?;
        (self.known, self.rewind, self.resumes) = (mark.place, None, false);
        Ok(held)
    }

    fn send_all(&mut self, stretch: &Stretch, held: &mut Held) -> Result<Round, Error> {
        for at in stretch.wanted.iter().copied() {
            if held.mark.place.at.is_some_and(|it| it != at) {
                held.mark = Mark::at(held.mark.place);
            }
            held.mark.place.at = Some(at);
            let Some(event) = self.feed.event(stretch, at)? else {
                continue;
            };
            if let Happening::Unauthorised { .. } = event.what {
                let entry = event.sequence;
                self.warn(&format!(
                    "entry {entry} lacks authority and is not announced; run `vsl audit`"
                ));
            }
            let mut notices = Notice::all_of(&event, at.entry_hash());
            notices.retain(|it| self.takes(it));
            for notice in notices.iter().skip(held.mark.told) {
                if !self.recent.has(notice) {
                    if let paused @ Round::Paused(_) = self.send(notice, held)? {
                        return Ok(paused);
                    }
                    self.recent.add(notice);
                }
                (held.mark.told, held.mark.tries) = (held.mark.told + 1, Tries::default());
                held.save(Durability::Unflushed)?;
            }
        }
        Ok(Round::Done)
    }

    fn send(&mut self, notice: &Notice, held: &mut Held) -> Result<Round, Error> {
        if self.is_abandoned() {
            return Ok(Round::Paused(Duration::ZERO));
        }
        held.mark.tries.begin();
        held.save(Durability::Unflushed)?;
        let (outlet, page) = (&mut self.destination.outlet, self.common.page.as_ref());
        let Err(failure) = outlet.send(notice, page) else {
            return Ok(Round::Done);
        };
        let (tries, why) = (&mut held.mark.tries, failure.why);
        let pause = tries.fail(failure.cause);
        // A receiver that takes the stand-in is well, and knows what it has missed.
        if tries.blame_message(failure.cause)
            && (outlet.send(&notice.stand_in(), page).is_ok() || tries.are_spent())
        {
            // The receiver may only now have recovered.
            if outlet.send(notice, page).is_err() {
                let (name, time) = (notice.name, notice.time);
                self.warn(&format!(
                    "{why} again, so the {name} of {time} is passed over"
                ));
            }
            return Ok(Round::Done);
        }
        held.save(Durability::Unflushed)?;
        self.told = format!(
            "{why}; the message is kept, and tried again in {}",
            about(pause)
        );
        self.warn(&self.told);
        Ok(Round::Paused(pause))
    }

    fn wants(&self, entry: &Entry) -> bool {
        Notice::claimed_by(entry).iter().any(|it| self.takes(it))
    }

    fn takes(&self, notice: &Notice) -> bool {
        (notice.kind).is_none_or(|it| self.destination.kinds.contains(&it))
    }

    fn bookmark(&self) -> Result<Box<dyn Bookmark>, Error> {
        Ok(match &self.common.folder {
            Some(folder) => Box::new(FileBookmark::in_folder(folder, &self.name).map_err(stored)?),
            None => self.common.store.bookmark(&self.name).map_err(stored)?,
        })
    }

    fn is_abandoned(&self) -> bool {
        self.common.is_abandoned.load(Ordering::Relaxed)
    }

    fn warn(&self, text: &str) {
        (self.common.warn)(&format!("notifying {}: {text}", self.name));
    }
}

/// A cursor, while this process holds it.
struct Held {
    bookmark: Box<dyn Bookmark>,
    saved: Option<Mark>,
    mark: Mark,
}

impl Held {
    /// Progress need not be flushed: what a power cut takes of it is only sent again.
    fn save(&mut self, durability: Durability) -> Result<(), Error> {
        if self.saved != Some(self.mark) {
            (self.bookmark.save(&self.mark.line(), durability)).map_err(stored)?;
            self.saved = Some(self.mark);
        }
        Ok(())
    }
}

fn about(pause: Duration) -> String {
    match pause.as_secs().max(1) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h, or when `vsl notify` starts", seconds.div_ceil(3600)),
    }
}

fn stored(error: StoreError) -> Error {
    vsl_ledger::Error::from(error).into()
}
