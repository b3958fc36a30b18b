//! Finds near-identical texts, round after round.

use serde::{Deserialize, Serialize};

use crate::{ConfigError, LoopConfig, WordSet};

/// Notices a cycle of 1 to 4 texts that repeats with little change. Short and empty texts count.
///
/// The last `4 * repeats` texts are kept, as [`WordSet`]s.
///
/// ```
/// use vsl_limits::{LoopConfig, Similarity, TextLoopDetector, WordSet};
///
/// let config = LoopConfig::new(2)?;
/// let mut detector = TextLoopDetector::default();
/// detector.record(config, WordSet::of("I will try that again"));
/// detector.record(config, WordSet::of("Sorry, I will try that again"));
/// assert_eq!(detector.check(config, Similarity::new(0.8)?), Some(1));
/// # Ok::<(), vsl_limits::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TextLoopDetector {
    texts: Vec<WordSet>,
}

impl TextLoopDetector {
    /// How many texts it looks back.
    pub fn history(config: LoopConfig) -> usize {
        LONGEST_CYCLE * config.repeats() as usize
    }

    /// Adds a text to the history.
    pub fn record(&mut self, config: LoopConfig, text: WordSet) {
        config.remember(&mut self.texts, LONGEST_CYCLE, text);
    }

    /// The length of the shortest cycle that the history has just gone round `repeats` times.
    ///
    /// Each round is compared with the last one, so a text that keeps moving on in small steps is
    /// not a loop.
    pub fn check(&self, config: LoopConfig, threshold: Similarity) -> Option<usize> {
        let alike = |a: &WordSet, b: &WordSet| a.similarity(b) >= threshold.0;
        (1..=LONGEST_CYCLE).find(|&len| config.repeated_round(&self.texts, len, alike).is_some())
    }
}

/// The least [similarity](WordSet::similarity) at which two texts count as the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Similarity(f64);

impl Similarity {
    /// A threshold above 0 and at most 1.
    pub fn new(threshold: f64) -> Result<Self, ConfigError> {
        if threshold > 0.0 && threshold <= 1.0 {
            Ok(Self(threshold))
        } else {
            Err(ConfigError::Similarity(threshold))
        }
    }

    /// The threshold.
    pub fn get(self) -> f64 {
        self.0
    }
}

const LONGEST_CYCLE: usize = 4;
