//! Sets of sequences, against a plain set.

use std::collections::BTreeSet;

use proptest::prelude::*;
use vsl_ledger::values::Ranges;

fn pairs() -> impl Strategy<Value = Vec<(u64, u64)>> {
    let pair = (1..60_u64, 0..9_u64).prop_map(|(first, length)| (first, first + length - 1));
    prop::collection::vec(pair, 0..8)
}

fn set_of(pairs: &[(u64, u64)]) -> BTreeSet<u64> {
    pairs
        .iter()
        .flat_map(|(first, last)| *first..=*last)
        .collect()
}

#[track_caller]
fn assert_holds(ranges: &Ranges, set: &BTreeSet<u64>) {
    assert_eq!(ranges.ranges().flatten().collect::<BTreeSet<_>>(), *set);
    assert!((0..80).all(|it| ranges.contains(it) == set.contains(&it)));
    assert_eq!(
        (ranges.count(), ranges.is_empty()),
        (set.len() as u64, set.is_empty())
    );
    assert_eq!(ranges.end(), set.last().map_or(0, |it| it + 1));
    // Each set has one form, which survives JSON.
    assert_eq!(*ranges, set.iter().rev().copied().collect());
    let json = serde_json::to_string(ranges).unwrap();
    assert_eq!(serde_json::from_str::<Ranges>(&json).unwrap(), *ranges);
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn they_behave_as_sets(one in pairs(), other in pairs()) {
        let (left, right) = (set_of(&one), set_of(&other));
        let (mut one, other) = (Ranges::from(one), Ranges::from(other));
        assert_holds(&one, &left);
        assert_holds(&one.within(&other), &(&left & &right));
        assert_holds(&one.clone().without(&other), &(&left - &right));
        one.add(&other);
        assert_holds(&one, &(&left | &right));
    }
}

#[test]
fn the_largest_numbers_do_not_overflow() {
    let json = format!("[[0,{0}],[{0},{0}],[9,2]]", u64::MAX);
    let mut ranges: Ranges = serde_json::from_str(&json).unwrap();
    ranges.insert(u64::MAX);
    assert_eq!(ranges.count(), u64::MAX);
}
