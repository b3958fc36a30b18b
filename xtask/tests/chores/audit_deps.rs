//! `audit-deps`, through the real `cargo metadata`.

use crate::scratch::Scratch;

/// A workspace that keeps the rules, though `tokio` is in its graph and `serde` can pull it in.
fn clean(name: &str) -> Scratch {
    let serde = "
        serde_core = '1'
        tokio = { version = '1', optional = true }
        [features]
        default = ['std']
        std = ['tokio?/std', 'serde_core/std']
        runtime = ['dep:tokio']
        strong = ['tokio/std']
        deep = ['serde_core/net']";
    let serde_core = "
        hyper = { version = '1', optional = true }
        [features]
        std = []
        net = ['hyper']";
    let governor = "
        vsl-ledger.path = '../vsl-ledger'
        [dev-dependencies]
        proptest = '1'
        vsl-catalog.path = '../vsl-catalog'";
    Scratch::new(name)
        .published("tokio", "[features]\nstd = []")
        .published("hyper", "")
        .published("serde", serde)
        .published("serde_core", serde_core)
        .published("proptest", "rand = '1'")
        .published("rand", "")
        .ours("vsl-metrics", "serde = '1'")
        .ours("vsl-catalog", "")
        .ours("vsl-testkit", "")
        .ours("vsl-ledger", "vsl-metrics.path = '../vsl-metrics'")
        .ours("vsl-governor", governor)
        .ours(
            "vsl-policy",
            "tokio = '1'\nvsl-governor.path = '../vsl-governor'",
        )
        .ours("vsl-cli", "vsl-policy.path = '../vsl-policy'")
}

#[test]
fn passes_a_clean_workspace() {
    assert_passes(&clean("clean"));
}

#[test]
fn an_outer_crates_features_are_not_held_against_the_core() {
    let manifest = "serde = { version = '1', features = ['runtime', 'deep'] }";
    assert_passes(&clean("unified").ours("vsl-policy", manifest));
}

#[test]
fn finds_a_framework_however_it_is_declared() {
    for (manifest, path) in [
        ("tokio = '1'", "tokio"),
        ("tokio.path = '../../elsewhere/tokio'", "tokio"),
        (
            "uuid = { package = 'tokio', version = '1' }",
            "tokio [as uuid]",
        ),
        (
            "tokio = { version = '1', optional = true }",
            "tokio [optional]",
        ),
        ("[build-dependencies]\ntokio = '1'", "tokio [build]"),
        ("[dev-dependencies]\ntokio = '1'", "tokio [dev]"),
        (
            "[target.'cfg(windows)'.dependencies]\ntokio = '1'",
            "tokio [on cfg(windows)]",
        ),
    ] {
        let scratch = clean("declared")
            .elsewhere("tokio", "")
            .ours("vsl-ledger", manifest);
        assert_fails(
            &scratch,
            "not on the core's allow-list",
            &format!("vsl-ledger -> {path}"),
        );
    }
}

#[test]
fn finds_a_framework_that_a_feature_brings_beneath_an_allowed_crate() {
    for (manifest, path) in [
        (
            "serde = { version = '1', features = ['runtime'] }",
            "serde -> tokio [optional]",
        ),
        (
            "serde = { version = '1', features = ['strong'] }",
            "serde -> tokio [optional]",
        ),
        (
            "serde = '1'\n[features]\nextra = ['serde/deep']",
            "serde -> serde_core -> hyper [optional]",
        ),
        (
            "s = { package = 'serde', version = '1', optional = true }\n[features]\nx = ['s?/runtime']",
            "serde [as s] [optional] -> tokio [optional]",
        ),
        (
            "serde = '1'\n[dev-dependencies]\nserde = { version = '1', features = ['runtime'] }",
            "serde -> tokio [optional]",
        ),
    ] {
        let scratch = clean("feature").ours("vsl-ledger", manifest);
        assert_fails(
            &scratch,
            "beneath the core",
            &format!("vsl-ledger -> {path}"),
        );
    }
}

#[test]
fn finds_a_framework_that_an_allowed_crate_brings_by_default() {
    let uuid = "tokio = { version = '1', optional = true }\n[features]\ndefault = ['tokio']";
    let with = |manifest| {
        clean("default")
            .published("uuid", uuid)
            .ours("vsl-ledger", manifest)
    };
    assert_fails(
        &with("uuid = '1'"),
        "beneath the core",
        "vsl-ledger -> uuid -> tokio [optional]",
    );
    assert_passes(&with("uuid = { version = '1', default-features = false }"));
}

#[test]
fn finds_a_substitute_and_the_framework_beneath_it() {
    let by_path = clean("by-path").ours("vsl-ledger", "uuid.path = '../../elsewhere/uuid'");
    let patched = clean("by-patch")
        .ours("vsl-ledger", "uuid = '1'")
        .patched("uuid.path = 'elsewhere/uuid'");
    for scratch in [by_path, patched] {
        let scratch = scratch.elsewhere("uuid", "tokio = '1'");
        assert_fails(
            &scratch,
            "uuid must come from crates.io",
            "vsl-ledger -> uuid",
        );
        assert_fails(&scratch, "beneath the core", "vsl-ledger -> uuid -> tokio");
    }
}

#[test]
fn a_crate_allowed_in_one_place_is_not_allowed_in_all() {
    for (manifest, path) in [
        ("proptest = '1'", "proptest"),
        ("serde_core = '1'", "serde_core"),
        ("uuid = '1'", "uuid -> rand"),
        ("vsl-metrics = '1'", "vsl-metrics"),
    ] {
        let scratch = clean("misplaced")
            .published("uuid", "rand = '1'")
            .published("vsl-metrics", "")
            .ours("vsl-ledger", manifest);
        assert_fails(
            &scratch,
            "may not depend on",
            &format!("vsl-ledger -> {path}"),
        );
    }
}

#[test]
fn finds_an_upward_edge() {
    for (from, table, to, note, reason) in [
        (
            "vsl-catalog",
            "dependencies",
            "vsl-policy",
            "",
            "higher layer",
        ),
        (
            "vsl-ledger",
            "dev-dependencies",
            "vsl-policy",
            " [dev]",
            "higher layer",
        ),
        (
            "vsl-adapter-tower",
            "dependencies",
            "vsl-cli",
            "",
            "higher layer",
        ),
        ("vsl-cli", "dependencies", "xtask", "", "higher layer"),
        (
            "vsl-limits",
            "dependencies",
            "vsl-governor",
            "",
            "no such edge",
        ),
        (
            "vsl-catalog",
            "dependencies",
            "vsl-metrics",
            "",
            "no such edge",
        ),
    ] {
        let manifest = format!("[{table}.{to}]\npath = '../{to}'");
        let scratch = clean("upward").ours("xtask", "").ours(from, &manifest);
        assert_fails(&scratch, reason, &format!("{from} -> {to}{note}"));
    }
}

#[test]
fn the_testkit_is_for_tests_outside_the_core() {
    let with = |from, table| {
        let manifest = format!("[{table}.vsl-testkit]\npath = '../vsl-testkit'");
        clean("testkit").ours(from, &manifest)
    };
    assert_passes(&with("vsl-policy", "dev-dependencies"));
    for (from, table, note) in [
        ("vsl-policy", "dependencies", ""),
        ("vsl-catalog", "dev-dependencies", " [dev]"),
    ] {
        let path = format!("{from} -> vsl-testkit{note}");
        assert_fails(&with(from, table), "higher layer", &path);
    }
}

#[test]
fn finds_an_upward_edge_through_a_stranger() {
    let scratch = clean("detour")
        .elsewhere("bridge", "vsl-cli.path = '../../crates/vsl-cli'")
        .ours(
            "vsl-adapter-tower",
            "bridge.path = '../../elsewhere/bridge'",
        );
    assert_fails(
        &scratch,
        "higher layer",
        "vsl-adapter-tower -> bridge -> vsl-cli",
    );
}

#[test]
fn the_core_may_have_utoipa_only_when_openapi_is_asked_for() {
    const OPTIONAL: &str = "utoipa = { version = '1', optional = true }";
    const FEATURE: &str = "[features]\nopenapi = ['dep:utoipa']";
    let behind_feature = format!("{OPTIONAL}\n{FEATURE}");
    let with = |name, manifest: &str| {
        clean("openapi")
            .published("utoipa", "")
            .ours("vsl-ledger", &behind_feature)
            .ours(name, manifest)
    };
    let asking = "vsl-ledger = { path = '../vsl-ledger', features = ['openapi'] }";
    assert_passes(&with("vsl-policy", asking));

    let ledger = "vsl-ledger -> utoipa [optional]";
    for (name, manifest, path) in [
        ("vsl-ledger", "utoipa = '1'", "vsl-ledger -> utoipa"),
        ("vsl-ledger", OPTIONAL, ledger),
        (
            "vsl-ledger",
            &format!("{behind_feature}\ndefault = ['openapi']"),
            ledger,
        ),
        ("vsl-governor", asking, &format!("vsl-governor -> {ledger}")),
        (
            "vsl-metrics",
            &behind_feature,
            "vsl-metrics -> utoipa [optional]",
        ),
        (
            "vsl-ledger",
            &behind_feature.replace("utoipa", "tokio"),
            "vsl-ledger -> tokio [optional]",
        ),
    ] {
        assert_fails(&with(name, manifest), "not on the core's allow-list", path);
    }
    assert_fails(
        &with("vsl-policy", "").published("utoipa", "hyper = '1'"),
        "beneath the core",
        &format!("{ledger} -> hyper"),
    );
}

#[test]
fn a_crate_in_no_layer_is_an_error() {
    assert_fails(
        &clean("no-layer").ours("vsl-new", ""),
        "is in no layer",
        "vsl-new",
    );
}

#[track_caller]
fn assert_passes(scratch: &Scratch) {
    let (passed, report) = audit(scratch);
    assert!(passed && report.contains("all 7 crates"), "{report}");
}

#[track_caller]
fn assert_fails(scratch: &Scratch, reason: &str, path: &str) {
    let (passed, report) = audit(scratch);
    let mut offences = report.lines().zip(report.lines().skip(1));
    let is_reported =
        offences.any(|(first, second)| first.contains(reason) && second.trim() == path);
    assert!(!passed && is_reported, "expected `{path}` in:\n{report}");
}

fn audit(scratch: &Scratch) -> (bool, String) {
    let output = scratch.xtask().arg("audit-deps").output().unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stderr).unwrap(),
    )
}
