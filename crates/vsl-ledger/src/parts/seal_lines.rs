//! The lines that follow a seal's header.

use std::io::{self, BufRead, Read as _};
use std::ops::Range;

use super::{Doomed, ValueLine};

/// The parts of a seal's lines, besides the `said` and `keyed` of a carried entry.
pub(crate) const ENTRY: &str = "entry";
/// A carried entry that has its values in it, and so goes with them.
pub(crate) const WHOLE: &str = "whole";
pub(crate) const STATE: &str = "state-";

/// So much of a line says what it holds.
const START_BYTES: u64 = 256;

/// The seal in `bytes`, less its `doomed` values; `None` if it holds none of them.
pub(crate) fn without(bytes: &[u8], doomed: &Doomed) -> Option<Vec<u8>> {
    let part = |it: Range<u64>| bytes.get(usize::try_from(it.start).ok()?..it.end.try_into().ok()?);
    let parts: Option<Vec<_>> = spared(bytes, doomed).ok()??.into_iter().map(part).collect();
    Some(parts?.concat())
}

/// The stretches of `seal` that hold no `doomed` value; `None` if that is all of it.
pub(crate) fn spared(
    mut seal: impl BufRead,
    doomed: &Doomed,
) -> io::Result<Option<Vec<Range<u64>>>> {
    let is_doomed = |line: ValueLine<'_>| match line.part {
        part if part.ends_with(b"keyed") => doomed.keyed.contains(line.sequence),
        part => part != ENTRY.as_bytes() && doomed.said.contains(line.sequence),
    };
    let (mut stretches, mut start, mut from, mut at) = (Vec::new(), Vec::new(), 0, 0);
    while (&mut seal)
        .take(START_BYTES)
        .read_until(b'\n', &mut start)?
        > 0
    {
        let is_whole = start.ends_with(b"\n");
        let end = at + (start.len() + if is_whole { 0 } else { seal.skip_until(b'\n')? }) as u64;
        if ValueLine::read(&start).is_some_and(is_doomed) {
            stretches.extend((from < at).then_some(from..at));
            from = end;
        }
        at = end;
        start.clear();
    }
    stretches.push(from..at);
    Ok((from > 0).then_some(stretches))
}
