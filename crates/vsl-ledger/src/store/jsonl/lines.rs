//! Splits a file into lines.

use std::borrow::Borrow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use crate::MAX_LINE_BYTES;
use crate::store::{Line, Visit};

const READ_BUFFER_BYTES: usize = 32 << 10;

/// Reading this many bytes of a line shows that it is too long.
const OVERLONG: u64 = MAX_LINE_BYTES as u64 + 1;

/// Visits the lines that start at `from` or later, in the first `length` bytes of `file` followed
/// by `tail`, which holds no line feed.
pub(super) fn of_file(
    file: &File,
    length: u64,
    tail: &[u8],
    from: u64,
    visit: &mut Visit<'_>,
) -> io::Result<()> {
    if from > length {
        return Ok(());
    }
    // Starting a byte early tells a line's start from its middle.
    let offset = from.saturating_sub(1);
    let capacity = usize::try_from(length - offset).map_or(usize::MAX, |it| it + tail.len());
    let bytes = At { file, offset }.take(length - offset).chain(tail);
    let mut reader = BufReader::with_capacity(capacity.min(READ_BUFFER_BYTES), bytes);
    let skipped = match from {
        0 => 0,
        _ => reader.skip_until(b'\n')?,
    };
    split(reader, offset + skipped as u64, visit)
}

/// Visits the lines of something that cannot seek, such as a pipe.
pub(super) fn of_stream(stream: &File, visit: &mut Visit<'_>) -> io::Result<()> {
    split(
        BufReader::with_capacity(READ_BUFFER_BYTES, stream),
        0,
        visit,
    )
}

/// What follows the last line feed in the first `length` bytes; nothing if that is too long to be
/// a line.
pub(super) fn unterminated_tail(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut tail = Vec::new();
    for window in [1, READ_BUFFER_BYTES as u64, OVERLONG] {
        let offset = length.saturating_sub(window);
        tail.clear();
        At { file, offset }
            .take(length - offset)
            .read_to_end(&mut tail)?;
        match tail.iter().rposition(|byte| *byte == b'\n') {
            Some(line_feed) => return Ok(tail.split_off(line_feed + 1)),
            None if offset == 0 => return Ok(tail),
            None => {}
        }
    }
    Ok(Vec::new())
}

fn split(mut reader: impl BufRead, mut position: u64, visit: &mut Visit<'_>) -> io::Result<()> {
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let length = (&mut reader)
            .take(OVERLONG)
            .read_until(b'\n', &mut buffer)?;
        let line = match buffer.strip_suffix(b"\n") {
            Some(whole) => Line::new(position, whole),
            None if length == 0 => return Ok(()),
            None => Line::unterminated(position, &buffer),
        };
        if visit(line).is_break() || !line.is_terminated() {
            return Ok(());
        }
        position += length as u64;
    }
}

/// Reads from an offset of its own, since a visitor may read the same open file meanwhile.
pub(super) struct At<F> {
    pub(super) file: F,
    pub(super) offset: u64,
}

impl<F: Borrow<File>> Read for At<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = self.file.borrow();
        #[cfg(unix)]
        let length = std::os::unix::fs::FileExt::read_at(file, buffer, self.offset)?;
        #[cfg(not(unix))]
        let length = io::Seek::seek(&mut &*file, io::SeekFrom::Start(self.offset))
            .and_then(|_| (&mut &*file).read(buffer))?;
        self.offset += length as u64;
        Ok(length)
    }
}
