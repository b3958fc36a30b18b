//! A run's latest calls or texts, for one rule.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::{LoopConfig, LoopDetector, Similarity, TextLoopDetector, WordSet};

use crate::model::{Key, is_default};
use crate::said::{Blind, Said, Trace, VisitCell};
use crate::stored::fingerprint;

/// What one outcome adds. A result's fingerprint and a text's words are keyed digests already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Round {
    Call { call: u64, result: u64 },
    Words(WordSet),
}

impl Blind for Round {
    fn blind(&self, key: &Key) -> Option<Self> {
        Some(match self {
            Self::Call { call, result } => Self::Call {
                call: call_twin(*call, key),
                result: *result,
            },
            Self::Words(words) => Self::Words(words.clone()),
        })
    }
}

/// The twin of a call's fingerprint.
pub(crate) fn call_twin(call: u64, key: &Key) -> u64 {
    fingerprint::short(key.mac(Digest::of(call.to_be_bytes())))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rounds {
    /// Each with its tool, the oldest first.
    latest: VecDeque<(String, Said<Round>)>,
    /// The rule had tripped after the last of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_stuck: bool,
}

impl Rounds {
    /// Keeps the last `most`.
    pub(super) fn push(&mut self, tool: &str, round: Said<Round>, most: usize) {
        self.latest
            .drain(..(self.latest.len() + 1).saturating_sub(most));
        self.latest.push_back((tool.to_owned(), round));
    }

    /// Whether they go round in a cycle: of texts if there is a `similarity`, and otherwise of calls.
    pub(super) fn repeat(&self, config: LoopConfig, similarity: Option<Similarity>) -> bool {
        self.latest.len() >= config.repeats() as usize
            && match similarity {
                Some(similarity) => self.texts(config).check(config, similarity).is_some(),
                None => self.calls(config, None).has_cycle(config),
            }
    }

    pub(super) fn has_erased(&self) -> bool {
        self.latest.iter().any(|(_, it)| it.clear.is_none())
    }

    pub(super) fn traces(&self) -> impl Iterator<Item = Trace> {
        self.latest.iter().map(|(_, it)| it.trace())
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        self.latest.iter_mut().for_each(|(_, it)| visit(it));
    }

    /// The calls by their fingerprints or, once one [is erased](Self::has_erased), by their twins.
    pub(super) fn calls(&self, config: LoopConfig, key: Option<&Key>) -> LoopDetector<&str> {
        let (mut calls, by_twins) = (LoopDetector::default(), self.has_erased());
        for (tool, Said { clear, twin, .. }) in &self.latest {
            let made = || clear.as_ref()?.blind(key?);
            let round = if by_twins {
                twin.clone().or_else(made)
            } else {
                clear.clone()
            };
            if let Some(Round::Call { call, result }) = round {
                calls.record(config, call, result, tool.as_str());
            }
        }
        calls
    }

    pub(super) fn texts(&self, config: LoopConfig) -> TextLoopDetector {
        let mut texts = TextLoopDetector::default();
        for (_, Said { clear, twin, .. }) in &self.latest {
            if let Some(Round::Words(words)) = clear.as_ref().or(twin.as_ref()) {
                texts.record(config, words.clone());
            }
        }
        texts
    }
}
