//! Recomputing a ledger's verdicts: under the policies that it records, or on trial under another.

mod compare;
mod doubts;
mod findings;
mod input;
mod recorded;
mod rules;
mod shape;
mod trial;

pub use self::findings::{Finding, FindingKind, MAX_LISTED, Replay, VerdictAndRule};
pub use self::recorded::Replayer;
pub use self::rules::KeyRing;
pub use self::trial::Trial;
