//! Each run's latest calls or texts, as digests.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;
use vsl_limits::{LoopConfig, Similarity, TextLoopDetector, WordSet};

use super::Loop;
use super::rounds::{Round, Rounds};
use crate::mask::{Masked, holds_mask, untagged};
use crate::model::{Action, Field};
use crate::rules::{
    Blinding, Compared, Counters, Effects, FoldEvent, Forgotten, Gaps, Held, HeldMut,
    MemoryOutline, NO_RESULTS, NO_SECRET, OutcomeRecord, OutcomeUse, Rule, RuleMemory, RuleOutline,
    RuleResult, Run, Settling, Succession, Written, not_stored,
};
use crate::said::{Blind as _, Need, VisitNeed};
use crate::stored::{StoredAction, fingerprint, is_long};

/// On record with an outcome. With neither form, the round cannot be known.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoopStep {
    pub(crate) rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) step: Option<Round>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) twin: Option<Round>,
}

/// A replay may lack the key that the twin takes.
impl PartialEq for LoopStep {
    fn eq(&self, other: &Self) -> bool {
        (&self.rule, &self.step) == (&other.rule, &other.step)
    }
}

pub(super) struct Histories;

impl RuleMemory for Histories {
    fn outline(&self, rule: &Rule, _: &[Field], outline: &mut RuleOutline) {
        outline.memory = Loop::of(rule).map(|it| MemoryOutline::Loop { config: it.config });
    }

    fn note_error(&self, _: &Rule, _: &str, _: &mut Effects) {}

    fn settle(&self, settling: &Settling<'_>, record: &mut OutcomeRecord) {
        for rule in &settling.effects.awaited_by {
            let Some(repetition) = settling.rule(rule).and_then(Loop::of) else {
                continue;
            };
            let (step, twin) = match &repetition.text {
                None if settling.is_gone => (None, round(repetition, settling, settling.call_twin)),
                Some((text, _)) if settling.bindings.misses_erased(text) => (None, None),
                _ => match round(repetition, settling, settling.effects.call) {
                    None => continue,
                    step => (step, None),
                },
            };
            record.loops.push(LoopStep {
                rule: rule.clone(),
                step,
                twin,
            });
        }
    }

    fn fold(&self, event: FoldEvent<'_>, held: &mut HeldMut<'_>) {
        match event {
            FoldEvent::Allow {
                run,
                action,
                effects,
            } => {
                let is_keyed = |it: &StoredAction| {
                    !it.omitted.is_empty() || holds_mask(&it.args) || is_long(&it.args)
                };
                if effects.need_run() && effects.call.is_some() && action.is_some_and(is_keyed) {
                    (held.runs).enter(run, held.now, |it| it.has_keyed_calls = true);
                }
            }
            FoldEvent::Outcome { outcome, .. } => {
                for LoopStep { rule, step, twin } in &outcome.loops {
                    let Some((outline, config)) = held
                        .rules
                        .get(rule)
                        .and_then(|it| Some((it, config_of(it)?)))
                    else {
                        continue;
                    };
                    let similarity = similarity_of(outline);
                    let most = match similarity {
                        Some(_) => TextLoopDetector::history(config),
                        None => config.history(),
                    };
                    let round = held.origin.said(step.clone(), twin.clone());
                    held.runs.enter(&outcome.run, held.now, |run| {
                        let rounds = run.loops.entry(rule.clone()).or_default();
                        rounds.push(&outcome.tool, round, most);
                        rounds.is_stuck = rounds.repeat(config, similarity);
                    });
                }
            }
            FoldEvent::Activation { next, carried, .. } => {
                for (rule, old) in held.rules.iter().filter(|it| config_of(it.1).is_some()) {
                    match next.get(rule).filter(|_| carried(rule)) {
                        None => forget(rule, None, held),
                        Some(new) if new.definition != old.definition => recount(rule, new, held),
                        Some(_) => {}
                    }
                }
            }
            FoldEvent::Forget(what) => {
                if let Forgotten::Loop { rule, run } = what {
                    forget(rule, run.as_deref(), held);
                }
            }
        }
    }

    fn blind(&self, written: &mut Written<'_>, blinding: &Blinding<'_>) {
        let Written::Outcome(outcome) = written else {
            return;
        };
        for LoopStep { step, twin, .. } in &mut outcome.loops {
            *twin = twin.take().or_else(|| step.as_ref()?.blind(blinding.key));
        }
    }

    fn needs_in(&self, run: &Run, visit: VisitNeed<'_>) {
        for (rule, rounds) in &run.loops {
            let need = Need::Loop(rule.clone());
            rounds.traces().for_each(|it| visit(&need, it));
        }
    }

    fn has_erased(&self, name: &str, _: Option<&str>, _: &Counters, run: Option<&Run>) -> bool {
        (run.and_then(|it| it.loops.get(name))).is_some_and(Rounds::has_erased)
    }

    fn need_of_key(&self, held: &Held<'_>) -> Option<String> {
        let has_cycle = |(rule, calls): &(&String, &Rounds)| {
            let config = held.rules.get(*rule).and_then(config_of);
            config.is_some_and(|config| calls.repeat(config, None))
        };
        let mut keyed = (held.runs.live(held.now)).filter(|(_, run)| run.has_keyed_calls);
        let rule = keyed.find_map(|(_, run)| Some(run.loops.iter().find(has_cycle)?.0.clone()))?;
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
        let repeats = |run: &Run| {
            let both = run.loops.get(name).zip(config_of(rule));
            both.is_some_and(|(rounds, config)| rounds.repeat(config, similarity_of(rule)))
        };
        !is_kept && held.runs.live(held.now).any(|(_, run)| repeats(&run))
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
        let has_it = |run: Arc<Run>| run.loops.contains_key(name);
        let is_held = match only {
            Some(run) => held.runs.get(run, held.now).is_some_and(has_it),
            None => held.runs.live(held.now).any(|(_, run)| has_it(run)),
        };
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
        for LoopStep { rule, step, .. } in &mut due.loops {
            let said = reported.loops.iter().find(|said| said.rule == *rule);
            let Some(step) = step else { continue };
            match (step, said.and_then(|said| said.step.as_ref())) {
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

/// Forgets a rule's rounds in one run, or in all.
fn forget(rule: &str, only: Option<&str>, held: &mut HeldMut<'_>) {
    let has_it = |run: &Run| run.loops.contains_key(rule);
    (held.runs).alter(only, has_it, |run| drop(run.loops.remove(rule)));
}

/// Finds out again which runs are stuck, now that a rule has `new` terms.
fn recount(rule: &str, new: &RuleOutline, held: &mut HeldMut<'_>) {
    let Some(config) = config_of(new) else { return };
    let similarity = similarity_of(new);
    let is_stale = |it: &Rounds| it.is_stuck != it.repeat(config, similarity);
    held.runs.alter(
        None,
        |run| run.loops.get(rule).is_some_and(is_stale),
        |run| (run.loops.get_mut(rule).into_iter()).for_each(|it| it.is_stuck ^= true),
    );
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

fn round(repetition: &Loop, settling: &Settling<'_>, call: Option<u64>) -> Option<Round> {
    let bindings = &settling.bindings;
    let key = settling.secret.or(bindings.masking.digest_key());
    let hash = |digest| fingerprint::short(fingerprint::keyed(digest, key));
    let Some((text, _)) = &repetition.text else {
        let result = bindings.result.unwrap_or(&Value::Null);
        return Some(Round::Call {
            call: call?,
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
