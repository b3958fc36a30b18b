//! Tests and benchmarks that use the other crates from outside.
