//! Passes a stream on event by event, and its last event only once the outcome is on record.

use std::io;

use axum::body::Body;
use bytes::Bytes;
use tokio::sync::mpsc;

use super::frames::{self, Frames};
use super::meter::Event;
use super::open_call::{End, OpenCall};
use super::report::Report;
use super::{Fault, MAX_REPLY_BYTES, give_up};
use crate::error_reply::ErrorReply;
use crate::upstream::{SILENCE_TIME, Upstream};

const EVENTS_IN_FLIGHT: usize = 8;

/// The caller's end of a stream. Unless it is closed, the caller sees the connection break.
pub(super) struct CallerStream(Option<mpsc::Sender<Option<Bytes>>>);

impl CallerStream {
    pub(super) fn open() -> (Self, Body) {
        let (sender, mut receiver) = mpsc::channel(EVENTS_IN_FLIGHT);
        let chunks = futures::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|sent| match sent {
                Some(chunk) => Option::map(chunk, Ok),
                None => Some(Err(io::Error::other("the stream was abandoned"))),
            })
        });
        (Self(Some(sender)), Body::from_stream(chunks))
    }

    /// Reads `reply` to its end even if the caller leaves, since the usage comes last.
    pub(super) async fn pump(
        mut self,
        mut reply: reqwest::Response,
        upstream: &Upstream,
        open_call: OpenCall,
        hides_usage: bool,
    ) {
        let provider = open_call.api.provider();
        if let Err(refusal) = self
            .pass(&mut reply, upstream, open_call, hides_usage)
            .await
        {
            self.send(Some(refusal.into_event(provider))).await;
        }
        self.send(None).await;
    }

    async fn pass(
        &mut self,
        reply: &mut reqwest::Response,
        upstream: &Upstream,
        mut open_call: OpenCall,
        hides_usage: bool,
    ) -> Result<(), ErrorReply> {
        let mut frames = Frames::default();
        let last = loop {
            let frame = match next(reply, &mut frames).await {
                Ok(Some(frame)) => frame,
                // Some servers leave out the blank line after their last event.
                Ok(None) if open_call.meter.ends_with(&frames::data(frames.pending())) => {
                    break frames.finish();
                }
                Ok(None) => return Err(give_up(open_call, Fault::CutShort).await),
                Err(fault) => return Err(give_up(open_call, fault).await),
            };
            match open_call.meter.event(&frames::data(&frame)) {
                Event::Last => break frame,
                Event::Usage if hides_usage => {}
                _ => self.send(Some(upstream.hide_key(frame, false))).await,
            }
        };
        let has_failed = open_call.meter.has_failed();
        open_call.settle(End::Answered(reply.status())).await?;
        self.send(Some(upstream.hide_key(last, has_failed))).await;
        loop {
            let frame = match next(reply, &mut frames).await {
                Ok(Some(frame)) => frame,
                Ok(None) if !frames.pending().is_empty() => frames.finish(),
                _ => break,
            };
            // The call is settled, so more of the model's text would be free.
            let is_blank = |it: Report<'_>| (it.written() + it.finished_item()).is_empty();
            if Report::parse(&frames::data(&frame)).is_none_or(is_blank) {
                self.send(Some(upstream.hide_key(frame, has_failed))).await;
            }
        }
        Ok(())
    }

    /// Sends a chunk, or the end. A caller that has left or stopped reading gets nothing more.
    async fn send(&mut self, chunk: Option<Bytes>) {
        if let Some(sender) = &self.0
            && sender.send_timeout(chunk, SILENCE_TIME).await.is_err()
        {
            self.0 = None;
        }
    }
}

/// The next whole event, unless the stream has ended.
async fn next(reply: &mut reqwest::Response, frames: &mut Frames) -> Result<Option<Bytes>, Fault> {
    loop {
        if let Some(frame) = frames.pop() {
            return Ok(Some(frame));
        }
        if frames.pending().len() > MAX_REPLY_BYTES {
            return Err(Fault::TooLarge);
        }
        let Some(chunk) = reply.chunk().await.map_err(Fault::Network)? else {
            return Ok(None);
        };
        frames.push(&chunk);
    }
}
