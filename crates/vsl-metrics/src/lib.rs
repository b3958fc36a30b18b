//! Gamma, its sufficiency rule and the other VSL metrics.
