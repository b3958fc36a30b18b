//! The tables that price a model when the policy does not.

use std::fmt;
use std::sync::{Arc, LazyLock};

use genai_prices::Calculator;
use serde_json::Value;

use crate::api::Provider;
use crate::upstream::Error;

const BUILT_IN_DATE: &str = "2026-12-21";

/// The crate's data lags its Python twin's. These are the models in which they differ.
static NEWER: LazyLock<Option<Calculator>> =
    LazyLock::new(|| Calculator::from_json(include_bytes!("../../prices/newer.json")).ok());

/// The built-in price table, and perhaps a file of the operator's. For each model, the newest that
/// lists it counts. It displays as where the prices are from, with their dates.
#[derive(Clone, Debug, Default)]
pub struct PriceTables(Option<Arc<File>>);

#[derive(Debug)]
struct File {
    date: String,
    table: Calculator,
}

impl PriceTables {
    /// Adds a table in the form that genai-prices publishes. Its `date` reads like `2027-01-31`.
    pub fn with_file(json: &[u8], date: &str) -> Result<Self, Error> {
        let unfit = |why: &dyn fmt::Display| Error::Prices(why.to_string());
        let json = str::from_utf8(json).map_err(|_| unfit(&"it is not UTF-8; save it as UTF-8"))?;
        let json = vsl_ledger::without_bom(json);
        let mut feed: Value = serde_json::from_str(json).map_err(|error| unfit(&error))?;
        let providers = feed.get_mut("providers").map(Value::take).unwrap_or(feed);
        let Value::Array(mut providers) = providers else {
            return Err(unfit(&"it holds no list of providers"));
        };
        // What is never used may be of a form that this release cannot read.
        providers.retain_mut(|provider| {
            provider.as_object_mut().is_some_and(|provider| {
                provider.remove("extractors");
                let Some(Value::String(id)) = provider.get_mut("id") else {
                    return false;
                };
                // Passed over for its spelling, a provider would keep its older prices.
                *id = id.trim().to_ascii_lowercase();
                Provider::ALL.iter().any(|served| id == served.name())
            })
        });
        let table = Calculator::from_json(Value::Array(providers).to_string());
        let table = table.map_err(|error| unfit(&error))?;
        if table.providers().all(|it| it.models().next().is_none()) {
            return Err(unfit(&"it has no model of `openai` or `anthropic`"));
        }
        let date = date.to_owned();
        Ok(Self(Some(Arc::new(File { date, table }))))
    }

    pub(super) fn newest_date(&self) -> &str {
        self.file(true).map_or(BUILT_IN_DATE, |file| &file.date)
    }

    pub(super) fn newest_first(&self) -> impl Iterator<Item = &Calculator> {
        let file = |is_newer| self.file(is_newer).map(|file| &file.table);
        let bundled = Some(Calculator::bundled());
        [file(true), NEWER.as_ref(), bundled, file(false)]
            .into_iter()
            .flatten()
    }

    fn file(&self, is_newer: bool) -> Option<&File> {
        let file = self.0.as_deref();
        file.filter(|file| (file.date.as_str() >= BUILT_IN_DATE) == is_newer)
    }
}

impl fmt::Display for PriceTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(File { date, .. }) = self.file(true) {
            write!(f, "the file of {date}, then ")?;
        }
        write!(f, "the built-in table of {BUILT_IN_DATE}")?;
        if let Some(File { date, .. }) = self.file(false) {
            write!(f, ", then the older file of {date}")?;
        }
        Ok(())
    }
}
