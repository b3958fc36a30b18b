//! What the audit needs from a payload, found in one scan.

use crate::entry::RECORD_KEY;
use crate::json::Raw;
use crate::{Entry, EntryType, Record};

#[derive(Default)]
pub(super) struct Summary<'a> {
    /// A gate record's name, and whether it allowed.
    pub(super) gate: Option<(Raw<'a>, bool)>,
    pub(super) is_action: bool,
    /// Actions and handovers are MONITOR entries that observe nothing.
    pub(super) is_monitoring: bool,
    /// Drift on a MONITOR, or INSUFFICIENT on a VERIFICATION.
    pub(super) is_flagged: bool,
    envelope: Option<Raw<'a>>,
}

impl<'a> Summary<'a> {
    pub(super) fn of(entry: &'a Entry) -> Self {
        let is_monitor = entry.kind == EntryType::Monitor;
        let mut summary = Self {
            is_monitoring: is_monitor,
            ..Self::default()
        };
        let (mut name, mut allowed) = (None, None);
        for (key, value) in entry.payload().members() {
            match (&*key, entry.kind) {
                (RECORD_KEY, _) => summary.envelope = Some(value),
                ("result", EntryType::Verification) => {
                    summary.is_flagged = value.json() == "\"INSUFFICIENT\"";
                }
                ("drift_detected", EntryType::Monitor) => summary.is_flagged = value.is_truthy(),
                ("primitive_name", EntryType::Monitor) => name = Some(value),
                ("allowed", EntryType::Monitor) => allowed = value.as_bool(),
                ("action" | "handover", EntryType::Monitor) if value.is_object() => {
                    summary.is_action |= key == "action";
                    summary.is_monitoring = false;
                }
                _ => {}
            }
        }
        Self {
            gate: name.zip(allowed),
            ..summary
        }
    }

    /// Whether the governor wrote the entry.
    pub(super) fn is_ours(&self) -> bool {
        self.envelope.is_some()
    }

    /// The body of the governor's record, if it is of this kind.
    pub(super) fn body(&self, kind: &str) -> Option<Raw<'a>> {
        Record::of(self.envelope?).body_of(kind)
    }

    /// A member of that body which few records have. `quoted_key` is looked for as text first,
    /// which is quicker than walking the record.
    pub(super) fn rare_member(&self, kind: &str, quoted_key: &str) -> Option<Raw<'a>> {
        self.envelope
            .filter(|envelope| envelope.json().contains(quoted_key))?;
        self.body(kind)?.get(quoted_key.trim_matches('"'))
    }
}
