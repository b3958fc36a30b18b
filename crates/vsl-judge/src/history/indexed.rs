//! Finds entries by the state's index, without reading the ledger.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use vsl_ledger::seal::{Excerpt, Part, leaf_hash};
use vsl_ledger::values::{Ranges, Values};
use vsl_ledger::{Digest, Entry};

use super::{Event, folded_event};
use crate::fold::Folded;
use crate::model::Error;
use crate::record::{LookBack, locate_decision};
use crate::state::{Index, State};

/// An entry this near the last is reached by reading on.
const NEAR_ENTRIES: u64 = 64;

/// The index of a state that has folded so many `entries`.
#[derive(Clone, Copy, Debug)]
pub struct Indexed<'a> {
    state: &'a State,
    index: &'a Index,
    entries: u64,
}

/// Some entries, and what the fold made of them.
#[derive(Debug)]
pub struct Chosen {
    entries: Ranges,
    ignored: BTreeMap<u64, String>,
    /// Those whose signature was checked.
    checked: Ranges,
}

impl<'a> Indexed<'a> {
    /// `None` if `state` has none.
    pub fn of(state: &'a State, entries: u64) -> Option<Self> {
        let index = state.index.as_ref()?;
        Some(Self {
            state,
            index,
            entries,
        })
    }

    /// The entries of a run, and perhaps a few others.
    pub fn run(self, run: &str) -> Ranges {
        self.index.find(run, self.entries)
    }

    /// The same for a decision of the governor's.
    pub fn decision(self, id: &str) -> Ranges {
        let mut found = self.index.find(id, self.entries);
        if let Some((_, first)) = locate_decision(id) {
            found.add(&(first..Index::end_of_block(first).min(self.entries)).into());
        }
        found
    }

    /// What it takes to tell of these `entries`.
    pub fn choose(self, entries: Ranges) -> Chosen {
        Chosen {
            ignored: self.index.ignored(&entries),
            checked: self.index.checked(),
            entries,
        }
    }

    /// How a decision lies in the ledger's tree; `None` if that takes an entry before `first_live`.
    pub fn unread_excerpt(
        self,
        id: &str,
        origin: Digest,
        first_live: u64,
    ) -> Option<UnreadExcerpt> {
        let (_, start) =
            locate_decision(id).filter(|it| (first_live..self.entries).contains(&it.1))?;
        let own = self.decision(id).without(&(0..start).into());
        // The largest subtrees with a known root that hold none of its own.
        let (mut subtrees, mut single, mut first) = (BTreeMap::new(), Ranges::default(), 0_u64);
        while first < self.entries {
            let next_own = own
                .ranges()
                .find(|it| it.end > first)
                .map(|it| it.start.max(first));
            let room = (next_own.unwrap_or(self.entries) - first).checked_ilog2();
            let mut heights = (0..room.map_or(0, |it| it.min(first.trailing_zeros()) + 1)).rev();
            if let Some((height, root)) =
                heights.find_map(|it| Some((it, self.index.root(first, it)?)))
            {
                subtrees.insert(first, Part::Subtree { height, root });
                first += 1 << height;
            } else if first < first_live {
                return None;
            } else {
                single.insert(first);
                first += 1;
            }
        }
        Some(UnreadExcerpt {
            start: (start, id.to_owned()),
            erased: single.within(&self.state.retention.ordered()),
            single,
            subtrees,
            origin,
            peaks: self.index.peaks().to_vec(),
        })
    }
}

/// An [`Excerpt`] that still lacks its entries. Agents choose how long those take to read, so that is
/// never done while the ledger is locked.
#[derive(Debug)]
pub struct UnreadExcerpt {
    /// The decision's first sequence, and its id.
    start: (u64, String),
    /// By their first sequence.
    subtrees: BTreeMap<u64, Part>,
    single: Ranges,
    /// Those of them whose values the store may not have destroyed yet.
    erased: Ranges,
    origin: Digest,
    peaks: Vec<Digest>,
}

impl UnreadExcerpt {
    /// `None` if there is no such decision.
    pub fn read(self, ledger: &dyn LookBack) -> Result<Option<Excerpt>, Error> {
        let ((start, id), mut parts, mut is_found) = (self.start, self.subtrees, false);
        visit_all(&self.single, ledger, |entry| {
            let sequence = entry.sequence();
            let part = if entry.decision_id().is_none_or(|it| it != id) {
                let root = leaf_hash(entry.entry_hash().as_bytes());
                Part::Subtree { height: 0, root }
            } else if self.erased.contains(sequence) {
                Part::Entry(Box::new(entry.clone().with_values(Values::default())))
            } else {
                Part::Entry(Box::new(entry.clone()))
            };
            is_found |= sequence == start && matches!(part, Part::Entry(_));
            parts.insert(sequence, part);
        })?;
        Ok(is_found.then(|| Excerpt {
            origin: self.origin,
            parts: parts.into_values().collect(),
            peaks: self.peaks,
        }))
    }
}

impl Chosen {
    /// Visits those that tell of something, in order.
    pub fn events(
        &self,
        ledger: &dyn LookBack,
        mut visit: impl FnMut(Event, &Entry),
    ) -> Result<(), Error> {
        visit_all(&self.entries, ledger, |entry| {
            let sequence = entry.sequence();
            let folded =
                (self.ignored.get(&sequence).cloned()).map_or(Folded::Applied, Folded::Ignored);
            if let Some(event) = folded_event(entry, folded, self.checked.contains(sequence)) {
                visit(event, entry);
            }
        })
    }
}

fn visit_all(
    entries: &Ranges,
    ledger: &dyn LookBack,
    mut visit: impl FnMut(&Entry),
) -> Result<(), Error> {
    let mut wanted = entries.ranges().flatten().peekable();
    while let Some(first) = wanted.peek().copied() {
        ledger.look_back(first, &mut |entry| {
            let sequence = entry.sequence();
            while wanted.next_if(|it| *it < sequence).is_some() {}
            if wanted.next_if_eq(&sequence).is_some() {
                visit(entry);
            }
            match wanted.peek() {
                Some(next) if next - sequence <= NEAR_ENTRIES => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        })?;
        // It was archived meanwhile.
        wanted.next_if_eq(&first);
    }
    Ok(())
}
