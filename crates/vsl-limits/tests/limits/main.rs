//! The limits as their users see them.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod amount;
mod breaker;
mod loops;
mod text;
mod timestamp;
mod total;
mod total_model;
mod window;

use std::fmt::Debug;
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vsl_limits::{Amount, Timestamp};

fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn second(seconds: i64) -> Timestamp {
    Timestamp::from_micros(seconds * 1_000_000)
}

fn utc(text: &str) -> Timestamp {
    second(text.parse::<jiff::Timestamp>().unwrap().as_second())
}

fn just_before(time: Timestamp) -> Timestamp {
    Timestamp::from_micros(time.as_micros() - 1)
}

/// The value after being saved and loaded, which must equal it.
#[track_caller]
fn reloaded<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) -> T {
    let loaded = serde_json::from_str(&saved(value)).unwrap();
    assert_eq!(&loaded, value);
    loaded
}

fn saved(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap()
}

#[track_caller]
fn load_error<T: DeserializeOwned + Debug>(json: &str) -> String {
    serde_json::from_str::<T>(json).unwrap_err().to_string()
}
