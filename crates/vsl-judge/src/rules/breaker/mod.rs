//! `[[breaker]]`: stops calling what keeps failing, and probes it after a cooldown.

mod memory;
mod status;

use vsl_limits::{Admission, BreakerConfig, Report};

pub(crate) use self::memory::{BreakerReport, BreakerUse};
pub use self::status::Circuit;
pub(crate) use self::status::circuit_rows;
use super::Kind;
use super::common::{
    Again, Consequence, Declaration, Judged, OnRecord, Phase, ProposedEffects, Rule, RuleInput,
    RuleKind, RuleMemory, Slot, Stop, in_seconds, version_1,
};
use crate::expression::Expression;
use crate::model::{Field, Throttle};

/// Stops calling what keeps failing, and probes it after a cooldown.
#[derive(Clone, Debug)]
#[must_use]
pub struct Breaker {
    config: BreakerConfig,
    by: Vec<Expression>,
    counts: Option<Expression>,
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

impl Rule {
    /// A rule that stops calling what keeps failing.
    pub fn breaker(name: impl Into<String>, breaker: Breaker) -> Self {
        Self::new(name, Kind::Breaker(breaker))
    }
}

impl RuleKind for Breaker {
    fn memory() -> Option<&'static dyn RuleMemory> {
        Some(&memory::Circuits)
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            by,
            counts,
            config: _,
        } = self;
        let expressions = [
            Slot::each("by", by, Phase::Verdict, OnRecord::Key),
            Slot::each("counts", counts, Phase::Outcome, OnRecord::No),
        ];
        Declaration::new("breaker", expressions.concat())
    }

    fn describe(&self) -> Vec<Option<String>> {
        let (failures, cooldown) = (self.config.failures(), in_seconds(self.config.cooldown()));
        vec![Some(format!("{failures} failures, cooldown {cooldown}"))]
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        proposed: &mut ProposedEffects,
    ) -> Judged<'_> {
        let (bindings, name) = (&input.bindings, &rule.name);
        let circuits = (input.counters.breakers.get(name)).ok_or("the breaker has no circuits")?;
        let key = bindings.key(&self.by, input.private, input.secret, circuits)?;
        let circuit = circuits.get(&key, bindings.masking, |_| true)?;
        if circuit.is_none() && input.is_version_1 && circuits.slots().len() >= version_1::KEYS {
            return Ok(Some(Stop::full(&format!("circuits for `{name}`"))));
        }
        let admission = circuit.map_or(Admission::Closed, |it| {
            it.held.admit(self.config, bindings.now)
        });
        proposed.effects.breakers.push(BreakerUse {
            key: key.into(),
            probe: admission == Admission::Probe,
            rule: name.clone(),
        });
        let Admission::Open { retry_after } = admission else {
            return Ok(None);
        };
        let detail = format!(
            "the breaker is open after {} failures in a row; try again in {}s",
            self.config.failures(),
            retry_after.as_micros().div_ceil(1_000_000)
        );
        let retry_after = Some(retry_after);
        let throttle = Consequence::Throttle(Throttle { retry_after });
        Ok(Some(Stop::with_detail(rule, detail, throttle)))
    }

    fn judge_again<'r>(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        again: Again<'_, 'r>,
    ) -> Judged<'r> {
        let Some(used) = again.effects.breakers.first() else {
            return Ok(again.stop);
        };
        let circuits = input.counters.breakers.get(&used.rule);
        if let Some((_, slot)) =
            circuits.and_then(|it| it.find(used.key.text(), input.bindings.masking.key))
        {
            let circuit = &slot.held;
            // The earlier allow may itself be the probe that keeps other calls out.
            let (mut vacated, now) = (circuit.to_owned(), input.bindings.now);
            vacated.record(self.config, now, again.earlier.permit, Report::Ignored);
            if vacated != *circuit && vacated.admit(self.config, now) == Admission::Probe {
                return Ok(None);
            }
        }
        let opened = || {
            let detail = "the breaker has opened since; ask anew".to_owned();
            Stop::with_detail(rule, detail, Consequence::None)
        };
        Ok(again.stop.or_else(|| used.probe.then(opened)))
    }
}
