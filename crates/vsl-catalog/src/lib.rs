//! The catalog of drift classes, stabilisation operators and heuristics.
