//! Handovers, through a real governor and a real socket.
#![cfg(test)]

mod conflicts;
mod council;
mod delivery;
mod erasure;
mod forgeries;
mod limits;
mod office;
mod prohibitions;
mod questions;
mod registry;
mod wire;
