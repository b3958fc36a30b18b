//! The metrics, against values worked out independently.
#![allow(clippy::unwrap_used, clippy::float_cmp)]

use vsl_metrics::{
    AssuranceBasis, Delta, Eef, EefZone, F2Modification, GammaEstimate, GammaThreshold, Ges,
};

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

fn passes(gamma_hat: f64, error: f64) -> bool {
    GammaEstimate::new(gamma_hat)
        .with_error(error)
        .is_sufficient(GammaThreshold::DEFAULT)
}

#[test]
fn gamma_must_exceed_both_the_threshold_and_one_plus_the_error() {
    assert!(passes(1.15, 0.1));
    assert!(!passes(1.15, 0.2));
    assert!(passes(1.25, 0.2));
    assert!(!passes(1.1, 0.0));
    assert!(passes(1.1_f64.next_up(), 0.0));
    assert!(!passes(1.5, 0.5));
    assert!(passes(1.5_f64.next_up(), 0.5));
}

#[test]
fn a_threshold_below_one_still_requires_one() {
    let lax = GammaThreshold::new(0.5).unwrap();
    assert_eq!(GammaEstimate::new(0.9).required(lax), 1.0);
    assert!(!GammaEstimate::new(0.9).is_sufficient(lax));
}

#[test]
fn a_bad_reading_never_passes() {
    for bad in NOT_FINITE {
        assert!(!passes(bad, 0.0), "estimate {bad}");
        assert!(!passes(5.0, bad), "error {bad}");
    }
    for negative in [-f64::MIN_POSITIVE, -0.5, -1.0] {
        assert!(!passes(5.0, negative), "error {negative}");
    }
    assert!(passes(5.0, -0.0));
}

#[test]
fn robust_gamma_takes_the_reciprocal_first() {
    let robust = GammaEstimate::new(5.0).with_error(2.0).robust();
    assert_eq!(robust, 1.666_666_666_666_666_5);
    assert_ne!(robust, 5.0 / 3.0);
}

#[test]
fn numbers_out_of_range_are_refused_by_name() {
    for bad in NOT_FINITE {
        assert!(GammaThreshold::new(bad).is_err());
        assert!(Delta::new(bad).is_err());
        assert!(Ges::new(bad).is_err());
        assert!(Eef::new(bad).is_err());
    }
    assert_eq!(
        GammaThreshold::new(0.0).unwrap_err().to_string(),
        "a Gamma threshold must be finite and above zero, but is 0.0"
    );
    assert!(Ges::from_kl_integrals(1.0, 0.0).is_err());
    assert!(Ges::from_kl_integrals(-1.0, 1.0).is_err());
    assert!(Eef::from_costs(1.0, 0.0).is_err());
    assert!(Delta::from_gamma(f64::MAX, 2.0).is_err());
}

#[test]
fn delta_is_gamma_times_the_energy_gap() {
    assert_eq!(Delta::from_gamma(1.5, 4.0).unwrap().get(), 6.0);
}

#[test]
fn ges_calls_for_an_update_only_below_theta() {
    let ges = Ges::from_kl_integrals(1.0, 4.0).unwrap();
    assert_eq!(ges.get(), 0.75);
    assert!(!ges.needs_specification_update(0.75));
    assert!(ges.needs_specification_update(0.76));
    assert!(ges.needs_specification_update(f64::NAN));
}

#[test]
fn eef_zones_put_gamma_before_cost() {
    let zone = |cost, gamma| Eef::from_costs(cost, 10.0).unwrap().zone(gamma);
    let strong = GammaEstimate::new(2.0);
    assert_eq!(zone(10.0, strong), EefZone::Optimal);
    assert_eq!(zone(11.0, strong), EefZone::OverGovernance);
    assert_eq!(zone(11.0, strong.with_error(1.0)), EefZone::Insufficient);
    assert_eq!(
        zone(1.0, GammaEstimate::new(f64::NAN)),
        EefZone::Insufficient
    );
}

#[test]
fn the_level_follows_the_f1_f2_table() {
    for (f2, level) in [
        (F2Modification::Full, "HIGH"),
        (F2Modification::Partial, "MEDIUM"),
        (F2Modification::Indirect, "MEDIUM"),
        (F2Modification::None, "LOW"),
    ] {
        assert_eq!(AssuranceBasis::new(true, f2).level().as_str(), level);
        assert_eq!(AssuranceBasis::new(false, f2).level().as_str(), "LOW");
    }
}

#[test]
fn a_basis_is_shown_as_a_claim() {
    assert_eq!(
        AssuranceBasis::new(true, F2Modification::Full).to_string(),
        "F1 yes, F2 FULL: HIGH (declared, not verified)"
    );
}
