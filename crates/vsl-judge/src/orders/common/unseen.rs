//! Noticing that an order names something which the ledger does not know: most often a typo.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;

use vsl_ledger::Entry;

use crate::model::{Nearest, nearest};
use crate::record::{LookBack, Record};

/// How many of the latest entries are searched, so that the answer does not grow with the ledger.
const MAX_SEARCHED: u64 = 250_000;

/// How many entries are searched first. A name in use is nearly always among them.
const FIRST_ROUND: u64 = 256;

/// What a name is the name of.
#[derive(Clone, Copy)]
pub(crate) enum Named<'a> {
    Agent,
    Run,
    /// Of the rule with this name.
    Key(&'a str),
}

/// A name under which nothing was decided.
pub(crate) struct Unseen {
    what: &'static str,
    name: String,
    /// `None` if no name of its kind was seen at all.
    pub(crate) nearest: Option<String>,
    /// How many entries were searched, if not all.
    among: Option<u64>,
}

impl Unseen {
    /// Looks for `name` in the decisions on `ledger`, latest first. It comes after the order has
    /// taken effect, so that it delays no halt, and it cannot fail one.
    pub(crate) fn find(
        ledger: &dyn LookBack,
        entries: u64,
        named: Named<'_>,
        name: &str,
    ) -> Option<Self> {
        let (mut end, mut round, mut best) = (entries, FIRST_ROUND, Nearest::to(name));
        while end > 0 && entries - end < MAX_SEARCHED {
            let start = (end.saturating_sub(round)).max(entries.saturating_sub(MAX_SEARCHED));
            let mut is_seen = false;
            let searched = ledger.look_back(start, &mut |entry| {
                if entry.sequence() >= end {
                    return ControlFlow::Break(());
                }
                if let Some(seen) = named.in_decision(entry) {
                    is_seen = seen == name;
                    best.offer(&seen);
                }
                if is_seen {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            match searched {
                Ok(()) if is_seen => return None,
                Ok(()) => (end, round) = (start, round * 4),
                Err(_) => break,
            }
        }
        Some(Self {
            what: match named {
                Named::Agent => "agent",
                Named::Run => "run",
                Named::Key(_) => "key",
            },
            name: name.to_owned(),
            nearest: best.name(),
            among: (end > 0).then_some(entries - end),
        })
    }

    /// Takes the nearest name from among `known` too.
    pub(crate) fn or_near(mut self, known: &BTreeSet<String>) -> Self {
        let others = known.iter().filter(|it| **it != self.name);
        let names = self.nearest.iter().chain(others).map(String::as_str);
        self.nearest = nearest(&self.name, names);
        self
    }
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The {} {:?} was never seen ", self.what, self.name)?;
        match self.among {
            Some(entries) => write!(f, "in this ledger's last {entries} entries")?,
            None => f.write_str("on this ledger")?,
        }
        match &self.nearest {
            Some(nearest) => write!(f, "; the nearest name is {nearest:?}."),
            None => f.write_str(", and nor was any other."),
        }
    }
}

impl Named<'_> {
    fn in_decision(self, entry: &Entry) -> Option<String> {
        let Ok(Some(Record::Decision(decision))) = Record::of(entry) else {
            return None;
        };
        // A line that cannot be read may have misspelt its names too.
        decision.action.as_ref()?;
        match self {
            Self::Agent => Some(entry.identity_key().into_owned()),
            Self::Run => Some(decision.run),
            Self::Key(rule) => decision.effects.key_of(rule).cloned(),
        }
    }
}
