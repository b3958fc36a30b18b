//! What front ends share, from outside.
#![cfg(test)]

mod denials;
mod opening;
mod outcomes;
mod permits;
mod printing;
