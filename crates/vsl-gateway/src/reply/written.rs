//! How much a model wrote, by what its reply holds.

use std::iter::Sum;
use std::ops::Add;

use serde_json::value::RawValue;

use super::report::{items, members};
use crate::text::characters;

/// Objects and lists around a model's text; the APIs nest six.
const MAX_DEPTH: usize = 8;
/// The keys under which a model's text stands.
const TEXT_KEYS: [&str; 16] = [
    "arguments",
    "content",
    "custom",
    "delta",
    "diff",
    "function",
    "function_call",
    "input",
    "message",
    "name",
    "operation",
    "partial_json",
    "refusal",
    "text",
    "thinking",
    "tool_calls",
];
/// A server may give the same reasoning under several of these.
const REASONING_KEYS: [&str; 5] = [
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_text",
    "thinking_blocks",
];
const TRACE_KEYS: [&str; 4] = ["data", "encrypted_content", "signature", "summary"];
/// An object under one of these is a tool's arguments, whatever its keys.
const ARGUMENT_KEYS: [&str; 3] = ["action", "arguments", "input"];

/// In characters.
#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub(super) text: u64,
    /// Of summarised or encrypted reasoning, whose length says little of the tokens billed.
    pub(super) traces: u64,
}

impl Written {
    pub(super) fn of(value: &RawValue) -> Self {
        Self::within(value, 0)
    }

    pub(super) fn text(text: u64) -> Self {
        Self { text, traces: 0 }
    }

    pub(super) fn is_empty(self) -> bool {
        self.text + self.traces == 0
    }

    pub(super) fn into_traces(self) -> Self {
        Self {
            text: 0,
            traces: self.text + self.traces,
        }
    }

    /// Of two accounts of the same output.
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            text: self.text.max(other.text),
            traces: self.traces.max(other.traces),
        }
    }

    fn within(value: &RawValue, depth: usize) -> Self {
        let inner = |value| Self::within(value, depth + 1);
        match value.get().as_bytes().first() {
            Some(b'"') => Self::text(characters(value)),
            _ if depth == MAX_DEPTH => Self::default(),
            Some(b'[') => items(value).into_iter().map(inner).sum(),
            Some(b'{') => {
                let mut members = members(value);
                // Some servers repeat the whole message beside each addition.
                if members.get("delta").is_some_and(|it| it.get() != "null") {
                    members.remove("message");
                }
                let reasoning = REASONING_KEYS.iter().filter_map(|key| members.get(*key));
                let reasoning = reasoning.copied().map(inner).reduce(Self::max);
                let each = members.iter().map(|(key, value)| match key.as_str() {
                    key if ARGUMENT_KEYS.contains(&key) && value.get().starts_with('{') => {
                        Self::text(characters(value))
                    }
                    key if TEXT_KEYS.contains(&key) => inner(value),
                    key if TRACE_KEYS.contains(&key) => inner(value).into_traces(),
                    _ => Self::default(),
                });
                each.chain(reasoning).sum()
            }
            _ => Self::default(),
        }
    }
}

impl Add for Written {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            text: self.text + more.text,
            traces: self.traces + more.traces,
        }
    }
}

impl Sum for Written {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), Add::add)
    }
}
