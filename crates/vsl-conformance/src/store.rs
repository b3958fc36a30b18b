//! The suite for ledger [`Store`]s.
//!
//! ```
//! use std::collections::HashMap;
//! use vsl_ledger::store::MemoryStore;
//!
//! let mut ledgers = HashMap::<String, MemoryStore>::new();
//! vsl_conformance::store::run(|name| Ok(ledgers.entry(name.to_owned()).or_default().clone()))?;
//! # Ok::<(), vsl_conformance::ConformanceError>(())
//! ```

mod beside;
mod bookmarks;
mod fixtures;
mod harness;
mod keeping;
mod pages;
mod reading;
mod sidecars;
mod transactions;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use vsl_ledger::store::{Store, StoreError};

use self::harness::{Checked, Ledgers, Problem};
use crate::{ConformanceError, Failure};

type Check = fn(&mut Ledgers<'_>) -> Checked;

const CHECKS: [(&str, Check); 24] = [
    ("ledgers_start_empty", keeping::ledgers_start_empty),
    ("order_is_kept", keeping::order_is_kept),
    ("bytes_are_exact", keeping::bytes_are_exact),
    ("lines_survive_reopening", keeping::lines_survive_reopening),
    ("snapshot_is_the_latest", keeping::snapshot_is_the_latest),
    ("sidecars_are_the_latest", sidecars::are_the_latest),
    ("looking_creates_nothing", keeping::looking_creates_nothing),
    (
        "positions_rise_from_zero",
        reading::positions_rise_from_zero,
    ),
    ("reading_starts_anywhere", reading::reading_starts_anywhere),
    ("visitor_is_in_control", reading::visitor_is_in_control),
    (
        "queued_lines_are_unseen",
        transactions::queued_lines_are_unseen,
    ),
    (
        "dropping_appends_nothing",
        transactions::dropping_appends_nothing,
    ),
    ("writers_take_turns", transactions::writers_take_turns),
    ("commits_are_whole", transactions::commits_are_whole),
    ("values_are_kept", beside::values_are_kept),
    ("seals_are_kept", beside::seals_are_kept),
    ("erasing_is_exact", beside::erasing_is_exact),
    ("archiving_keeps_the_rest", beside::archiving_keeps_the_rest),
    ("seal_stamps_follow", beside::seal_stamps_follow),
    ("pages_are_the_latest", pages::are_the_latest),
    ("pages_stand_apart", pages::stand_apart),
    ("page_changes_take_turns", pages::changes_take_turns),
    ("bookmarks_have_one_holder", bookmarks::have_one_holder),
    ("ledger_fixtures", fixtures::give_their_results),
];

/// Runs every check, and returns all that failed.
///
/// `open` gives a handle on the ledger with a name, which is made of lowercase letters, digits and
/// underscores. A ledger must be empty when its name is first given. After that, each call should
/// open it anew, as another process would.
///
/// The suite starts threads, but no processes, and cannot show that a commit survives a power cut.
/// It has no timeout: it never ends if the store deadlocks.
pub fn run<S: Store + 'static>(
    mut open: impl FnMut(&str) -> Result<S, StoreError>,
) -> Result<(), ConformanceError> {
    let mut open = |name: &str| Ok(Arc::new(open(name)?) as Arc<dyn Store>);
    let failures = CHECKS.into_iter().filter_map(|(name, check)| {
        let mut ledgers = Ledgers::new(name, &mut open);
        let checked = catch_unwind(AssertUnwindSafe(|| check(&mut ledgers)));
        let problem = checked.unwrap_or_else(|_| Err(Problem::panicked())).err()?;
        Some(Failure::new(name, problem.0))
    });
    ConformanceError::if_any(failures.collect())
}
