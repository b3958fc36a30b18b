//! Why a setting was refused.

/// A setting that no limit can work with.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A rolling window has no length.
    #[error("a rolling window must be longer than zero")]
    ZeroWindow,
    /// A rolling window is longer than all the time that a [`Timestamp`](crate::Timestamp) spans.
    #[error("the rolling window is too long; the most is about 584,000 years")]
    WindowTooLong,
    /// A breaker would be open before any failure.
    #[error("`failures` must be at least 1")]
    ZeroFailures,
    /// A breaker would have no cooldown.
    #[error("`cooldown` must be longer than zero")]
    ZeroCooldown,
    /// The number of rounds that make a loop is out of range.
    #[error("`repeats` must be from 2 to 32, not {0}")]
    Repeats(u32),
    /// A similarity threshold is out of range.
    #[error("`similarity` must be above 0 and at most 1, not {0}")]
    Similarity(f64),
}
