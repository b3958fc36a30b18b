//! Reads TOML values as the types that a policy needs, and knows where each is written.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::Range;
use std::time::Duration;

use rust_decimal::Decimal;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use vsl_governor::policy::Field;
use vsl_ledger::Digest;

use crate::error::Fault;
use crate::expression::parse_decimal;
use crate::lints;
use crate::suggest::unknown;

#[derive(Clone)]
pub(super) struct Table<'a> {
    entries: &'a DeTable<'a>,
    span: Option<Range<usize>>,
    lints: bool,
}

impl<'a> Table<'a> {
    pub(super) fn root(entries: &'a DeTable<'a>) -> Self {
        Self {
            entries,
            span: None,
            lints: false,
        }
    }

    /// Sets whether lints run on this table and everything in it.
    pub(super) fn linting(self, lints: bool) -> Self {
        Self { lints, ..self }
    }

    /// Refuses the first key that is not `known`.
    pub(super) fn only(self, known: &[&str]) -> Result<Self, Fault> {
        let unknown_keys = self
            .entries
            .keys()
            .filter(|key| !known.contains(&key.get_ref().as_ref()));
        match unknown_keys.min_by_key(|key| key.span().start) {
            Some(key) => Err(Fault::new(
                key.span(),
                unknown("key", key.get_ref(), known.iter().copied()),
            )),
            None => Ok(self),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<Item<'a>> {
        self.entries.get_key_value(key).map(|(key, value)| Item {
            key: key.get_ref(),
            value,
            lints: self.lints,
        })
    }

    pub(super) fn require(&self, key: &str) -> Result<Item<'a>, Fault> {
        self.get(key)
            .ok_or_else(|| self.fault(format_args!("`{key}` is missing")))
    }

    /// Reads `key` if it is there.
    pub(super) fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(Item<'a>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.get(key).map(read).transpose()
    }

    /// Reads each item of the list `key`. An absent list is empty.
    pub(super) fn list<T>(
        &self,
        key: &str,
        read: impl FnMut(Item<'a>) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.get(key).map_or(Ok(Vec::new()), |item| item.list(read))
    }

    /// Whether `key` is the word `on`. It may also be absent, or the word `off`.
    pub(super) fn switch(&self, key: &str, off: &str, on: &str) -> Result<bool, Fault> {
        Ok(self.read(key, |item| item.choice(&[(off, false), (on, true)]))? == Some(true))
    }

    /// The tables written as `[[key]]`.
    pub(super) fn tables(&self, key: &str) -> Result<Vec<Table<'a>>, Fault> {
        match self.get(key) {
            Some(item) if item.value().is_array() => item.list(Item::table),
            Some(item) => Err(item.fault(format_args!(
                "write `[[{key}]]`, with two brackets, above each one"
            ))),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let lints = self.lints;
        self.entries.iter().map(move |(key, value)| Item {
            key: key.get_ref(),
            value,
            lints,
        })
    }

    pub(super) fn fault(&self, message: impl fmt::Display) -> Fault {
        Fault::new(self.span.clone(), message)
    }

    /// Points an error of the policy's builder at the key that it starts with, or else at this table.
    pub(super) fn blame(&self, message: &str) -> Fault {
        let key = message
            .strip_prefix('`')
            .and_then(|rest| rest.split('`').next());
        key.and_then(|key| self.get(key))
            .map_or_else(|| self.fault(message), |item| item.fault(message))
    }
}

/// A value, with the key that it is under.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
    /// Whether lints run. They do not for a policy on record, which must always load.
    pub(super) lints: bool,
}

impl<'a> Item<'a> {
    pub(super) fn value(self) -> &'a DeValue<'a> {
        self.value.get_ref()
    }

    pub(super) fn span(self) -> Range<usize> {
        self.value.span()
    }

    pub(super) fn fault(self, message: impl fmt::Display) -> Fault {
        Fault::new(self.span(), message)
    }

    pub(super) fn must_be(self, wanted: &str) -> Fault {
        self.fault(format_args!("`{}` must be {wanted}", self.key))
    }

    pub(super) fn text(self) -> Result<&'a str, Fault> {
        self.value()
            .as_str()
            .ok_or_else(|| self.must_be("a string, in quotes"))
    }

    /// A string that passes the lint `check`, if lints are on.
    pub(super) fn checked(self, check: fn(&str) -> Result<(), String>) -> Result<&'a str, Fault> {
        let text = self.text()?;
        if self.lints {
            check(text).map_err(|problem| self.fault(problem))?;
        }
        Ok(text)
    }

    pub(super) fn flag(self) -> Result<bool, Fault> {
        self.value()
            .as_bool()
            .ok_or_else(|| self.must_be("true or false, without quotes"))
    }

    pub(super) fn table(self) -> Result<Table<'a>, Fault> {
        let entries = self
            .value()
            .as_table()
            .ok_or_else(|| self.must_be("a table"))?;
        Ok(Table {
            entries,
            span: Some(self.span()),
            lints: self.lints,
        })
    }

    pub(super) fn list<T>(
        self,
        read: impl FnMut(Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let values = self
            .value()
            .as_array()
            .ok_or_else(|| self.must_be("a list, in square brackets"))?;
        values
            .iter()
            .map(|value| Self { value, ..self })
            .map(read)
            .collect()
    }

    /// The number as it is written, never by way of a binary float.
    pub(super) fn decimal(self) -> Result<Decimal, Fault> {
        let decimal = match self.value() {
            DeValue::Float(float) => parse_decimal(float.as_str()),
            DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
                .ok()
                .and_then(|integer| Decimal::try_from_i128_with_scale(integer, 0).ok()),
            _ => return Err(self.must_be("a number, without quotes")),
        };
        decimal.ok_or_else(|| self.must_be("a finite number of at most 28 digits"))
    }

    pub(super) fn float(self) -> Result<f64, Fault> {
        // Parsing gives the nearest float, which a decimal's own conversion does not always.
        self.decimal()?
            .to_string()
            .parse()
            .map_err(|_| self.must_be("a number"))
    }

    pub(super) fn count(self) -> Result<u32, Fault> {
        let count = Some(self.decimal()?.normalize()).filter(Decimal::is_integer);
        let count = count.and_then(|count| count.mantissa().try_into().ok());
        count.ok_or_else(|| self.must_be("a whole number from 0 to 4294967295"))
    }

    pub(super) fn positive(self) -> Result<NonZeroU32, Fault> {
        NonZeroU32::new(self.count()?).ok_or_else(|| self.must_be("at least 1"))
    }

    pub(super) fn duration(self) -> Result<Duration, Fault> {
        let text = self
            .value()
            .as_str()
            .ok_or_else(|| self.must_be("a duration with its unit, such as \"90s\""))?;
        let duration = crate::duration::parse(text).map_err(|cause| self.fault(cause))?;
        duration
            .is_positive()
            .then(|| duration.unsigned_abs())
            .ok_or_else(|| self.must_be("longer than zero"))
    }

    /// Such periods are stated in months, and what expires cannot be brought back.
    pub(super) fn retention(self) -> Result<Duration, Fault> {
        let count = (self.value().as_str()).and_then(|it| it.trim().strip_suffix('m'));
        if count.is_some_and(|it| it.trim().parse::<f64>().is_ok()) {
            return Err(
                self.fault("`m` could mean minutes or months; count in days, or write `min`")
            );
        }
        self.duration()
    }

    pub(super) fn field(self) -> Result<Field, Fault> {
        let field = self.checked(lints::in_field)?;
        field.parse().map_err(|error| self.fault(error))
    }

    pub(super) fn digest(self) -> Result<Digest, Fault> {
        let digest = self.value().as_str().and_then(|hex| hex.parse().ok());
        digest.ok_or_else(|| self.must_be("a SHA-256 digest: 64 hexadecimal digits, in quotes"))
    }

    /// The meaning of one of `choices`, in any letter case.
    pub(super) fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T, Fault> {
        let word = self.text()?;
        let chosen = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word));
        chosen.map(|(_, meaning)| *meaning).ok_or_else(|| {
            self.fault(unknown(
                &format!("`{}` value", self.key),
                word,
                choices.iter().map(|(name, _)| *name),
            ))
        })
    }
}
