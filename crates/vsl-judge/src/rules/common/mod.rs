//! What all kinds of rule share: the two traits, what those are given, and the structs to which a
//! kind with a memory adds a field.

mod bindings;
mod effects;
mod host;
mod keys;
mod kind;
mod memory;
mod outcome;
mod outline;
mod plan;
mod rule;
mod runs;
mod stop;
mod stored_form;

pub(crate) use self::bindings::Bindings;
pub(crate) use self::effects::{Effects, Prohibition, ProposedEffects, RowChange};
pub(crate) use self::host::RecordedObservations;
pub use self::host::{HostAnswer, HostRule};
pub(crate) use self::keys::{
    ByKey, doubt_of_keys, hidden, key_basis, masked_doubt_of_keys, may_hold,
};
pub(crate) use self::kind::{
    Again, Allowed, Declaration, Judged, OnRecord, Phase, RuleInput, RuleKind, Slot, UNCOUNTED,
};
pub(crate) use self::memory::{
    Compared, Counters, Fold, FoldEvent, Forgotten, Gaps, Held, NO_RESULTS, NO_SECRET, RuleMemory,
    Succession, not_stored,
};
pub(crate) use self::outcome::{Instead, OutcomeRecord, OutcomeUse, Settling};
pub(crate) use self::outline::{
    MemoryOutline, RuleOutline, RuleOutlines, definition, entering, flag, in_seconds, listed,
};
pub(crate) use self::plan::Plan;
pub use self::rule::Rule;
pub(crate) use self::rule::check_beneath;
pub(crate) use self::runs::{Run, Runs, cap};
pub(crate) use self::stop::{Consequence, RuleResult, Stop};
