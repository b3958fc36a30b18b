//! `[[loop]]`: stops a run that goes round in circles.

mod memory;
mod rounds;

use vsl_limits::{LoopConfig, Similarity};

pub(crate) use self::memory::LoopStep;
pub(crate) use self::rounds::{Rounds, call_twin};
use super::Kind;
use super::common::{
    Again, Consequence, Declaration, Effects, Judged, OnRecord, Phase, ProposedEffects, Rule,
    RuleInput, RuleKind, RuleMemory, Slot, Stop,
};
use crate::expression::Expression;
use crate::mask::{NOT_KEPT, Purpose};
use crate::stored::{fingerprint, is_long};

/// Stops a run that goes round in circles.
#[derive(Clone, Debug)]
#[must_use]
pub struct Loop {
    config: LoopConfig,
    text: Option<(Expression, Similarity)>,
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

impl Rule {
    /// A rule that stops a run that goes round in circles.
    pub fn no_loop(name: impl Into<String>, repetition: Loop) -> Self {
        Self::new(name, Kind::Loop(repetition))
    }
}

impl RuleKind for Loop {
    fn memory() -> Option<&'static dyn RuleMemory> {
        Some(&memory::Histories)
    }

    fn declare(&self) -> Declaration<'_> {
        let Self { text, config: _ } = self;
        let text = text.iter().map(|(text, _)| text);
        let expressions = Slot::each("text", text, Phase::Outcome, OnRecord::No);
        Declaration::new("loop", expressions)
    }

    fn describe(&self) -> Vec<Option<String>> {
        vec![
            Some(format!("repeats {}", self.config.repeats())),
            (self.text.as_ref()).map(|(_, similarity)| format!("similarity {}", similarity.get())),
        ]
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
        proposed.effects.awaited_by.push(rule.name.clone());
        let rounds = input
            .bindings
            .memory
            .and_then(|it| it.loops.get(&rule.name));
        if input.bindings.masking.purpose == Purpose::Record
            && rounds.is_some_and(|it| it.traces().any(|it| it.is_hole))
        {
            return Err(format!(
                "it cannot tell whether the run repeats itself: {NOT_KEPT}"
            ));
        }
        let cycle = match self.text {
            Some((_, similarity)) => self.cycle_of_texts(&rule.name, similarity, input),
            None => self.cycle_of_calls(&rule.name, input, &mut proposed.effects),
        };
        Ok(cycle.map(|detail| Stop::with_detail(rule, detail, Consequence::None)))
    }

    fn judge_again<'r>(&self, rule: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        again.if_counted(&rule.name)
    }
}

impl Loop {
    fn cycle_of_texts(
        &self,
        rule: &str,
        similarity: Similarity,
        input: &RuleInput<'_>,
    ) -> Option<String> {
        let texts = input.bindings.memory?.loops.get(rule)?.texts(self.config);
        let (length, repeats) = (texts.check(self.config, similarity)?, self.config.repeats());
        Some(format!(
            "a cycle of {length} near-identical texts has come round {repeats} times"
        ))
    }

    fn cycle_of_calls(
        &self,
        rule: &str,
        input: &RuleInput<'_>,
        effects: &mut Effects,
    ) -> Option<String> {
        let (bindings, config) = (&input.bindings, self.config);
        let of = |action, key| {
            let call = fingerprint::of_call(action, &input.plan.kept, key);
            fingerprint::short(fingerprint::keyed(call, input.secret))
        };
        let call = *(effects.call)
            .get_or_insert_with(|| of(bindings.masked_action(), bindings.masking.digest_key()));
        let rounds = bindings.memory?.loops.get(rule)?;
        let steps = rounds.calls(config, bindings.masking.key);
        let check = |call| {
            let twin = || Some(call_twin(call, bindings.masking.key?));
            steps.check(config, if rounds.has_erased() { twin()? } else { call })
        };
        // A record of version 1 has a call's fingerprint with no mask and no key.
        let is_respelt = bindings.masking.masked.is_some() || is_long(&bindings.action.args);
        let cycle =
            check(call).or_else(|| check(is_respelt.then(|| of(bindings.action, None))?))?;
        let tools: Vec<&str> = cycle.labels().copied().collect();
        let (tools, repeats) = (tools.join(" -> "), config.repeats());
        Some(format!(
            "the cycle {tools} has run {repeats} times with the same results"
        ))
    }
}
