//! Finds the same calls giving the same results, round after round.

use serde::{Deserialize, Serialize};

use crate::ConfigError;

/// Notices a cycle of 1 to 8 steps whose calls and results both repeat.
///
/// Calls and results are fingerprints that the caller computes. Each step also carries a label,
/// which is not compared, so that a denial can name the cycle. The last `8 * repeats` steps are kept.
///
/// ```
/// use vsl_limits::{LoopConfig, LoopDetector};
///
/// let config = LoopConfig::new(2)?;
/// let mut detector = LoopDetector::default();
/// for _ in 0..2 {
///     detector.record(config, 1, 10, "edit");
///     detector.record(config, 2, 20, "test");
/// }
/// let cycle = detector.check(config, 1).unwrap();
/// assert!(cycle.labels().eq(&["edit", "test"]));
/// assert!(detector.check(config, 3).is_none());
/// # Ok::<(), vsl_limits::ConfigError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LoopDetector<L = ()> {
    steps: Vec<Call<L>>,
}

impl<L> LoopDetector<L> {
    /// Adds a finished call to the history.
    pub fn record(&mut self, config: LoopConfig, call: u64, result: u64, label: L) {
        config.remember(&mut self.steps, LONGEST_CYCLE, ((call, result), label));
    }

    /// The shortest cycle that the history has just gone round `repeats` times, and that `call`
    /// would begin again.
    pub fn check(&self, config: LoopConfig, call: u64) -> Option<Cycle<'_, L>> {
        (1..=LONGEST_CYCLE)
            .filter_map(|len| config.repeated_round(&self.steps, len, |(a, _), (b, _)| a == b))
            .find(|round| matches!(round, [((first, _), _), ..] if *first == call))
            .map(|steps| Cycle { steps })
    }

    /// Whether [`check`](Self::check) would find a cycle for some call.
    pub fn has_cycle(&self, config: LoopConfig) -> bool {
        (self.steps.iter()).any(|((call, _), _)| self.check(config, *call).is_some())
    }
}

// Deriving this would require `L: Default`.
impl<L> Default for LoopDetector<L> {
    fn default() -> Self {
        Self { steps: Vec::new() }
    }
}

/// The last round of a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cycle<'a, L = ()> {
    steps: &'a [Call<L>],
}

impl<'a, L> Cycle<'a, L> {
    /// The labels of the steps, in the order in which they ran.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &'a L> + use<'a, L> {
        self.steps.iter().map(|(_, label)| label)
    }
}

/// How many rounds make a loop. Serialised as that number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct LoopConfig {
    repeats: u8,
}

impl LoopConfig {
    /// A loop is `repeats` equal rounds: from 2 to 32.
    pub fn new(repeats: u32) -> Result<Self, ConfigError> {
        match u8::try_from(repeats) {
            Ok(repeats @ 2..=32) => Ok(Self { repeats }),
            _ => Err(ConfigError::Repeats(repeats)),
        }
    }

    /// How many rounds make a loop.
    pub fn repeats(self) -> u32 {
        self.repeats.into()
    }

    /// How many steps a [`LoopDetector`] looks back.
    pub fn history(self) -> usize {
        LONGEST_CYCLE * usize::from(self.repeats)
    }

    /// Appends `step`, and forgets what is too old to be part of a loop.
    pub(crate) fn remember<T>(self, history: &mut Vec<T>, longest_cycle: usize, step: T) {
        let kept = longest_cycle * usize::from(self.repeats);
        history.drain(..(history.len() + 1).saturating_sub(kept));
        history.push(step);
    }

    /// The last `len` steps, if each of the `repeats - 1` rounds before them is `alike` them.
    pub(crate) fn repeated_round<T>(
        self,
        history: &[T],
        len: usize,
        alike: impl Fn(&T, &T) -> bool,
    ) -> Option<&[T]> {
        let mut rounds = history.rchunks_exact(len);
        let last = rounds.next()?;
        let matches_last = |round: &[T]| round.iter().zip(last).all(|(a, b)| alike(a, b));
        (1..self.repeats)
            .all(|_| rounds.next().is_some_and(matches_last))
            .then_some(last)
    }
}

impl TryFrom<u32> for LoopConfig {
    type Error = ConfigError;

    fn try_from(repeats: u32) -> Result<Self, ConfigError> {
        Self::new(repeats)
    }
}

impl From<LoopConfig> for u32 {
    fn from(config: LoopConfig) -> Self {
        config.repeats()
    }
}

/// The fingerprints of a call and its result, then its label.
type Call<L> = ((u64, u64), L);

const LONGEST_CYCLE: usize = 8;
