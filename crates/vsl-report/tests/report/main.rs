//! The report, made from real ledgers, read as text and opened in Chromium.

#![cfg(test)]

mod browser;
mod changing;
mod contents;
mod erased;
mod odd_ledgers;
mod size;
mod story;
mod support;
