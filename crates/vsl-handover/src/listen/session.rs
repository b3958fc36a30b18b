//! Answers the messages of one connection.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use uuid::Uuid;
use vsl_cstl::{MAX_BYTES, SigningKey, digest};
use vsl_governor::Verdict;

use super::authorise::authorise;
use super::reply::Reply;
use crate::conflicts::{Assertions, ConflictSearch};
use crate::envelope::Envelope;
use crate::registry::check_member;
use crate::{Cstl, Desk, Error, Inadmissible, REGISTER, REVOKE, Submission};

/// How many solo messages one request may compare.
const MAX_SOLO: usize = 32;

pub(super) struct Session<'a> {
    desk: &'a Desk,
    key: Option<&'a SigningKey>,
    /// What the next fetch must sign. It is good once, and on no other connection.
    challenge: Uuid,
}

impl<'a> Session<'a> {
    pub(super) fn new(desk: &'a Desk, key: Option<&'a SigningKey>) -> Self {
        Self {
            desk,
            key,
            challenge: Uuid::new_v4(),
        }
    }

    pub(super) fn answer(&mut self, text: &[u8]) -> Reply {
        let reply = match Envelope::open(text) {
            Ok(envelope) if envelope.field("purpose") == "fetch" => self.fetch(&envelope),
            Ok(envelope) => self.submit(&envelope),
            Err(refusal) => Ok(self.refuse(&digest(text), None, refusal)),
        };
        reply.unwrap_or_else(|error| match error {
            Error::Unknown(_) => Reply::failure("unknown_hash", error),
            Error::Erased(_) => Reply::failure("erased", error),
            _ => Reply::failure("server_error", error),
        })
    }

    fn refuse(&self, digest: &str, claimed: Option<&str>, refusal: Inadmissible) -> Reply {
        let reply = Reply::refusal(&refusal);
        drop(self.desk.refuse(digest, claimed, refusal));
        reply
    }

    /// Requests are handed over to the server like any message, so none can be replayed.
    fn submit(&self, envelope: &Envelope) -> Result<Reply, Error> {
        let Submission {
            decision, refusal, ..
        } = self.desk.submit_opened(envelope)?;
        if let Some(refusal) = refusal {
            return Ok(Reply::refusal(&refusal));
        }
        let purpose = envelope.field("purpose");
        if purpose == "action_request" {
            return authorise(self.desk, envelope, decision, self.key);
        }
        let reply = match (envelope.tool(), decision.verdict()) {
            (REGISTER, Verdict::Allow) => {
                Reply::processed("agent_register_ack").with("name", envelope.sender())
            }
            (REGISTER, _) => {
                Reply::error("agent_register_rejected").with("reason", decision.verdict())
            }
            (REVOKE, Verdict::Allow) => Reply::processed("revoke_anchor_ack"),
            (REVOKE, _) | (_, Verdict::Deny | Verdict::Halt) => {
                Reply::failure("handover_rejected", decision.reason())
            }
            (_, Verdict::Allow) if purpose == "detect_emergence" => self.emergence(envelope)?,
            (_, verdict) => self.acknowledge(envelope, verdict == Verdict::Allow)?,
        };
        Ok(reply.governance(envelope.sender(), &decision))
    }

    fn acknowledge(&self, envelope: &Envelope, is_delivered: bool) -> Result<Reply, Error> {
        let anchor = is_delivered
            .then(|| self.desk.anchor(&envelope.hash))
            .transpose()?;
        let conflicts = if let Some(anchor) = &anchor {
            anchor.conflicts.clone()
        } else {
            let held = envelope.clone();
            self.desk.governor().consult(Cstl, move |table| {
                let found = Assertions::of(&held).compare(table, ConflictSearch::default());
                found.conflicts
            })?
        };
        let mut reply = Reply::processed("acknowledgement")
            .with("handover", if is_delivered { "delivered" } else { "held" })
            .block("RELATION")
            .with("type", "received")
            .with("subject", envelope.field("purpose"))
            .with("status", "valid");
        for relation in &envelope.message.relations {
            reply = (reply.block("VERIFICATION"))
                .with("subject", relation.subject())
                .with("predicate", relation.operator())
                .with("object", relation.object())
                .with("verified", "unchallenged_unproven")
                .with("source", "none");
        }
        reply = (reply.block("CONSISTENCY"))
            .with("consistent", conflicts.is_empty())
            .with("contradictions", conflicts.contradictions)
            .with("cycles", conflicts.cycles)
            .with("sigma", conflicts.sigma());
        if conflicts.obligations > 0 {
            reply = (reply.block("DEONTIC_AUDIT"))
                .with("consistent", false)
                .with("violations", conflicts.obligations);
        }
        for warning in &envelope.warnings {
            reply = reply.block("SEMANTIC_WARNING").with("detail", warning);
        }
        Ok(reply.audit(&envelope.hash, anchor.as_ref()))
    }

    fn emergence(&self, envelope: &Envelope) -> Result<Reply, Error> {
        let named = envelope.field("solo_hashes").split(';');
        // The agent is whoever signed the message, whatever the request calls it.
        let named = named.filter_map(|solo| Some(solo.split_once(':')?.1.trim()));
        let named: Vec<_> = named.collect();
        if named.len() > MAX_SOLO {
            let detail = format_args!("the limit is {MAX_SOLO} solo messages");
            return Ok(Reply::failure("too_many_hashes", detail));
        }
        let is_member = check_member(envelope, &self.desk.governor().members()?).is_ok();
        // Treat other agents' messages as unknown, so as not to reveal that they exist.
        let may_read = |hash: &str| match self.desk.anchor(hash) {
            Ok(it) => Ok(is_member || [&*it.sender, &*it.receiver].contains(&envelope.sender())),
            Err(Error::Unknown(_)) => Ok(false),
            Err(error) => Err(error),
        };
        let (joint, mut solo) = (envelope.field("trio_hash"), Vec::new());
        if !may_read(joint)? {
            return Err(Error::Unknown(joint.to_owned()));
        }
        for hash in named {
            solo.extend(may_read(hash)?.then_some(hash));
        }
        let positions = self.desk.emergence(joint, &solo)?;
        let reply = Reply::processed("emergence_result");
        Ok(positions.iter().fold(reply, |reply, position| {
            (reply.block("EMERGENCE_REPORT"))
                .with("agent", &position.agent)
                .with("revised", position.revised)
                .with("solo", &position.solo)
                .with("trio", &position.joint)
                .with("delta_sigma", format_args!("{:.2}", position.delta_sigma))
                .with("signed", position.signed)
        }))
    }

    fn fetch(&mut self, envelope: &Envelope) -> Result<Reply, Error> {
        let is_fresh = envelope.field("challenge") == self.challenge.to_string();
        self.challenge = Uuid::new_v4();
        if !is_fresh {
            return Ok(Reply::processed("fetch_challenge").with("challenge", self.challenge));
        }
        if let Some(refusal) = self.desk.check_sender(envelope)? {
            return Ok(self.refuse(&envelope.digest(), Some(envelope.sender()), refusal));
        }
        let Ok(from) = envelope
            .message
            .intent
            .get("from")
            .map_or(Ok(0), str::parse)
        else {
            return Ok(Reply::failure(
                "fetch_rejected",
                "`from` is not a whole number",
            ));
        };
        let mut reply = Reply::processed("fetch_result").with("challenge", self.challenge);
        for delivery in self.desk.fetch(envelope.sender(), from)? {
            let delivery = delivery?;
            if reply.len() > MAX_BYTES {
                return Ok(reply.block("MORE").with("from", delivery.seq));
            }
            reply = (reply.block("DELIVERY"))
                .with("seq", delivery.seq)
                .with("hash", delivery.hash)
                .with("digest", delivery.digest)
                .with("sender", delivery.sender)
                .with_any("run", delivery.run)
                .with("sealed", delivery.sealed)
                .with("decision_id", delivery.decision_id)
                .with("conflicts", delivery.conflicts.details.join("; "))
                .with("voters", delivery.voters.join(";"))
                .with("text", BASE64_STANDARD_NO_PAD.encode(delivery.text));
        }
        Ok(reply)
    }
}
