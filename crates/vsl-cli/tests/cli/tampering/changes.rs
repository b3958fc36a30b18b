//! Random edits, drops, swaps and appends.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::forge::{flip_to_allow, kind, record};
use crate::support::{lines, text};

/// Makes one change, most often after the first `covered` entries, and says which.
pub(super) fn make(entries: &mut Vec<Value>, covered: usize, rng: &mut Rng) -> String {
    // A signature covers all before the act that it follows. Past the last, only replay is left.
    let last_act = entries.iter().rposition(|it| kind(it) == "ballot");
    let unsigned = last_act.unwrap_or(covered);
    let from = rng
        .choice([0, covered, unsigned, unsigned, unsigned])
        .unwrap();
    let mut part = pick(entries, from, rng);
    let what = match rng.u8(..6) {
        0 => {
            entries.drain(part.clone());
            "drop"
        }
        1 => {
            let other = pick(entries, from, rng);
            swap(entries, &part, &other);
            "swap"
        }
        2 | 3 => {
            part = pick(entries, 0, rng);
            let mut copy = with_new_ids(&entries[part.clone()], rng);
            if rng.bool() {
                edit(&mut copy, 0, rng);
            }
            entries.extend(copy);
            "append"
        }
        _ => edit(entries, part.start, rng),
    };
    format!("{what} {part:?}")
}

/// An entry with its followers or, now and then, one entry alone.
fn pick(entries: &[Value], from: usize, rng: &mut Rng) -> Range<usize> {
    let at = rng.usize(from..entries.len());
    if rng.u8(..5) == 0 {
        return at..at + 1;
    }
    let leads = |at: &usize| !["follower", "halt"].contains(&kind(&entries[*at]));
    let start = (0..=at).rfind(leads).unwrap_or(at);
    start..(at + 1..entries.len()).find(leads).unwrap_or(entries.len())
}

fn swap(entries: &mut [Value], one: &Range<usize>, other: &Range<usize>) {
    let (first, second) = if one.start < other.start {
        (one, other)
    } else {
        (other, one)
    };
    if first.end <= second.start {
        entries[first.start..second.end].rotate_left(first.len());
        entries[first.start..second.end - first.len()].rotate_right(second.len());
    }
}

/// Otherwise the audit would catch every copy by its id alone.
fn with_new_ids(entries: &[Value], rng: &mut Rng) -> Vec<Value> {
    let decisions = entries.iter().filter(|it| kind(it) == "decision");
    let ids = entries.iter().map(|it| text(it, "entry_id"));
    let mut copy = lines(entries);
    for id in ids.chain(decisions.map(|it| text(it, "decision_id"))) {
        let (_, rest) = id.split_once('-').unwrap();
        copy = copy.replace(id, &format!("{:08x}-{rest}", rng.u32(..)));
    }
    copy.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn edit(entries: &mut Vec<Value>, at: usize, rng: &mut Rng) -> &'static str {
    let entry = &mut entries[at];
    let amount = rng.choice([1, 20, 50, 51, 100, 101, 900]).unwrap();
    match (kind(entry), rng.u8(..6)) {
        ("decision", 0 | 1) => {
            flip_to_allow(entry);
            let asked = record(entry)["action"]["args"]["amount"].to_string();
            let charge = json!({ "amount": asked, "key": entry["identity_key"], "max": "200", "rule": "total" });
            record(entry)["effects"] = json!({ "charges": [charge] });
            while entries
                .get(at + 1)
                .is_some_and(|it| ["follower", "halt"].contains(&kind(it)))
            {
                entries.remove(at + 1);
            }
            "allow"
        }
        ("decision", 2 | 3) => {
            record(entry)["action"]["args"]["amount"] = amount.into();
            let charge = record(entry).pointer_mut("/effects/charges/0/amount");
            if let Some(charge) = charge.filter(|_| rng.bool()) {
                *charge = amount.to_string().into();
            }
            "change the amount"
        }
        (_, 4) => {
            entry["timestamp"] = json!(entry["timestamp"].as_f64().unwrap() + 7200.0);
            "delay"
        }
        (_, 5) => {
            entry["identity_key"] = if entry["identity_key"] == "ann" {
                "bob"
            } else {
                "ann"
            }
            .into();
            "change the agent"
        }
        _ => {
            // The signature keeps to its place, and no longer fits.
            let (old, new) = rng
                .choice([
                    ("\"dana\"", "\"eli\""),
                    ("\"eli\"", "\"dana\""),
                    ("200", "900"),
                    ("true", "false"),
                ])
                .unwrap();
            let payload = entry["payload"].to_string();
            let changed = serde_json::from_str(&payload.replace(old, new));
            entry["payload"] = changed.unwrap();
            "change a word"
        }
    }
}
