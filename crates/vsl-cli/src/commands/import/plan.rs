//! What an import will do, or why it must not.

use vsl_ledger::values::{Doomed, Ranges};

use super::survey::Survey;
use crate::commands::absent::Removed;
use crate::failure::Failure;
use crate::output::counted;

pub(super) struct Plan {
    /// How many entries the target gains.
    pub(super) added: u64,
    /// How many of its own get their values back, and how many do not.
    pub(super) restored: u64,
    pub(super) still_lacking: u64,
    /// What either ledger's records have erased.
    pub(super) doomed: Doomed,
}

impl Plan {
    pub(super) fn new(source: &Survey, target: &Survey) -> Result<Self, Failure> {
        let (from, to) = (source.ledger.ledger(), target.ledger.ledger());
        require_one_chain(source, target)?;

        let mut removals = target.absent.removals.clone();
        removals.extend(source.absent.removals.clone());
        let mut removed = Removed::by(&removals);
        // The records that kept an archived entry's digests may be archived too.
        let unread = Ranges::from(
            0..target
                .tip
                .map_or(source.first, |_| source.first.min(target.first)),
        );
        let needed = source
            .absent
            .sealed_twins
            .within(&unread)
            .without(&removed.released);
        removed.doomed.keyed.remove(&needed);

        let lacking = source.absent.unexplained(&removed);
        if let Some(first) = lacking.ranges().next() {
            let count = counted(lacking.count(), "entry", "entries");
            return Err(Failure::new(format_args!(
                "{from} lacks the values of {count} that no order erased, from entry {} on",
                first.start
            ))
            .help(
                "copy the ledger with `vsl export --out FILE`, and keep FILE.values beside FILE",
            ));
        }

        let shared = Ranges::from(source.first.max(target.first)..source.end());
        let (wanted, offered) = (&target.absent.parts, &source.absent.parts);
        let mut restored = wanted
            .said
            .clone()
            .without(&offered.said)
            .without(&removed.doomed.said);
        restored.add(
            &wanted
                .keyed
                .clone()
                .without(&offered.keyed)
                .without(&removed.doomed.keyed),
        );
        let restored = restored.within(&shared);
        if source.end() < target.end() && restored.is_empty() {
            return Err(unrelated(source, target));
        }
        if !restored.is_empty() && to.file().is_none() {
            let count = counted(restored.count(), "entry", "entries");
            return Err(Failure::new(format_args!(
                "{to} lacks the values of {count}, and only a file's can be restored"
            ))
            .help("import into a new ledger"));
        }
        Ok(Self {
            added: source.end().saturating_sub(target.end().max(source.first)),
            restored: restored.count(),
            still_lacking: target
                .absent
                .unexplained(&removed)
                .without(&restored)
                .count(),
            doomed: removed.doomed,
        })
    }
}

/// An entry's hash covers all before it, so a ledger that holds the other's tip holds all of it.
fn require_one_chain(source: &Survey, target: &Survey) -> Result<(), Failure> {
    let (from, to) = (source.ledger.ledger(), target.ledger.ledger());
    let Some(source_tip) = source.tip else {
        return Err(Failure::new(format_args!("{from} has no entries")));
    };
    let mut known = [target.tip, target.lost].into_iter().flatten();
    if known.any(|it| it.sequence().saturating_add(1) < source.first) {
        return Err(Failure::new(format_args!(
            "{from} starts from a seal at entry {}, so it cannot be joined to what {to} held",
            source.first
        ))
        .help("import into a new ledger, or copy the whole history with `vsl export --archive FOLDER --out FILE`"));
    }
    let is_one_chain = match target.tip {
        None => true,
        Some(_) if source.end() < target.end() => target.holds(source_tip)?,
        Some(tip) => source.holds(tip)?,
    };
    if !is_one_chain {
        return Err(unrelated(source, target));
    }
    match target.lost {
        Some(lost) if !source.holds(lost)? => Err(Failure::new(format_args!(
            "{to} once held entries that {from} lacks"
        ))
        .details([vsl_ledger::Error::Cut(lost)])),
        _ => Ok(()),
    }
}

fn unrelated(source: &Survey, target: &Survey) -> Failure {
    let (source, target) = (source.ledger.ledger(), target.ledger.ledger());
    Failure::new(format_args!("{target} holds entries that {source} lacks"))
        .help("import into a new ledger, or into one that the source only extends")
}
