//! The pages in real files.
#![cfg(test)]

mod damage;
mod keeping;
mod processes;
mod support;
