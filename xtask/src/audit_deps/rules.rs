//! The layers, and what the core may use.

use cargo_metadata::{DependencyKind, Package, Source};

use super::graph::{Build, Edge, Graph};

/// Each core crate, with the crates of ours that it may name outside its tests.
const CORE: &[(&str, &[&str])] = &[
    (
        "vsl-governor",
        &["vsl-constructs", "vsl-judge", "vsl-ledger", "vsl-limits"],
    ),
    (
        "vsl-judge",
        &[
            "vsl-constructs",
            "vsl-credentials",
            "vsl-ledger",
            "vsl-limits",
            "vsl-metrics",
        ],
    ),
    (
        "vsl-conformance",
        &["vsl-constructs", "vsl-ledger", "vsl-metrics"],
    ),
    ("vsl-adapter-plain", &["vsl-constructs", "vsl-metrics"]),
    ("vsl-constructs", &["vsl-metrics"]),
    ("vsl-ledger", &["vsl-metrics"]),
    ("vsl-metrics", &[]),
    ("vsl-limits", &[]),
    ("vsl-credentials", &[]),
    ("vsl-catalog", &[]),
];
const MIDDLE: &[&str] = &[
    "vsl-adapter-mcp",
    "vsl-adapter-tower",
    "vsl-client",
    "vsl-cstl",
    "vsl-dgv",
    "vsl-front",
    "vsl-gateway",
    "vsl-handover",
    "vsl-json-schema",
    "vsl-policy",
    "vsl-proof",
    "vsl-report",
    "vsl-server",
    "vsl-store-postgres",
    "vsl-store-sqlite",
];
const TOP: &[&str] = &["vsl-cli", "vsl-python"];
const UNPUBLISHED: &[&str] = &["vsl-acceptance", TESTKIT, "xtask"];

/// Any crate outside the core may name it in its tests.
const TESTKIT: &str = "vsl-testkit";

/// What a core crate may name.
const ALLOWED: Names = Names {
    always: "fd-lock futures jiff parking_lot rust_decimal serde serde_json sha2 thiserror uuid",
    in_tests: "proptest",
};

/// The edges that the core may have besides, but only when a crate is asked for its feature
/// `openapi`. They are refused if a default, another feature or another core crate turns them on.
const FOR_OPENAPI: &[(&str, &str)] = &[
    ("vsl-judge", "utoipa"),
    ("vsl-ledger", "utoipa"),
    ("vsl-limits", "utoipa"),
    ("utoipa", "utoipa-gen"),
];

/// What the allowed crates may bring with them, on any target. A list of frameworks could never be
/// complete, so this lists the opposite. When an update adds a crate, see that it is no framework,
/// model SDK, async runtime or network client before adding it here.
const BENEATH_ALLOWED: Names = Names {
    always: "
        arrayvec autocfg bitflags block-buffer cfg-if const-oid cpufeatures crypto-common digest
        equivalent errno foldhash futures-channel futures-core futures-executor futures-io
        futures-macro futures-sink futures-task futures-util getrandom hashbrown hybrid-array
        indexmap itoa jiff-core jiff-static libc linux-raw-sys lock_api memchr num-traits
        parking_lot_core pin-project-lite portable-atomic portable-atomic-util proc-macro2 quote
        r-efi redox_syscall rustix scopeguard serde_core serde_derive slab smallvec syn
        thiserror-impl typenum unicode-ident windows-link windows-sys windows-targets
        windows_aarch64_gnullvm windows_aarch64_msvc windows_i686_gnu windows_i686_gnullvm
        windows_i686_msvc windows_x86_64_gnu windows_x86_64_gnullvm windows_x86_64_msvc zmij",
    in_tests: "
        chacha20 core_detect rand rand_core rand_xorshift regex-syntax unarray",
};

/// The names of the core crates.
pub(crate) fn core() -> impl Iterator<Item = &'static str> {
    CORE.iter().map(|(name, _)| *name)
}

/// A crate may reach its own layer and those before it here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    Core,
    Middle,
    Top,
    Unpublished,
}

impl Layer {
    pub(super) fn of(name: &str) -> Option<Self> {
        [
            (Self::Core, core().any(|core| core == name)),
            (Self::Middle, MIDDLE.contains(&name)),
            (Self::Top, TOP.contains(&name)),
            (Self::Unpublished, UNPUBLISHED.contains(&name)),
        ]
        .into_iter()
        .find_map(|(layer, holds_it)| holds_it.then_some(layer))
    }
}

/// Why a crate in `layer` may not have this edge beneath it, if it may not.
pub(super) fn forbidden(
    graph: &Graph<'_>,
    layer: Layer,
    build: Build,
    edge: &Edge<'_>,
) -> Option<String> {
    let (from, to) = (edge.from.name.as_str(), edge.to.name.as_str());
    let is_dev = edge.declared.kind == DependencyKind::Development;
    if is_dev && layer != Layer::Core && to == TESTKIT && graph.is_ours(edge.to) {
        return None;
    }

    // Compare by name, so that a copy of a higher crate from elsewhere is caught too.
    let reason = if Layer::of(to).is_some_and(|reached| reached > layer) {
        "it is in a higher layer"
    } else if layer != Layer::Core || (build == Build::OpenApi && FOR_OPENAPI.contains(&(from, to)))
    {
        return None;
    } else if graph.is_ours(edge.to) {
        let is_drawn = CORE
            .iter()
            .any(|(core, uses)| *core == from && uses.contains(&to));
        if is_drawn || is_dev {
            return None;
        }
        "the core has no such edge"
    } else if graph.is_ours(edge.from) {
        if ALLOWED.contains(to, is_dev) {
            return None;
        }
        "it is not on the core's allow-list"
    } else {
        let in_tests = build == Build::Tests;
        if ALLOWED.contains(to, in_tests) || BENEATH_ALLOWED.contains(to, in_tests) {
            return None;
        }
        "it is not among the crates that may lie beneath the core"
    };
    Some(format!("{from} may not depend on {to}: {reason}"))
}

/// The lists hold names, and a name means the crate that we reviewed only if it is from crates.io.
pub(super) fn substituted(graph: &Graph<'_>, layer: Layer, package: &Package) -> Option<String> {
    let is_genuine =
        graph.is_ours(package) || package.source.as_ref().is_some_and(Source::is_crates_io);
    (layer == Layer::Core && !is_genuine).then(|| {
        format!(
            "the core's {} must come from crates.io, but is {}",
            package.name, package.id
        )
    })
}

/// Crates' names, separated by white space.
struct Names {
    always: &'static str,
    in_tests: &'static str,
}

impl Names {
    fn contains(&self, name: &str, in_tests: bool) -> bool {
        let is_in = |list: &str| list.split_whitespace().any(|listed| listed == name);
        is_in(self.always) || (in_tests && is_in(self.in_tests))
    }
}
