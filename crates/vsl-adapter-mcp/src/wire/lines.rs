//! Messages over a byte stream, one a line. Both ends may be polled and dropped at any point.

use std::collections::VecDeque;
use std::pin::Pin;
use std::{future, io, mem};

use tokio::io::{AsyncBufReadExt as _, AsyncRead, AsyncWrite, AsyncWriteExt as _, BufReader};

use super::{Message, Unreadable};

/// The capacity of a pipe.
const BUFFER_BYTES: usize = 64 << 10;
/// How much is kept of the end of an oversized line, where its id may be.
const TAIL_BYTES: usize = 1024;

pub(crate) struct Inbox {
    reader: BufReader<Pin<Box<dyn AsyncRead>>>,
    line: Vec<u8>,
    max_bytes: usize,
}

impl Inbox {
    pub(crate) fn new(reader: impl AsyncRead + 'static, max_bytes: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, Box::pin(reader)),
            line: Vec::new(),
            max_bytes,
        }
    }

    /// The next line that is not blank; `None` once nothing more can be read.
    pub(crate) async fn next(&mut self) -> Option<Result<Message, Unreadable>> {
        loop {
            let read = self.reader.fill_buf().await.unwrap_or_default();
            let is_over = read.is_empty();
            let end = memchr::memchr(b'\n', read);
            let part = end.and_then(|end| read.get(..end)).unwrap_or(read);
            self.line.extend_from_slice(part);
            let used = part.len() + usize::from(end.is_some());
            self.reader.consume(used);

            if self.line.len() > self.max_bytes + TAIL_BYTES {
                self.line
                    .drain(self.max_bytes..self.line.len() - TAIL_BYTES);
            }
            if end.is_some() || is_over {
                let mut line = mem::take(&mut self.line);
                if !line.trim_ascii().is_empty() {
                    // What is left of an oversized line must stay oversized.
                    if line.len() <= self.max_bytes + 1 {
                        line.pop_if(|last| *last == b'\r');
                    }
                    return Some(Message::parse(line, self.max_bytes));
                } else if is_over {
                    return None;
                }
            }
        }
    }
}

pub(crate) struct Outbox {
    /// `None` once closed. What is sent then is lost.
    writer: Option<Pin<Box<dyn AsyncWrite>>>,
    unwritten: VecDeque<u8>,
    is_flushed: bool,
}

impl Outbox {
    pub(crate) fn new(writer: impl AsyncWrite + 'static) -> Self {
        Self {
            writer: Some(Box::pin(writer)),
            unwritten: VecDeque::new(),
            is_flushed: true,
        }
    }

    pub(crate) fn send(&mut self, message: Message) {
        if self.writer.is_none() {
            return;
        }
        let mut line = message.text.into_bytes();
        line.push(b'\n');
        if self.unwritten.is_empty() {
            self.unwritten = line.into();
        } else {
            self.unwritten.extend(line);
        }
        self.is_flushed = false;
    }

    /// About how many bytes wait to be written; zero only if none do.
    pub(crate) fn backlog(&self) -> usize {
        self.unwritten.len() + usize::from(!self.is_flushed)
    }

    /// Writes some of the backlog, and never returns if there is none. An error closes the outbox.
    pub(crate) async fn write(&mut self) -> io::Result<()> {
        let Some(writer) = self.writer.as_mut().filter(|_| !self.is_flushed) else {
            return future::pending().await;
        };
        let written = async {
            if !self.unwritten.is_empty() && writer.write_buf(&mut self.unwritten).await? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            if self.unwritten.is_empty() {
                writer.flush().await?;
                (self.unwritten, self.is_flushed) = (VecDeque::new(), true);
            }
            Ok(())
        };
        written.await.inspect_err(|_| self.close())
    }

    pub(crate) fn close(&mut self) {
        (self.writer, self.unwritten, self.is_flushed) = (None, VecDeque::new(), true);
    }
}
