//! Exact budgets, breakers and loop detection as pure state machines.
//!
//! ```
//! use std::time::SystemTime;
//! use vsl_limits::{Amount, Timestamp, Total, Window};
//!
//! let now = Timestamp::from(SystemTime::now());
//! let (estimate, max): (Amount, Amount) = ("0.40".parse()?, "0.50".parse()?);
//! let mut spent = Total::default();
//!
//! // The estimate is charged before the call, so a second call cannot overshoot.
//! let reservation = spent.reserve(Window::DAY, now, estimate, max)?;
//! assert!(spent.reserve(Window::DAY, now, estimate, max).is_err());
//!
//! // The real cost replaces it afterwards.
//! reservation.settle(&mut spent, "0.054399".parse()?);
//! assert_eq!(spent.used(Window::DAY, now).to_string(), "0.054399");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | State | Configuration | Stops |
//! |---|---|---|
//! | [`Total`] | [`Window`] and a maximum | spending, steps, tokens or calls past a maximum |
//! | [`Breaker`] | [`BreakerConfig`] | calls to something that keeps failing |
//! | [`LoopDetector`] | [`LoopConfig`] | the same calls with the same results |
//! | [`TextLoopDetector`] | [`LoopConfig`], [`Similarity`] | near-identical replies |
//!
//! Nothing here reads a clock, draws a random number or takes a lock: the same calls always give
//! the same state. Each state is bounded in size, serialisable, and free of configuration, which
//! is passed to each call. To share one between threads, hold a lock from asking to recording.

mod amount;
mod breaker;
mod config_error;
mod loops;
mod text_loops;
mod timestamp;
mod total;
mod window;
mod word_set;

pub use amount::{Amount, AmountError};
pub use breaker::{Admission, Breaker, BreakerConfig, Report};
pub use config_error::ConfigError;
pub use loops::{Cycle, LoopConfig, LoopDetector};
pub use text_loops::{Similarity, TextLoopDetector};
pub use timestamp::{ParseTimestampError, Timestamp};
pub use total::{OverLimit, Reservation, Total};
pub use window::Window;
pub use word_set::WordSet;
