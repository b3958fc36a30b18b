//! What a stranger can build from the repository and its manual.

use crate::manual::blocks;
use crate::outside::{Outside, URL};

const ADAPTER_GUIDE: &str = include_str!("../../../../docs/guides/adapters.md");

#[test]
fn the_adapter_of_the_guide_passes_the_suite() {
    let adapter = Outside::new("my-adapter", &blocks(ADAPTER_GUIDE, "toml"));
    adapter.write("src/lib.rs", &blocks(ADAPTER_GUIDE, "rust"));

    let output = adapter.cargo("test --lib");
    assert!(output.contains("test conforms ... ok"), "{output}");
    assert_eq!(
        adapter.pulls_in(),
        [
            "vsl-conformance",
            "vsl-constructs",
            "vsl-ledger",
            "vsl-metrics"
        ]
    );
}

#[test]
fn the_ledger_brings_only_the_metrics() {
    let dependencies = format!("[dependencies]\nvsl-ledger.git = '{URL}'");
    let auditor = Outside::new("auditor", &dependencies);
    auditor.write("src/lib.rs", "pub use vsl_ledger::{audit, verify};");

    auditor.cargo("check");
    assert_eq!(auditor.pulls_in(), ["vsl-ledger", "vsl-metrics"]);
}
