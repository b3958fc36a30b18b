//! The `vsl` binary, run as real processes.
#![cfg(test)]
#![cfg(unix)]

mod agentdojo;
mod approvals;
mod approvers;
mod carrying;
mod catalog;
mod checkpoints;
#[cfg(target_os = "linux")]
mod crashes;
mod credentials;
mod crowds;
mod cstl;
mod deciding;
mod demo;
mod dgv;
mod documents;
mod editors;
mod faults;
mod fleet;
mod forge;
mod forgeries;
mod forgetting;
mod halts;
mod hook;
mod init;
#[cfg(target_os = "linux")]
mod interruptions;
mod keys;
#[cfg(target_os = "linux")]
mod large;
mod limits;
mod log;
mod long_haul;
mod long_values;
mod losses;
mod manual;
mod mcp;
mod members;
mod modes;

mod moving;
mod notify;
mod official;
mod originals;
mod places;
mod policies;
mod record;
mod released;
mod replay;
mod report;
mod revocation;
mod search;
mod serve;
mod sign_in;
mod signatures;
mod signing;
mod streams;
mod support;
mod tampering;
mod terminal;
mod waiting;
mod what_if;
