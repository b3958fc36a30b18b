//! A message that is valid in strict mode, and the action that it stands for.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use vsl_cstl::{Diagnostic, Message, Mode, Quoted, Record, VerifyingKey, check, digest};
use vsl_governor::Action;

use crate::{HANDOVER, Inadmissible, REGISTER, REVOKE, SERVER, UNVERIFIED};

pub(crate) const REGISTRATION: &str = "agent_register";
pub(crate) const REVOCATION: &str = "revoke_anchor";

/// Kept small, because anyone can get a registration held for approval, which stores it whole.
const MAX_REGISTRATION_BYTES: usize = 4 << 10;

#[derive(Clone)]
pub(crate) struct Envelope {
    text: String,
    pub(crate) message: Message,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The key that signed it. Whether that is the sender's has not been checked.
    pub(crate) signer: Option<VerifyingKey>,
    pub(crate) hash: String,
    /// The digest of the signing bytes, which no relay can change.
    pub(crate) id: String,
}

impl Envelope {
    pub(crate) fn open(text: &[u8]) -> Result<Self, Inadmissible> {
        let report = check(text, Mode::Strict);
        let Some(message) = report.message().filter(|_| report.is_valid()) else {
            let unproven = unproven(report.message());
            return Err(Inadmissible::of(
                report.rejected_at(),
                report.errors(),
                unproven,
            ));
        };
        let envelope = Self {
            text: String::from_utf8_lossy(text).into_owned(),
            warnings: report.warnings().to_vec(),
            signer: report.signer().copied(),
            hash: message.canonical_hash(),
            id: digest(message.signing_bytes()),
            message: message.clone(),
        };
        envelope.check_intent()?;
        envelope.check_prohibitions().map(|()| envelope)
    }

    /// A field of `INTENT_PAYLOAD`; empty if it is absent.
    pub(crate) fn field(&self, key: &str) -> &str {
        self.message.intent.get(key).unwrap_or_default()
    }

    pub(crate) fn sender(&self) -> &str {
        self.field("sender")
    }

    /// The digest of the whole text, unsigned parts and all.
    pub(crate) fn digest(&self) -> String {
        digest(&self.text)
    }

    pub(crate) fn tool(&self) -> &'static str {
        match self.field("purpose") {
            REGISTRATION => REGISTER,
            REVOCATION => REVOKE,
            _ => HANDOVER,
        }
    }

    pub(crate) fn run(&self) -> Option<&str> {
        let run = self.message.intent.get("run");
        run.filter(|_| self.tool() == HANDOVER)
    }

    /// Whether it only asks the server something, so that there is nothing to deliver.
    pub(crate) fn is_request(&self) -> bool {
        matches!(self.field("purpose"), "action_request" | "detect_emergence")
            && self.field("receiver") == SERVER
            && self.message.relations.is_empty()
    }

    /// A call of `tool` by the sender, in the message's run.
    pub(crate) fn call(&self, tool: &str) -> Action {
        let action = Action::new(self.sender(), tool);
        match self.run() {
            Some(run) => action.in_run(run),
            None => action,
        }
    }

    /// What the policy's rules read, and the ledger keeps.
    pub(crate) fn args(&self) -> vsl_governor::Value {
        let Message { meta, intent, .. } = &self.message;
        // A signature does not fix the relations' order, so no rule may depend on it.
        let mut relations: Vec<_> = self.message.relations.iter().collect();
        relations.sort_by(|one, other| one.fields().cmp(other.fields()));
        let args = json!({
            "text": self.text,
            "digest": self.digest(),
            "hash": self.hash,
            "id": self.id,
            "sealed": self.message.is_sealed(),
            "sender": self.sender(),
            "receiver": self.field("receiver"),
            "purpose": self.field("purpose"),
            "domain": meta.get("DOMAIN").or(intent.get("domain")).unwrap_or("general"),
            "confidence": intent.sigma().or(meta.sigma()),
            "capabilities": self.capabilities(),
            "relations": relations.into_iter().map(relation).collect::<Vec<_>>(),
            "forbids": self.prohibitions().map(|(_, tool)| tool).collect::<BTreeSet<_>>(),
            "target": self.field("target_hash"),
        });
        args.into()
    }

    pub(crate) fn capabilities(&self) -> BTreeSet<&str> {
        let listed = self.field("capabilities").split(';').map(str::trim);
        listed.filter(|it| !it.is_empty()).collect()
    }

    pub(crate) fn unproven(&self, reason: &str, detail: impl std::fmt::Display) -> Inadmissible {
        Inadmissible::new(unproven(Some(&self.message)), reason, detail)
    }

    fn check_intent(&self) -> Result<(), Inadmissible> {
        if self.field("purpose") == "council_decision" {
            let advice = "a CSTL vote has no nonce, and the ledger could not check it: \
                          vote with `vsl approve` or `vsl reject`, and revoke with `vsl cstl revoke`";
            return Err(Inadmissible::new(
                "council_decision_rejected",
                "not_supported",
                advice,
            ));
        }
        if [SERVER, UNVERIFIED].contains(&self.sender()) {
            let detail = format_args!("the name {} is reserved", Quoted(self.sender()));
            return Err(Inadmissible::invalid("invalid_name", detail));
        }
        if self.tool() == REGISTER && self.text.len() > MAX_REGISTRATION_BYTES {
            let limit = MAX_REGISTRATION_BYTES >> 10;
            let detail = format_args!("a registration is limited to {limit} KiB");
            return Err(self.unproven("payload_too_large", detail));
        }
        if let Some(run) = self.run().filter(|run| run.contains('=')) {
            let detail = format_args!("a comma is missing in the run {}", Quoted(run));
            return Err(Inadmissible::invalid("invalid_name", detail));
        }
        let named = self.call(self.tool()).check();
        named.map_err(|why| Inadmissible::invalid("invalid_name", why))?;
        let receiver = Action::new(self.field("receiver"), HANDOVER).check();
        receiver.map_err(|why| {
            Inadmissible::invalid("invalid_name", format_args!("the receiver: {why}"))
        })?;
        // This field is hashed but not signed, so a relay could add it to change the message's
        // hash.
        if self.tool() != REGISTER && self.message.intent.get("rotation_signature").is_some() {
            let detail = "only a registration has a `rotation_signature`";
            return Err(Inadmissible::invalid("stray_rotation_signature", detail));
        }
        Ok(())
    }
}

/// The `purpose` of the reply to a message that does not prove its sender.
fn unproven(message: Option<&Message>) -> &'static str {
    match message.and_then(|message| message.intent.get("purpose")) {
        Some(REGISTRATION) => "agent_register_rejected",
        _ => "signature_rejected",
    }
}

/// The common fields are always there, since a rule that reads an absent one denies.
fn relation(relation: &Record) -> Value {
    let blanks = [("subject", ""), ("object", ""), ("modality", "")];
    let fields = blanks.into_iter().chain(relation.fields());
    let mut fields: Map<_, _> = fields
        .map(|(key, it)| (key.to_owned(), it.into()))
        .collect();
    fields.insert("sigma".to_owned(), relation.sigma().into());
    fields.into()
}
