//! Tool patterns, against the library whose spelling they have.

use globset::{GlobBuilder, GlobSet};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vsl_policy::tools;

const PIECES: &[&str] = &[
    "a", "b", "é", "è", ".", "/", "_", "*", "*", "**", "**/", "/**", "?", "[ab]", "[!a]", "[é]",
    "[.-b]", "{a,b}", "{é,è}", "{,a}", "{a*,ab}", "{a,[b/]}", "{**/a,b}", "\\*",
];
const LETTERS: &[&str] = &["a", "a", "b", "é", "è", ".", "/", "_", "*", "\n"];

fn text(pieces: &'static [&str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 1..=most).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_pattern_matches_what_globset_does(
        (pattern, other) in (text(PIECES, 4), text(PIECES, 2)),
        names in vec(text(LETTERS, 4), 100),
    ) {
        let (Ok(ours), Ok(other)) = (tools([&*pattern]), tools([&*other])) else {
            return Err(TestCaseError::reject("a lint refuses it"));
        };
        let mut glob = GlobBuilder::new(&pattern);
        let glob = glob.backslash_escape(true).empty_alternates(true).build().unwrap();
        let theirs = GlobSet::new([glob]).unwrap();
        for name in names {
            prop_assert_eq!(ours.contains(&name), theirs.is_match(&name), "{:?}", name);
            if ours.contains(&name) && other.contains(&name) {
                prop_assert!(ours.may_overlap(&other));
            }
        }
    }
}

#[test]
fn a_list_in_code_is_read_as_a_files_is() {
    let listed = tools(["read_*", "pay"]).unwrap();
    assert_eq!(listed.to_string(), "pay, read_*");
    assert!(listed.contains("read_file") && !listed.contains("payday"));
    assert!(!listed.may_overlap(&tools(["write_*"]).unwrap()));
    for wrong in ["read_[", "a, b", ""] {
        assert!(tools([wrong]).is_err(), "{wrong}");
    }
}

#[test]
fn a_pattern_of_many_stars_ends() {
    let stars = tools([&*format!("{}b", "*a".repeat(200))]).unwrap();
    assert!(!stars.contains(&"a".repeat(512)));
}
