//! Pre-nodes, invariants, terminal states and the other VSL constructs.
