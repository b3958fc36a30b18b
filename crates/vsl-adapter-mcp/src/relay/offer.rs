//! Offers a held call's link to a client that has declared URL elicitation.
//!
//! The client's answer comes from a program and proves nothing, so it is never read. Nothing of the
//! exchange reaches the server.

use std::collections::HashSet;

use serde_json::{Value as Json, json};
use vsl_front::denial::explain;
use vsl_governor::{Decision, Value};

use super::Relay;
use super::ask::Proposal;
use super::call::Subject;
use super::denial::META_KEY;
use crate::wire::{CAPABILITIES_KEY, Id, Message, method, reply};

pub(super) struct Offers {
    /// What the proxy's own ids, inputs and states start with. No server can foresee it.
    mark: String,
    count: u64,
    /// What a client of the old era said in its handshake.
    takes_links: bool,
    unanswered: HashSet<Id>,
}

impl Offers {
    pub(super) fn new() -> Self {
        Self {
            mark: format!("vsl-{}", uuid::Uuid::new_v4()),
            count: 0,
            takes_links: false,
            unanswered: HashSet::new(),
        }
    }

    pub(super) fn hear_handshake(&mut self, initialize: &Message) {
        self.takes_links = declares_links(initialize.at(&["params", "capabilities"]));
    }

    /// Whether the response with this id answers an offer, however late.
    pub(super) fn take_response(&mut self, id: &Id) -> bool {
        self.unanswered.remove(id);
        matches!(id, Id::Text(text) if text.starts_with(&self.mark))
    }

    /// Takes out of a call what answers an offer, and returns whether there was any.
    pub(super) fn take_input(&self, call: &mut Message) -> Result<bool, String> {
        let (state, inputs) = (["params", "requestState"], ["params", "inputResponses"]);
        let input = ["params", "inputResponses", &self.mark];
        let has_state = call.text_at(&state) == Some(&self.mark);
        if !has_state && call.at(&input).is_none() {
            return Ok(false);
        }
        if has_state {
            call.edit(&state, |_| None);
            call.edit(&inputs, |_| None);
        } else {
            call.edit(&input, |_| None);
        }
        call.reread().map(|()| true)
    }

    fn fresh_id(&mut self) -> String {
        self.count += 1;
        format!("{}-{}", self.mark, self.count)
    }
}

impl Relay<'_> {
    /// The offer, where it takes the place of the call's answer: the client then calls again.
    pub(super) fn offer_as_answer(
        &mut self,
        proposal: &Proposal,
        escalation: &Decision,
        may_wait: bool,
    ) -> Option<Message> {
        let Proposal { id, request, .. } = proposal;
        if proposal.was_offered {
            return None;
        }
        if request.new_era_version().is_none() {
            let (_, offer) = (!may_wait).then(|| self.old_offer(escalation))??;
            let data = json!({ "elicitations": [offer], META_KEY: escalation });
            let text = explain(escalation);
            return Some(reply::error_with(
                Some(id),
                reply::URL_REQUIRED,
                &text,
                &data,
            ));
        }
        // Input that the call carries for the server would not come with it again.
        let may_ask = proposal.subject != Subject::Other
            && request.at(&["params", "inputResponses"]).is_none()
            && declares_links(request.at(&["params", "_meta", CAPABILITIES_KEY]));
        let offer = terms(
            escalation,
            &self.proxy.link(escalation).filter(|_| may_ask)?,
        );
        let mark = &self.offers.mark;
        let result = json!({
            "resultType": "input_required",
            "inputRequests": { mark: { "method": method::ELICIT, "params": offer } },
            "requestState": mark,
            "_meta": { META_KEY: escalation },
        });
        Some(reply::result(id, &result))
    }

    /// Sends the offer while the call stays open, which only the old era can.
    pub(super) fn offer_meanwhile(
        &mut self,
        proposal: &Proposal,
        escalation: &Decision,
    ) -> Option<Id> {
        let is_old_era = proposal.request.new_era_version().is_none();
        let (id, offer) = is_old_era.then(|| self.old_offer(escalation))??;
        self.peers
            .client
            .send(Message::request(&id, method::ELICIT, &offer));
        self.offers.unanswered.insert(id.clone());
        Some(id)
    }

    /// Lets the client put away its question, or its notice that the link is open.
    pub(super) fn withdraw_offer(&mut self, id: &Id) {
        let message = if self.offers.unanswered.remove(id) {
            Message::cancellation(id)
        } else {
            Message::notification_with(method::ELICITED, &json!({ "elicitationId": id }))
        };
        self.peers.client.send(message);
    }

    fn old_offer(&mut self, escalation: &Decision) -> Option<(Id, Json)> {
        let link = self
            .proxy
            .link(escalation)
            .filter(|_| self.offers.takes_links)?;
        let (id, mut offer) = (self.offers.fresh_id(), terms(escalation, &link));
        (offer.as_object_mut()?).insert("elicitationId".to_owned(), id.clone().into());
        Some((Id::Text(id.into()), offer))
    }
}

/// An empty `elicitation` means forms only.
fn declares_links(capabilities: Option<&Value>) -> bool {
    let url = capabilities.and_then(|it| it.get("elicitation")?.get("url"));
    matches!(url, Some(Value::Object(_)))
}

fn terms(escalation: &Decision, link: &str) -> Json {
    let (rule, reason) = (escalation.rule().unwrap_or_default(), escalation.reason());
    let message = format!(
        "VSL holds this call for approval ({rule}: {reason}). Open the request to answer it, or pass \
         the link to someone who may. Accepting here approves nothing."
    );
    json!({ "mode": "url", "message": message, "url": link })
}
