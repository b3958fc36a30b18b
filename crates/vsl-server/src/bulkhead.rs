//! Bounds each kind of work apart from the others, so that a flood of one starves no other.

use std::io::{self, BufRead};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody as _};
use axum::http::StatusCode;
use futures::StreamExt as _;
use futures::stream::{self, BoxStream};
use tokio::sync::{Semaphore, watch};
use tokio_util::io::{StreamReader, SyncIoBridge};
use tracing::{Instrument as _, Span};

use crate::Limits;
use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::quota::{Claim, Quota};
use crate::weight::{self, MAX_WEIGHT};

/// How many requests of each kind, other than decisions and receipts, may run or wait.
const PLACES: u32 = 64;
const PLACES_FOR_RECEIPTS: u32 = 8;

/// The bodies in one bulkhead may together be this many times as large, and as heavy, as one may be.
const FULL_BODIES: u64 = 8;
const FULL_WEIGHTS: u64 = 4;

/// A longer body is worked on by another thread, where it holds up no other connection.
const INLINE_BYTES: usize = 64 << 10;

/// So many clients are told, in so much time, that their wait is over.
const WAVE: (usize, Duration) = (64, Duration::from_millis(25));

pub(crate) struct Bulkheads {
    pub(crate) decisions: Bulkhead,
    pub(crate) waiting: Bulkhead,
    pub(crate) long_outcomes: Bulkhead,
    pub(crate) mounted: Bulkhead,
    pub(crate) identities: Bulkhead,
    pub(crate) orders: Bulkhead,
    pub(crate) status: Bulkhead,
    pub(crate) lookups: Bulkhead,
    pub(crate) entries: Bulkhead,
    pub(crate) events: Bulkhead,
    pub(crate) checkpoints: Bulkhead,
    pub(crate) receipts: Bulkhead,
    have_waits_ended: watch::Sender<bool>,
    wave: Arc<Semaphore>,
}

impl Bulkheads {
    pub(crate) fn new(limits: Limits) -> Self {
        let memory = |bytes, what| Quota::new(bytes, format!("{bytes} bytes of memory for {what}"));
        let bulkhead = |name, places: u32, threads| Bulkhead {
            limits,
            threads: Arc::new(Semaphore::new(threads)),
            places: Quota::new(places.into(), format!("{places} requests for {name}")),
            bytes: memory(u64::from(limits.body_bytes) * FULL_BODIES, "bodies"),
            weight: memory(MAX_WEIGHT * FULL_WEIGHTS, "parsed bodies"),
        };
        Self {
            decisions: bulkhead("decisions", limits.requests, 1),
            waiting: bulkhead("answers that are waited for", limits.waiting, 1),
            // Each keeps a thread for as long as it takes to arrive.
            long_outcomes: bulkhead("outcomes past the limit of size", PLACES, 8),
            mounted: bulkhead("model calls", limits.requests, 1),
            // `vsl hook` asks this before each decision.
            identities: bulkhead("/v1/whoami", limits.requests, 1),
            orders: bulkhead("orders", PLACES, 2),
            status: bulkhead("the status", PLACES, 1),
            lookups: bulkhead("single decisions", PLACES, 1),
            entries: bulkhead("entries", PLACES, 1),
            events: bulkhead("events", PLACES, 1),
            checkpoints: bulkhead("checkpoints", PLACES, 1),
            receipts: bulkhead("receipts", PLACES_FOR_RECEIPTS, 1),
            have_waits_ended: watch::Sender::new(false),
            wave: Arc::new(Semaphore::new(WAVE.0)),
        }
    }

    /// Lets clients go in waves. One order can free thousands, and each then asks for a decision.
    pub(crate) async fn stagger(&self) {
        let place = Arc::clone(&self.wave).acquire_owned().await;
        tokio::spawn(async move {
            tokio::time::sleep(WAVE.1).await;
            drop(place);
        });
    }

    /// Ends every wait for an answer, and those to come.
    pub(crate) fn end_waits(&self) {
        self.have_waits_ended.send_replace(true);
    }

    /// Completes once [`end_waits`](Self::end_waits) has been called.
    pub(crate) async fn waits_end(&self) {
        drop(self.have_waits_ended.subscribe().wait_for(|it| *it).await);
    }
}

pub(crate) struct Bulkhead {
    limits: Limits,
    threads: Arc<Semaphore>,
    places: Arc<Quota>,
    bytes: Arc<Quota>,
    weight: Arc<Quota>,
}

impl Bulkhead {
    /// Takes a place, or refuses at once.
    pub(crate) fn enter(&self, caller: &Caller) -> Result<Ticket<'_>, HttpError> {
        let mut place = self.places.claim(caller);
        place.grow(1)?;
        Ok(Ticket {
            bulkhead: self,
            caller: caller.clone(),
            place: Arc::new(place),
            bytes: self.bytes.claim(caller),
            weight: self.weight.claim(caller),
            length: 0,
        })
    }

    /// [`enter`](Self::enter), for a request that was read in another bulkhead.
    pub(crate) fn enter_with(&self, caller: &Caller, size: Size) -> Result<Ticket<'_>, HttpError> {
        let mut ticket = self.enter(caller)?;
        ticket.bytes.grow(size.bytes)?;
        ticket.weight.grow(size.weight)?;
        Ok(ticket)
    }

    /// How many places are taken.
    pub(crate) fn occupied(&self) -> u64 {
        self.places.total()
    }
}

/// The memory that a request has claimed.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    bytes: u64,
    weight: u64,
}

/// A request's place in a bulkhead. Work that outlives its client keeps the place, or clients that
/// hang up could queue work without end.
pub(crate) struct Ticket<'a> {
    bulkhead: &'a Bulkhead,
    caller: Caller,
    place: Arc<Claim>,
    bytes: Claim,
    weight: Claim,
    /// Of the body, once that has been read.
    length: usize,
}

impl Ticket<'_> {
    pub(crate) fn size(&self) -> Size {
        Size {
            bytes: self.bytes.amount(),
            weight: self.weight.amount(),
        }
    }

    /// Reads a whole body, within the limits of size and time, and while the token works.
    pub(crate) async fn read(&mut self, body: Body) -> Result<Bytes, HttpError> {
        match self.read_what_fits(body).await? {
            Read::Whole(body) => Ok(body),
            Read::TooLarge(_) => Err(self.too_large()),
        }
    }

    /// [`read`](Self::read), for a caller that has a use for a body that is too large.
    pub(crate) async fn read_what_fits(&mut self, body: Body) -> Result<Read, HttpError> {
        let (timeout, caller) = (self.bulkhead.limits.timeout, self.caller.clone());
        let read = tokio::time::timeout(timeout, self.collect(body));
        caller.unless_revoked(read).await?.map_err(|_| {
            let why = format!("the body did not arrive within the limit of {timeout:?}");
            HttpError::new(StatusCode::REQUEST_TIMEOUT, why)
        })?
    }

    /// Runs `work` on a body of any size as it arrives, for as long as the limit of time and the token
    /// allow. `None` from it is a refusal of the size.
    pub(crate) async fn parse_lenient<T: Send + 'static>(
        &self,
        chunks: Chunks,
        work: impl FnOnce(&mut dyn BufRead) -> Option<T> + Send + 'static,
    ) -> Result<T, HttpError> {
        let (timeout, caller) = (self.bulkhead.limits.timeout, self.caller.clone());
        let end = async move { caller.unless_revoked(tokio::time::sleep(timeout)).await };
        let chunks = chunks
            .take_until(end)
            .map(|chunk| chunk.map_err(io::Error::other));
        let mut reader = SyncIoBridge::new(StreamReader::new(Box::pin(chunks)));
        let found = self.block(move || Ok(work(&mut reader))).await?;
        found.ok_or_else(|| self.too_large())
    }

    /// [`read`](Self::read), for a body that may outlive the ticket: it counts until it is dropped.
    pub(crate) async fn read_to_keep(&mut self, body: Body) -> Result<Bytes, HttpError> {
        let bytes = self.read(body).await?;
        Ok(Bytes::from_owner(Kept {
            bytes,
            _reserved: self.bytes.split_off(),
        }))
    }

    /// [`read`](Self::read), and makes room to parse it.
    pub(crate) async fn read_json(&mut self, body: Body) -> Result<Bytes, HttpError> {
        let body = self.read(body).await?;
        let (weight, text) = self.compute(move || Ok((weight::of(&body), body))).await?;
        self.reserve(weight).map(|()| text)
    }

    /// Makes room for a body of this [weight](crate::weight), before it is parsed.
    pub(crate) fn reserve(&mut self, weight: u64) -> Result<(), HttpError> {
        weight::require_within_limit(weight)?;
        self.weight.grow(weight)
    }

    /// Runs `work`, which takes as long as the body is large.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, HttpError> + Send + 'static,
    ) -> Result<T, HttpError> {
        if self.length <= INLINE_BYTES {
            return work();
        }
        self.block(work).await
    }

    /// Runs `work` on one of the bulkhead's threads.
    pub(crate) async fn block<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, HttpError> + Send + 'static,
    ) -> Result<T, HttpError> {
        let thread = Arc::clone(&self.bulkhead.threads).acquire_owned();
        let thread = self.caller.unless_revoked(thread).await?;
        let (place, span) = (Arc::clone(&self.place), Span::current());
        let task = tokio::task::spawn_blocking(move || {
            let _held = (place, thread);
            span.in_scope(work)
        });
        task.await?
    }

    /// Runs `work` to its end, even if the client hangs up.
    pub(crate) async fn finish<T: Send + 'static>(
        self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, HttpError> {
        let held = (self.place, self.bytes, self.weight);
        let task = async move {
            let _held = held;
            work.await
        };
        Ok(tokio::spawn(task.in_current_span()).await?)
    }

    async fn collect(&mut self, body: Body) -> Result<Read, HttpError> {
        let limit = u64::from(self.bulkhead.limits.body_bytes);
        if body.size_hint().lower() > limit {
            return Ok(Read::TooLarge(body.into_data_stream().boxed()));
        }
        let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| {
                HttpError::malformed(format_args!("the body broke off: {error}"))
            })?;
            if (whole.len() + chunk.len()) as u64 > limit {
                let start = stream::iter([Ok(whole.into()), Ok(chunk)]);
                return Ok(Read::TooLarge(start.chain(chunks).boxed()));
            }
            // Only bytes that have arrived count, so a false `Content-Length` reserves nothing.
            self.bytes.grow(chunk.len() as u64)?;
            whole.extend_from_slice(&chunk);
        }
        self.length = whole.len();
        Ok(Read::Whole(whole.into()))
    }

    pub(crate) fn too_large(&self) -> HttpError {
        let limit = self.bulkhead.limits.body_bytes;
        let why = format!("the body is larger than the limit of {limit} bytes");
        HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    }
}

type Chunks = BoxStream<'static, Result<Bytes, axum::Error>>;

pub(crate) enum Read {
    Whole(Bytes),
    /// All of it, from its start.
    TooLarge(Chunks),
}

struct Kept {
    bytes: Bytes,
    _reserved: Claim,
}

impl AsRef<[u8]> for Kept {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
