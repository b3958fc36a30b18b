//! A total against a list of every charge.

use std::time::Duration;

use jiff::tz::Offset;
use proptest::prelude::*;
use proptest::sample::Index;
use vsl_limits::{Amount, Timestamp, Total, Window};

use crate::{just_before, reloaded, seeded};

const DAY: i64 = 86_400_000_000;

#[derive(Clone, Debug)]
enum Event {
    /// Moves the clock by ten-thousandths of the window.
    Tick(i64),
    Charge(u32),
    Settle(Index, u32),
    Restart,
}

struct Charge {
    counts_from: i64,
    amount: u32,
    settled: bool,
}

fn events(ticks: impl Strategy<Value = i64> + 'static) -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        2 => ticks.prop_map(Event::Tick),
        2 => (0..60_i64).prop_map(Event::Tick),
        4 => (0..50_u32).prop_map(Event::Charge),
        2 => (any::<Index>(), 0..80_u32).prop_map(|(which, actual)| Event::Settle(which, actual)),
        1 => Just(Event::Restart),
    ];
    prop::collection::vec(event, 0..100)
}

/// Plays `events`, and calls `check` with the total, every charge and the time after each.
fn play(
    window: Window,
    length: i64,
    mut now: i64,
    events: Vec<Event>,
    check: impl Fn(&Total, &[Charge], i64),
) {
    let mut total = Total::default();
    let mut charges: Vec<Charge> = Vec::new();
    for event in events {
        match event {
            Event::Tick(parts) => now += length * parts / 10_000,
            Event::Charge(amount) => {
                total.charge(window, Timestamp::from_micros(now), amount.into());
                let counts_from = charges.last().map_or(now, |last| last.counts_from.max(now));
                charges.push(Charge {
                    counts_from,
                    amount,
                    settled: false,
                });
            }
            Event::Settle(which, actual) => {
                let mut open: Vec<_> = charges
                    .iter_mut()
                    .filter(|charge| !charge.settled)
                    .collect();
                if !open.is_empty() {
                    let charge = which.get_mut(&mut open);
                    let at = Timestamp::from_micros(charge.counts_from);
                    total.settle(window, at, charge.amount.into(), actual.into());
                    (charge.amount, charge.settled) = (actual, true);
                }
            }
            Event::Restart => total = reloaded(&total),
        }
        check(&total, &charges, now);
        check_retry_after(&total, window, Timestamp::from_micros(now));
    }
}

/// The amount fits when `retry_after` says, and no sooner.
fn check_retry_after(total: &Total, window: Window, now: Timestamp) {
    let (amount, max) = (Amount::from(20), Amount::from(100));
    let fits = |time| total.used(window, time).saturating_add(amount) <= max;
    match total.retry_after(window, now, amount, max) {
        None => assert!(!fits(Timestamp::from_micros(i64::MAX))),
        Some(wait) => {
            let then = now.saturating_add(wait);
            assert!(fits(then));
            assert!(wait.is_zero() || !fits(just_before(then)));
        }
    }
}

fn sum(charges: &[Charge], counts: impl Fn(&Charge) -> bool) -> Amount {
    charges
        .iter()
        .filter(|charge| counts(charge))
        .map(|charge| charge.amount)
        .sum::<u32>()
        .into()
}

fn latest_time(charges: &[Charge], now: i64) -> i64 {
    charges
        .iter()
        .map(|charge| charge.counts_from)
        .fold(now, i64::max)
}

fn period(window: Window, micros: i64) -> (i16, i16) {
    let date = Offset::UTC
        .to_datetime(jiff::Timestamp::from_microsecond(micros).unwrap())
        .date();
    let week = date.iso_week_date();
    match window {
        Window::DAY => (date.year(), date.day_of_year()),
        Window::WEEK => (week.year(), week.week().into()),
        Window::MONTH => (date.year(), date.month().into()),
        _ => (0, 0),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_rolling_total_never_undercounts_and_holds_at_most_one_percent_longer(
        length in prop_oneof![1..1000_i64, 1000..30 * DAY],
        start in -DAY..DAY,
        events in events(-2000..5000_i64),
    ) {
        let window = Window::rolling(Duration::from_micros(length.cast_unsigned()))?;
        play(window, length, start, events, |total, charges, now| {
            let used = total.used(window, Timestamp::from_micros(now));
            let now = latest_time(charges, now);
            let within = |length| sum(charges, |charge| now - charge.counts_from < length);
            assert!(within(length) <= used && used <= within(length + length / 100));
        });
    }

    #[test]
    fn a_calendar_total_is_exact(
        (window, days) in prop::sample::select(
            vec![(Window::DAY, 1), (Window::WEEK, 7), (Window::MONTH, 30), (Window::FOREVER, 99)]
        ),
        start in -200_000 * DAY..200_000 * DAY,
        events in events(-2000..5000_i64),
    ) {
        play(window, days * DAY, start, events, |total, charges, now| {
            let current = period(window, latest_time(charges, now));
            let expected = sum(charges, |charge| period(window, charge.counts_from) == current);
            assert_eq!(total.used(window, Timestamp::from_micros(now)), expected);
        });
    }

    #[test]
    fn a_charge_counts_in_any_loaded_total_under_any_window(
        times in prop::collection::btree_set(any::<i64>(), 0..8),
        window in prop_oneof![
            prop::sample::select(vec![Window::DAY, Window::WEEK, Window::MONTH, Window::FOREVER]),
            (1..=u64::MAX).prop_map(|micros| Window::rolling(Duration::from_micros(micros)).unwrap()),
        ],
        [reserved_at, now] in any::<[i64; 2]>().prop_map(|all| all.map(Timestamp::from_micros)),
    ) {
        let buckets: Vec<_> = times.iter().map(|time| (time, "9000000000000000")).collect();
        let mut total: Total = serde_json::from_value(serde_json::to_value(buckets)?)?;
        total.settle(window, reserved_at, Amount::ONE, Amount::ZERO);
        total.charge(window, now, Amount::ONE);
        prop_assert!(reloaded(&total).used(window, now) >= Amount::ONE);
    }
}
