//! The governor's extension.

use std::collections::BTreeSet;

use serde_json::json;
use vsl_cstl::Quoted;
use vsl_governor::extension::{Erasing, Extension, Hearing, Ruling};
use vsl_governor::{Value, standing_run};

use crate::anchor::Anchor;
use crate::conflicts::{Assertions, ConflictSearch};
use crate::envelope::Envelope;
use crate::registry::authenticate;
use crate::share::{Changes, RoomNeeded};
use crate::table::{HEAD, Numbered, Table as _, key, padded};
use crate::{Agent, EXTENSION, REGISTER, REVOKE, ROOT, SERVER, erased, revoked};

/// Judges [`REGISTER`], [`HANDOVER`](crate::HANDOVER) and [`REVOKE`]. Give it to every governor
/// that takes messages, and to every reader that replays them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cstl;

impl Extension for Cstl {
    fn name(&self) -> &str {
        EXTENSION
    }

    fn version(&self) -> u32 {
        1
    }

    fn judge(&self, hearing: &Hearing<'_>) -> Ruling {
        let ruling = admit(hearing).and_then(|envelope| match envelope.tool() {
            REGISTER => register(&envelope, hearing),
            REVOKE => revoke(&envelope, hearing),
            _ if envelope.is_request() => accept_request(&envelope, hearing),
            _ => deliver(&envelope, hearing),
        });
        ruling.unwrap_or_else(Ruling::deny)
    }

    fn erase(&self, rows: &mut Erasing<'_>) {
        erased::erase(rows);
    }
}

/// Anyone can submit these tools, so every argument is derived again from the signed text.
fn admit(hearing: &Hearing<'_>) -> Result<Envelope, String> {
    let action = hearing.action();
    let text = action.args().get("text").and_then(Value::as_str);
    let text = text.ok_or("there is no signed message in `args.text`")?;
    let envelope = Envelope::open(text.as_bytes()).map_err(|refusal| refusal.to_string())?;
    authenticate(&envelope, hearing, hearing.members()).map_err(|refusal| refusal.to_string())?;
    let standing = standing_run(envelope.sender());
    let agreements = [
        ("agent", action.agent() == envelope.sender()),
        (
            "tool",
            action.tool() == envelope.tool() && action.server().is_empty(),
        ),
        ("run", hearing.run() == envelope.run().unwrap_or(&standing)),
        ("args", *action.args() == envelope.args()),
    ];
    match agreements.iter().find(|(_, agrees)| !agrees) {
        Some((part, _)) => Err(format!("the action and its message differ in `{part}`")),
        None => Ok(envelope),
    }
}

fn register(envelope: &Envelope, hearing: &Hearing<'_>) -> Result<Ruling, String> {
    let agent = Agent::of(envelope).map_err(|refusal| refusal.to_string())?;
    let row = key("agent", &[&agent.name]);
    let need = match hearing.read::<Agent>(&row) {
        Some(old) if old.public_key != agent.public_key => RoomNeeded::Rotation,
        _ => RoomNeeded::Ordinary,
    };
    let mut changes = Changes::default();
    changes.set(row, json!(agent).to_string());
    changes.set(key("seen", &[&envelope.id]), "");
    changes.charge(&agent.name, need, hearing, Ruling::allow(&envelope.id))
}

/// Accepts a request to the server. Only its id is kept, so that it cannot be replayed.
fn accept_request(envelope: &Envelope, hearing: &Hearing<'_>) -> Result<Ruling, String> {
    check_references(envelope, hearing)?;
    let (mut changes, ruling) = (Changes::default(), Ruling::allow(&envelope.id));
    changes.set(key("seen", &[&envelope.id]), "");
    changes.charge(envelope.sender(), RoomNeeded::Ordinary, hearing, ruling)
}

fn deliver(envelope: &Envelope, hearing: &Hearing<'_>) -> Result<Ruling, String> {
    let (hash, receiver) = (envelope.hash.as_str(), envelope.field("receiver"));
    if envelope.field("purpose") == "fetch" {
        return Err("a fetch is not a handover: send it to a listener".to_owned());
    }
    check_references(envelope, hearing)?;

    let (mut found, mut changes) = (ConflictSearch::default(), Changes::default());
    let seen = key("seen", &[&envelope.id]);
    // It was delivered before and revoked. Otherwise it would have been refused as a replay.
    if let Some((seq, _)) = hearing.read::<Numbered>(&seen) {
        let identity = ["revoked", &padded(seq)];
        found.add(&identity, "a member has revoked this message");
    }
    revoked::compare(envelope, hearing, &mut found, &mut changes);
    let claims = Assertions::of(envelope);
    let found = claims.compare(hearing.table(), found);
    let mut ruling = if found.conflicts.is_empty() {
        Ruling::allow(&envelope.id)
    } else {
        Ruling::hold(&envelope.id, found.question(), found.reason())
    };
    for (agent, tool) in envelope.prohibitions().collect::<BTreeSet<_>>() {
        ruling = ruling.forbid(agent, tool);
    }

    let head: Option<Numbered> = hearing.read(HEAD);
    let (seq, previous) = head.map_or((0, ROOT.to_owned()), |(seq, hash)| (seq + 1, hash));
    let mut revocable = Vec::new();
    for row in claims.rows(seq, hash) {
        revocable.extend((!row.outlives_revocation).then(|| row.key.clone()));
        changes.set(row.key, row.value);
    }
    if receiver != SERVER {
        let inbox = key("inbox", &[receiver, &padded(seq)]);
        changes.set(&inbox, hash);
        revocable.push(inbox);
    }
    let anchor = Anchor {
        decision: hearing.decision_id().to_owned(),
        seq,
        sender: envelope.sender().to_owned(),
        receiver: receiver.to_owned(),
        previous,
        conflicts: found.conflicts,
        is_erased: false,
    };
    let place = json!((seq, hash)).to_string();
    changes.set(seen, &place);
    changes.set(HEAD, place);
    changes.set(key("message", &[hash]), json!(anchor).to_string());
    changes.set(key("revocable", &[hash]), revocable.join("\n"));
    changes.charge(envelope.sender(), RoomNeeded::Ordinary, hearing, ruling)
}

/// The agents and the parent that a message names must exist.
fn check_references(envelope: &Envelope, hearing: &Hearing<'_>) -> Result<(), String> {
    let receiver = Some(envelope.field("receiver")).filter(|name| *name != SERVER);
    let bound = envelope.prohibitions().map(|(agent, _)| agent);
    let mut named = receiver.into_iter().chain(bound);
    if let Some(name) = named.find(|name| hearing.get(&key("agent", &[name])).is_none()) {
        return Err(format!(
            "the message is for {}, who is not registered",
            Quoted(name)
        ));
    }
    let parent = envelope.message.meta.get("PARENT_HASH").unwrap_or(ROOT);
    if parent != ROOT && hearing.get(&key("message", &[parent])).is_none() {
        return Err(format!(
            "the parent {} is no delivered message",
            Quoted(parent)
        ));
    }
    Ok(())
}

fn revoke(envelope: &Envelope, hearing: &Hearing<'_>) -> Result<Ruling, String> {
    let hash = envelope.field("target_hash");
    let (message, list) = (key("message", &[hash]), key("revocable", &[hash]));
    let anchor: Anchor = hearing.read(&message).ok_or("no such delivery stands")?;
    let mut changes = Changes::default();
    let rows = hearing.get(&list).unwrap_or_default().lines();
    for row in rows.chain([&*list, &*message]) {
        changes.remove(row);
    }
    revoked::remember(hash, &anchor.sender, hearing, &mut changes);
    let ruling = Ruling::allow(&envelope.id);
    changes.charge(&anchor.sender, RoomNeeded::Revocation, hearing, ruling)
}
