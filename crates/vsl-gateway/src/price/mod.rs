//! What a call can cost, and what it did cost, in exact decimals.

mod active;
mod listing;
mod tables;

use rust_decimal::Decimal;
use vsl_governor::Value;
use vsl_policy::Prices;

pub(crate) use self::active::ActivePrices;
use self::listing::{Listing, STANDARD, Setting};
pub use self::tables::PriceTables;
use crate::api::Provider;
use crate::unbounded::Unbounded;

const MILLION: u32 = 1_000_000;
/// Anthropic bills inference that stays in the United States at 1.1 times its rates.
const US_ONLY_FACTOR: Decimal = Decimal::from_parts(11, 0, 0, false, 1);

/// A way of serving a call that has rates of its own, from the cheapest to the dearest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    Flex,
    #[default]
    Standard,
    UsOnly,
    Priority,
    /// One that no request may ask for. It is taken for the dearest that has a price.
    Dearest,
}

/// What a request says, for its reply to be checked against.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Asked {
    /// The tier that it asks for, or gets if the account's settings are the usual ones.
    pub(crate) tier: Tier,
    /// Some part of it is to be cached for an hour.
    pub(crate) hour_cache: bool,
    /// Characters of it that the model is sure to read.
    pub(crate) text: u64,
    /// The tokens at which a choice may be cut off; 0 for a call that only fills the cache.
    pub(crate) output: u64,
    pub(crate) choices: u64,
}

/// What a reply says that its call used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage<'a> {
    pub(crate) tokens: Tokens,
    pub(crate) tier: Option<Tier>,
    pub(crate) models: &'a [String],
}

/// Tokens by the rate that they are billed at; none is counted twice.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tokens {
    pub(crate) input: u64,
    pub(crate) output: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    pub(crate) cache_write_1h: u64,
}

/// How one model is priced.
#[derive(Debug)]
pub(crate) struct Tariff {
    provider: Provider,
    model: String,
    source: Source,
    window: Option<u64>,
}

/// The most that one call can use and cost.
#[derive(Debug)]
pub(crate) struct Quote {
    tariff: Tariff,
    pub(crate) asked: Asked,
    pub(crate) max_tokens: Tokens,
    pub(crate) max_cost: Decimal,
}

#[derive(Debug)]
enum Source {
    Policy(Rates),
    Table(Listing),
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Rates {
    input: Decimal,
    output: Decimal,
    cache_read: Decimal,
    cache_write: Decimal,
    cache_write_1h: Decimal,
}

impl Tariff {
    /// The policy's entries come before the tables.
    pub(crate) fn find(
        provider: Provider,
        model: &str,
        prices: &Prices,
        tables: &PriceTables,
    ) -> Result<Self, Unbounded> {
        let listing = Listing::find(tables, provider, model);
        let window = prices.context_window(model).map(|it| it.get().into());
        let window = window.or_else(|| listing.as_ref()?.window());
        let stated = prices.rates(model).map(|it| Source::Policy(it.into()));
        let source = stated.or(listing.map(Source::Table));
        Ok(Self {
            provider,
            model: model.to_owned(),
            source: source.ok_or_else(|| unpriced(model, tables))?,
            window,
        })
    }

    /// The most input that the model takes.
    pub(crate) fn window(&self) -> Option<u64> {
        self.window
    }

    /// Prices every token at the dearest rate that it could meet, up to the tier `dearest`.
    pub(crate) fn quote(
        self,
        asked: Asked,
        dearest: Tier,
        input: u64,
        output: u64,
    ) -> Result<Quote, Unbounded> {
        // The table answers with the standard rates where it lacks those of a tier.
        if asked.tier == Tier::Priority
            && matches!(self.source, Source::Table(_))
            && self.rates(Tier::Priority, 1) == self.rates(Tier::Standard, 1)
        {
            let model = &self.model;
            return Err(Unbounded::new(format!(
                "that `service_tier` has no price for `{model}`; use \"default\", or state the \
                 rates that you pay for it in a `[[price]]` of the policy"
            )));
        }
        let max_tokens = Tokens {
            input,
            output,
            ..Tokens::default()
        };
        let mut max_cost = Decimal::ZERO;
        // Rates step with the size of the input, which may be far below its bound. A priority call
        // may be served as a standard one.
        for tier in [dearest, Tier::Standard] {
            for size in [1, input] {
                let rates = self.rates(tier, size).ok_or_else(|| {
                    Unbounded::new(format!("the table's rates for `{}` cannot be read; state them in a `[[price]]` of the policy", self.model))
                })?;
                max_cost = max_cost.max(rates.dearest().cost(max_tokens));
            }
        }
        Ok(Quote {
            tariff: self,
            asked,
            max_tokens,
            max_cost,
        })
    }

    fn rates(&self, tier: Tier, input_tokens: u64) -> Option<Rates> {
        match &self.source {
            Source::Policy(rates) => Some(*rates),
            Source::Table(listing) => listed(listing, self.provider, tier, input_tokens),
        }
    }
}

impl Quote {
    /// For a call that runs no model.
    pub(crate) fn free(provider: Provider, model: String) -> Self {
        Self {
            tariff: Tariff {
                provider,
                model,
                source: Source::Policy(Rates::default()),
                window: None,
            },
            asked: Asked::default(),
            max_tokens: Tokens::default(),
            max_cost: Decimal::ZERO,
        }
    }

    pub(crate) fn window(&self) -> Option<u64> {
        self.tariff.window
    }

    /// The arguments of the action.
    pub(crate) fn args(&self) -> Value {
        let number = |count: u64| Decimal::from(count).into();
        let args = [
            ("provider", self.tariff.provider.name().into()),
            ("model", self.tariff.model.as_str().into()),
            ("input_tokens", number(self.max_tokens.input)),
            ("max_output_tokens", number(self.max_tokens.output)),
            ("max_cost", self.max_cost.into()),
        ];
        Value::Object(args.map(|(key, value)| (key.to_owned(), value)).into())
    }

    /// A reply can name a dearer model or tier than its request did, but not a cheaper one.
    pub(crate) fn cost(&self, usage: Usage<'_>) -> Option<Decimal> {
        let tier = match (self.asked.tier, usage.tier) {
            // A provider that is short of capacity serves, and bills, a priority call as any other.
            (Tier::Flex, None) | (Tier::Priority, Some(Tier::Standard)) => Tier::Standard,
            (asked, named) => named.map_or(asked, |named| named.max(asked)),
        };
        let (tariff, size) = (&self.tariff, usage.tokens.all_input());
        let named = usage.models.iter().filter_map(|model| {
            let Source::Table(listing) = &tariff.source else {
                return None;
            };
            listed(&listing.sibling(model)?, tariff.provider, tier, size)
        });
        let cost = |rates: Rates| rates.cost(usage.tokens);
        named.chain([tariff.rates(tier, size)?]).map(cost).max()
    }
}

impl Tokens {
    pub(crate) fn all_input(self) -> u64 {
        self.input + self.cache_read + self.cache_write + self.cache_write_1h
    }

    /// With as much more plain input, and output, as it takes to reach `bounds`.
    pub(crate) fn at_least(self, bounds: Self) -> Self {
        Self {
            input: self.input + bounds.all_input().saturating_sub(self.all_input()),
            output: self.output.max(bounds.output),
            ..self
        }
    }
}

impl Rates {
    /// Counts are below 2^44 and rates at most 2 million with 8 places, so nothing is rounded.
    fn cost(self, tokens: Tokens) -> Decimal {
        let terms = [
            (self.input, tokens.input),
            (self.output, tokens.output),
            (self.cache_read, tokens.cache_read),
            (self.cache_write, tokens.cache_write),
            (self.cache_write_1h, tokens.cache_write_1h),
        ];
        let products = terms.map(|(rate, count)| rate * Decimal::from(count));
        (products.iter().sum::<Decimal>() / Decimal::from(MILLION)).normalize()
    }

    /// With plain input at the dearest rate that any input has.
    fn dearest(self) -> Self {
        let cached = [self.cache_read, self.cache_write, self.cache_write_1h];
        Self {
            input: cached.into_iter().fold(self.input, Decimal::max),
            ..self
        }
    }

    /// Makes each rate from the same one of `self` and `other`.
    fn combine(self, other: Self, make: impl Fn(Decimal, Decimal) -> Decimal) -> Self {
        Self {
            input: make(self.input, other.input),
            output: make(self.output, other.output),
            cache_read: make(self.cache_read, other.cache_read),
            cache_write: make(self.cache_write, other.cache_write),
            cache_write_1h: make(self.cache_write_1h, other.cache_write_1h),
        }
    }
}

impl From<vsl_policy::Rates> for Rates {
    fn from(rates: vsl_policy::Rates) -> Self {
        Self {
            input: rates.input,
            output: rates.output,
            cache_read: rates.cache_read,
            cache_write: rates.cache_write,
            cache_write_1h: rates.cache_write_1h,
        }
    }
}

fn listed(listing: &Listing, provider: Provider, tier: Tier, input_tokens: u64) -> Option<Rates> {
    // OpenAI has two names for one tier, and the table gives some models only one of them.
    const PRIORITY: Setting = ("service_tier", "priority");
    const FAST: Setting = ("service_tier", "fast");
    let settings: &[Setting] = match tier {
        Tier::Flex => &[("service_tier", "flex")],
        Tier::Standard | Tier::UsOnly => &[STANDARD],
        Tier::Priority => &[PRIORITY, FAST],
        Tier::Dearest => &[
            PRIORITY,
            FAST,
            ("service_tier", "ultrafast"),
            ("speed", "fast"),
        ],
    };
    let rates = settings
        .iter()
        .try_fold(Rates::default(), |most, setting| {
            Some(most.combine(listing.rates(*setting, input_tokens)?, Decimal::max))
        })?;
    Some(if provider == Provider::Anthropic && tier >= Tier::UsOnly {
        rates.combine(rates, |rate, _| rate * US_ONLY_FACTOR)
    } else {
        rates
    })
}

fn unpriced(model: &str, tables: &PriceTables) -> Unbounded {
    let date = tables.newest_date();
    Unbounded::new(format!(
        "the model `{model}` has no price in the table of {date}; start the server with a newer one \
         in `--prices FILE`, or add to the policy a `[[price]]` with `model = \"{model}\"`, its \
         `input`, `output` and `cache_read` for a million tokens, and its `context_window`, then run \
         `vsl activate`"
    ))
}
