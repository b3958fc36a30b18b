//! Clocks that jump.

use std::time::Duration;

use vsl_governor::policy::{Policy, Rule};
use vsl_governor::{Decider, rules};
use vsl_ledger::store::Store;
use vsl_limits::Window;

use crate::shorthand::Orders as _;
use crate::support::*;

fn daily(max: i64) -> Policy {
    policy([Rule::limit(
        "daily",
        budget(max).window(Window::rolling(Duration::from_hours(24)).unwrap()),
    )])
}

#[test]
fn a_clock_far_behind_denies_and_one_slightly_behind_takes_the_ledgers_time() {
    let world = World::default();
    let governor = world.open(&daily(100));
    world.wait(-60);
    governor.passes(pay(100));
    world.wait(-HOUR);
    assert!(
        governor
            .denies(pay(0), rules::CLOCK)
            .contains("vsl correct-clock")
    );
    world.wait(HOUR + 24 * HOUR);
    governor.denies(pay(1), "daily");
    world.wait(60);
    governor.passes(pay(100));
}

#[test]
fn a_correction_brings_back_the_charges_that_a_clock_running_ahead_let_lapse() {
    let world = World::default();
    let (governor, bystander) = (world.open(&daily(1000)), world.open(&daily(1000)));
    governor.passes(pay(600));
    world.wait(365 * 24 * HOUR);
    drop(
        world
            .open(&daily(1000))
            .submit_blocking(vec![pay(1).into(); 300]),
    );
    assert!(world.store.load_snapshot().is_some());
    world.wait(-365 * 24 * HOUR);
    bystander.denies(pay(1), rules::CLOCK);

    assert!(governor.correct_clock("dana").unwrap().unwrap().is_done());
    assert!(governor.correct_clock("dana").unwrap().is_none());
    for governor in [&governor, &bystander, &world.open(&daily(1000))] {
        assert!(governor.denies(pay(101), "daily").contains("900 is used"));
    }
    world.wait(25 * HOUR);
    governor.passes(pay(1000));
    assert_eq!(world.failed_checks(), []);
}
