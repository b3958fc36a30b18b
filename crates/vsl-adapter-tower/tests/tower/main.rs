//! The layers, before services that count their calls.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod gate;
mod governor;
mod http;
mod notify;
mod support;
