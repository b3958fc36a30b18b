//! The shape of `adapter-cases.json`.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
pub(super) struct Cases {
    pub(super) checks: Vec<Check>,
}

impl Cases {
    pub(super) fn load() -> serde_json::Result<Self> {
        serde_json::from_str(include_str!("../../fixtures/adapter-cases.json"))
    }
}

#[derive(Deserialize)]
pub(super) struct Check {
    pub(super) name: String,
    pub(super) cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) gate: Construct,
    pub(super) schedule: Schedule,
    pub(super) calls: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Construct {
    PreNode {
        name: String,
        #[serde(deserialize_with = "float")]
        threshold: f64,
        fallback: Option<FallbackSettings>,
    },
    Invariant {
        name: String,
        terminal_state: Option<String>,
    },
}

impl Construct {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::PreNode { name, .. } | Self::Invariant { name, .. } => name,
        }
    }
}

/// A fallback, with an intervention that reports success. A gate must ignore both.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FallbackSettings {
    pub(super) max_retries: u32,
    #[serde(deserialize_with = "float")]
    pub(super) delta_factor: f64,
    pub(super) terminal_state: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Schedule {
    InTurn,
    Together,
    FirstDropped,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    pub(super) answer: Scripted,
    pub(super) expect: Expected,
}

/// What the monitor or rule does for one input.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Scripted {
    Estimate { gamma_hat: Number, error: Number },
    Holds(bool),
    Fails(String),
    Panics(String),
}

#[derive(Deserialize)]
#[serde(tag = "result", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Expected {
    Allowed,
    Dropped,
    InsufficientGamma,
    Violation,
    TerminalViolation { terminal_state: String },
    Failed { cause: String },
}

/// JSON has no NaN or infinity, so those are spelt as strings.
#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) enum Number {
    NaN,
    Infinity,
    #[serde(rename = "-Infinity")]
    NegativeInfinity,
    #[serde(untagged, deserialize_with = "float")]
    Finite(f64),
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        match number {
            Number::NaN => Self::NAN,
            Number::Infinity => Self::INFINITY,
            Number::NegativeInfinity => Self::NEG_INFINITY,
            Number::Finite(value) => value,
        }
    }
}

/// With `serde_json`'s `arbitrary_precision` on, an enum is not handed a float as an `f64`.
fn float<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let float = serde_json::Number::deserialize(deserializer)?.as_f64();
    float.ok_or_else(|| D::Error::custom("the number is out of range"))
}
