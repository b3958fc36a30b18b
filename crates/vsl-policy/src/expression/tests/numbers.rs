use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rust_decimal::Decimal;

use super::{World, refused};
use crate::expression::number::Number;

#[test]
fn numbers_are_one_exact_decimal() {
    World::new(r#"{"tenth": 0.1, "big": 9007199254740993, "n": 5}"#).holds(&[
        "7 / 2 == 3.5 && 0.1 * 3 == 0.3 && args.tenth * 3 == 0.3 && args.tenth + 0.2 == 0.3",
        "args.big > 9007199254740992.0 && args.big != 9007199254740992",
        "0.10000000000000000001 > args.tenth && 100000000000000000000 == 1e20",
        "args.n == 5.0 && args.n % 2 == 1 && -args.n % 2 == -1 && 5.5 % 2 == 1.5 && .5 == 5e-1",
        "args.n - 1 == 4 && args.n -1 == 4 && 2 - -1 == 3 && string(-(args.n - 5)) == '0'",
        "1e20 * 0.1234567890123456789012 == 12345678901234567890.12",
    ]);
}

#[test]
fn nothing_rounds_until_something_is_divided() {
    let mut world = World::new(
        r#"{"tiny": 1e-28, "cap": 1000, "huge": 1e28, "over": 1e29, "three": 3, "zero": 0}"#,
    );
    world.fails(&[
        (
            "args.cap + args.tiny <= 1000",
            "cannot hold the result exactly",
        ),
        (
            "sum([args.cap, args.tiny]) <= 1000",
            "cannot hold the result exactly",
        ),
        (
            "args.cap - args.tiny >= 1000",
            "cannot hold the result exactly",
        ),
        ("args.tiny * 0.5 > 0", "cannot hold the result exactly"),
        ("args.tiny * 1.5 > 0", "cannot hold the result exactly"),
        ("args.tiny / 10 > 0", "cannot hold the result exactly"),
        ("args.huge * 10 > 0", "too large"),
        ("args.huge / 0.01 > 0", "too large"),
        (
            "args.over > 0",
            "`args.over`: 28 digits cannot hold the number exactly",
        ),
        ("1 / args.zero", "`args.zero`: division by zero"),
        ("1 % args.zero", "division by zero"),
    ]);
    world.holds(&[
        "1 / args.three * 3 == 0.9999999999999999999999999999",
        "1.2 * args.cap / args.three * 7.77 == 3108",
        "1.2 * args.cap / 7 * 7.77 + 1000 > 2331.99 && [1 / 3][0] * args.cap * 1.1 > 366",
    ]);
    refused(&[
        ("1e29", "28 digits"),
        ("0.12345678901234567890123456789", "28 digits"),
    ]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 4000, ..Config::default() })]

    #[test]
    fn a_sum_or_product_is_exact_or_fails_only_if_it_cannot_be(
        (a, a_zeros, a_scale) in (-99_999_999_999_i128..99_999_999_999, 0..8_u32, 0..20_u32),
        (b, b_zeros, b_scale) in (-99_999_999_999_i128..99_999_999_999, 0..8_u32, 0..20_u32),
    ) {
        let held = |mut digits: i128, mut scale: u32| {
            while scale > 0 && digits % 10 == 0 {
                (digits, scale) = (digits / 10, scale - 1);
            }
            Decimal::try_from_i128_with_scale(digits, scale).ok()
        };
        let (a, b) = (a * 10_i128.pow(a_zeros), b * 10_i128.pow(b_zeros));
        let left = Number::from(Decimal::from_i128_with_scale(a, a_scale));
        let right = Number::from(Decimal::from_i128_with_scale(b, b_scale));
        let sum = a * 10_i128.pow(b_scale) + b * 10_i128.pow(a_scale);
        prop_assert_eq!(left.add(right).ok().map(|n| n.value), held(sum, a_scale + b_scale));
        prop_assert_eq!(left.multiply(right).ok().map(|n| n.value), held(a * b, a_scale + b_scale));
    }
}
