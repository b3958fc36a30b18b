//! Everything that is printed goes through here, and is escaped on the way.

mod acts;
mod calls;
mod events;
mod line;
mod standing;
pub(crate) mod style;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal as _, Write as _};

use anstream::{AutoStream, Stdout};
use serde::Serialize;
use tabwriter::TabWriter;
use vsl_front::print;

pub(crate) use self::acts::with_ok;
pub(crate) use self::line::{Line, counted};

const BUFFER_BYTES: usize = 64 << 10;

/// Standard output. After a failed write it takes no more, and [`finish`](Self::finish) tells.
pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    failed: Option<io::Error>,
    is_json: bool,
}

impl Output {
    pub(crate) fn new(is_json: bool) -> Self {
        Self {
            stdout: BufWriter::with_capacity(BUFFER_BYTES, AutoStream::auto(io::stdout())),
            failed: None,
            is_json,
        }
    }

    /// Whether `--json` was given.
    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    /// Whether a person reads along.
    pub(crate) fn is_watched(&self) -> bool {
        !self.is_json && io::stdout().is_terminal()
    }

    /// Whether every write so far has succeeded.
    pub(crate) fn is_open(&self) -> bool {
        self.failed.is_none()
    }

    /// Prints `value` with `--json`, and otherwise lets `for_people` print.
    pub(crate) fn either(&mut self, value: &impl Serialize, for_people: impl FnOnce(&mut Self)) {
        if self.is_json {
            self.json(value);
        } else {
            for_people(self);
        }
    }

    pub(crate) fn json(&mut self, value: &impl Serialize) {
        self.attempt(|stdout| print::write_json(stdout, value));
    }

    /// Prints text that is already JSON, in its own spelling: a signature may depend on that.
    pub(crate) fn json_text(&mut self, text: impl Display) {
        self.attempt(|stdout| print::write_json_text(stdout, &text.to_string()));
    }

    /// Prints a file of our own, which holds nobody's data.
    pub(crate) fn verbatim(&mut self, file: &[u8]) {
        self.attempt(|stdout| stdout.write_all(file));
    }

    pub(crate) fn line(&mut self, line: &Line) {
        self.attempt(|stdout| writeln!(stdout, "{}", line.as_str()));
    }

    /// Prints one plain line.
    pub(crate) fn say(&mut self, text: impl Display) {
        self.line(&Line::new(text));
    }

    /// Prints text whose line breaks are all its own, and none its data's.
    pub(crate) fn page(&mut self, text: impl Display) {
        text.to_string().lines().for_each(|line| self.say(line));
    }

    pub(crate) fn heading(&mut self, text: impl Display) {
        self.say("");
        self.line(&Line::styled(style::STRONG, text));
    }

    /// Prints indented rows, in columns.
    pub(crate) fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [Line; N]>) {
        self.attempt(|stdout| {
            let mut aligned = Vec::new();
            let mut table = TabWriter::new(&mut aligned).ansi(true).minwidth(0);
            for row in rows {
                writeln!(table, "  {}", row.each_ref().map(Line::as_str).join("\t"))?;
            }
            table.flush()?;
            String::from_utf8_lossy(&aligned)
                .lines()
                .try_for_each(|row| writeln!(stdout, "{}", row.trim_end()))
        });
    }

    /// Prints a record of RFC 4180. The caller has escaped the cells.
    pub(crate) fn csv_row(&mut self, cells: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.attempt(|stdout| {
            // A writer on `stdout` itself would flush it after each row.
            let mut row = csv::WriterBuilder::new()
                .terminator(csv::Terminator::CRLF)
                .from_writer(Vec::new());
            row.write_record(cells)?;
            stdout.write_all(&row.into_inner().map_err(csv::IntoInnerError::into_error)?)
        });
    }

    pub(crate) fn flush(&mut self) {
        self.attempt(BufWriter::flush);
    }

    /// The write that failed, if any. A reader that has left, as `head` does, is no failure.
    pub(crate) fn finish(&mut self) -> Option<&io::Error> {
        self.flush();
        (self.failed.as_ref()).filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    }

    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
        if self.is_open() {
            self.failed = write(&mut self.stdout).err();
        }
    }
}

/// Prints a line on stderr. If that fails, there is nowhere left to say so.
pub(crate) fn aside(line: &Line) {
    let _ = anstream::stderr().write_all(format!("{}\n", line.as_str()).as_bytes());
}

pub(crate) fn note(text: impl Display) {
    aside(&Line::styled(style::STRONG, "note: ").then(text));
}

pub(crate) fn error(text: impl Display) {
    aside(&Line::styled(style::BAD, "error: ").then(text));
}
