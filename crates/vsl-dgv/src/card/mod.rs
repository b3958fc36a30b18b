//! Test cards, in DGV's format.

mod deck;
mod score;

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::Deserialize;
use vsl_governor::Timestamp;
use vsl_ledger::Digest;
use vsl_ledger::json::{Map, Value};

pub use self::deck::Deck;
pub use self::score::{CardRun, CaseRun};
use crate::{Error, json, moment};

const MAX_CASES: usize = 100;

/// A claim, and the cases that test it. Unknown keys are kept and hashed, and mean nothing.
#[derive(Clone, Debug)]
pub struct Card {
    pub(crate) form: Form,
    pub(crate) json: Value,
    hash: Digest,
}

impl Card {
    fn new(json: Value) -> Result<Self, Error> {
        let form: Form = json::typed(&json)?;
        if form.test_cases.len() > MAX_CASES {
            return Err(Error::invalid(format_args!(
                "a card has at most {MAX_CASES} cases"
            )));
        }
        let mut ids = BTreeSet::new();
        if let Some(case) = form.test_cases.iter().find(|case| !ids.insert(&case.id)) {
            return Err(Error::invalid(format_args!(
                "two cases have the id {:?}",
                case.id
            )));
        }
        let hash = Digest::of(json::indented(&json)?);
        Ok(Self { form, json, hash })
    }

    /// Such as `DGV-TC-009`.
    pub fn id(&self) -> &str {
        &self.form.id
    }

    /// The claim's name.
    pub fn claim(&self) -> &str {
        &self.form.claim_name
    }

    /// The part of the property that the card does not show, if it leaves any out.
    pub fn excluded_scope(&self) -> Option<&str> {
        self.form.excluded_scope.as_deref()
    }

    /// The SHA-256 of the whole card, [`indented`](crate::indented), so spacing does not count.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    pub(crate) fn check_expiry(&self, now: Timestamp) -> Result<(), String> {
        let expiry = &self.form.expiry;
        if now >= moment::parse("expiry", expiry)? {
            return Err(format!("the card has expired: its `expiry` is {expiry}"));
        }
        Ok(())
    }
}

impl FromStr for Card {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::new(json::parse(text)?)
    }
}

/// The layer and the test type are free text: DGV's own cards go beyond its schema's lists.
#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "a card")]
pub(crate) struct Form {
    pub(crate) id: String,
    pub(crate) svrnos_layer: String,
    pub(crate) ger_mapping: String,
    pub(crate) claim_name: String,
    pub(crate) scope: String,
    pub(crate) excluded_scope: Option<String>,
    pub(crate) version: String,
    expiry: String,
    pub(crate) test_cases: Vec<Case>,
    pass_threshold: Map,
    #[serde(default)]
    multi_run: Value,
    #[serde(rename = "claim_definition")]
    _definition: String,
    #[serde(rename = "test_type")]
    _test_type: String,
    #[serde(rename = "metrics")]
    _metrics: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "a case")]
pub(crate) struct Case {
    pub(crate) id: String,
    input: Map,
    expected: Map,
    pub(crate) mandatory: bool,
}
