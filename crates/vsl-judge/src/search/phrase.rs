//! A text that a person looks for.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use vsl_ledger::json::Value;

use super::spelling::{Sourced, fold, folded, unescaped};
use crate::model::Error;

/// How many layers of escapes are undone in a text. Each costs a pass, so without a limit a text
/// could be made to take its length squared.
const MAX_LAYERS: usize = 8;
/// How much ASCII is searched at a time, on the stack.
const WINDOW_BYTES: usize = 1024;

/// A text to find as people type it: in any letter case, and however JSON escaped it.
///
/// A letter with an accent does not match the same letter followed by a combining accent.
///
/// ```
/// # use vsl_judge::search::Phrase;
/// let phrase = Phrase::new("RENÉ")?;
/// assert!(phrase.is_in(r#"{"body":"{\"to\":\"Ren\\u00e9\"}"}"#));
/// assert_eq!(phrase.replace_in("for René", "[erased]"), "for [erased]");
/// # Ok::<(), vsl_judge::model::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Phrase {
    folded: String,
}

impl Phrase {
    /// `text` without the space around it. A blank one is refused, since everything contains it.
    pub fn new(text: &str) -> Result<Self, Error> {
        match text.trim() {
            "" => Err(Error::Refused("the text to look for is empty".to_owned())),
            text => Ok(Self {
                folded: folded(text),
            }),
        }
    }

    /// A quick first test of JSON text. It misses nothing that the other tests find, but it also
    /// matches punctuation and a record's own field names, so confirm a yes with one of them.
    pub fn is_in(&self, json: &str) -> bool {
        self.is_under(json, MAX_LAYERS + 1)
    }

    /// Whether it is in `text`, as that stands or as JSON that is written in it reads.
    pub fn is_in_text(&self, text: &str) -> bool {
        self.is_under(text, MAX_LAYERS)
    }

    /// Whether it is in one of the strings, keys or numbers of `value`.
    pub fn is_in_value(&self, value: &Value) -> bool {
        self.is_in_value_but(value, |_| false)
    }

    /// `text` with `with` in place of each match that [`is_in_text`](Self::is_in_text) would find.
    pub fn replace_in(&self, text: &str, with: &str) -> String {
        if !self.is_in_text(text) {
            return text.to_owned();
        }
        let mut spans = self.spans_in(text);
        spans.sort_unstable_by_key(|span| span.start);
        let (mut replaced, mut done) = (String::new(), 0);
        for span in spans {
            // A span that starts earlier overlaps the last, and shares its replacement.
            if let Some(between) = text.get(done..span.start) {
                replaced.extend([between, with]);
            }
            done = done.max(span.end);
        }
        replaced + text.get(done..).unwrap_or_default()
    }

    pub(super) fn is_in_value_but(&self, value: &Value, is_skipped: fn(&str) -> bool) -> bool {
        let is_in = |part| self.is_in_value_but(part, is_skipped);
        match value {
            Value::Null | Value::Bool(_) => false,
            Value::Number(number) => self.is_in_plain(&number.to_string()),
            Value::String(text) => self.is_in_text(text) && !is_skipped(text),
            Value::Array(items) => items.iter().any(is_in),
            Value::Object(members) => {
                (members.iter()).any(|(key, member)| self.is_in_text(key) || is_in(member))
            }
        }
    }

    /// Whether it is all of `id`.
    pub(crate) fn is(&self, id: &str) -> bool {
        self.folded.eq_ignore_ascii_case(id)
    }

    /// Tries every layer, because nothing says whether `\n` is an escape or part of `C:\new`.
    fn is_under(&self, text: &str, layers: usize) -> bool {
        let mut text = Cow::Borrowed(text);
        for _ in 0..layers {
            if self.is_in_plain(&text) {
                return true;
            }
            if !text.contains('\\') {
                return false;
            }
            let mut next = String::with_capacity(text.len());
            next.extend(unescaped(&text).map(|(character, _)| character));
            if next.len() == text.len() {
                return false;
            }
            text = next.into();
        }
        self.is_in_plain(&text)
    }

    fn is_in_plain(&self, text: &str) -> bool {
        let wanted = self.folded.as_str();
        if !text.is_ascii() || wanted.len() > WINDOW_BYTES / 2 {
            return folded(text).contains(wanted);
        }
        let (mut window, mut rest) = ([0; WINDOW_BYTES], text.as_bytes());
        loop {
            for (lower, byte) in window.iter_mut().zip(rest) {
                *lower = byte.to_ascii_lowercase();
            }
            let filled = window.get(..rest.len()).unwrap_or(&window);
            if str::from_utf8(filled).is_ok_and(|lower| lower.contains(wanted)) {
                return true;
            }
            if rest.len() <= WINDOW_BYTES {
                return false;
            }
            // Windows overlap, so that a match lies wholly in one of them.
            rest = rest.get(WINDOW_BYTES - wanted.len()..).unwrap_or_default();
        }
    }

    /// The bytes of `text` that match, in any layer.
    fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        let (mut spans, mut layer) = (Vec::new(), Traced::of(text));
        for _ in 0..=MAX_LAYERS {
            let (mut lower, mut next) = (Traced::default(), Traced::default());
            fold(&layer.text, |it| lower.push(it, &layer));
            let found = lower.text.match_indices(&self.folded);
            spans.extend(found.filter_map(|(at, it)| lower.source(at..at + it.len())));
            unescaped(&layer.text).for_each(|it| next.push(it, &layer));
            if next.text.len() == layer.text.len() {
                break;
            }
            layer = next;
        }
        spans
    }
}

/// It is often the very text that is to be erased, so no log may show it.
impl fmt::Debug for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Phrase").finish_non_exhaustive()
    }
}

/// A respelt text that knows, for each of its bytes, where in the original it came from.
#[derive(Default)]
struct Traced {
    text: String,
    sources: Vec<Range<usize>>,
}

impl Traced {
    fn of(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            sources: (0..text.len()).map(|at| at..at + 1).collect(),
        }
    }

    fn push(&mut self, (character, span): Sourced, from: &Self) {
        self.text.push(character);
        let source = from.source(span).unwrap_or_default();
        self.sources.resize(self.text.len(), source);
    }

    fn source(&self, span: Range<usize>) -> Option<Range<usize>> {
        let sources = self.sources.get(span)?;
        Some(sources.first()?.start..sources.last()?.end)
    }
}
