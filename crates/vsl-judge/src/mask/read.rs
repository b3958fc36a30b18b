//! What can still be told of a string that has masks in it.

use std::ops::Range;

use rust_decimal::Decimal;
use vsl_ledger::json::Value;

use super::tag::Tag;
use crate::model::{Key, any_part, replace_strings};

pub(crate) const OPEN: &str = "[masked:";
/// The kinds of a mask that stands for a number: by its name, and by the executor's word.
pub(crate) const NUMBER: &str = "number";
pub(crate) const MARKED_NUMBER: &str = "secret-number";

/// Says that a value is as it was stored, and reads the masks in it. In any other value, text that
/// looks like a mask is only text.
#[derive(Clone, Copy, Debug)]
pub struct Masks<'a>(pub(crate) Option<&'a Key>);

impl<'a> Masks<'a> {
    /// `None` if `text` has no mask, and so is its own true value.
    pub fn read(self, text: &'a str) -> Option<Masked<'a>> {
        masks_in(text).next().map(|_| Masked { text, key: self.0 })
    }
}

/// A stored string with at least one mask. An answer of `None` means that it cannot be told.
#[derive(Clone, Copy, Debug)]
pub struct Masked<'a> {
    text: &'a str,
    key: Option<&'a Key>,
}

impl<'a> Masked<'a> {
    /// How an error must end if the answer depends on what a mask hides. A replay counts such a
    /// rule apart.
    pub const UNKNOWN: &'static str =
        "it depends on a credential or an erased value, which is stored only as a mask";

    /// As it is stored.
    pub fn as_str(self) -> &'a str {
        self.text
    }

    /// The text before, between and after the masks.
    pub fn visible(self) -> impl Iterator<Item = &'a str> {
        let (text, mut from) = (self.text, 0);
        let spans = masks_in(text).map(|mask| mask.span);
        spans
            .chain(std::iter::once(text.len()..text.len()))
            .map(move |span| {
                text.get(std::mem::replace(&mut from, span.end)..span.start)
                    .unwrap_or_default()
            })
    }

    /// Whether the true value is a number.
    pub fn is_number(self) -> bool {
        masks_in(self.text)
            .next()
            .is_some_and(|mask| [NUMBER, MARKED_NUMBER].contains(&mask.kind))
    }

    /// The true text's length in bytes.
    pub fn length(self) -> Option<usize> {
        self.tag()?.length(self.key?).filter(|_| !self.is_number())
    }

    /// Whether both stand for one value.
    pub fn is_same(self, other: Self) -> bool {
        self.tag() == other.tag()
    }

    /// Whether the true value is `text`.
    pub fn is_text(self, text: &str) -> Option<bool> {
        if !self
            .visible()
            .next()
            .is_some_and(|start| text.starts_with(start))
        {
            return Some(false);
        }
        Some(self.tag()? == Tag::of(text, self.key?))
    }

    /// Whether the true value is `number`.
    pub fn is_decimal(self, number: Decimal) -> Option<bool> {
        let Value::Number(number) = number.into() else {
            return None;
        };
        Some(self.tag()? == Tag::of_number(&number, self.key?))
    }

    pub(crate) fn tag(self) -> Option<Tag> {
        tag_of(self.text)
    }
}

pub(crate) struct Mask<'a> {
    pub(crate) span: Range<usize>,
    pub(crate) kind: &'a str,
    tag: Tag,
}

pub(crate) fn masks_in(text: &str) -> impl Iterator<Item = Mask<'_>> {
    text.match_indices(OPEN).filter_map(|(start, _)| {
        let rest = text.get(start + OPEN.len()..)?;
        let (kind, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase() && c != '-')?);
        let (digits, rest) = rest.strip_prefix(':')?.split_at_checked(Tag::DIGITS)?;
        let end = text.len() - rest.strip_prefix(']')?.len();
        Some(Mask {
            span: start..end,
            kind,
            tag: Tag::parse(digits)?,
        })
    })
}

pub(crate) fn tag_of(text: &str) -> Option<Tag> {
    masks_in(text).next().map(|mask| mask.tag)
}

/// Whether a stored value has a mask in any string or key.
pub(crate) fn holds_mask(value: &Value) -> bool {
    let has_one = |text: &str| masks_in(text).next().is_some();
    any_part(value, &|part| match part {
        Value::String(text) => has_one(text),
        Value::Object(members) => members.keys().any(|key| has_one(key)),
        _ => false,
    })
}

/// A stored value with one plain word in place of each mask.
pub(crate) fn untagged(value: &Value) -> Value {
    let mut value = value.clone();
    replace_strings(&mut value, &mut |text| {
        let shown: Vec<_> = Masks(None).read(text)?.visible().collect();
        Some(shown.join("[masked]").into())
    });
    value
}
