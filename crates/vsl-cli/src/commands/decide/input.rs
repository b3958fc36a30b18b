//! Cuts a stream of lines into batches, without ever making an answer wait for more input.

use std::fs::File;
use std::io::{self, BufRead as _, BufReader, IsTerminal as _, Read};
use std::mem;
use std::path::Path;

use same_file::Handle;
use vsl_governor::{MAX_REQUEST_BYTES, Request};

use crate::failure::Failure;
use crate::output;

const BUFFER_BYTES: usize = 256 << 10;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The most that is kept of a line: enough to tell that it is too long.
const MAX_KEPT_BYTES: usize = BOM.len() + MAX_REQUEST_BYTES + b"\r\n".len();

pub(super) struct Input {
    name: String,
    reader: BufReader<Box<dyn Read>>,
    /// The rest of a line that was too long is still to come.
    is_mid_line: bool,
    has_begun: bool,
}

impl Input {
    pub(super) fn open(path: &Path, ledger: Option<&Path>) -> Result<Self, Failure> {
        let (name, source, handle): (_, Box<dyn Read>, _) = if path == Path::new("-") {
            if io::stdin().is_terminal() {
                output::note("reading actions from the terminal, one JSON object a line");
            }
            ("stdin".to_owned(), Box::new(io::stdin()), Handle::stdin())
        } else {
            let name = path.display().to_string();
            let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
            let handle = file.try_clone().and_then(Handle::from_file);
            (name, Box::new(file), handle)
        };
        // Each line would be denied on record, and so add lines to read, until the disk was full.
        if let Some(ledger) = ledger.filter(|it| it.is_file())
            && handle.is_ok_and(|it| Handle::from_path(ledger).ok() == Some(it))
        {
            return Err(Failure::new(format_args!(
                "{name} is the ledger itself, and not a file of actions"
            )));
        }
        Ok(Self {
            name,
            reader: BufReader::with_capacity(BUFFER_BYTES, source),
            is_mid_line: false,
            has_begun: false,
        })
    }

    /// Waits for one request, and adds those that have already arrived, up to `most`. `None` is the end.
    pub(super) fn next_batch(&mut self, most: usize) -> Result<Option<Vec<Request>>, Failure> {
        let (mut batch, mut line) = (Vec::new(), Vec::new());
        while batch.is_empty() || (batch.len() < most && self.has_whole_line()) {
            self.read_line(&mut line)
                .map_err(|error| unreadable(&self.name, &error))?;
            if line.is_empty() {
                return Ok(None);
            }
            if self.is_mid_line {
                let request = Request::parse_long(&line, BufReader::new(RestOfLine(self)));
                batch.push(request.map_err(|error| unreadable(&self.name, &error))?);
            } else if let content @ [_, ..] = line.strip_prefix(BOM).unwrap_or(&line).trim_ascii() {
                self.refuse_private_key(content)?;
                batch.push(Request::parse(content));
            }
        }
        Ok(Some(batch))
    }

    /// Each line of a key given by mistake would be recorded for good, as a malformed action.
    fn refuse_private_key(&mut self, line: &[u8]) -> Result<(), Failure> {
        let is_first = !mem::replace(&mut self.has_begun, true);
        if is_first && line.starts_with(b"-----BEGIN") && line.ends_with(b"PRIVATE KEY-----") {
            return Err(Failure::new(format_args!(
                "{} is a private key, and not a file of actions",
                self.name
            )));
        }
        Ok(())
    }

    fn has_whole_line(&self) -> bool {
        !self.is_mid_line && self.reader.buffer().contains(&b'\n')
    }

    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<()> {
        if self.is_mid_line {
            self.reader.skip_until(b'\n')?;
        }
        line.clear();
        (&mut self.reader)
            .take(MAX_KEPT_BYTES as u64)
            .read_until(b'\n', line)?;
        self.is_mid_line = line.len() == MAX_KEPT_BYTES && !line.ends_with(b"\n");
        Ok(())
    }
}

/// What is still to come of a line that is too long.
struct RestOfLine<'a>(&'a mut Input);

impl Read for RestOfLine<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if !self.0.is_mid_line {
            return Ok(0);
        }
        let arrived = self.0.reader.fill_buf()?;
        let mut lines = arrived.split_inclusive(|byte| *byte == b'\n');
        let mut rest = lines.next().unwrap_or_default();
        let is_last = rest.ends_with(b"\n");
        let length = rest.read(into)?;
        self.0.is_mid_line = !(is_last && rest.is_empty());
        self.0.reader.consume(length);
        Ok(length)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::new(format_args!("cannot read {name}: {error}"))
}
