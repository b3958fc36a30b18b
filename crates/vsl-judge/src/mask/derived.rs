//! Masks what a rule has computed from credentials. Out of its field, a password is just a word, so
//! it is known by where it came from.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use vsl_ledger::json::{Number, Value};

use super::read::{Masks, tag_of};
use super::tag::Tag;
use super::write::Masker;
use crate::model::{Field, replace_strings};

/// How many bytes are searched for the parts of one value. What is not found by then is masked.
const MAX_SEARCHED_BYTES: usize = 64 << 20;

/// A shorter number is taken for a count, and not for a credential that was converted.
const MIN_SECRET_DIGITS: usize = 4;

/// The stored forms of all that an expression reads.
pub(crate) struct Origins<'a> {
    masker: Masker<'a>,
    masked: BTreeMap<Tag, &'a str>,
    /// What is on show anyway, with the expression's own text.
    visible: BTreeSet<&'a str>,
    numbers: Vec<&'a Number>,
    /// The lengths of the masked strings, which a rule may compute and store unmasked.
    lengths: BTreeSet<String>,
}

impl<'a> Origins<'a> {
    /// For the expression that has this `text` and `reads` these fields.
    /// `variable` gives the stored form of `args`, `context` or `result`, and `fact` a fact's values.
    pub(crate) fn of(
        (text, reads): (&'a str, &[Field]),
        masker: Masker<'a>,
        variable: impl Fn(&str) -> Option<&'a Value>,
        fact: impl Fn(&str) -> &'a [Value],
    ) -> Self {
        let mut origins = Self {
            masker,
            masked: BTreeMap::new(),
            visible: BTreeSet::from([text]),
            numbers: Vec::new(),
            lengths: BTreeSet::new(),
        };
        for field in reads {
            match (field.root(), field.keys()) {
                ("facts", [name, ..]) => fact(name).iter().for_each(|it| origins.take(it, &[])),
                (root, keys) => variable(root)
                    .into_iter()
                    .for_each(|it| origins.take(it, keys)),
            }
        }
        origins
    }

    pub(crate) fn has_masks(&self) -> bool {
        !self.masked.is_empty()
    }

    /// `value`, which the expression gave, as it may be stored; `None` if it needs no mask.
    pub(crate) fn mask(&self, value: &Value) -> Option<Value> {
        if !self.has_masks() {
            return self.masker.value(value);
        }
        let texts = self.visible.iter().map(|it| it.to_ascii_lowercase());
        let shown: Vec<_> = texts
            .chain(self.numbers.iter().map(|it| digits(it)))
            .collect();
        let (shown, left) = (shown.join("\0"), Cell::new(MAX_SEARCHED_BYTES));
        let is_shown = |text: &str| {
            left.set(left.get().saturating_sub(shown.len()));
            left.get() > 0 && shown.contains(&text.to_ascii_lowercase())
        };
        Some(self.derived(value, &is_shown)).filter(|masked| masked != value)
    }

    /// `stored`, with each masked string that one of `known` is the true value of put back.
    pub(crate) fn reveal(stored: &[Value], known: &[&Value], masker: Masker<'_>) -> Vec<Value> {
        fn index<'v>(value: &'v Value, masker: Masker<'_>, into: &mut BTreeMap<Tag, &'v Value>) {
            match value {
                Value::String(text) => drop(into.insert(Tag::of(text, masker.0), value)),
                Value::Number(number) => drop(into.insert(Tag::of_number(number, masker.0), value)),
                Value::Array(items) => items.iter().for_each(|it| index(it, masker, into)),
                Value::Object(members) => members.values().for_each(|it| index(it, masker, into)),
                Value::Null | Value::Bool(_) => {}
            }
        }
        let (mut by_tag, mut values) = (BTreeMap::new(), stored.to_vec());
        for value in known {
            index(value, masker, &mut by_tag);
        }
        for value in &mut values {
            replace_strings(value, &mut |text| {
                by_tag.get(&tag_of(text)?).copied().cloned()
            });
        }
        values
    }

    /// Takes what lies at `keys`, and of an object that lacks the next one, what a mask in a key may stand for.
    fn take(&mut self, value: &'a Value, keys: &[String]) {
        match value {
            Value::String(text) => self.take_text(text),
            Value::Array(items) => items.iter().for_each(|item| self.take(item, keys)),
            Value::Object(members) => {
                if let Some((member, rest)) = keys
                    .split_first()
                    .and_then(|(key, rest)| Some((members.get(key)?, rest)))
                {
                    return self.take(member, rest);
                }
                for (key, member) in members {
                    self.take_text(key);
                    if keys.is_empty() || tag_of(key).is_some() {
                        self.take(member, &[]);
                    }
                }
            }
            Value::Number(number) => self.numbers.push(number),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn take_text(&mut self, text: &'a str) {
        if let Some(masked) = Masks(None).read(text) {
            self.masked.extend(masked.tag().map(|tag| (tag, text)));
            self.visible.extend(masked.visible());
            let wide: usize = masked
                .visible()
                .map(|it| it.len() - it.chars().count())
                .sum();
            let bytes = masked.tag().and_then(|tag| tag.length(self.masker.0));
            self.lengths
                .extend(bytes.map(|bytes| bytes.saturating_sub(wide).to_string()));
        } else {
            self.visible.insert(text);
        }
    }

    fn derived(&self, value: &Value, is_shown: &impl Fn(&str) -> bool) -> Value {
        let inner = |value| self.derived(value, is_shown);
        match value {
            Value::String(text) => self.text(text, is_shown).into(),
            Value::Number(number) => {
                let masked = self.masked.get(&Tag::of_number(number, self.masker.0));
                let digits = digits(number);
                match masked {
                    Some(masked) => (*masked).into(),
                    None if digits.len() < MIN_SECRET_DIGITS
                        || is_shown(&digits)
                        || self.lengths.contains(&digits) =>
                    {
                        value.clone()
                    }
                    None => self.masker.number(number).into(),
                }
            }
            Value::Array(items) => Value::Array(items.iter().map(inner).collect()),
            Value::Object(members) => Value::Object(
                members
                    .iter()
                    .map(|(key, it)| (self.text(key, is_shown), inner(it)))
                    .collect(),
            ),
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    fn text(&self, text: &str, is_shown: impl Fn(&str) -> bool) -> String {
        let as_read = |tag| self.masked.get(&tag).copied();
        let handed_on = || {
            tag_of(text)
                .and_then(as_read)
                .filter(|stored| *stored == text)
        };
        match as_read(Tag::of(text, self.masker.0)).or_else(handed_on) {
            Some(stored) => stored.to_owned(),
            None if self.visible.contains(text) || is_shown(text) => {
                self.masker.text(text).unwrap_or_else(|| text.to_owned())
            }
            None => self.masker.whole(text),
        }
    }
}

fn digits(number: &Number) -> String {
    number
        .to_decimal()
        .map_or_else(|| number.normal_form(), |it| it.normalize().to_string())
}
