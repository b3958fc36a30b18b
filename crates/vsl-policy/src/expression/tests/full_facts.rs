//! A full fact gives the whole list's answer, or none.

use vsl_governor::policy::Rest;

use super::World;

/// Whether each is answered when the rest are repeats; others that are counted; and others that are not.
const QUESTIONS: &[(&str, [bool; 3])] = &[
    ("size(L)", [true, true, false]),
    ("size(L) > 0 && 2 < L.size() && size(L) >= 3", [true; 3]),
    ("size(L) == 0 || size(L) < 3 || 2 >= size(L)", [true; 3]),
    ("size(L) != 2 && L != [] && L != null", [true; 3]),
    ("size(L) + 1 > 3 && size(L + L) > 5", [true; 3]),
    ("size(L) > 3", [true, true, false]),
    ("3 >= size(L)", [true, true, false]),
    ("size(L) == 3", [true, true, false]),
    ("size(L) < 100", [true, true, false]),
    ("0 - size(L) > -4", [true, true, false]),
    ("size(L) == size(L)", [true, true, false]),
    ("size(L) in [3]", [true, true, false]),
    ("'a' in L && 'z' in L + ['z']", [true; 3]),
    ("'a' in (tool == 'pay' ? L : [])", [true; 3]),
    ("'c' in L", [true, false, false]),
    ("!('c' in ['z'] + L)", [true, false, false]),
    ("'c' in L || 'b' in L", [true; 3]),
    (
        "L.exists(it, it == 'b') && !L.all(it, it == 'b')",
        [true; 3],
    ),
    ("L.exists(it, it == 'c')", [true, false, false]),
    ("L.all(it, it != 'c')", [true, false, false]),
    ("L.exists_one(it, it < 'z')", [true; 3]),
    ("L.exists_one(it, it == 'c')", [true, false, false]),
    ("L.exists_one(it, it == 'a')", [false; 3]),
    ("size(L.filter(it, it == 'a')) > 0", [true; 3]),
    ("size(L.filter(it, it == 'a')) > 1", [false; 3]),
    ("L.filter(it, it == 'c') == []", [true, false, false]),
    ("'A' in L.map(it, it.upperAscii())", [true; 3]),
    ("'C' in L.map(it, it.upperAscii())", [true, false, false]),
    ("max(L)", [true, false, false]),
    ("L", [false; 3]),
    ("L[1]", [false; 3]),
    ("L == ['a', 'a', 'b', 'a']", [false; 3]),
    ("L in [['a', 'b']]", [false; 3]),
    ("size([L][0])", [false; 3]),
    ("L.join('')", [false; 3]),
    ("sum(L.map(it, 1))", [false; 3]),
];

#[test]
fn every_answer_is_that_of_the_whole_list() {
    let rest = |least, is_exact, are_repeats| Rest {
        least,
        is_exact,
        are_repeats,
    };
    let cases = [
        (["a", "a", "b", "a"], rest(2, true, true)),
        (["a", "b", "c", "a"], rest(2, true, false)),
        (["a", "b", "c", "d"], rest(1, false, false)),
    ];
    for (case, (list, rest)) in cases.into_iter().enumerate() {
        let (mut whole, mut full) = (World::new("{}"), World::new("{}"));
        (whole.seen, full.rest) = (list.map(Into::into).to_vec(), Some(rest));
        for (question, is_answered) in QUESTIONS {
            let source = question.replace('L', "facts.seen");
            let due = whole.evaluate(&source).unwrap();
            if is_answered[case] {
                assert_eq!(full.evaluate(&source), Ok(due), "{source}, {rest:?}");
            } else {
                full.fails(&[(&source, "`vsl end-run`")]);
            }
        }
    }
}
