//! The state with its tables on a shelf, so that its size costs a process neither time nor memory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::State;
use crate::table::{Changes, Shelf, Stowing, Summary, VisitTable};

/// All of a state but the rows of its tables.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shelved {
    state: Box<RawValue>,
    tables: Vec<Summary>,
    last_table: u32,
}

impl Shelved {
    /// The state, whose rows are `on` this shelf; `None` if it cannot be read.
    pub fn attach(&self, on: &Arc<dyn Shelf>) -> Option<State> {
        let mut state: State = serde_json::from_str(self.state.get()).ok()?;
        let (mut summaries, mut is_whole) = (self.tables.iter(), true);
        state.tables(&mut |table| match summaries.next() {
            Some(summary) => table.attach(on, summary),
            None => is_whole = false,
        });
        (is_whole && summaries.next().is_none()).then_some(state)
    }
}

impl State {
    /// What to keep of it, and how to change the shelf that it was attached `on` as `before`.
    pub fn shelve(
        &self,
        on: &dyn Shelf,
        before: Option<&Shelved>,
    ) -> serde_json::Result<(Shelved, Changes)> {
        let mut stowing = Stowing {
            last_table: before.map_or(0, |it| it.last_table),
            ..Stowing::default()
        };
        let (mut state, mut stowed) = (self.clone(), Ok(()));
        state.tables(&mut |table| {
            if stowed.is_ok() {
                stowed = table.stow(&mut stowing);
            }
        });
        stowed?;
        stowing.drop_the_rest(on, before.map_or(&[], |it| &it.tables));
        let shelved = Shelved {
            state: to_raw_value(&state)?,
            tables: stowing.tables,
            last_table: stowing.last_table,
        };
        Ok((shelved, stowing.changes))
    }

    /// Whatever grows with use is in a table, and so is every value of users'.
    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        // No field is left out, so that a new one must say whether it has tables.
        let Self {
            halts,
            counters,
            runs,
            approvals,
            permits,
            awaited,
            awaited_under_key,
            calls,
            stopped,
            repeats,
            grants,
            tokens,
            tables,
            unanswered,
            retention,
            index,
            // They are written with their first entry, or before any other.
            followers: _,
            time: _,
            policy: _,
            secret: _,
            key: _,
            key_since: _,
            unordered_seal: _,
            past_policies: _,
            unauthorised: _,
            ballots: _,
            last_act: _,
            is_past_version_1: _,
            swept: _,
        } = self;
        halts.tables(visit);
        counters.tables(visit);
        runs.tables(visit);
        approvals.tables(visit);
        permits.tables(visit);
        awaited.tables(visit);
        awaited_under_key.tables(visit);
        calls.tables(visit);
        stopped.tables(visit);
        repeats.tables(visit);
        grants.tables(visit);
        tokens.tables(visit);
        for rows in tables.values_mut() {
            rows.tables(visit);
        }
        visit(unanswered);
        retention.kept.tables(visit);
        if let Some(index) = index {
            index.tables(visit);
        }
    }
}
