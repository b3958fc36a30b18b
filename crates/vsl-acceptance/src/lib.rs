//! Tests and benchmarks that use the other crates from outside.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/library.md")]
struct LibraryGuide;
