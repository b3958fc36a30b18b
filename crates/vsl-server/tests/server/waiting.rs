//! Held calls that wait for their answer.
