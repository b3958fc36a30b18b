//! What an erasure leaves of a message's rows.
//!
//! | Row | Once erased |
//! |---|---|
//! | `claim[...]` | `blind[...]`, with twins for its subject and object; see [`conflicts`](crate::conflicts) |
//! | `revocable[hash]` | lists those keys |
//! | `said[hash]`, `revoked[sender][hash]` | a twin for each mark |
//! | `message[hash]` | says that it is erased, and loses the words of its conflicts |
//! | `agent[name]` | loses its version and capabilities |
//!
//! The other rows hold only hashes, numbers and the names of agents.

use std::collections::HashMap;

use serde_json::json;
use vsl_governor::extension::Erasing;

use crate::Agent;
use crate::anchor::Anchor;
use crate::conflicts::blind_key;
use crate::revoked::blind_mark;

pub(crate) fn erase(erasing: &mut Erasing<'_>) {
    let twin = |word: &str| erasing.twin(word);
    let claims = erasing.rows().enumerate();
    let claims: HashMap<_, _> = claims
        .filter_map(|(place, (key, _))| Some((key, blind_key(key, place, twin)?)))
        .collect();
    let respelt = |key: &str| claims.get(key).map_or(key, String::as_str).to_owned();
    let blind = |key: &str, value: &str| match key.split('[').next() {
        Some("revocable") => value.lines().map(respelt).collect::<Vec<_>>().join("\n"),
        Some("said" | "revoked") => {
            let marks = value.split(' ').map(|mark| blind_mark(mark, twin));
            marks.collect::<Vec<_>>().join(" ")
        }
        Some("message") => anchor(value).unwrap_or_default(),
        Some("agent") => agent(value).unwrap_or_default(),
        _ => value.to_owned(),
    };
    let rows = erasing.rows();
    let rows = rows.map(|(key, value)| (respelt(key), value.map(|it| blind(key, it))));
    erasing.replace(rows.collect::<Vec<_>>());
}

fn anchor(json: &str) -> Option<String> {
    let mut anchor: Anchor = serde_json::from_str(json).ok()?;
    anchor.is_erased = true;
    anchor.conflicts.forget_words();
    Some(json!(anchor).to_string())
}

fn agent(json: &str) -> Option<String> {
    let mut agent: Agent = serde_json::from_str(json).ok()?;
    (agent.version, agent.capabilities) = Default::default();
    Some(json!(agent).to_string())
}
