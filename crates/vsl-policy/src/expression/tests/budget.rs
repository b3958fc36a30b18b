use serde_json::json;

use super::{World, compile, refused};

const SPENT: &str = "limit of 1000000 steps";

#[test]
fn one_scan_of_the_largest_string_passes() {
    let mut world = World::with(json!({ "s": "é ".repeat((16 << 20) / 3) }).into());
    world.holds(&[
        "!args.s.contains('x')",
        r"!args.s.matches(r'\bx\w+')",
        "size(args.s) > 0",
        "args.s == args.s",
    ]);
    world.fails(&[
        ("size(args.s + args.s + args.s + args.s)", SPENT),
        ("size(args.s.split(' '))", SPENT),
        ("size(args.s.replace(' ', args.s))", SPENT),
        ("[args.s, args.s, args.s, args.s]", SPENT),
        ("[1, 2, 3, 4].all(n, size(args.s) > n)", SPENT),
    ]);
}

#[test]
fn a_spent_budget_is_never_absorbed() {
    let mut world = World::with(json!({ "xs": vec![1; 2000] }).into());
    world.holds(&["args.xs.all(x, x > 0)"]);
    world.fails(&[
        ("args.xs.all(x, args.xs.all(y, x == y)) || true", SPENT),
        ("args.xs.all(x, x in args.xs) && false", SPENT),
        (
            "[1, 2].exists(n, n == 2 || args.xs.all(x, args.xs == args.xs))",
            SPENT,
        ),
        ("args.xs.map(x, args.xs)", SPENT),
    ]);
}

#[test]
fn work_that_hides_behind_one_call_is_charged() {
    let mut state = 1_u32;
    let coin = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        if state >> 31 == 0 { 'a' } else { 'b' }
    };
    let coins: String = (0..200_000).map(coin).collect();
    let args = json!({ "coins": coins, "caps": "A".repeat(100_000), "json": "[0,".repeat(200_000), "paths": vec!["/a"; 6000] });
    World::with(args.into()).fails(&[
        ("args.coins.matches('a[ab]{30}c')", SPENT),
        ("find_all(args.caps, '.*[^A-Z]|[A-Z]')", SPENT),
        ("json(args.json)", SPENT),
        ("args.paths.all(p, within(p, '/a'))", SPENT),
    ]);
    let padded = format!(r#"{{"n": 1.{}, "xs": {:?}}}"#, "0".repeat(4000), [0; 2000]);
    World::new(&padded).fails(&[("args.xs.all(x, args.n == 1)", SPENT)]);
}

#[test]
fn a_shell_command_is_charged_once_in_a_row_and_each_other_one_again() {
    let others: Vec<String> = (0..600).map(|n| format!("a {n}")).collect();
    let mut world = World::with(json!({ "long": "a b; ".repeat(1000), "others": others }).into());
    world.holds(&["args.others.all(o, shell(args.long).parsed)"]);
    world.fails(&[
        ("args.others.all(o, shell(o).parsed)", SPENT),
        ("args.others.all(o, shell(args.long + o).parsed)", SPENT),
        (
            "args.others.all(o, args.long.path_matches(args.others) || true)",
            SPENT,
        ),
    ]);
}

#[test]
fn length_and_depth_are_limited() {
    let nested = |levels| format!("{}args.a{}", "[".repeat(levels), "]".repeat(levels));
    assert!(World::new(r#"{"a": 1}"#).evaluate(&nested(62)).is_ok());
    assert!(compile(&["args.a"; 1000].join(" || ")).is_ok());
    refused(&[
        (&nested(63), "limit of 64 levels"),
        (&nested(500), "limit of 64 levels"),
        (&["args.a"; 100].join(" + "), "limit of 64 levels"),
        (&format!("'{}'", "a".repeat(20_000)), "limit of 16384 bytes"),
    ]);
}
