//! The ledger through its public API, on real files.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice
)]

mod archives;
mod audit;
mod beside;
mod certificates;
mod drafts;
mod enforcement;
mod files;
mod halts;
mod limits;
mod locking;
mod look_back;
mod originals;
mod python;
mod ranges;
mod replaced;
mod said;
mod seals;
mod shapes;
mod spellings;
mod support;
mod tampering;
mod torn;
mod values;
