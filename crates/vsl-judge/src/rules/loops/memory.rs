//! Each run's latest calls or texts, as digests.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;
use vsl_limits::{LoopConfig, Similarity, WordSet};

use super::Loop;
use crate::mask::{Masked, holds_mask, untagged};
use crate::model::{Action, Field};
use crate::rules::{
    Compared, Effects, FoldEvent, Forgotten, Gaps, Held, HeldMut, MemoryOutline, NO_RESULTS,
    NO_SECRET, OutcomeRecord, OutcomeUse, Rule, RuleMemory, RuleOutline, RuleResult, Run, Settling,
    Succession, not_stored,
};
use crate::stored::{StoredAction, fingerprint};

/// On record with an outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoopStep {
    pub(crate) rule: String,
    pub(crate) step: Round,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Round {
    Call { call: u64, result: u64 },
    Words(WordSet),
}

pub(super) struct Histories;

impl RuleMemory for Histories {
    fn outline(&self, rule: &Rule, _: &[Field], outline: &mut RuleOutline) {
        outline.memory = Loop::of(rule).map(|it| MemoryOutline::Loop { config: it.config });
    }

    fn note_error(&self, _: &Rule, _: &str, _: &mut Effects) {}

    fn settle(&self, settling: &Settling<'_>, record: &mut OutcomeRecord) {
        for rule in &settling.effects.awaited_by {
            let step = settling
                .rule(rule)
                .and_then(Loop::of)
                .and_then(|it| round(it, settling));
            record.loops.extend(step.map(|step| LoopStep {
                rule: rule.clone(),
                step,
            }));
        }
    }

    fn fold(&self, event: FoldEvent<'_>, held: &mut HeldMut<'_>) {
        match event {
            FoldEvent::Allow {
                run,
                action,
                effects,
            } => {
                let is_keyed = |it: &StoredAction| !it.omitted.is_empty() || holds_mask(&it.args);
                if effects.need_run() && effects.call.is_some() && action.is_some_and(is_keyed) {
                    held.runs.enter(run, held.now).has_keyed_calls = true;
                }
            }
            FoldEvent::Outcome { outcome, .. } => {
                for LoopStep { rule, step } in &outcome.loops {
                    let Some(config) = held.rules.get(rule).and_then(config_of) else {
                        continue;
                    };
                    let (run, rule) = (held.runs.enter(&outcome.run, held.now), rule.clone());
                    match step {
                        Round::Call { call, result } => {
                            let calls = run.loops.entry(rule).or_default();
                            calls.record(config, *call, *result, outcome.tool.clone());
                        }
                        Round::Words(words) => {
                            let texts = run.texts.entry(rule).or_default();
                            texts.record(config, words.clone());
                        }
                    }
                }
            }
            FoldEvent::Activation { carried, .. } => {
                for (_, run) in held.runs.all_mut() {
                    run.loops.retain(|rule, _| carried(rule));
                    run.texts.retain(|rule, _| carried(rule));
                }
            }
            FoldEvent::Forget(what) => {
                let Forgotten::Loop { rule, run: only } = what else {
                    return;
                };
                for (name, run) in held.runs.all_mut() {
                    if only.as_ref().is_none_or(|only| only == name) {
                        run.loops.remove(rule);
                        run.texts.remove(rule);
                    }
                }
            }
            FoldEvent::Sweep => {}
        }
    }

    fn need_of_key(&self, held: &Held<'_>) -> Option<String> {
        let keyed = (held.runs.live(held.now)).filter(|(_, run)| run.has_keyed_calls);
        let (rule, _) = keyed
            .flat_map(|(_, run)| &run.loops)
            .find(|(rule, calls)| {
                let config = held.rules.get(*rule).and_then(config_of);
                config.is_some_and(|config| calls.has_cycle(config))
            })?;
        Some(format!(
            "the loop `{rule}` may not know its cycle again; to forget that, run `vsl clear {rule}`"
        ))
    }

    fn is_lost(&self, name: &str, held: &Held<'_>, next: &Succession<'_>) -> bool {
        let Some(rule) = held.rules.get(name) else {
            return false;
        };
        // A history of calls says nothing of texts, nor the other way round.
        let is_on_text = similarity_of(rule).is_some();
        let successor = next.successor.and_then(Loop::of);
        let is_kept = next.is_carried
            && successor.is_some_and(|it| it.text.is_some() == is_on_text)
            && (is_on_text || next.same_calls);
        !is_kept && (held.runs.live(held.now)).any(|(_, run)| self.restricts_run(name, rule, run))
    }

    fn restricts_run(&self, name: &str, rule: &RuleOutline, run: &Run) -> bool {
        config_of(rule).is_some_and(|config| match similarity_of(rule) {
            Some(similarity) => {
                (run.texts.get(name)).is_some_and(|it| it.check(config, similarity).is_some())
            }
            None => run.loops.get(name).is_some_and(|it| it.has_cycle(config)),
        })
    }

    fn reset_words(&self) -> (&'static str, &'static str) {
        ("history of", "forgotten in every run")
    }

    fn clearing(
        &self,
        name: &str,
        only: Option<&str>,
        held: &Held<'_>,
    ) -> Option<(Forgotten, bool)> {
        let is_held = held.runs.live(held.now).any(|(own, run)| {
            only.is_none_or(|only| only == own)
                && (run.loops.contains_key(name) || run.texts.contains_key(name))
        });
        let (rule, run) = (name.to_owned(), only.map(str::to_owned));
        Some((Forgotten::Loop { rule, run }, is_held))
    }

    fn outcome_use(&self, rule: &Rule) -> OutcomeUse {
        let text = Loop::of(rule).and_then(|it| it.text.as_ref());
        OutcomeUse {
            is_affected: true,
            digests_result: true,
            terms: vec![text.map(|(text, _)| text.to_string())],
        }
    }

    fn believe(&self, _: &Settling<'_>, reported: &OutcomeRecord, due: &mut OutcomeRecord) {
        for LoopStep { rule, step } in &mut due.loops {
            let said = reported.loops.iter().find(|said| said.rule == *rule);
            match (step, said.map(|said| &said.step)) {
                (Round::Call { result, .. }, Some(Round::Call { result: said, .. })) => {
                    *result = *said;
                }
                (Round::Words(words), Some(Round::Words(said))) => words.clone_from(said),
                (Round::Call { .. } | Round::Words(_), _) => {}
            }
        }
    }

    fn doubt(&self, rule: &Rule, gaps: &Gaps<'_>) -> Option<String> {
        if gaps.lacks_results {
            return Some(NO_RESULTS.to_owned());
        }
        Loop::of(rule).filter(|it| it.text.is_none())?;
        if gaps.lacks_secret {
            return Some(NO_SECRET.to_owned());
        }
        let mut omitted = gaps.bindings.omitted.iter();
        omitted
            .find(|field| gaps.may_be_private && field.root() == "args")
            .map(not_stored)
    }

    fn masked_doubt(&self, rule: &Rule, compared: &Compared<'_>) -> Option<&'static str> {
        // It may have tripped under version 1, on a value that is now stored only as a keyed digest.
        let results = (compared.recorded.0, compared.due.0);
        if results == (Some(RuleResult::Deny), Some(RuleResult::Pass))
            && !compared.bindings.omitted.is_empty()
        {
            return Some(Masked::UNKNOWN);
        }
        let is_on_calls = Loop::of(rule).is_some_and(|it| it.text.is_none());
        compared.lost_digests.filter(|_| is_on_calls)
    }
}

fn config_of(rule: &RuleOutline) -> Option<LoopConfig> {
    let Some(MemoryOutline::Loop { config }) = rule.memory else {
        return None;
    };
    Some(config)
}

/// The threshold of a rule that compares text. On record it is only in the definition.
fn similarity_of(rule: &RuleOutline) -> Option<Similarity> {
    let before = format!("; repeats {}; similarity ", config_of(rule)?.repeats());
    let (_, rest) = rule.definition.split_once(&before)?;
    Similarity::new(rest.split(';').next()?.parse().ok()?).ok()
}

fn round(repetition: &Loop, settling: &Settling<'_>) -> Option<Round> {
    let bindings = &settling.bindings;
    let key = settling.secret.or(bindings.masking.digest_key());
    let hash = |digest| fingerprint::short(fingerprint::keyed(digest, key));
    let Some((text, _)) = &repetition.text else {
        let result = bindings.result.unwrap_or(&Value::Null);
        return Some(Round::Call {
            call: settling.effects.call?,
            result: hash(fingerprint::of_result(settling.ok, result)),
        });
    };
    // A mask's tag differs with every word around it, so each mask is read as one plain word.
    let unmasked = bindings.masking.has_masks.then(|| Action {
        args: untagged(&bindings.action.args),
        context: untagged(&bindings.action.context),
        ..bindings.action.clone()
    });
    let mut bindings = *bindings;
    bindings.action = unmasked.as_ref().unwrap_or(bindings.action);
    bindings.masking.has_masks = false;
    // A reply without text is an empty reply, and those repeat like any other.
    let text = match bindings.value(text) {
        Ok(Value::String(text)) => text,
        Ok(Value::Null) | Err(_) => String::new(),
        Ok(other) => other.to_string(),
    };
    let words = WordSet::with_hasher(&text, |word| hash(Digest::of(word)));
    Some(Round::Words(words))
}
