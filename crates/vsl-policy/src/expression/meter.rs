//! The step budget, and the memory that it pays for.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use bumpalo::Bump;
use vsl_ledger::json::Value;

use super::failure::Cause;
use crate::shell::Reading;

/// What one evaluation may spend: enough to read a 16 MiB string three times.
pub(super) const MAX_STEPS: usize = 1_000_000;
pub(super) const BYTES_PER_STEP: usize = 64;
/// The cost of starting the thread on which a shell command is parsed.
const STEPS_PER_READING: usize = 2000;

/// Holds what an evaluation builds, so that values can be plain references. It allocates nothing
/// until it is used.
#[derive(Default)]
pub(super) struct Arena {
    plain: Bump,
    parsed: OnceCell<typed_arena::Arena<Value>>,
    readings: OnceCell<typed_arena::Arena<Arc<Reading>>>,
}

/// Work is charged before it is done, and memory before it is taken.
pub(super) struct Meter<'a> {
    arena: &'a Arena,
    left: Cell<usize>,
    /// The shell command that was read last, and its value.
    command: Cell<Option<(&'a str, &'a Value)>>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(arena: &'a Arena, steps: usize) -> Self {
        Self {
            arena,
            left: Cell::new(steps),
            command: Cell::new(None),
        }
    }

    pub(super) fn charge(&self, steps: usize) -> Result<(), Cause<'static>> {
        let left = self.left.get().checked_sub(steps);
        self.left.set(left.unwrap_or(0));
        left.map(drop).ok_or(Cause::Spent)
    }

    pub(super) fn charge_bytes(&self, bytes: usize) -> Result<(), Cause<'static>> {
        self.charge(bytes / BYTES_PER_STEP)
    }

    pub(super) fn keep_text(&self, text: &str) -> Result<&'a mut str, Cause<'static>> {
        self.charge(text.len().div_ceil(BYTES_PER_STEP))?;
        Ok(self.arena.plain.alloc_str(text))
    }

    /// Joins `parts`, which is run twice: first to charge for the result.
    pub(super) fn keep_joined<'p>(
        &self,
        parts: impl Iterator<Item = &'p str> + Clone,
    ) -> Result<&'a str, Cause<'static>> {
        let mut length = 0_usize;
        for part in parts.clone() {
            self.charge(1 + part.len() / BYTES_PER_STEP)?;
            length += part.len();
        }
        let mut joined = bumpalo::collections::String::with_capacity_in(length, &self.arena.plain);
        parts.for_each(|part| joined.push_str(part));
        Ok(joined.into_bump_str())
    }

    /// The caller has already paid a step for each item.
    pub(super) fn keep_items<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.plain.alloc_slice_copy(items)
    }

    /// The value of a shell command, which is paid for once however often it is read in a row.
    /// Its cost is known only afterwards, but has a limit of its own.
    pub(super) fn keep_reading(
        &self,
        text: &'a str,
        read: impl FnOnce() -> Result<Arc<Reading>, Cause<'static>>,
    ) -> Result<&'a Value, Cause<'static>> {
        if let Some((_, value)) = self.command.get().filter(|(last, _)| *last == text) {
            return Ok(value);
        }
        self.charge(STEPS_PER_READING)?;
        let reading = self
            .arena
            .readings
            .get_or_init(typed_arena::Arena::new)
            .alloc(read()?);
        self.charge(reading.steps)?;
        self.command.set(Some((text, &reading.value)));
        Ok(&reading.value)
    }

    /// The caller has already paid for making it.
    pub(super) fn keep_parsed(&self, value: Value) -> &'a Value {
        self.arena
            .parsed
            .get_or_init(typed_arena::Arena::new)
            .alloc(value)
    }
}
