//! Proofs through the public API, on real files and against OpenSSH.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice
)]

mod certificates;
mod checkpoints;
mod keys;
mod notes;
mod passkeys;
mod receipts;
mod sealed;
mod statements;
mod support;
mod tampering;
mod tree;
mod vectors;
