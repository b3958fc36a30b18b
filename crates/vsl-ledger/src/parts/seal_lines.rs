//! The lines that follow a seal's header.

use super::{Doomed, ValueLine};

/// The parts of a seal's lines, besides the `said` and `keyed` of a carried entry.
pub(crate) const ENTRY: &str = "entry";
/// A carried entry that has its values in it, and so goes with them.
pub(crate) const WHOLE: &str = "whole";
pub(crate) const STATE: &str = "state-";

/// The seal in `bytes`, less its `doomed` values; `None` if it holds none of them.
pub(crate) fn without(bytes: &[u8], doomed: &Doomed) -> Option<Vec<u8>> {
    let is_doomed = |line: &ValueLine<'_>| match line.part {
        part if part.ends_with(b"keyed") => doomed.keyed.contains(line.sequence),
        part => part != ENTRY.as_bytes() && doomed.said.contains(line.sequence),
    };
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let kept = lines.filter(|line| ValueLine::read(line).is_none_or(|it| !is_doomed(&it)));
    Some(kept.collect::<Vec<_>>().concat()).filter(|kept| kept.len() < bytes.len())
}
