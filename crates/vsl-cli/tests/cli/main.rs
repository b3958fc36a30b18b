//! The `vsl` binary, run as real processes.
#![cfg(test)]
#![cfg(unix)]

mod approvals;
mod catalog;
mod crowds;
mod deciding;
mod demo;
mod faults;
mod halts;
mod limits;
mod log;
mod manual;
mod originals;
mod places;
mod policies;
mod record;
mod streams;
mod support;
mod terminal;
