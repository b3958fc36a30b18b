//! `[[price]]`: what a model costs, and how much it can take and give.

use std::num::NonZeroU32;

use globset::{GlobBuilder, GlobMatcher};
use rust_decimal::Decimal;

use super::table::{Item, Table};
use crate::error::Fault;

/// A policy's `[[price]]` entries. For each question, the first entry that matches the model and
/// has an answer gives it.
#[derive(Clone, Debug, Default)]
pub struct Prices(Vec<Price>);

/// What a million tokens of each kind cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rates {
    /// Input that is neither read from a cache nor written to one.
    pub input: Decimal,
    /// Output, reasoning included.
    pub output: Decimal,
    /// Input that is read from a cache.
    pub cache_read: Decimal,
    /// Input that is written to a cache.
    pub cache_write: Decimal,
    /// Input that is written to a cache for an hour.
    pub cache_write_1h: Decimal,
}

#[derive(Clone, Debug)]
struct Price {
    model: GlobMatcher,
    rates: Option<Rates>,
    /// Those of [`BOUND_KEYS`] that it sets, in that order.
    bounds: Vec<(&'static str, NonZeroU32)>,
}

impl Prices {
    /// What `model` costs.
    pub fn rates(&self, model: &str) -> Option<Rates> {
        self.first(model, |entry| entry.rates)
    }

    /// The bound on output for a call that sets none.
    pub fn max_output_tokens(&self, model: &str) -> Option<NonZeroU32> {
        self.bound(model, "max_output_tokens")
    }

    /// The most input that `model` takes, in tokens.
    pub fn context_window(&self, model: &str) -> Option<NonZeroU32> {
        self.bound(model, "context_window")
    }

    /// What to reserve for each image.
    pub fn image_tokens(&self, model: &str) -> Option<NonZeroU32> {
        self.bound(model, "image_tokens")
    }

    /// What to reserve for each file.
    pub fn file_tokens(&self, model: &str) -> Option<NonZeroU32> {
        self.bound(model, "file_tokens")
    }

    /// What to reserve for each item that is given by its id or name.
    pub fn item_tokens(&self, model: &str) -> Option<NonZeroU32> {
        self.bound(model, "item_tokens")
    }

    /// What to reserve for the earlier turns that the provider keeps.
    pub fn history_tokens(&self, model: &str) -> Option<NonZeroU32> {
        self.bound(model, "history_tokens")
    }

    pub(super) fn read(root: &Table<'_>) -> Result<Self, Fault> {
        let keys = [["model"].as_slice(), &RATE_KEYS, &BOUND_KEYS].concat();
        let tables = root.tables("price")?.into_iter();
        let entries = tables.map(|table| Price::read(&table.only(&keys)?));
        entries.collect::<Result<_, _>>().map(Self)
    }

    /// Each entry in words, under its place in the file, since order matters.
    pub(super) fn described(&self) -> impl Iterator<Item = (String, String)> {
        (1..).zip(&self.0).map(|(place, entry)| {
            let rates = entry.rates.iter().flat_map(|it| {
                let rates = [
                    it.input,
                    it.output,
                    it.cache_read,
                    it.cache_write,
                    it.cache_write_1h,
                ];
                RATE_KEYS.into_iter().zip(rates)
            });
            let bounds = entry.bounds.iter().map(|(key, it)| (*key, it.get().into()));
            let parts: Vec<_> = rates
                .chain(bounds)
                .map(|(key, it)| format!("{key} {it}"))
                .collect();
            (
                format!("price {place}"),
                format!("{}: {}", entry.model.glob(), parts.join(", ")),
            )
        })
    }

    fn bound(&self, model: &str, key: &str) -> Option<NonZeroU32> {
        self.first(model, |entry| {
            Some(entry.bounds.iter().find(|(own, _)| *own == key)?.1)
        })
    }

    fn first<T>(&self, model: &str, answer: impl Fn(&Price) -> Option<T>) -> Option<T> {
        let mut matching = self.0.iter().filter(|entry| entry.model.is_match(model));
        matching.find_map(answer)
    }
}

impl Price {
    fn read(table: &Table<'_>) -> Result<Self, Fault> {
        let has_any = |keys: &[&str]| keys.iter().any(|key| table.get(key).is_some());
        let bound = |key| Some(table.get(key)?.positive().map(|it| (key, it)));
        let model = pattern(table.require("model")?)?;
        if !has_any(&RATE_KEYS) && !has_any(&BOUND_KEYS) {
            return Err(table.fault(
                "a price needs `input` and `output`, or a number of tokens such as `max_output_tokens`",
            ));
        }
        Ok(Self {
            model,
            rates: has_any(&RATE_KEYS).then(|| rates(table)).transpose()?,
            bounds: BOUND_KEYS
                .into_iter()
                .filter_map(bound)
                .collect::<Result<_, _>>()?,
        })
    }
}

fn pattern(item: Item<'_>) -> Result<GlobMatcher, Fault> {
    let text = item.text()?;
    if text.is_empty() || text.trim() != text || text.len() > MAX_PATTERN_BYTES {
        return Err(item.fault(format_args!(
            "no model has a name that is blank, has a space at an end, or is longer than {MAX_PATTERN_BYTES} bytes"
        )));
    }
    // Otherwise a caller could step around an entry by spelling the model in capitals.
    let glob = GlobBuilder::new(text)
        .case_insensitive(true)
        .backslash_escape(true)
        .empty_alternates(true)
        .build();
    glob.map(|glob| glob.compile_matcher())
        .map_err(|error| item.fault(format_args!("invalid pattern: {}", error.kind())))
}

fn rates(table: &Table<'_>) -> Result<Rates, Fault> {
    let input = rate(table.require("input")?)?;
    let times = |factor: Decimal| (input * factor).normalize();
    let cache_write = table
        .read("cache_write", rate)?
        .unwrap_or(times(CACHE_WRITE_FACTOR));
    let for_an_hour = times(Decimal::TWO).max(cache_write);
    Ok(Rates {
        input,
        output: rate(table.require("output")?)?,
        cache_read: table.read("cache_read", rate)?.unwrap_or(input),
        cache_write,
        cache_write_1h: table.read("cache_write_1h", rate)?.unwrap_or(for_an_hour),
    })
}

fn rate(item: Item<'_>) -> Result<Decimal, Fault> {
    let rate = item.decimal()?.normalize();
    if (Decimal::ZERO..=MAX_RATE.into()).contains(&rate) && rate.scale() <= MAX_PLACES {
        Ok(rate)
    } else {
        Err(item.must_be(&format!(
            "the price of a million tokens: from 0 to {MAX_RATE}, with at most {MAX_PLACES} decimal places"
        )))
    }
}

const RATE_KEYS: [&str; 5] = [
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cache_write_1h",
];
const BOUND_KEYS: [&str; 6] = [
    "max_output_tokens",
    "context_window",
    "image_tokens",
    "file_tokens",
    "item_tokens",
    "history_tokens",
];
/// Providers that charge for a write to their cache take 1.25 times the rate of input.
const CACHE_WRITE_FACTOR: Decimal = Decimal::from_parts(125, 0, 0, false, 2);
const MAX_PATTERN_BYTES: usize = 256;
const MAX_RATE: u32 = 1_000_000;
const MAX_PLACES: u32 = 6;
