use std::cell::RefCell;
use std::iter;
use std::time::Duration;

use proptest::prelude::*;
use vsl_limits::{RetryBudget, RetryConfig};

use crate::{reloaded, secs, seeded};

fn waits(config: RetryConfig, random: u32, retry_after: Option<Duration>) -> Vec<Duration> {
    let mut budget = RetryBudget::default();
    iter::from_fn(|| budget.retry(config, random, retry_after)).collect()
}

#[test]
fn nested_layers_share_one_allowance() {
    for (retries, expected) in [(3, 4), (0, 1)] {
        let config = RetryConfig::new(retries);
        let budget = RefCell::new(RetryBudget::default());
        // Every request fails, and each layer would try three times by itself.
        let layer = |call: &mut dyn FnMut()| {
            call();
            for _ in 0..2 {
                if budget.borrow_mut().retry(config, 0, None).is_some() {
                    call();
                }
            }
        };
        let mut requests = 0;
        layer(&mut || layer(&mut || requests += 1));
        assert_eq!(requests, expected);
        assert_eq!(reloaded(&budget.into_inner()).remaining(config), 0);
    }
}

#[test]
fn the_backoff_doubles_up_to_the_longest_and_keeps_its_jitter_there() {
    let config = reloaded(&RetryConfig::new(5).with_backoff(secs(2), secs(10)));
    assert_eq!(waits(config, u32::MAX, None), [2, 4, 8, 10, 10].map(secs));
    assert_eq!(waits(config, 0, None), [1, 2, 4, 5, 5].map(secs));
}

#[test]
fn retry_after_is_the_least_wait() {
    assert_eq!(
        waits(RetryConfig::new(3), u32::MAX, Some(secs(3))),
        [3, 3, 4].map(secs)
    );
    assert_eq!(waits(RetryConfig::new(1), 0, Some(secs(600))), [secs(600)]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn waits_stay_in_range_for_any_settings(first: u64, longest: u64, random: u32) {
        let config = RetryConfig::new(200).with_backoff(secs(first), secs(longest));
        let waits = waits(config, random, None);
        prop_assert_eq!(waits.len(), 200);
        prop_assert!(waits.is_sorted());
        prop_assert!(secs(first.min(longest)) / 2 <= waits[0] && waits[199] <= secs(longest));
    }
}
