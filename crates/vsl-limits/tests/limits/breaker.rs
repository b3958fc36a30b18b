use std::time::Duration;

use proptest::prelude::*;
use vsl_limits::Report::{Failure, Ignored, Success};
use vsl_limits::{Admission, Breaker, BreakerConfig, ConfigError};

use crate::{just_before, load_error, reloaded, second, secs, seeded};

const PROBE: u64 = 100;

fn config() -> BreakerConfig {
    BreakerConfig::new(2, secs(10)).unwrap()
}

fn open_for(seconds: u64) -> Admission {
    Admission::Open {
        retry_after: secs(seconds),
    }
}

/// Opened at second 0.
fn opened() -> Breaker {
    let mut breaker = Breaker::default();
    (0..2).for_each(|id| breaker.record(config(), second(0), id, Failure));
    breaker
}

/// Probing since second 10.
fn probing() -> Breaker {
    let mut breaker = opened();
    breaker.start_probe(PROBE, second(10));
    breaker
}

#[test]
fn zero_settings_are_refused() {
    assert_eq!(
        BreakerConfig::new(0, secs(1)),
        Err(ConfigError::ZeroFailures)
    );
    assert_eq!(
        BreakerConfig::new(1, Duration::ZERO),
        Err(ConfigError::ZeroCooldown)
    );
    let json = r#"{"failures":0,"cooldown":{"secs":1,"nanos":0}}"#;
    assert!(load_error::<BreakerConfig>(json).contains("at least 1"));
    let config = reloaded(&config());
    assert_eq!((config.failures(), config.cooldown()), (2, secs(10)));
}

#[test]
fn a_probe_may_run_exactly_when_the_cooldown_ends() {
    assert_eq!(opened().admit(config(), second(4)), open_for(6));
    assert_ne!(
        opened().admit(config(), just_before(second(10))),
        Admission::Probe
    );
    assert_eq!(opened().admit(config(), second(10)), Admission::Probe);
}

#[test]
fn the_probe_decides_what_follows() {
    for (report, admission, failures) in [
        (Success, Admission::Closed, 0),
        (Failure, open_for(10), 3),
        (Ignored, Admission::Probe, 2),
    ] {
        let mut breaker = reloaded(&probing());
        breaker.record(config(), second(11), PROBE, report);
        assert_eq!(breaker.admit(config(), second(11)), admission);
        assert_eq!(breaker.failures(), failures);
        assert_eq!(breaker.is_clear(), report == Success);
    }
}

#[test]
fn a_silent_probe_holds_its_place_for_a_minute_or_the_cooldown() {
    assert_eq!(probing().admit(config(), second(10)), open_for(60));
    assert_eq!(probing().admit(config(), second(70)), Admission::Probe);
    let slow = BreakerConfig::new(2, secs(300)).unwrap();
    assert_eq!(probing().admit(slow, second(10)), open_for(300));
}

#[test]
fn other_calls_neither_close_it_nor_free_the_probes_place() {
    for report in [Success, Failure, Ignored] {
        let mut breaker = probing();
        breaker.record(config(), second(11), 7, report);
        assert_eq!(breaker.admit(config(), second(30)), open_for(40));
    }
}

#[test]
fn a_replaced_probe_cannot_close_it() {
    let mut breaker = probing();
    breaker.start_probe(PROBE + 1, second(70));
    breaker.record(config(), second(71), PROBE, Success);
    assert_eq!(breaker.admit(config(), second(71)), open_for(59));
}

#[test]
fn a_late_failure_starts_the_cooldown_again() {
    let mut breaker = opened();
    breaker.record(config(), second(8), 7, Failure);
    assert_eq!(breaker.admit(config(), second(10)), open_for(8));
}

#[test]
fn a_clock_that_goes_back_does_not_shorten_the_cooldown() {
    let mut breaker = probing();
    breaker.record(config(), second(-500), PROBE, Failure);
    breaker.record(config(), second(-500), 7, Failure);
    assert_eq!(breaker.admit(config(), second(10)), open_for(10));
}

#[test]
fn a_closed_breaker_has_no_probe() {
    let mut breaker = Breaker::default();
    breaker.start_probe(PROBE, second(0));
    assert!(breaker.is_clear());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_is_open_once_enough_counted_failures_come_in_a_row(
        threshold in 1..5_usize,
        reports in prop::collection::vec(prop::sample::select(vec![Success, Failure, Ignored]), 0..20),
    ) {
        let config = BreakerConfig::new(threshold.try_into()?, secs(10))?;
        let mut breaker = Breaker::default();
        let mut counted = Vec::new();
        for (id, report) in (0..).zip(reports) {
            breaker.record(config, second(0), id, report);
            breaker = reloaded(&breaker);
            counted.extend((report != Ignored).then_some(report));
            let open = counted.windows(threshold).any(|run| !run.contains(&Success));
            prop_assert_eq!(breaker.is_open(), open);
            prop_assert_eq!(breaker.admit(config, second(0)) == Admission::Closed, !open);
        }
    }
}
