//! The proxy between real pipes, processes and sockets, with a real governor and ledger.

#![cfg(unix)]
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "helpers fail a test by panicking"
)]

mod calls;
mod ending;
mod http;
mod inspect;
mod lists;
mod malformed;
mod messages;
mod office;
mod official;
mod pressure;
mod resources;
mod results;
mod rig;
mod rounds;
mod schemas;
mod stdio;
mod waiting;
mod web;
