//! Transitions that no re-enablement has used yet.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::Entry;

/// Each transition is known by its sequence, and authorises one re-enablement.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Authorisations {
    /// Other writers' transitions. Their re-enablements need not name a cause.
    foreign: BTreeSet<u64>,
    /// The governor's transitions. They may outnumber its re-enablements, so one counts only when a
    /// re-enablement names it.
    own: BTreeSet<u64>,
    /// Each transition, under its own id and its cause's: a re-enablement may name either.
    by_id: HashMap<String, Vec<u64>>,
    /// The sequence of each identity's latest TERMINAL.
    halted_at: HashMap<String, u64>,
}

impl Authorisations {
    pub(super) fn halt(&mut self, terminal: &Entry) {
        self.halted_at
            .insert(terminal.identity_key().into_owned(), terminal.sequence);
    }

    pub(super) fn give(&mut self, transition: &Entry, is_ours: bool) {
        let unused = if is_ours {
            &mut self.own
        } else {
            &mut self.foreign
        };
        unused.insert(transition.sequence);
        for id in transition
            .caused_by()
            .into_iter()
            .chain([transition.entry_id()])
        {
            let named = self.by_id.entry(id.into_owned()).or_default();
            named.push(transition.sequence);
        }
    }

    /// Uses up the transition that authorises `re_enablement`, if there is one. vsl-core gives a
    /// re-enabled instance a new identity, so if no cause is named, any identity's will do. Another
    /// writer's must come after the halt that it ends.
    pub(super) fn take(&mut self, re_enablement: &Entry) -> bool {
        let halted_at = self.halted_at.get(&*re_enablement.identity_key()).copied();
        let Some(cause) = re_enablement.caused_by() else {
            return self.foreign.last().copied() > halted_at && self.foreign.pop_last().is_some();
        };
        let Some(named) = self.by_id.get_mut(&*cause) else {
            return false;
        };
        std::iter::from_fn(|| named.pop()).any(|sequence| {
            self.own.remove(&sequence)
                || (Some(sequence) > halted_at && self.foreign.remove(&sequence))
        })
    }
}
