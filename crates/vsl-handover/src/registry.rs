//! Whose key is whose.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_cstl::{Quoted, VerifyingKey, parse_key, to_hex};
use vsl_proof::PublicKey;

use crate::anchor::Anchor;
use crate::envelope::Envelope;
use crate::table::{Numbered, Table, key};
use crate::{Inadmissible, REGISTER, REVOKE};

const DEFAULT_TRUST: f64 = 0.5;

/// A registered agent. All but the key is its own claim, and grants it nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agent {
    /// Its name, as the governor knows it too.
    pub name: String,
    /// The `encoder` of its registration.
    pub version: String,
    /// What it says that it can do.
    pub capabilities: Vec<String>,
    /// How far it says that it can be trusted, from 0 to 1.
    pub trust_score: f64,
    /// Its Ed25519 key, in hex.
    pub public_key: String,
}

impl Agent {
    pub(crate) fn of(registration: &Envelope) -> Result<Self, Inadmissible> {
        let message = &registration.message;
        let trust = message.intent.get("trust_score");
        let trust = trust.map_or(Ok(DEFAULT_TRUST), str::parse).ok();
        let Some(trust_score) = trust.filter(|trust| (0.0..=1.0).contains(trust)) else {
            let detail = "`trust_score` is not a number from 0 to 1";
            return Err(registration.unproven("invalid_trust_score", detail));
        };
        let key = registration.signer.map(|key| to_hex(key.as_bytes()));
        Ok(Self {
            name: registration.sender().to_owned(),
            version: message.meta.get("encoder").unwrap_or_default().to_owned(),
            capabilities: registration
                .capabilities()
                .into_iter()
                .map(Into::into)
                .collect(),
            trust_score,
            public_key: key.unwrap_or_default(),
        })
    }
}

/// Checks that the message is its sender's, and has not had its effect already.
pub(crate) fn authenticate(
    envelope: &Envelope,
    table: &impl Table,
    members: &BTreeMap<String, String>,
) -> Result<(), Inadmissible> {
    let agent: Option<Agent> = table.read(&key("agent", &[envelope.sender()]));
    let registered = agent.and_then(|agent| parse_key(&agent.public_key));
    let anchor = |hash: &str| table.read::<Anchor>(&key("message", &[hash]));
    let seen = key("seen", &[&envelope.id]);
    let is_spent = match envelope.tool() {
        // A revocation names one delivery, so it cannot be replayed against a later one.
        REVOKE => anchor(envelope.field("target_hash"))
            .is_none_or(|anchor| anchor.decision != envelope.field("target_decision")),
        _ => match table.read::<Numbered>(&seen) {
            Some((_, hash)) => anchor(&hash).is_some(),
            None => table.row(&seen).is_some(),
        },
    };
    match envelope.tool() {
        REGISTER => check_claim(envelope, registered)?,
        REVOKE => check_member(envelope, members)?,
        _ => check_key(envelope, registered)?,
    }
    if is_spent {
        let detail = match envelope.tool() {
            REVOKE => "the delivery that this revokes does not stand",
            _ => {
                "this message was accepted before: to say it again, sign it with a new `nonce` field"
            }
        };
        return Err(envelope.unproven("replayed", detail));
    }
    Ok(())
}

fn check_key(envelope: &Envelope, registered: Option<VerifyingKey>) -> Result<(), Inadmissible> {
    let (reason, fault) = match (registered, envelope.signer) {
        (Some(key), Some(signer)) if key == signer => return Ok(()),
        (Some(_), Some(_)) => ("public_key_mismatch", "is registered with another key"),
        (Some(_), None) => (
            "missing_signature_for_registered_agent",
            "did not sign this",
        ),
        (None, _) => (
            "sender_not_registered",
            "must register, and sign what it sends",
        ),
    };
    Err(envelope.unproven(
        reason,
        format_args!("{} {fault}", Quoted(envelope.sender())),
    ))
}

fn check_claim(envelope: &Envelope, registered: Option<VerifyingKey>) -> Result<(), Inadmissible> {
    let old = registered.filter(|old| Some(*old) != envelope.signer);
    let (reason, detail) = if envelope.field("name").is_empty() {
        (
            "missing_name_or_public_key",
            "a registration gives a `name`",
        )
    } else if envelope.signer.is_none() || envelope.field("name") != envelope.sender() {
        (
            "self_signature_required",
            "an agent sends and signs its own registration",
        )
    } else if old.is_some() && envelope.field("rotation_signature").is_empty() {
        (
            "rotation_proof_required",
            "the name has another key, which must sign this too",
        )
    } else if old.is_some_and(|old| !envelope.message.is_rotation_from(&old)) {
        (
            "rotation_proof_invalid",
            "the name's present key did not make the `rotation_signature`",
        )
    } else {
        return Agent::of(envelope).map(drop);
    };
    Err(envelope.unproven(reason, detail))
}

/// Checks that a member signed it. Anyone can register a member's name, so the key must match.
pub(crate) fn check_member(
    envelope: &Envelope,
    members: &BTreeMap<String, String>,
) -> Result<(), Inadmissible> {
    let key = members.get(envelope.sender());
    let key = key.and_then(|key| key.parse::<PublicKey>().ok());
    if key.is_some_and(|key| Some(*key.as_ed25519()) == envelope.signer) {
        return Ok(());
    }
    let sender = Quoted(envelope.sender());
    let detail = format_args!("the authority has no member {sender} with the key that signed this");
    Err(envelope.unproven("not_authorized", detail))
}
