//! A message, as read or as built.

use crate::Record;

/// How much of a `DECISION [...]` block counts.
const MAX_DECISION_CHARS: usize = 80;

/// A CSTL message. It need not be valid: [`check`](crate::check) says whether a text is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The header's version, with its `v`.
    pub version: String,
    /// The header's `MODE`: `A`, `B` or `C`, which all read alike.
    pub mode: char,
    /// `META`.
    pub meta: Record,
    /// `INTENT_PAYLOAD`.
    pub intent: Record,
    /// Each `RELATION`, and the items of `RELATIONS` and `CONSTRAINTS`.
    pub relations: Vec<Record>,
    /// Each `DEFINE`, with its `name` and `entity_type`.
    pub definitions: Vec<Record>,
    /// The items of `UNCERTAINTY`, with their `identifier` and `status`.
    pub uncertainty: Vec<Record>,
    /// Each `GUARDRAIL_REPORT`.
    pub guardrails: Vec<Record>,
    /// `SCOPE_LOCK`.
    pub scope_lock: Option<Record>,
    /// `ERROR_SIGNAL`.
    pub error_signal: Option<Record>,
    /// The `(RULE)` and `DECISION` lines, which no check reads.
    pub remarks: Vec<String>,
}

impl Message {
    /// A message of version 5.0.0 that its sender encoded, and that says nothing yet.
    pub fn new(purpose: &str, sender: &str, receiver: &str) -> Self {
        let intent = [
            ("purpose", purpose),
            ("sender", sender),
            ("receiver", receiver),
        ];
        Self {
            meta: Record::from_iter([("encoder", sender), ("produced_by", sender)]),
            intent: Record::from_iter(intent),
            ..Self::empty("v5.0.0", 'A')
        }
    }

    /// What it decides: the first `DECISION:` up to any `[`, else the start of `DECISION [...]`.
    /// CSTL's signature does not cover it.
    pub fn decision(&self) -> Option<String> {
        let decisions = || {
            let remarks = self.remarks.iter();
            remarks.filter_map(|line| line.strip_prefix("DECISION"))
        };
        let line = decisions().find_map(|rest| rest.strip_prefix(':')?.split('[').next());
        let block = || {
            let inside = decisions().find_map(|rest| rest.trim().strip_prefix('['))?;
            let inside = inside.split(']').next()?.trim();
            Some(inside.chars().take(MAX_DECISION_CHARS).collect())
        };
        line.map(|line| line.trim().to_owned()).or_else(block)
    }

    pub(crate) fn empty(version: &str, mode: char) -> Self {
        Self {
            version: version.to_owned(),
            mode,
            meta: Record::default(),
            intent: Record::default(),
            relations: Vec::new(),
            definitions: Vec::new(),
            uncertainty: Vec::new(),
            guardrails: Vec::new(),
            scope_lock: None,
            error_signal: None,
            remarks: Vec::new(),
        }
    }
}
