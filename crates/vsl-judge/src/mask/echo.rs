//! A tool may repeat in its result a credential that it was given, with nothing around it to give it away.

use vsl_ledger::json::Value;

use super::read::{Masked, Masks};
use super::write::Masker;
use crate::model::Action;

/// A shorter credential would be found in text that has nothing to do with it.
const MIN_BYTES: usize = 4;
/// How many blocks of 64 bytes are hashed for one value. What is left after that is masked unread.
const MAX_BLOCKS: usize = 2_000_000;

struct Echoes<'a> {
    masker: Masker<'a>,
    /// The fields that are one mask, each with its length unless it is a number.
    secrets: Vec<(Masked<'a>, Option<usize>)>,
    blocks_left: usize,
}

impl Masker<'_> {
    /// Masks whole each string, key or number of the masked `value` that repeats a field of `stored`.
    pub(crate) fn mask_echoes(self, value: &mut Value, stored: &Action) {
        let mut echoes = Echoes {
            masker: self,
            secrets: Vec::new(),
            blocks_left: MAX_BLOCKS,
        };
        echoes.gather(&stored.args);
        echoes.gather(&stored.context);
        if !echoes.secrets.is_empty() {
            echoes.mask(value);
        }
    }
}

impl<'a> Echoes<'a> {
    fn gather(&mut self, value: &'a Value) {
        match value {
            Value::String(text) => {
                let whole = Masks(Some(self.masker.0))
                    .read(text)
                    .filter(|it| it.visible().all(str::is_empty));
                let is_sought = |it: &Masked<'_>| it.is_number() || it.length() >= Some(MIN_BYTES);
                self.secrets
                    .extend(whole.filter(is_sought).map(|it| (it, it.length())));
            }
            Value::Array(items) => items.iter().for_each(|it| self.gather(it)),
            Value::Object(members) => members.values().for_each(|it| self.gather(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn mask(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(std::mem::take(text)),
            Value::Number(number) if self.is_in(&number.to_string()) => {
                *value = self.masker.number(number).into();
            }
            Value::Array(items) => items.iter_mut().for_each(|it| self.mask(it)),
            Value::Object(members) => {
                let masked = std::mem::take(members)
                    .into_iter()
                    .map(|(key, mut member)| {
                        self.mask(&mut member);
                        (self.text(key), member)
                    });
                *members = masked.collect();
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn text(&mut self, text: String) -> String {
        let is_echo = match Masks(None).read(&text) {
            Some(masked) => masked.visible().any(|shown| self.is_in(shown)),
            None => self.is_in(&text),
        };
        if is_echo {
            self.masker.whole_of_stored(&text)
        } else {
            text
        }
    }

    /// Only a stretch that cuts no word in two is tried, since each takes a hash.
    fn is_in(&mut self, text: &str) -> bool {
        let is_word = |at: usize| {
            text.as_bytes()
                .get(at)
                .is_some_and(u8::is_ascii_alphanumeric)
        };
        let follows_escape = |at: usize| {
            matches!(
                text.as_bytes().get(..at),
                Some(
                    [.., b'\\', _]
                        | [.., b'%', _, _]
                        | [.., b'\\', b'u', _, _, _, _]
                        | [.., b'0'..=b'9' | b'[', b'm']
                )
            )
        };
        let is_edge = |at: usize| at == 0 || !is_word(at - 1) || !is_word(at) || follows_escape(at);
        let left = &mut self.blocks_left;
        let mut is_spent = |bytes: usize| {
            *left = left.saturating_sub(1 + bytes / 64);
            *left == 0
        };
        self.secrets.iter().any(|(secret, length)| {
            is_spent(text.len())
                || match *length {
                    Some(length) => (0..text.len())
                        .filter(|at| is_edge(*at) && is_edge(at + length))
                        .filter_map(|at| text.get(at..at + length))
                        .any(|it| is_spent(length) || secret.is_text(it) == Some(true)),
                    None => (text
                        .split(|c: char| !c.is_ascii_digit())
                        .filter(|it| it.len() >= MIN_BYTES))
                    .filter_map(|it| it.parse().ok())
                    .any(|it| is_spent(0) || secret.is_decimal(it) == Some(true)),
                }
        })
    }
}
