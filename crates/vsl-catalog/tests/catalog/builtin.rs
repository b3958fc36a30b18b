//! What the built-in catalog holds.

use vsl_catalog::{Category, Confidence, Inconsistency, Tier};

use crate::builtin;

#[test]
fn holds_every_class_operator_and_heuristic() {
    use Category::{Authority, External, Internal, Linguistic, Systemic};
    let catalog = builtin();
    let in_category = |category| {
        catalog
            .classes()
            .iter()
            .filter(|c| c.category == category)
            .count()
    };
    let in_tier = |tier| catalog.classes_in_tier(tier).count();
    let rated = |rating| {
        catalog
            .heuristics()
            .iter()
            .filter(|h| h.confidence == rating)
            .count()
    };

    assert_eq!(
        [External, Internal, Systemic, Linguistic, Authority].map(in_category),
        [15, 19, 7, 3, 1]
    );
    assert_eq!(
        [Tier::A, Tier::B, Tier::C, Tier::D].map(in_tier),
        [15, 18, 8, 4]
    );
    assert_eq!(catalog.operators().len(), 10);
    assert_eq!(
        [
            Confidence::High,
            Confidence::Medium,
            Confidence::Speculative
        ]
        .map(rated),
        [4, 3, 106]
    );
}

#[test]
fn lists_class_codes_in_file_order() {
    let codes: Vec<_> = builtin().class_codes().collect();
    assert_eq!(codes.len(), 45);
    assert_eq!(codes[8..11], ["DC-E9", "DC-E10", "DC-E11"]);
}

#[test]
fn finds_codes_in_any_letter_case() {
    let catalog = builtin();
    for code in catalog.class_codes() {
        assert_eq!(catalog.class(&code.to_lowercase()).unwrap().code(), code);
    }
    assert_eq!(catalog.operator("so-8B").unwrap().code, "SO-8b");
    assert_eq!(catalog.heuristics_for("Cluster-Handover").count(), 2);
    for unknown in ["", "DC-E", "DC-E16", "SO-10", "é"] {
        assert!(catalog.class(unknown).is_none() && catalog.entry(unknown).is_none());
    }
    assert!(catalog.class("CLUSTER-HANDOVER").is_none());
}

#[test]
fn separates_operators_from_their_qualifiers() {
    let remedies = |code| {
        let remedies = builtin().class(code).unwrap().remedies.iter();
        remedies
            .map(|r| (&*r.operator, r.qualifier.as_deref()))
            .collect::<Vec<_>>()
    };
    assert_eq!(remedies("DC-E2"), [("SO-6", None), ("SO-4", None)]);
    assert_eq!(remedies("DC-S4"), [("SO-6", Some("partial"))]);
    for remedy in builtin().classes().iter().flat_map(|class| &class.remedies) {
        assert!(builtin().operator(&remedy.operator).is_some(), "{remedy}");
    }
}

#[test]
fn warns_of_three_pairs() {
    let catalog = builtin();
    let pairs: Vec<_> = catalog
        .contraindications()
        .map(|c| (c.operator, c.class))
        .collect();
    assert_eq!(
        pairs,
        [("SO-1", "DC-I10"), ("SO-4", "DC-I13"), ("SO-8", "DC-I11")]
    );

    let warning = catalog.contraindication("so-1", "dc-i10").unwrap();
    assert!(warning.advice.unwrap().starts_with("Use SO-6 before SO-1."));
    assert_eq!(catalog.contraindication("SO-1", "DC-I13"), None);
}

#[test]
fn seven_heuristics_are_validated() {
    let validated: Vec<_> = builtin()
        .validated_heuristics()
        .map(|h| (&*h.class, &*h.legion.code))
        .collect();
    assert_eq!(
        validated,
        [
            ("DC-E13", "L1"),
            ("DC-E13", "L2"),
            ("DC-E13", "L3"),
            ("DC-I11", "L1"),
            ("DC-I11", "L3"),
            ("CLUSTER-HANDOVER", "L1"),
            ("CLUSTER-HANDOVER", "L2"),
        ]
    );
}

#[test]
fn keeps_the_three_known_findings() {
    let codes = |list: &str| list.split(' ').map(str::to_owned).collect();
    assert_eq!(
        builtin().validate(),
        [
            Inconsistency::CountMismatch {
                stated: 36,
                actual: 45
            },
            Inconsistency::HeuristicsWithoutClass {
                codes: codes("CLUSTER-HANDOVER")
            },
            Inconsistency::ClassesWithoutHeuristics {
                codes: codes("DC-S1 DC-S2 DC-S3 DC-S4 DC-S5 DC-S6 DC-L1 DC-L2 DC-L3 DC-A1"),
            },
        ]
    );
}
