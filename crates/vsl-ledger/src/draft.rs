//! An entry before it has its place in a chain.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;

use serde::ser::SerializeMap as _;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use uuid::Uuid;
use vsl_metrics::RULES_VERSION;

use crate::entry::{EntryKey, KEYS, RECORD_KEY};
use crate::json::spell::{Speller, write_python_float, write_string};
use crate::values::{Split, Values};
use crate::{Digest, Entry, EntryType, Error};

/// Whether what was done about drift was enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum VerificationResult {
    /// It was.
    Sufficient,
    /// It was not, and the specification must change.
    Insufficient,
}

/// An entry to be written. The ledger adds its sequence, time and hashes.
///
/// Only valid JSON is written: a NaN or infinite float becomes `null`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    kind: EntryType,
    /// Drawn as the entry is written, unless it is given. So making a draft has no effect.
    id: Option<Uuid>,
    identity: String,
    cluster: Option<String>,
    instance: Option<String>,
    decision: Option<String>,
    cause: Option<String>,
    payload: BTreeMap<Cow<'static, str>, Member>,
    /// What lies beside the entry.
    pub(crate) values: Values,
}

/// One value of a payload.
#[derive(Clone, Debug)]
enum Member {
    /// JSON that is in the ledger's spelling already.
    Spelt(String),
    Json(String),
    /// Why it has no JSON.
    Unfit(String),
}

impl Draft {
    /// An entry of any type with an empty payload.
    pub fn new(entry_type: EntryType, identity_key: impl Into<String>) -> Self {
        Self {
            kind: entry_type,
            id: None,
            identity: identity_key.into(),
            cluster: None,
            instance: None,
            decision: None,
            cause: None,
            payload: BTreeMap::new(),
            values: Values::default(),
        }
    }

    /// A monitor's reading. Drift must be answered by a `PRE_NODE`.
    pub fn monitor(identity_key: impl Into<String>, drift_detected: bool) -> Self {
        Self::new(EntryType::Monitor, identity_key).with("drift_detected", &drift_detected)
    }

    /// The answer to a `PRE_NODE`.
    pub fn verification(identity_key: impl Into<String>, result: VerificationResult) -> Self {
        Self::new(EntryType::Verification, identity_key).with("result", &result)
    }

    /// A gate's decision. A denial counts as drift.
    pub fn gate(identity_key: impl Into<String>, name: &str, allowed: bool) -> Result<Self, Error> {
        require(!name.trim().is_empty(), "a gate's name is blank")?;
        Ok(Self::monitor(identity_key, !allowed)
            .with("primitive_name", name)
            .with("allowed", &allowed)
            .with("rules_version", RULES_VERSION))
    }

    /// The passing of a decision's work from one identity to another.
    pub fn handover(from: &str, decision_id: &str, to: &str, reason: &str) -> Result<Self, Error> {
        require(!decision_id.is_empty(), "a handover needs a decision id")?;
        require(
            !to.is_empty() && to != from,
            "a handover needs a receiver other than its sender",
        )?;
        let handover = json!({ "from_identity": from, "to_identity": to, "reason": reason });
        Ok(Self::monitor(from, false)
            .decision(decision_id)
            .with("handover", &handover))
    }

    /// The fact that an action ran.
    pub fn action(
        identity_key: impl Into<String>,
        decision_id: &str,
        name: &str,
    ) -> Result<Self, Error> {
        require(!decision_id.is_empty(), "an action needs a decision id")?;
        require(!name.trim().is_empty(), "an action's name is blank")?;
        Ok(Self::monitor(identity_key, false)
            .decision(decision_id)
            .with("action", &json!({ "name": name })))
    }

    /// Adds a payload key. A key that is already set, as by a typed constructor, keeps its value.
    pub fn with(
        mut self,
        key: impl Into<Cow<'static, str>>,
        value: &(impl Serialize + ?Sized),
    ) -> Self {
        let json = || {
            serde_json::to_string(value)
                .map_or_else(|error| Member::Unfit(error.to_string()), Member::Json)
        };
        self.payload.entry(key.into()).or_insert_with(json);
        self
    }

    /// Adds the governor's data; see [`Record`](crate::Record). A governor that meets a kind
    /// which it does not know denies everything.
    pub fn with_record(self, kind: &str, body: &impl Serialize) -> Self {
        self.with(RECORD_KEY, &Envelope { kind, body })
    }

    /// As [`with_record`](Self::with_record), for a record whose values lie beside the chain.
    pub fn with_split_record(mut self, kind: &'static str, Split { body, values }: Split) -> Self {
        let version = crate::entry::RECORD_VERSION.to_string();
        let envelope = ["{\"", kind, "\":", &body, ",\"v\":", &version, "}"].concat();
        let is_spelt = kind < "v" && kind.bytes().all(|it| it.is_ascii_lowercase());
        let member = if is_spelt {
            Member::Spelt
        } else {
            Member::Json
        };
        self.payload.insert(RECORD_KEY.into(), member(envelope));
        Self { values, ..self }
    }

    /// Puts its values in the entry itself, from where they can never be erased.
    pub fn with_values_on_chain(mut self) -> Self {
        let values = std::mem::take(&mut self.values);
        if values.is_empty() {
            self
        } else {
            self.with(crate::parts::ON_CHAIN_KEY, &values)
        }
    }

    /// Sets the cluster key.
    pub fn cluster(self, cluster_key: impl Into<String>) -> Self {
        Self {
            cluster: Some(cluster_key.into()),
            ..self
        }
    }

    /// Sets the instance id.
    pub fn instance(self, instance_id: impl Into<String>) -> Self {
        Self {
            instance: Some(instance_id.into()),
            ..self
        }
    }

    /// Names the decision that the entry is part of.
    pub fn decision(self, decision_id: impl Into<String>) -> Self {
        Self {
            decision: Some(decision_id.into()),
            ..self
        }
    }

    /// Names the entry that this one answers.
    pub fn caused_by(self, entry_id: impl Into<String>) -> Self {
        Self {
            cause: Some(entry_id.into()),
            ..self
        }
    }

    /// Replaces the random entry id, for an entry that an earlier one has already named.
    pub fn with_id(self, entry_id: Uuid) -> Self {
        Self {
            id: Some(entry_id),
            ..self
        }
    }

    /// Makes this the entry with `sequence` that follows `previous`, reusing the buffers of `into`.
    pub(crate) fn write_entry(
        &self,
        (sequence, previous): (u64, Digest),
        timestamp: f64,
        speller: &mut Speller,
        into: &mut Entry,
    ) -> Result<(), Error> {
        require(timestamp.is_finite(), "its time is not a finite number")?;
        let mut out = std::mem::take(&mut into.fields.text).into_bytes();
        out.clear();
        for ((key, name), value) in KEYS.into_iter().zip(&mut into.fields.values) {
            out.extend_from_slice(if out.is_empty() { b"{\"" } else { b",\"" });
            out.extend_from_slice(name.as_bytes());
            out.extend_from_slice(b"\":");
            let start = out.len();
            match key {
                EntryKey::CausedBy => write_optional(&mut out, self.cause.as_deref()),
                EntryKey::ClusterKey => write_optional(&mut out, self.cluster.as_deref()),
                EntryKey::DecisionId => write_optional(&mut out, self.decision.as_deref()),
                EntryKey::InstanceId => write_optional(&mut out, self.instance.as_deref()),
                EntryKey::EntryHash => write_hash(&mut out, Digest::ZERO),
                EntryKey::PrevHash => write_hash(&mut out, previous),
                EntryKey::EntryId => {
                    let id = self.id.unwrap_or_else(Uuid::new_v4);
                    write_string(&mut out, id.hyphenated().encode_lower(&mut [0; 36]));
                }
                EntryKey::EntryType => write_string(&mut out, self.kind.as_str()),
                EntryKey::IdentityKey => write_string(&mut out, &self.identity),
                EntryKey::Payload => self.write_payload(speller, &mut out)?,
                EntryKey::SchemaVersion => write_string(&mut out, "1.0"),
                EntryKey::Sequence => out.extend_from_slice(sequence.to_string().as_bytes()),
                EntryKey::Timestamp => write_python_float(&mut out, timestamp),
            }
            *value = start..out.len();
        }
        out.push(b'}');
        let fields = &mut into.fields;
        let hash = fields.hash_of(&out);
        let quoted = fields.range(EntryKey::EntryHash);
        if let Some(hex) = out.get_mut(quoted.start + 1..quoted.end - 1) {
            hex.copy_from_slice(&hash.hex());
        }
        fields.text =
            String::from_utf8(out).map_err(|error| Error::InvalidEntry(error.to_string()))?;
        (into.kind, into.sequence, into.hash) = (self.kind, sequence, hash);
        Ok(())
    }

    /// The order of UTF-8's bytes, which the keys are in, is that of the code points.
    fn write_payload(&self, speller: &mut Speller, out: &mut Vec<u8>) -> Result<(), Error> {
        out.push(b'{');
        for (index, (key, member)) in self.payload.iter().enumerate() {
            let invalid = |why: &dyn Display| Error::InvalidEntry(format!("`{key}`: {why}"));
            if index > 0 {
                out.push(b',');
            }
            write_string(out, key);
            out.push(b':');
            out.extend_from_slice(match member {
                Member::Spelt(json) => json.as_bytes(),
                Member::Json(json) => speller.spell_new(json, 1).map_err(|it| invalid(&it))?,
                Member::Unfit(why) => return Err(invalid(why)),
            });
        }
        out.push(b'}');
        Ok(())
    }
}

struct Envelope<'a, T> {
    kind: &'a str,
    body: &'a T,
}

impl<T: Serialize> Serialize for Envelope<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry(self.kind, self.body)?;
        map.serialize_entry("v", &crate::entry::RECORD_VERSION)?;
        map.end()
    }
}

fn write_optional(out: &mut Vec<u8>, text: Option<&str>) {
    match text {
        Some(text) => write_string(out, text),
        None => out.extend_from_slice(b"null"),
    }
}

fn write_hash(out: &mut Vec<u8>, hash: Digest) {
    out.push(b'"');
    out.extend_from_slice(&hash.hex());
    out.push(b'"');
}

fn require(holds: bool, otherwise: &str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::InvalidEntry(otherwise.to_owned()))
    }
}
