//! The store against real PostgreSQL servers.
#![cfg(test)]
#![cfg(unix)]

mod faults;
mod keeping;
mod relay;
mod removing;
mod roles;
mod support;
mod tls;
mod upgrading;
mod urls;
