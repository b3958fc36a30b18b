//! Cuts a stream into messages.

use std::io::{self, ErrorKind, Read as _, Write as _};
use std::mem;
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use vsl_cstl::{END_MARKER, MAX_BYTES};

const CHUNK_BYTES: usize = 16 << 10;
/// How long a refused client may go on sending before it is cut off.
const LINGER: Duration = Duration::from_secs(1);

pub(super) enum Frame {
    Message(Vec<u8>),
    TooLarge,
    Closed,
}

/// Deadlines are for whole messages, so a client cannot hold a connection by trickling bytes.
pub(super) struct Connection {
    stream: TcpStream,
    idle: Duration,
    received: Vec<u8>,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, idle: Duration) -> Self {
        Self {
            stream,
            idle,
            received: Vec::new(),
        }
    }

    pub(super) fn receive(&mut self) -> io::Result<Frame> {
        let (start, marker) = (Instant::now(), END_MARKER.as_bytes());
        let mut searched = 0;
        loop {
            // The last message's line ending may come after it was answered.
            let blank = self.received.len() - self.received.trim_ascii_start().len();
            self.received.drain(..blank);
            let unsearched = self.received.get(searched..).unwrap_or_default();
            if let Some(at) = unsearched.windows(marker.len()).position(|it| it == marker) {
                let end = searched + at + marker.len();
                let ending = match self.received.get(end..) {
                    Some([b'\n', ..]) => 1,
                    Some([b'\r', b'\n', ..]) => 2,
                    _ => 0,
                };
                let rest = self.received.split_off(end + ending);
                let text = mem::replace(&mut self.received, rest);
                let is_too_large = text.len() > MAX_BYTES;
                return Ok(if is_too_large {
                    Frame::TooLarge
                } else {
                    Frame::Message(text)
                });
            }
            if self.received.len() > MAX_BYTES {
                return Ok(Frame::TooLarge);
            }
            searched = self.received.len().saturating_sub(marker.len());
            if self.read(start, self.idle)? == 0 {
                // A message that was cut short is answered, with what it lacks.
                let text = mem::take(&mut self.received);
                return Ok(if text.is_empty() {
                    Frame::Closed
                } else {
                    Frame::Message(text)
                });
            }
        }
    }

    pub(super) fn send(&mut self, text: &str) -> io::Result<()> {
        let (start, mut rest) = (Instant::now(), text.as_bytes());
        self.stream.set_nodelay(true)?;
        while !rest.is_empty() {
            self.stream
                .set_write_timeout(Some(left(start, self.idle)?))?;
            let written = self.stream.write(rest)?;
            rest = rest.get(written..).unwrap_or_default();
        }
        Ok(())
    }

    /// Closing on unread bytes would reset the connection, and could lose the last reply.
    pub(super) fn close(mut self) -> io::Result<()> {
        self.stream.shutdown(Shutdown::Write)?;
        let start = Instant::now();
        while self.read(start, LINGER)? > 0 {
            self.received.clear();
        }
        Ok(())
    }

    fn read(&mut self, start: Instant, allowed: Duration) -> io::Result<usize> {
        let mut chunk = [0; CHUNK_BYTES];
        loop {
            self.stream.set_read_timeout(Some(left(start, allowed)?))?;
            match self.stream.read(&mut chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => {
                    return read.inspect(|count| self.received.extend(chunk.iter().take(*count)));
                }
            }
        }
    }
}

fn left(start: Instant, allowed: Duration) -> io::Result<Duration> {
    let left = allowed.checked_sub(start.elapsed());
    left.ok_or_else(|| ErrorKind::TimedOut.into())
}
