//! The chores, run on scratch workspaces.
#![allow(clippy::unwrap_used)]

mod audit_deps;
#[cfg(unix)]
mod commands;
mod cycles;
mod effects;
mod fixtures;
mod scratch;
