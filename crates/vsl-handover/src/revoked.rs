//! Remembers what members have revoked, so that its sender cannot repeat it without approval.
//!
//! `said[hash]` holds a mark for each relation of a delivered message. A revocation moves that row
//! to `revoked[sender][hash]`, and a mark leaves it when the council releases the relation again.

use std::collections::BTreeSet;

use vsl_cstl::Record;
use vsl_governor::extension::Hearing;

use crate::conflicts::ConflictSearch;
use crate::envelope::Envelope;
use crate::share::Changes;
use crate::table::{key, mark};

/// Notes each revoked message that `envelope` repeats a part of, and what its delivery would change.
pub(crate) fn compare(
    envelope: &Envelope,
    hearing: &Hearing<'_>,
    found: &mut ConflictSearch,
    changes: &mut Changes,
) {
    let relations = envelope.message.relations.iter();
    let said: BTreeSet<_> = relations.map(|it| mark_of(it, envelope)).collect();
    if said.is_empty() {
        return;
    }
    let twin = |mark: &String| {
        hearing
            .table()
            .twin(mark)
            .map(|it| blind_mark(mark, |_| it.clone()))
    };
    let twins: BTreeSet<_> = said.iter().filter_map(twin).collect();
    let prefix = key("revoked", &[envelope.sender()]);
    for (row, marks) in hearing.with_prefix(&prefix) {
        let (repeated, rest): (Vec<_>, Vec<_>) = marks
            .split(' ')
            .partition(|mark| said.contains(*mark) || twins.contains(*mark));
        if repeated.is_empty() {
            continue;
        }
        let hash = row.strip_prefix(&prefix).unwrap_or_default();
        let hash = hash.trim_matches(['[', ']']);
        found.add(
            &["repeats", hash],
            format_args!("it repeats from {hash}, which a member has revoked"),
        );
        if rest.is_empty() {
            changes.remove(row);
        } else {
            changes.set(row, rest.join(" "));
        }
    }
    let said = Vec::from_iter(said).join(" ");
    changes.set(key("said", &[&envelope.hash]), said);
}

pub(crate) fn remember(hash: &str, sender: &str, hearing: &Hearing<'_>, changes: &mut Changes) {
    let said = key("said", &[hash]);
    if let Some(marks) = hearing.get(&said) {
        changes.set(key("revoked", &[sender, hash]), marks);
        changes.remove(said);
    }
}

/// What stands for `mark` once it is erased. It is as long, so a share comes out the same.
pub(crate) fn blind_mark(mark: &str, twin: impl Fn(&str) -> String) -> String {
    if mark.starts_with('#') {
        mark.to_owned()
    } else {
        format!("#{:.15}", twin(mark))
    }
}

/// Identifies a relation, ignoring attributes and synonyms. A prohibition for another agent or run
/// counts as new, so that it takes effect without waiting for the council.
fn mark_of(relation: &Record, envelope: &Envelope) -> String {
    let (subject, object) = (relation.subject(), relation.object());
    let claim = match relation.operator() {
        "AFTER" => ["BEFORE", object, subject],
        operator => [operator, subject, object],
    };
    let manner = if relation.forbids() {
        let run = envelope.run().unwrap_or_default();
        vec!["FORBID", envelope.bound_by(relation), run]
    } else if relation.obliges() {
        vec!["MUST"]
    } else {
        Vec::from_iter(relation.modality())
    };
    mark(&[&claim[..], &manner].concat())
}
