//! Waiting for a request's answer. The server only says when: the call is then sent again from here,
//! with its paths as they lead by then.

use std::time::Duration;

use serde::Deserialize;
use vsl_governor::Error;

use crate::Client;
use crate::exchange::Call;

/// How long the server is asked to hold each question. Proxies often hang up after a minute.
const PATIENCE: Duration = Duration::from_secs(45);
/// The least time between two questions.
const PAUSE: Duration = Duration::from_secs(1);

impl Client {
    pub(crate) async fn watch(&self, approval_id: &str) -> Result<(), Error> {
        if !(approval_id.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(self.unreadable("a request's id is of no known form"));
        }
        let seconds = PATIENCE.as_secs();
        let call = || Call::get(format!("decisions/{approval_id}/waiting?wait={seconds}"));
        while !self
            .long_poll(call(), (PATIENCE, PAUSE), is_settled)
            .await?
        {}
        Ok(())
    }
}

/// A reply that cannot be read has the call judged again, which is always safe.
fn is_settled(reply: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Standing {
        waiting: bool,
    }
    !serde_json::from_slice(reply).is_ok_and(|it: Standing| it.waiting)
}
