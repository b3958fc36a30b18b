use proptest::prelude::*;
use vsl_limits::{ConfigError, LoopConfig, LoopDetector};

use crate::{load_error, reloaded, saved, seeded};

/// The cycle that `next` would continue, where each letter is a call that always gives one result.
fn cycle(repeats: u32, history: &str, next: char) -> Option<String> {
    let config = LoopConfig::new(repeats).unwrap();
    let mut detector = LoopDetector::default();
    history
        .chars()
        .for_each(|call| detector.record(config, call.into(), 0, call));
    reloaded(&detector)
        .check(config, next.into())
        .map(|cycle| cycle.labels().collect())
}

#[test]
fn repeats_are_from_2_to_32() {
    for repeats in [0, 1, 33, 258, u32::MAX] {
        assert_eq!(LoopConfig::new(repeats), Err(ConfigError::Repeats(repeats)));
        assert!(load_error::<LoopConfig>(&repeats.to_string()).contains("from 2 to 32"));
    }
    for repeats in [2, 32] {
        assert_eq!(
            reloaded(&LoopConfig::new(repeats).unwrap()).repeats(),
            repeats
        );
    }
}

#[test]
fn the_next_round_is_named() {
    assert_eq!(cycle(3, "AAA", 'A').unwrap(), "A");
    assert_eq!(cycle(2, "AAAA", 'A').unwrap(), "A");
    assert_eq!(cycle(2, "xABAB", 'A').unwrap(), "AB");
    assert_eq!(cycle(2, "BAABAA", 'B').unwrap(), "BAA");
    assert_eq!(cycle(32, &"ABCDEFGH".repeat(33), 'A').unwrap(), "ABCDEFGH");
}

#[test]
fn other_histories_are_not_loops() {
    assert_eq!(cycle(3, "", 'A'), None);
    assert_eq!(cycle(3, "AA", 'A'), None);
    assert_eq!(cycle(3, "AAA", 'B'), None);
    assert_eq!(cycle(2, "ABAB", 'B'), None);
    assert_eq!(cycle(2, &"ABCDEFGHI".repeat(2), 'A'), None);
}

#[test]
fn polling_that_makes_progress_is_no_loop_and_takes_bounded_room() {
    let config = LoopConfig::new(2).unwrap();
    let mut detector = LoopDetector::default();
    for result in 0..1000 {
        detector.record(config, 1, result, ());
        assert_eq!(detector.check(config, 1), None);
    }
    assert_eq!(saved(&detector).matches("null").count(), 16);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_agrees_with_a_search_of_the_whole_history(
        repeats in 2..5_usize,
        runs in prop::collection::vec((prop::collection::vec((0..3_u64, 0..2_u64), 1..10), 1..6_usize), 0..5),
    ) {
        let config = LoopConfig::new(repeats.try_into()?)?;
        let mut detector = LoopDetector::default();
        let mut history = Vec::new();
        for (call, result) in runs.iter().flat_map(|(round, times)| round.repeat(*times)) {
            detector.record(config, call, result, ());
            history.push((call, result));
            for next in 0..3 {
                let expected = (1..=history.len().min(8)).find(|len| {
                    let round = &history[history.len() - len..];
                    round[0].0 == next && history.ends_with(&round.repeat(repeats))
                });
                prop_assert_eq!(detector.check(config, next).map(|cycle| cycle.labels().len()), expected);
            }
        }
    }
}
