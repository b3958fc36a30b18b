#![expect(
    clippy::float_cmp,
    reason = "a ratio of small counts is exactly rounded"
)]

use std::ops::Range;

use proptest::prelude::*;
use vsl_limits::{LoopConfig, Similarity, TextLoopDetector, WordSet};

use crate::{load_error, reloaded, saved, seeded};

fn numbers(words: impl IntoIterator<Item = u32>) -> String {
    words
        .into_iter()
        .map(|word| word.to_string() + " ")
        .collect()
}

fn overlap(a: Range<u32>, b: Range<u32>) -> f64 {
    reloaded(&WordSet::of(&numbers(a))).similarity(&WordSet::of(&numbers(b)))
}

fn cycle(repeats: u32, texts: &[impl AsRef<str>]) -> Option<usize> {
    let config = LoopConfig::new(repeats).unwrap();
    let mut detector = TextLoopDetector::default();
    for text in texts {
        detector.record(config, WordSet::of(text.as_ref()));
    }
    reloaded(&detector).check(config, Similarity::new(0.92).unwrap())
}

#[test]
fn the_threshold_is_above_0_and_at_most_1() {
    for threshold in [0.0, -0.5, 1.000_001, f64::NAN, f64::INFINITY] {
        assert!(Similarity::new(threshold).is_err());
    }
    assert!(Similarity::new(0.0).is_err_and(|why| why.to_string().contains("above 0")));
    assert_eq!(Similarity::new(1.0).unwrap().get(), 1.0);
}

#[test]
fn case_order_spacing_and_repetition_do_not_matter() {
    assert_eq!(WordSet::of("Try\r\nÉTÉ\u{a0} try"), WordSet::of("été try"));
    assert_eq!(WordSet::of("").similarity(&WordSet::of(" \n")), 1.0);
    assert_eq!(WordSet::of("").similarity(&WordSet::of("a")), 0.0);
}

#[test]
fn the_saved_form_is_stable() {
    // SHA-256 of "abc" starts ba7816bf8f01, and of "a" ca978112ca1b.
    assert_eq!(
        saved(&WordSet::of("a ABC")),
        r#""ba7816bf8f01ca978112ca1b""#
    );
    let keyed = WordSet::with_hasher("a abc", |word| u64::MAX - word.len() as u64);
    assert_eq!(saved(&keyed), r#""fffffffffffcfffffffffffe""#);
}

#[test]
fn a_damaged_word_set_is_refused() {
    let too_many: Vec<_> = (0..257).map(|hash| format!("{hash:012x}")).collect();
    let twice = "ba7816bf8f01".repeat(2);
    for text in [
        "ba78",
        "ba7816bf8f0g",
        "ba7816bf8f0éa7816bf8f01",
        "+",
        &twice,
        &too_many.concat(),
    ] {
        assert!(
            load_error::<WordSet>(&saved(&text)).contains("a word set must be"),
            "{text}"
        );
    }
}

#[test]
fn similarity_is_exact_up_to_256_words_and_close_beyond() {
    assert_eq!(overlap(0..256, 100..356), 156.0 / 356.0);
    assert_eq!(overlap(0..5000, 0..5000), 1.0);
    assert_eq!(overlap(0..5000, 5000..10_000), 0.0);
    for (a, b, exact) in [
        (0..256, 0..257, 1.0),
        (0..200, 0..1000, 0.2),
        (0..3000, 1000..4000, 0.5),
        (0..9500, 500..10_000, 0.9),
    ] {
        assert!((overlap(a, b) - exact).abs() < 0.07, "{exact}");
    }
    assert_eq!(saved(&WordSet::of(&numbers(0..5000))).len(), 256 * 12 + 3);
}

#[test]
fn short_empty_and_cycling_replies_are_loops() {
    assert_eq!(cycle(3, &["", " ", "\n"]), Some(1));
    assert_eq!(cycle(3, &["ok", "OK", "ok"]), Some(1));
    assert_eq!(cycle(2, &["a", "b", "a", "b"]), Some(2));
    assert_eq!(cycle(3, &["a", "b", "c"].repeat(3)), Some(3));
    assert_eq!(cycle(32, &["a", "b", "c", "d"].repeat(40)), Some(4));
}

#[test]
fn too_few_rounds_or_a_new_reply_is_no_loop() {
    assert_eq!(cycle(3, &["", ""]), None);
    assert_eq!(cycle(2, &["a", "a", "b"]), None);
    assert_eq!(cycle(2, &["a", "b", "c", "d", "e"].repeat(2)), None);
}

#[test]
fn landing_on_the_threshold_counts_but_steady_growth_does_not() {
    assert_eq!(cycle(2, &[0..23, 0..25].map(numbers)), Some(1));
    assert_eq!(cycle(2, &[0..22, 0..25].map(numbers)), None);
    assert_eq!(cycle(3, &[0..23, 0..25, 0..27].map(numbers)), None);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn similarity_is_the_jaccard_index(
        a in prop::collection::btree_set(0..100_u32, 1..60),
        b in prop::collection::btree_set(0..100_u32, 0..60),
    ) {
        let both = u32::try_from(a.intersection(&b).count())?;
        let either = u32::try_from(a.union(&b).count())?;
        let (a, b) = (WordSet::of(&numbers(a)), reloaded(&WordSet::of(&numbers(b))));
        prop_assert_eq!(a.similarity(&b), f64::from(both) / f64::from(either));
        prop_assert_eq!(a.similarity(&b), b.similarity(&a));
    }
}
