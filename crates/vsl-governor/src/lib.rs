//! Decides whether an action may happen, and records the decision first.
