//! The progress of a held call. Each figure must be above the last, the server's later ones included,
//! so the wait counts as one step: the proxy's figures stay below 1, and the server's are raised by 1.

use serde_json::json;
use vsl_governor::Decision;

use crate::wire::{Id, Key, Message, method};

pub(super) struct Progress {
    token: Id,
    told: u32,
}

impl Progress {
    /// `None` unless `request` asks for progress.
    pub(super) fn of(request: &Message) -> Option<Self> {
        let token = Id::exact(request.at(&["params", "_meta", "progressToken"])?)?;
        Some(Self { token, told: 0 })
    }

    pub(super) fn token(&self) -> Key {
        self.token.key()
    }

    pub(super) fn next(&mut self, escalation: &Decision, link: Option<String>) -> Message {
        self.told = self.told.saturating_add(1);
        let id = escalation.approval_id().unwrap_or_default();
        let link = link.map(|link| format!(": {link}")).unwrap_or_default();
        let params = json!({
            "progressToken": self.token,
            "progress": 1.0 - 1.0 / f64::from(self.told),
            "message": format!("Waiting for a person to answer request {id}{link}"),
        });
        Message::notification_with(method::PROGRESS, &params)
    }
}

/// The token of a server's message, if that tells of progress.
pub(super) fn token_in(message: &Message) -> Option<Key> {
    let token = message.at(&["params", "progressToken"]);
    Some(Id::meant(token.filter(|_| message.method() == method::PROGRESS)?)?.key())
}

pub(super) fn count_the_wait(notification: &mut Message) {
    for figure in ["progress", "total"] {
        notification.edit(&["params", figure], |text| {
            let number = text?.parse().ok().filter(|it: &f64| it.is_finite());
            Some(number.map_or(text?.to_owned(), |it| (it + 1.0).to_string()))
        });
    }
}
