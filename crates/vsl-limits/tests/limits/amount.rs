use proptest::prelude::*;
use rust_decimal::Decimal;
use vsl_limits::{Amount, AmountError};

use crate::{amount, load_error, reloaded, saved, seeded};

#[test]
fn negative_huge_and_unreadable_amounts_are_refused() {
    for (text, error) in [
        ("-1", AmountError::Negative),
        ("-0.0000000000000000001", AmountError::Negative),
        ("1000000000000000.000000000001", AmountError::TooLarge),
        ("79228162514264337593543950335", AmountError::TooLarge),
        ("NaN", AmountError::NotADecimal),
        ("inf", AmountError::NotADecimal),
        ("1e400", AmountError::NotADecimal),
        ("1,5", AmountError::NotADecimal),
        ("", AmountError::NotADecimal),
        (
            "0.000000000000000000000000000000001",
            AmountError::NotADecimal,
        ),
        (&"0".repeat(1_000_000), AmountError::NotADecimal),
    ] {
        assert_eq!(text.parse::<Amount>(), Err(error), "{text:.40}");
    }
    assert!(load_error::<Amount>(r#""-1""#).contains("negative"));
    assert!(load_error::<Amount>(r#""10000000000000001""#).contains("too large"));
}

#[test]
fn negative_zero_is_zero() {
    assert_eq!(Amount::new(-Decimal::ZERO), Ok(Amount::ZERO));
}

#[test]
fn fine_digits_round_toward_denial() {
    let tiny = Decimal::new(1, 28);
    assert_eq!(Amount::new(tiny), Ok(amount("0.000000000001")));
    assert_eq!(Amount::new_rounding_down(tiny), Ok(Amount::ZERO));
    assert_eq!(amount("0.0000000000011"), amount("0.000000000002"));
    assert_eq!(amount("1.00000000000000"), Amount::ONE);
}

#[test]
fn amounts_are_written_without_trailing_zeros() {
    assert_eq!(saved(&amount("0.50")), r#""0.5""#);
    assert_eq!(saved(&Amount::from(2000)), r#""2000""#);
    assert_eq!(saved(&Amount::ZERO), r#""0""#);
    assert_eq!(format!("{:>8.1}", amount("12.25")), "   12.25");
}

#[test]
fn sums_are_exact_past_the_largest_amount_and_stop_above_it() {
    let largest = amount("1000000000000000");
    let sum = (0..20).fold(Amount::ZERO, |sum, _| sum.saturating_add(largest));
    assert_eq!(reloaded(&sum).to_string(), "10000000000000000");
    let less = sum.saturating_sub(amount("0.000000000001"));
    assert_eq!(reloaded(&less).to_string(), "9999999999999999.999999999999");
    assert_eq!(Amount::ONE.saturating_sub(largest), Amount::ZERO);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rounding_brackets_the_value(digits in 0..10_i128.pow(27), scale in 12..=28_u32) {
        let value = Decimal::from_i128_with_scale(digits, scale);
        let (down, up) = (Amount::new_rounding_down(value)?, Amount::new(value)?);
        prop_assert!(down.get() <= value && value <= up.get());
        prop_assert!(up.get() - down.get() <= Decimal::new(1, 12));
        prop_assert_eq!(reloaded(&up).saturating_add(down).get(), up.get() + down.get());
    }
}
