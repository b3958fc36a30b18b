use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use vsl_limits::{Amount, Timestamp, Total, Window};

use crate::{amount, load_error, reloaded, saved, second, secs, utc};

fn runs(total: &mut Total, cost: &str, max: &str) -> bool {
    total
        .reserve(Window::FOREVER, second(0), amount(cost), amount(max))
        .is_ok()
}

fn used(total: &Total) -> String {
    total.used(Window::FOREVER, second(0)).to_string()
}

fn minute() -> Window {
    Window::rolling(secs(60)).unwrap()
}

#[test]
fn ten_of_sixteen_racing_calls_run() {
    let shared = Mutex::new((Total::default(), 0));
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                let (total, ran) = &mut *shared.lock().unwrap();
                *ran += u32::from(runs(total, "0.10", "1.00"));
            });
        }
    });
    let (total, ran) = shared.into_inner().unwrap();
    assert_eq!((ran, used(&total).as_str()), (10, "1"));
}

#[test]
fn three_calls_land_exactly_on_the_maximum_though_none_reports() {
    for (cost, max) in [("0.10", "0.3"), ("1", "3")] {
        let mut total = Total::default();
        assert_eq!((0..10).filter(|_| runs(&mut total, cost, max)).count(), 3);
        assert_eq!(used(&total), max);
    }
}

#[test]
fn a_refused_call_costs_nothing() {
    let mut total = Total::default();
    assert!(!runs(&mut total, "5000", "2000"));
    assert_eq!(total, Total::default());
    assert!(runs(&mut total, "50", "2000"));
    assert_eq!(used(&total), "50");
}

#[test]
fn an_estimate_stays_until_real_usage_replaces_it() {
    for actual in ["0", "0.25", "1.5"] {
        let mut total = Total::default();
        let reservation = total.reserve(Window::FOREVER, second(0), amount("0.40"), Amount::ONE);
        assert_eq!(
            total.used(Window::FOREVER, second(1_000_000)),
            amount("0.4")
        );
        reservation.unwrap().settle(&mut total, amount(actual));
        assert_eq!(used(&total), actual);
    }
}

#[test]
fn spending_survives_a_restart() {
    let mut total = Total::default();
    assert!(runs(&mut total, "0.90", "1.00"));
    assert_eq!(saved(&total), r#"[[0,"0.9"]]"#);
    let mut total = reloaded(&total);
    let refusal = total
        .reserve(Window::FOREVER, second(9), amount("0.20"), Amount::ONE)
        .unwrap_err();
    assert_eq!(refusal.to_string(), "0.2 does not fit: 0.9 of 1 is used");
    assert_eq!(refusal.retry_after(), None);
    assert_eq!(used(&total), "0.9");
}

#[test]
fn a_call_reserved_in_may_counts_in_may() {
    let (may, june) = (utc("2026-05-31T23:59:00Z"), utc("2026-06-01T00:01:00Z"));
    for actual in ["0", "7"].map(amount) {
        let mut total = Total::default();
        total.charge(Window::MONTH, may, Amount::ONE);
        let mut busy = total.clone();
        total.settle(Window::MONTH, may, Amount::ONE, actual);
        assert_eq!(total.used(Window::MONTH, may), actual);
        assert_eq!(total.used(Window::MONTH, june), Amount::ZERO);

        busy.charge(Window::MONTH, june, Amount::ONE);
        let before = busy.clone();
        busy.settle(Window::MONTH, may, Amount::ONE, actual);
        assert_eq!(busy, before);
    }
}

#[test]
fn token_costs_add_up_exactly() {
    let mut total = Total::default();
    for (tokens, price) in [(3, "0.000003"), (12_304, "0.00000375"), (550, "0.000015")] {
        let price = amount(price);
        (0..tokens).for_each(|_| total.charge(Window::FOREVER, second(0), price));
    }
    assert_eq!(used(&total), "0.054399");
}

#[test]
fn retry_after_waits_for_just_enough_to_lapse() {
    let mut total = Total::default();
    for at in [0, 10, 20] {
        total.charge(minute(), second(at), Amount::ONE);
    }
    let waits =
        [0, 1, 2, 3, 4].map(|n| total.retry_after(minute(), second(30), n.into(), 3.into()));
    assert_eq!(
        waits,
        [Some(0), Some(30), Some(40), Some(50), None].map(|wait| wait.map(secs))
    );
}

#[test]
fn a_clock_that_goes_back_frees_nothing() {
    let mut total = Total::default();
    total.charge(minute(), second(1000), Amount::ONE);
    let reservation = total
        .reserve(minute(), second(0), Amount::ONE, 2.into())
        .unwrap();
    assert_eq!(total.used(minute(), second(0)), 2.into());
    assert_eq!(total.used(minute(), second(1059)), 2.into());
    assert_eq!(
        total.retry_after(minute(), second(0), Amount::ONE, 2.into()),
        Some(secs(1060))
    );
    reservation.settle(&mut total, 5.into());
    assert_eq!(total.used(minute(), second(1059)), 6.into());
}

#[test]
fn a_free_reservation_can_be_settled_after_its_empty_total_was_dropped() {
    let mut total = Total::default();
    total.settle(minute(), second(0), Amount::ZERO, Amount::ONE);
    assert_eq!(total.used(minute(), second(59)), Amount::ONE);
}

#[test]
fn releasing_from_a_saturated_total_does_not_undercount() {
    let largest = amount("1000000000000000");
    let mut total = Total::default();
    (0..20).for_each(|_| total.charge(minute(), second(0), largest));
    (0..10).for_each(|_| total.settle(minute(), second(0), largest, Amount::ZERO));
    assert_eq!(
        total.retry_after(minute(), second(0), Amount::ONE, largest),
        Some(secs(60))
    );
}

#[test]
fn size_does_not_grow_with_the_number_of_charges() {
    for micros in [1, 100, 101, 199, 1000, 1001] {
        let window = Window::rolling(Duration::from_micros(micros)).unwrap();
        let mut total = Total::default();
        for at in 0..5000 {
            total.charge(window, Timestamp::from_micros(at), Amount::ONE);
        }
        assert!(
            serde_json::to_value(&total)
                .unwrap()
                .as_array()
                .unwrap()
                .len()
                <= 101
        );
    }
}

#[test]
fn a_saved_total_out_of_order_is_refused() {
    assert!(load_error::<Total>(r#"[[5,"1"],[0,"1"]]"#).contains("out of order"));
}

#[test]
fn a_total_lapses_only_with_its_last_charge() {
    let mut total = Total::default();
    total.charge(minute(), second(0), amount("1"));
    let refused = total.reserve(minute(), second(59), amount("1"), amount("1"));
    assert_eq!(refused.unwrap_err().retry_after(), Some(secs(1)));
    assert!(!total.has_lapsed(minute(), second(59)));
    assert!(total.has_lapsed(minute(), second(60)));
}

#[test]
fn a_sum_too_large_to_count_fits_under_no_maximum() {
    let doubled = |sum: Amount, _| sum.saturating_add(sum);
    let (largest, mut total) = ((0..200).fold(Amount::ONE, doubled), Total::default());
    total.charge(Window::FOREVER, second(0), largest);
    assert!(
        total
            .reserve(Window::FOREVER, second(0), Amount::ONE, largest)
            .is_err()
    );
}
