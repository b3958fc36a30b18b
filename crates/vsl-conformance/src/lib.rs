//! Conformance suites for VSL adapters and ledger stores.
