//! The server, over real connections.
#![cfg(test)]

mod access;
mod description;
mod discretion;
mod limits;
mod mounting;
mod observing;
mod orders;
mod reading;
mod revoking;
mod shares;
mod sign_in;
mod signing;
mod stopping;
mod store;
mod support;
mod tokens;
mod waiting;
mod weight;
