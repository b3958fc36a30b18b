//! The settings of each kind of rule.

use std::time::Duration;

use rust_decimal::Decimal;
use vsl_constructs::TerminalState;
use vsl_limits::{BreakerConfig, LoopConfig, Similarity, Window};
use vsl_metrics::GammaThreshold;

use super::{Expression, Field};

/// How long a request waits for its answer, and an approval for its use, unless a rule says.
pub(crate) const DEFAULT_EXPIRY: Duration = Duration::from_hours(1);

/// An invariant written as an expression: the action is denied unless it is true.
#[derive(Clone, Debug)]
#[must_use]
pub struct Requirement {
    pub(crate) require: Expression,
    pub(crate) on_violation: Option<TerminalState>,
}

impl Requirement {
    /// Denies unless `require` is true.
    pub fn new(require: Expression) -> Self {
        Self {
            require,
            on_violation: None,
        }
    }

    /// Halts, rather than only denying, when the expression is false.
    pub fn on_violation(self, state: TerminalState) -> Self {
        Self {
            on_violation: Some(state),
            ..self
        }
    }
}

/// A pre-node written as an expression: the action is denied unless its Gamma is sufficient.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gamma {
    pub(crate) estimate: Expression,
    pub(crate) error: Option<Expression>,
    pub(crate) threshold: GammaThreshold,
    pub(crate) on_violation: Option<TerminalState>,
}

impl Gamma {
    /// Denies unless `estimate` exceeds `threshold`.
    pub fn new(estimate: Expression, threshold: GammaThreshold) -> Self {
        Self {
            estimate,
            error: None,
            threshold,
            on_violation: None,
        }
    }

    /// The estimate must also exceed one plus this estimation error.
    pub fn error(self, error: Expression) -> Self {
        Self {
            error: Some(error),
            ..self
        }
    }

    /// Halts, rather than only denying, when Gamma is insufficient.
    pub fn on_violation(self, state: TerminalState) -> Self {
        Self {
            on_violation: Some(state),
            ..self
        }
    }
}

/// Holds an action until people approve it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Approval {
    pub(crate) expires: Duration,
    pub(crate) ignore: Vec<Field>,
}

impl Approval {
    /// An approval that covers exactly one action and lasts an hour.
    pub fn new() -> Self {
        Self {
            expires: DEFAULT_EXPIRY,
            ignore: Vec::new(),
        }
    }

    /// How long the request waits for its answer, and then the approval for its use.
    pub fn expires(self, expires: Duration) -> Self {
        Self { expires, ..self }
    }

    /// Lets this field of `args` or `context` differ between the request and its retry.
    pub fn ignore(mut self, field: Field) -> Self {
        self.ignore.push(field);
        self
    }
}

impl Default for Approval {
    fn default() -> Self {
        Self::new()
    }
}

/// A total that may not pass a maximum: money, steps, tokens, retries or a rate.
#[derive(Clone, Debug)]
#[must_use]
pub struct Limit {
    pub(crate) max: Expression,
    pub(crate) amount: Expression,
    pub(crate) window: Window,
    pub(crate) by: Vec<Expression>,
    pub(crate) actual: Option<Expression>,
    pub(crate) escalates: bool,
    pub(crate) releases_on_failure: bool,
    pub(crate) steps: Vec<(Decimal, String)>,
}

impl Limit {
    /// At most `max` calls for each agent, for ever.
    pub fn new(max: Expression) -> Self {
        Self {
            max,
            amount: Expression::constant(1),
            window: Window::FOREVER,
            by: vec![Expression::field(Field::variable("agent"))],
            actual: None,
            escalates: false,
            releases_on_failure: false,
            steps: Vec::new(),
        }
    }

    /// What each action is charged before it runs.
    pub fn amount(self, amount: Expression) -> Self {
        Self { amount, ..self }
    }

    /// How long a charge counts.
    pub fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// Keeps one total for each value of these expressions, or one in all if there are none.
    pub fn by(self, by: impl IntoIterator<Item = Expression>) -> Self {
        Self {
            by: by.into_iter().collect(),
            ..self
        }
    }

    /// Replaces the charge once the outcome is known. It may read `result`.
    pub fn actual(self, actual: Expression) -> Self {
        Self {
            actual: Some(actual),
            ..self
        }
    }

    /// Asks a person, instead of denying, when an action does not fit.
    pub fn escalate_when_over(self) -> Self {
        Self {
            escalates: true,
            ..self
        }
    }

    /// Gives back the charge of an action that reports failure.
    pub fn release_on_failure(self) -> Self {
        Self {
            releases_on_failure: true,
            ..self
        }
    }

    /// From this fraction of the maximum on, an allow carries `advice`.
    pub fn step_down(mut self, fraction: Decimal, advice: impl Into<String>) -> Self {
        self.steps.push((fraction, advice.into()));
        self.steps.sort();
        self
    }
}

/// Stops calling what keeps failing, and probes it after a cooldown.
#[derive(Clone, Debug)]
#[must_use]
pub struct Breaker {
    pub(crate) config: BreakerConfig,
    pub(crate) by: Vec<Expression>,
    pub(crate) counts: Option<Expression>,
}

impl Breaker {
    /// One breaker for each tool, on which every failure counts.
    pub fn new(config: BreakerConfig) -> Self {
        Self {
            config,
            by: vec![Expression::field(Field::variable("tool"))],
            counts: None,
        }
    }

    /// Keeps one breaker for each value of these expressions, or one in all if there are none.
    pub fn by(self, by: impl IntoIterator<Item = Expression>) -> Self {
        Self {
            by: by.into_iter().collect(),
            ..self
        }
    }

    /// Ignores a failure for which this is false. It may read `result`.
    pub fn counts(self, counts: Expression) -> Self {
        Self {
            counts: Some(counts),
            ..self
        }
    }
}

/// Stops a run that goes round in circles.
#[derive(Clone, Debug)]
#[must_use]
pub struct Loop {
    pub(crate) config: LoopConfig,
    pub(crate) text: Option<(Expression, Similarity)>,
}

impl Loop {
    /// Watches for the same calls with the same results.
    pub fn new(config: LoopConfig) -> Self {
        Self { config, text: None }
    }

    /// Watches for near-identical `text` instead, whatever the calls. It may read `result`.
    pub fn on_text(self, text: Expression, similarity: Similarity) -> Self {
        Self {
            text: Some((text, similarity)),
            ..self
        }
    }
}

/// Remembers values for the rest of a run, as the list `facts.NAME`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fact {
    pub(crate) value: Expression,
    pub(crate) on_success: bool,
    pub(crate) distinct: bool,
}

impl Fact {
    /// Remembers `value` when the action is allowed, whatever follows.
    pub fn on_allow(value: Expression) -> Self {
        Self {
            value,
            on_success: false,
            distinct: false,
        }
    }

    /// Remembers `value` when the action reports success. It may read `result`.
    pub fn on_success(value: Expression) -> Self {
        Self {
            value,
            on_success: true,
            distinct: false,
        }
    }

    /// Leaves out a value that the run already holds.
    pub fn distinct(self) -> Self {
        Self {
            distinct: true,
            ..self
        }
    }
}
