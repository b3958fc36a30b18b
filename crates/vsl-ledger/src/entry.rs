//! An entry whose hash has been checked.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::json::Raw;
use crate::parts::{COMMITMENTS_KEY, Commitments, ON_CHAIN_KEY, Opened, Values};
use crate::sealed::Seal;
use crate::{Checkpoint, Digest, Spelling};

/// The payload key under which the governor keeps its data, and that data's version.
pub(crate) const RECORD_KEY: &str = "vsl";
pub(crate) const RECORD_VERSION: u32 = 2;

/// vsl-core's seven kinds of entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EntryType {
    /// An observation: a gate's decision, an action, a handover or a plain reading.
    Monitor,
    /// What was done about drift.
    PreNode,
    /// Whether that was enough.
    Verification,
    /// A halt.
    Terminal,
    /// A change of the specification.
    SpecificationUpdate,
    /// A person's decision.
    HumanAuthorisedTransition,
    /// The return to work after a halt.
    ReEnablement,
}

impl EntryType {
    pub(crate) const ALL: [Self; 7] = [
        Self::Monitor,
        Self::PreNode,
        Self::Verification,
        Self::Terminal,
        Self::SpecificationUpdate,
        Self::HumanAuthorisedTransition,
        Self::ReEnablement,
    ];

    /// The name on record, such as `PRE_NODE`.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Monitor => "MONITOR",
            Self::PreNode => "PRE_NODE",
            Self::Verification => "VERIFICATION",
            Self::Terminal => "TERMINAL",
            Self::SpecificationUpdate => "SPECIFICATION_UPDATE",
            Self::HumanAuthorisedTransition => "HUMAN_AUTHORISED_TRANSITION",
            Self::ReEnablement => "RE_ENABLEMENT",
        }
    }
}

impl fmt::Display for EntryType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// An entry's keys, in the order in which they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKey {
    CausedBy,
    ClusterKey,
    DecisionId,
    EntryHash,
    EntryId,
    EntryType,
    IdentityKey,
    InstanceId,
    Payload,
    PrevHash,
    SchemaVersion,
    Sequence,
    Timestamp,
}

pub(crate) const KEYS: [(EntryKey, &str); 13] = [
    (EntryKey::CausedBy, "caused_by"),
    (EntryKey::ClusterKey, "cluster_key"),
    (EntryKey::DecisionId, "decision_id"),
    (EntryKey::EntryHash, "entry_hash"),
    (EntryKey::EntryId, "entry_id"),
    (EntryKey::EntryType, "entry_type"),
    (EntryKey::IdentityKey, "identity_key"),
    (EntryKey::InstanceId, "instance_id"),
    (EntryKey::Payload, "payload"),
    (EntryKey::PrevHash, "prev_hash"),
    (EntryKey::SchemaVersion, "schema_version"),
    (EntryKey::Sequence, "sequence"),
    (EntryKey::Timestamp, "timestamp"),
];

/// An entry's text in the hashed spelling, and where each key's value lies in it. An absent key
/// has an empty range.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fields {
    pub(crate) text: String,
    pub(crate) values: [Range<usize>; 13],
}

impl Fields {
    pub(crate) fn range(&self, key: EntryKey) -> Range<usize> {
        self.values.get(key as usize).cloned().unwrap_or_default()
    }

    /// An absent key reads as vsl-core reads it.
    pub(crate) fn get(&self, key: EntryKey) -> Raw<'_> {
        match self.text.get(self.range(key)) {
            Some(value) if !value.is_empty() => Raw::new(value),
            _ if key == EntryKey::Payload => Raw::new("{}"),
            _ => Raw::NULL,
        }
    }

    /// Whether the value under `key` is `hash`.
    pub(crate) fn holds(&self, key: EntryKey, hash: &Digest) -> bool {
        matches!(self.get(key).json().as_bytes(), [b'"', hex @ .., b'"'] if hex == hash.hex())
    }

    /// The hash of a text that has all 13 keys: everything but its `entry_hash` member.
    pub(crate) fn hash(&self) -> Digest {
        self.hash_of(self.text.as_bytes())
    }

    /// [`hash`](Self::hash), for the `text` that it is about to have.
    pub(crate) fn hash_of(&self, text: &[u8]) -> Digest {
        let (before, after) = (
            self.range(EntryKey::DecisionId).end,
            self.range(EntryKey::EntryHash).end,
        );
        Digest::of_parts(
            [text.get(..before), text.get(after..)]
                .into_iter()
                .flatten(),
        )
    }
}

/// One entry of a ledger. Only reading a line whose hash holds, or writing one, makes an `Entry`.
///
/// vsl-core does not check the types of keys and ids; one that is no string reads as its JSON.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) fields: Fields,
    pub(crate) kind: EntryType,
    pub(crate) sequence: u64,
    pub(crate) hash: Digest,
    pub(crate) spelling: Spelling,
    /// Its text in the TypeScript port's spelling, if that is what its hash was taken over.
    pub(crate) typescript: Option<String>,
    /// As they were found, and not yet checked.
    pub(crate) values: Values,
    /// The seal that the ledger starts from, if this is its first entry.
    pub(crate) seal: Option<Arc<Seal>>,
}

/// An entry is the same one whether or not its values are at hand.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.line()) == (other.hash, other.line())
    }
}

impl Eq for Entry {}

impl Entry {
    /// A buffer to read or write entries into.
    pub(crate) fn blank() -> Self {
        Self {
            fields: Fields::default(),
            kind: EntryType::Monitor,
            sequence: 0,
            hash: Digest::ZERO,
            spelling: Spelling::Python,
            typescript: None,
            values: Values::default(),
            seal: None,
        }
    }

    /// Its place in the ledger, from 0.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Its kind.
    pub fn entry_type(&self) -> EntryType {
        self.kind
    }

    /// Its own id.
    pub fn entry_id(&self) -> Cow<'_, str> {
        self.fields.get(EntryKey::EntryId).text()
    }

    /// Whom it concerns.
    pub fn identity_key(&self) -> Cow<'_, str> {
        self.fields.get(EntryKey::IdentityKey).text()
    }

    /// That identity's cluster.
    pub fn cluster_key(&self) -> Option<Cow<'_, str>> {
        self.optional(EntryKey::ClusterKey)
    }

    /// The decision that it is part of.
    pub fn decision_id(&self) -> Option<Cow<'_, str>> {
        self.optional(EntryKey::DecisionId)
    }

    /// The id of the entry that it answers.
    pub fn caused_by(&self) -> Option<Cow<'_, str>> {
        self.optional(EntryKey::CausedBy)
    }

    /// Seconds since the Unix epoch, as its writer gave them; NaN if that was no number.
    pub fn timestamp(&self) -> f64 {
        self.fields
            .get(EntryKey::Timestamp)
            .as_f64()
            .unwrap_or(f64::NAN)
    }

    /// What it says.
    pub fn payload(&self) -> Raw<'_> {
        self.fields.get(EntryKey::Payload)
    }

    /// The governor's data, if the payload has any.
    pub fn record(&self) -> Option<Record<'_>> {
        self.payload().get(RECORD_KEY).map(Record::of)
    }

    /// The same entry, with the values that were found beside it.
    #[must_use]
    pub fn with_values(mut self, values: Values) -> Self {
        self.set_values(values);
        self
    }

    /// What lay beside it when it was read. Only [`opened`](Self::opened) checks that.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Its values, as far as they are here and match its record's commitments.
    pub fn opened(&self) -> Opened<'_> {
        self.values.open(self.commitments())
    }

    /// What its record commits to.
    pub fn commitments(&self) -> Commitments {
        self.record().map(|it| it.commitments()).unwrap_or_default()
    }

    /// Whether its store could not keep values apart, so that they are in the entry itself.
    pub fn has_values_on_chain(&self) -> bool {
        self.values_on_chain().is_some()
    }

    /// Whether it is the first of its ledger, or the first after the ledger's seal. A fold must
    /// start afresh here.
    pub fn is_first(&self) -> bool {
        self.sequence == 0 || self.seal.is_some()
    }

    /// What stands for the entries before it, if those are archived and were not read.
    pub fn seal(&self) -> Option<&Seal> {
        self.seal.as_deref()
    }

    pub(crate) fn set_values(&mut self, beside: Values) {
        let on_chain = beside.is_empty().then(|| self.values_on_chain()).flatten();
        let on_chain = on_chain.and_then(|it| serde_json::from_str(it.json()).ok());
        self.values = on_chain.unwrap_or(beside);
    }

    fn values_on_chain(&self) -> Option<Raw<'_>> {
        // They are the payload's last member, and end with a string that holds a list.
        let payload = Some(self.payload()).filter(|it| it.json().ends_with("]\"}}"));
        payload?.get(ON_CHAIN_KEY)
    }

    /// Its hash, which covers every entry before it too.
    pub fn entry_hash(&self) -> Digest {
        self.hash
    }

    /// Whether the entry before it has this hash.
    pub fn follows(&self, hash: Digest) -> bool {
        self.fields.holds(EntryKey::PrevHash, &hash)
    }

    /// Its sequence and hash, to keep elsewhere.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint::new(self.sequence, self.hash)
    }

    /// The whole entry as compact JSON.
    pub fn json(&self) -> &str {
        &self.fields.text
    }

    /// Like [`json`](Self::json), but always in the [`Spelling`] of its hash, so that
    /// [`str::parse`] gives this entry again.
    pub fn line(&self) -> &str {
        self.typescript.as_ref().unwrap_or(&self.fields.text)
    }

    fn optional(&self, key: EntryKey) -> Option<Cow<'_, str>> {
        self.fields.get(key).non_null().map(Raw::text)
    }
}

/// What the governor keeps under the payload key `vsl`: `{"<kind>": <body>, "v": 2}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// A record of the version that this release writes, or of an earlier one.
    Current {
        /// What it records, such as `decision`.
        kind: Cow<'a, str>,
        /// Its data.
        body: Raw<'a>,
        /// Says under which rules it was written.
        version: u32,
    },
    /// Another version or shape. Nothing may be assumed about its effect.
    Unknown,
}

impl<'a> Record<'a> {
    pub(crate) fn of(envelope: Raw<'a>) -> Self {
        let mut members = envelope.members();
        let (Some(mut record), Some(mut version), None) =
            (members.next(), members.next(), members.next())
        else {
            return Self::Unknown;
        };
        if record.0 == "v" {
            std::mem::swap(&mut record, &mut version);
        }
        match version.1.json().parse() {
            Ok(number @ 1..=RECORD_VERSION) if version.0 == "v" => Self::Current {
                kind: record.0,
                body: record.1,
                version: number,
            },
            _ => Self::Unknown,
        }
    }

    /// What it commits to.
    pub fn commitments(&self) -> Commitments {
        match self {
            Self::Current { body, .. } => Commitments::in_body(*body),
            Self::Unknown => Commitments::default(),
        }
    }

    /// The body, if this is a current record of the `wanted` kind.
    pub fn body_of(&self, wanted: &str) -> Option<Raw<'a>> {
        match self {
            Self::Current { kind, body, .. } if kind == wanted => Some(*body),
            _ => None,
        }
    }
}

impl Commitments {
    /// Those in a record's `body`. Nothing matches any that cannot be read.
    pub fn in_body(body: Raw<'_>) -> Self {
        let member = body
            .spelt_members()
            .find(|(key, _)| *key == COMMITMENTS_KEY);
        let unreadable = Self {
            keyed: None,
            said: Some(Digest::ZERO),
        };
        (member.map(|(_, it)| serde_json::from_str(it.json()).unwrap_or(unreadable)))
            .unwrap_or_default()
    }
}
