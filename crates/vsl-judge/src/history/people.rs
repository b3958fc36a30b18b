//! Who acted in a record, and how each was identified.

use serde::Serialize;
use vsl_ledger::{Entry, EntryType};

use crate::orders::Act;
use crate::record::{Identified, OrderRecord, Record, Via};

/// A person who had a part in an act.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Participant {
    /// Their name.
    pub name: String,
    /// What shows that it is theirs.
    pub identified: Identified,
}

/// As `record` claims.
pub(super) fn participants(record: &Record) -> Vec<Participant> {
    let participant = |name: &String, via: &Option<Via>, is_signed| Participant {
        name: name.clone(),
        identified: if is_signed {
            Identified::Signature
        } else {
            Identified::of(via.as_ref())
        },
    };
    if let Some(Act { voters, signed, .. }) = Act::of(record) {
        return (voters.iter())
            .map(|it| participant(&it.name, &it.via, signed.is_some()))
            .collect();
    }
    let alone = if let Record::Order(OrderRecord::Halt(halt)) = record {
        halt.by.as_ref().map(|by| (by, &halt.via))
    } else if let Record::Order(OrderRecord::Revocation(it)) = record {
        Some((&it.by, &it.via))
    } else if let Record::Order(OrderRecord::LegalHold(it)) = record {
        Some((&it.by, &it.via))
    } else {
        None
    };
    Vec::from_iter(alone.map(|(name, via)| participant(name, via, false)))
}

/// If `entry` holds an order that needed people's authority: how the least known of them was
/// identified, signatures aside.
pub fn weakest_identification(entry: &Entry) -> Option<Identified> {
    let orders = [
        EntryType::HumanAuthorisedTransition,
        EntryType::SpecificationUpdate,
    ];
    let record = (orders.contains(&entry.entry_type())).then(|| Record::of(entry).ok())???;
    let voters = Act::of(&record)?.voters.iter();
    voters.map(|it| Identified::of(it.via.as_ref())).min()
}
