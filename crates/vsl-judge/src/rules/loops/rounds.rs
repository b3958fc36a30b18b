//! A run's latest calls or texts, for one rule.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::{LoopConfig, LoopDetector, TextLoopDetector, WordSet};

use crate::model::Key;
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

/// Each round with its tool, the oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Rounds(VecDeque<(String, Said<Round>)>);

impl Rounds {
    /// Keeps the last `most`.
    pub(super) fn push(&mut self, tool: &str, round: Said<Round>, most: usize) {
        self.0.drain(..(self.0.len() + 1).saturating_sub(most));
        self.0.push_back((tool.to_owned(), round));
    }

    pub(super) fn has_erased(&self) -> bool {
        self.0.iter().any(|(_, it)| it.clear.is_none())
    }

    pub(super) fn traces(&self) -> impl Iterator<Item = Trace> {
        self.0.iter().map(|(_, it)| it.trace())
    }

    pub(super) fn cells(&mut self, visit: VisitCell<'_>) {
        self.0.iter_mut().for_each(|(_, it)| visit(it));
    }

    /// The calls by their fingerprints or, once one [is erased](Self::has_erased), by their twins.
    pub(super) fn calls(&self, config: LoopConfig, key: Option<&Key>) -> LoopDetector<&str> {
        let (mut calls, by_twins) = (LoopDetector::default(), self.has_erased());
        for (tool, Said { clear, twin, .. }) in &self.0 {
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
        for (_, Said { clear, twin, .. }) in &self.0 {
            if let Some(Round::Words(words)) = clear.as_ref().or(twin.as_ref()) {
                texts.record(config, words.clone());
            }
        }
        texts
    }
}
