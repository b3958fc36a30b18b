//! Kinds of action that need a memory and a judge of their own, such as agents' messages.
//!
//! An extension judges its own tools beside the policy's rules, and can only tighten. All that it
//! remembers is a table, and each change to that is recorded with the allow that made it. So every
//! process folds the same state whether or not it has the extension, and a replay can check it.

mod erasing;
mod table;

use std::collections::BTreeMap;

pub use self::erasing::Erasing;
pub use self::table::{Table, Twinned};
use crate::model::Action;
use crate::rules::{Capacity, RowChange};

/// Judges the tools named `vsl:NAME.*`.
///
/// Anyone who can submit an action can name those tools, so believe nothing in their arguments
/// that you have not checked.
pub trait Extension: Send + Sync {
    /// Its name, which holds no dot.
    fn name(&self) -> &str;

    /// Goes on record with each ruling. A replay confirms only the rulings of its own version.
    fn version(&self) -> u32;

    /// This runs while the ledger is locked, so it must be pure and quick. A panic denies.
    fn judge(&self, hearing: &Hearing<'_>) -> Ruling;

    /// Says what stays of a ruling's rows once its record is erased. It must be pure too, and must
    /// know the rows of every version. By default they stay as they are, for good, so an extension
    /// whose rows hold users' words must replace those, and then look for them by
    /// [`Table::twin`] as well. A later ruling may remove a row whose key this changes, but should
    /// not set it again.
    fn erase(&self, _rows: &mut Erasing<'_>) {}
}

/// All that an extension may read.
#[derive(Clone, Copy, Debug)]
pub struct Hearing<'a> {
    pub(crate) action: &'a Action,
    pub(crate) run: &'a str,
    pub(crate) decision_id: &'a str,
    pub(crate) members: &'a BTreeMap<String, String>,
    pub(crate) table: &'a Table<'a>,
    pub(crate) capacity: Capacity,
}

impl<'a> Hearing<'a> {
    /// The action.
    pub fn action(&self) -> &'a Action {
        self.action
    }

    /// The action's run: the one it names, its parent's, or its agent's standing run.
    pub fn run(&self) -> &'a str {
        self.run
    }

    /// The id that this decision will have.
    pub fn decision_id(&self) -> &'a str {
        self.decision_id
    }

    /// The public key of each member of the authority, by name.
    pub fn members(&self) -> &'a BTreeMap<String, String> {
        self.members
    }

    /// The extension's table.
    pub fn table(&self) -> &'a Table<'a> {
        self.table
    }

    /// The value of a row of the extension's table.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.table.get(key)
    }

    /// The rows whose keys start with `prefix`, in order.
    pub fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.table.with_prefix(prefix)
    }

    /// How many rows, and bytes of keys and values, the policy allows each agent in the table. The
    /// extension must count them itself. If it keeps `[ROWS,BYTES]` under `share[AGENT]`, a status
    /// shows who is near the cap.
    pub fn share(&self) -> (usize, usize) {
        (self.capacity.extension_rows, self.capacity.extension_bytes)
    }

    /// How many more rows the table can take, and how many more bytes of keys and values.
    pub fn room(&self) -> (usize, usize) {
        self.table.room()
    }
}

/// What an extension decides about an action, and what changes if the action is allowed in the end.
///
/// Its *matter* is what the action is about, however that is spelt. Among one agent's calls of one
/// tool in one run, a matter has at most one open request, whichever rules ask. An allow of the
/// matter closes that request, and its rejection stands against every spelling.
#[derive(Clone, Debug)]
#[must_use]
pub struct Ruling {
    pub(crate) stance: Stance,
    pub(crate) rows: Vec<RowChange>,
    pub(crate) forbids: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Stance {
    Allow {
        matter: String,
    },
    Hold {
        matter: String,
        question: String,
        reason: String,
    },
    Deny(String),
}

impl Ruling {
    /// The extension has no objection.
    pub fn allow(matter: impl Into<String>) -> Self {
        let matter = matter.into();
        Self::of(Stance::Allow { matter })
    }

    /// The action waits, for 30 days at most, until two thirds of the authority's members approve
    /// it; where it has none, its quorum. It must then be submitted again.
    ///
    /// `question` is all that they would be accepting, and must not vary with the spelling. An
    /// approval covers it and the action that first asked; another question needs fresh votes.
    /// Only `reason` is shown to them.
    pub fn hold(
        matter: impl Into<String>,
        question: impl Into<String>,
        reason: impl Into<String>,
    ) -> Self {
        Self::of(Stance::Hold {
            matter: matter.into(),
            question: question.into(),
            reason: reason.into(),
        })
    }

    /// The action is denied, in observe mode too. No rule judges it, so it can halt nobody.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::of(Stance::Deny(reason.into()))
    }

    /// Sets a row of the table.
    pub fn set(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.change(key.into(), Some(value.into()))
    }

    /// Removes a row.
    pub fn remove(self, key: impl Into<String>) -> Self {
        self.change(key.into(), None)
    }

    /// Denies `tool`, in any letter case, to `agent` for the rest of the action's run. If that is
    /// a standing run, the agent is bound in every run, until a person ends its own standing run.
    /// It binds at once, even if the extension [holds](Self::hold) the action, unless a rule objects.
    pub fn forbid(mut self, agent: impl Into<String>, tool: impl Into<String>) -> Self {
        self.forbids.push((agent.into(), tool.into()));
        self
    }

    fn of(stance: Stance) -> Self {
        Self {
            stance,
            rows: Vec::new(),
            forbids: Vec::new(),
        }
    }

    fn change(mut self, key: String, value: Option<String>) -> Self {
        self.rows.push(RowChange {
            key: Some(key),
            value,
            ..RowChange::default()
        });
        self
    }
}
