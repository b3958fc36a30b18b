//! What someone who can write the ledger's file can do: change it, and make every hash right.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};
use vsl_ledger::Digest;

use crate::support::{LEDGER, Site, VALUES, lines, text};

/// The member of a whole entry that tells how its record was stored.
const APART: &str = "apart";

impl Site {
    /// The entries, each record with its values laid over it.
    pub(crate) fn entries(&self) -> Vec<Value> {
        let parse = |line: &str| line.parse::<Value>().unwrap();
        let mut entries: Vec<Value> = self.read(LEDGER).lines().map(parse).collect();
        let first = entries.first().and_then(|it| it["sequence"].as_u64());
        let values = fs::read_to_string(self.path(VALUES)).unwrap_or_default();
        for line in values.lines() {
            let (sequence, part) = line.split_once(' ').unwrap();
            let at = sequence.parse::<u64>().unwrap() - first.unwrap();
            let entry = entries.get_mut(usize::try_from(at).unwrap());
            if let Some((entry, (_, text))) = entry.zip(part.trim().split_once(' ')) {
                if entry[APART].is_null() {
                    entry[APART] = json!({ "chain": entry["payload"]["vsl"], "parts": [] });
                    remove(record(entry), "values");
                }
                overlay(record(entry), &parse(text)[1]);
                entry[APART]["whole"] = entry["payload"]["vsl"].clone();
                let parts = entry[APART]["parts"].as_array_mut().unwrap();
                parts.push(part.into());
            }
        }
        entries
    }

    /// Writes `entries` as the ledger `name`, with their values beside it.
    pub(crate) fn write_entries(&self, name: &str, entries: &[Value]) {
        let (chain, parts): (Vec<_>, Vec<_>) = entries.iter().map(as_stored).unzip();
        self.write(name, lines(&chain));
        self.write(&format!("{name}.values"), parts.concat());
    }

    /// Rewrites the ledger as `change` leaves it, with a sound chain.
    pub(crate) fn forge(&self, change: impl FnOnce(&mut Vec<Value>)) {
        let mut entries = self.entries();
        change(&mut entries);
        rehash(&mut entries);
        self.write_entries(LEDGER, &entries);
        self.forget_tip();
        self.vsl("verify");
    }

    /// Removes the files that name the ledger's last entry.
    pub(crate) fn forget_tip(&self) {
        for beside in ["tip", "snapshot"] {
            let _ = fs::remove_file(self.path(LEDGER).with_added_extension(beside));
        }
    }
}

fn overlay(body: &mut Value, part: &Value) {
    match (body, part) {
        (Value::Object(body), Value::Object(part)) => {
            for (key, member) in part {
                overlay(body.entry(key).or_insert(Value::Null), member);
            }
        }
        (Value::Array(body), Value::Array(part)) => {
            for (body, part) in body.iter_mut().zip(part) {
                overlay(body, part);
            }
        }
        (body @ Value::Null, part) => *body = part.clone(),
        _ => {}
    }
}

/// A whole entry's line and the lines of its values. A changed record has its values on the chain.
fn as_stored(entry: &Value) -> (Value, String) {
    let mut entry = entry.clone();
    let apart = entry.as_object_mut().unwrap().remove(APART);
    let Some(apart) = apart.filter(|it| it["whole"] == entry["payload"]["vsl"]) else {
        return (entry, String::new());
    };
    entry["payload"]["vsl"] = apart["chain"].clone();
    let parts = apart["parts"].as_array().unwrap().iter();
    let line = |part: &Value| {
        [
            &entry["sequence"].to_string(),
            " ",
            part.as_str().unwrap(),
            "\n",
        ]
        .concat()
    };
    let values = parts.map(line).collect();
    (entry, values)
}

/// Also mends the sequences by which entries name one another, as a careful forger would.
pub(crate) fn rehash(entries: &mut [Value]) {
    let (first, mut previous) = match entries.first() {
        // A ledger that starts from a seal keeps its place.
        Some(entry) if entries.iter().any(|it| kind(it) == "archive") => (
            entry["sequence"].as_u64().unwrap(),
            text(entry, "prev_hash").to_owned(),
        ),
        _ => (0, Digest::ZERO.to_string()),
    };
    let mut moved = HashMap::new();
    let mut ids: HashMap<String, String> = HashMap::new();
    for (sequence, entry) in (first..).zip(entries) {
        moved.insert(entry["sequence"].to_string(), sequence);
        entry["sequence"] = sequence.into();
        if kind(entry) == "decision" {
            let id = text(entry, "decision_id");
            let (random, _) = id.rsplit_once('-').unwrap();
            ids.insert(id.to_owned(), format!("{random}-{sequence:012x}"));
        }
        for place in ["/decision_id", "/payload/vsl/decision/approval"] {
            if let Some(Value::String(id)) = entry.pointer_mut(place)
                && let Some(new) = ids.get(id)
            {
                id.clone_from(new);
            }
        }
        for place in ["/payload/vsl/follower/of", "/payload/vsl/outcome/decision"] {
            if let Some(old) = entry.pointer_mut(place)
                && let Some(new) = moved.get(&old.to_string())
            {
                *old = json!(new);
            }
        }
        entry["prev_hash"] = previous.into();
        remove(entry, "entry_hash");
        previous = Digest::of(vsl_ledger::json::spelling(&as_stored(entry).0).unwrap()).to_string();
        entry["entry_hash"] = previous.clone().into();
    }
}

/// The kind of the governor's record in `entry`; empty if it has none.
pub(crate) fn kind(entry: &Value) -> &str {
    let record = entry["payload"]["vsl"].as_object().into_iter().flatten();
    let mut keys = record.map(|(key, _)| key.as_str());
    keys.find(|key| *key != "v").unwrap_or_default()
}

pub(crate) fn record(entry: &mut Value) -> &mut Value {
    let kind = kind(entry).to_owned();
    &mut entry["payload"]["vsl"][kind]
}

/// The index of the last entry of this kind.
pub(crate) fn last(entries: &[Value], wanted: &str) -> usize {
    entries.iter().rposition(|it| kind(it) == wanted).unwrap()
}

#[track_caller]
pub(crate) fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key).unwrap();
}

/// Makes a decision's first entry an allow to which no rule objected.
pub(crate) fn flip_to_allow(entry: &mut Value) {
    entry["payload"]["allowed"] = true.into();
    entry["payload"]["drift_detected"] = false.into();
    let decision = record(entry).as_object_mut().unwrap();
    decision.retain(|key, _| !["rule", "reason", "halts", "approval", "request"].contains(&&**key));
    decision["verdict"] = "allow".into();
    let results = decision.get_mut("results").and_then(Value::as_object_mut);
    for result in results.into_iter().flat_map(|it| it.values_mut()) {
        if result != "skip" {
            *result = "pass".into();
        }
    }
}
