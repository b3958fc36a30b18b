//! Takes messages in.

mod council;
mod emergence;
mod inbox;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use vsl_cstl::{Message, digest};
use vsl_governor::status::Escalation;
use vsl_governor::{Action, Decision, Governor, Outcome, Value, standing_run};

pub use self::council::{Accuracy, Council};
pub use self::emergence::Stance;
pub use self::inbox::Delivery;
use crate::anchor::Anchor;
use crate::envelope::{Envelope, REVOCATION};
use crate::registry::authenticate;
use crate::table::{Numbered, Table as _, key};
use crate::{EXTENSION, Error, HANDOVER, Inadmissible, REGISTER, REVOKE, SERVER, UNVERIFIED};

const TOOLS: [&str; 3] = [REGISTER, REVOKE, HANDOVER];

/// How long to wait before submitting again a message that was approved and then denied.
const RETRY_AFTER: Duration = Duration::from_mins(1);

/// Where agents hand messages in and fetch them. It decides nothing: the governor does, which
/// must have the extension [`Cstl`](crate::Cstl). Its calls block.
#[derive(Debug)]
pub struct Desk {
    governor: Governor,
    council: Mutex<Council>,
    /// When each approval was last tried. Forgetting that changes no verdict.
    tried: Mutex<HashMap<String, Instant>>,
}

/// What became of a message.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Submission {
    /// The decision: an allow took effect, and an escalation waits for the council.
    #[serde(flatten)]
    pub decision: Decision,
    /// The message's canonical hash, unless it was refused.
    pub hash: Option<String>,
    /// Why it was denied under [`UNVERIFIED`], not judged as its sender's.
    pub refusal: Option<Inadmissible>,
}

impl Desk {
    /// A desk on `governor`. `council` must read the same ledger.
    pub fn new(governor: Governor, council: Council) -> Self {
        Self {
            governor,
            council: Mutex::new(council),
            tried: Mutex::default(),
        }
    }

    /// Puts a registration, a handover or a revocation to the governor.
    pub fn submit(&self, text: impl AsRef<[u8]>) -> Result<Submission, Error> {
        let text = text.as_ref();
        match Envelope::open(text) {
            Ok(envelope) => self.submit_opened(&envelope),
            Err(refusal) => Ok(self.refuse(&digest(text), None, refusal)),
        }
    }

    /// Submits again each message that the council has approved, which delivers it. Submitting and
    /// fetching do this first.
    pub fn release(&self) -> Result<Vec<Submission>, Error> {
        self.tried.lock().clear();
        self.release_except(None)
    }

    /// The message with which the member `by` revokes the delivery of `hash`, once they sign it.
    pub fn revocation(&self, hash: &str, by: &str) -> Result<Message, Error> {
        let mut message = Message::new(REVOCATION, by, SERVER);
        message.intent.set("target_hash", hash);
        message
            .intent
            .set("target_decision", self.anchor(hash)?.decision);
        Ok(message)
    }

    pub(crate) fn submit_opened(&self, envelope: &Envelope) -> Result<Submission, Error> {
        if let Some(refusal) = self.check_sender(envelope)? {
            return Ok(self.refuse(&envelope.digest(), Some(envelope.sender()), refusal));
        }
        // If it was approved, submit the exact text that the council saw: the approval covers only
        // that.
        let approved = self.governor.approved(envelope.tool())?;
        let action = match approved.iter().find(|it| id_of(it) == Some(&envelope.id)) {
            Some(request) => action_of(request),
            None => envelope.call(envelope.tool()).with_args(envelope.args()),
        };
        Ok(self.decide(action))
    }

    /// Checks whose message it is before any rule sees it. Otherwise a stranger could send one
    /// that halts the agent that it names.
    pub(crate) fn check_sender(&self, envelope: &Envelope) -> Result<Option<Inadmissible>, Error> {
        self.release_except(Some(&envelope.id))?;
        let seen = key("seen", &[&envelope.id]);
        let mut table = self.recall(&seen)?;
        let last: Option<Numbered> = table.read(&seen);
        let hash = (last.as_ref()).map_or(envelope.field("target_hash"), |(_, hash)| hash);
        let message = key("message", &[hash]);
        table.extend(self.recall(&message)?);
        table.extend(self.recall(&key("agent", &[envelope.sender()]))?);
        let members = match envelope.tool() {
            REVOKE => self.governor.members()?,
            _ => BTreeMap::new(),
        };
        Ok(authenticate(envelope, &table, &members).err())
    }

    /// Records a denial that keeps only a digest of the text, so that a stranger adds little.
    pub(crate) fn refuse(
        &self,
        digest: &str,
        claimed: Option<&str>,
        refusal: Inadmissible,
    ) -> Submission {
        let reason = refusal.reason().split(';').next();
        let args = json!({ "refused": reason, "digest": digest, "claimed_sender": claimed });
        Submission {
            refusal: Some(refusal),
            ..self.decide(Action::new(UNVERIFIED, HANDOVER).with_args(args))
        }
    }

    pub(crate) fn governor(&self) -> &Governor {
        &self.governor
    }

    pub(crate) fn recall(&self, prefix: &str) -> Result<BTreeMap<String, String>, Error> {
        Ok(self
            .governor
            .recall(EXTENSION, prefix)?
            .into_iter()
            .collect())
    }

    pub(crate) fn anchor(&self, hash: &str) -> Result<Anchor, Error> {
        let key = key("message", &[hash]);
        let anchor = self.recall(&key)?.read(&key);
        anchor.ok_or_else(|| Error::Unknown(hash.to_owned()))
    }

    fn release_except(&self, id: Option<&str>) -> Result<Vec<Submission>, Error> {
        // Held throughout, so that two threads do not submit one message.
        let mut tried = self.tried.lock();
        tried.retain(|_, when| when.elapsed() < RETRY_AFTER);
        let mut released = Vec::new();
        for tool in TOOLS {
            for request in self.governor.approved(tool)? {
                if id_of(&request) != id && !tried.contains_key(&request.approval_id) {
                    released.push(self.decide(action_of(&request)));
                    tried.insert(request.approval_id, Instant::now());
                }
            }
        }
        Ok(released)
    }

    fn decide(&self, action: Action) -> Submission {
        let hash = action
            .args()
            .get("hash")
            .and_then(Value::as_str)
            .map(Into::into);
        let decision = match self.governor.decide_blocking(action) {
            Ok(permit) => {
                let decision = permit.decision().clone();
                // The allow itself delivered the message: that stands if this cannot be recorded.
                let _ = permit.report_blocking(Outcome::success());
                decision
            }
            Err(decision) => decision,
        };
        Submission {
            decision,
            hash,
            refusal: None,
        }
    }
}

/// The id of the message that `request` is about.
fn id_of(request: &Escalation) -> Option<&str> {
    request.args.get("id")?.as_str()
}

fn action_of(request: &Escalation) -> Action {
    let action = Action::new(&request.agent, &request.tool)
        .with_args(request.args.clone())
        .with_context(request.context.clone());
    if request.run == standing_run(&request.agent) {
        action
    } else {
        action.in_run(&request.run)
    }
}
