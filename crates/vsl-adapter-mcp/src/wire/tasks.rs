//! Keeps tasks out of the conversation.
//!
//! A task's result can be fetched again and again, pushed unasked, or fetched through another
//! connection. No proxy can tie all of those to one outcome, so neither side hears that the other
//! has tasks, and calls stay plain requests.

use super::{Message, lookalike, method};

pub(crate) const REFUSAL: &str =
    "tasks are not supported through VSL, which must record each result before it passes";

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// Whether `method` is a request or a notification about tasks.
pub(crate) fn concerns(method: &str) -> bool {
    let mut parts = method
        .split('/')
        .skip_while(|part| *part == "notifications");
    parts
        .next()
        .is_some_and(|part| lookalike::is_like(part, "tasks"))
}

/// Takes tasks out of the capabilities that a client's request states.
pub(crate) fn hide_in_request(request: &mut Message) {
    if request.method() == method::INITIALIZE {
        hide(request, &["params", "capabilities"]);
    }
    let key = "io.modelcontextprotocol/clientCapabilities";
    hide(request, &["params", "_meta", key]);
}

/// Takes tasks out of the capabilities that a server's answer states.
pub(crate) fn hide_in_answer(answer: &mut Message) {
    hide(answer, &["result", "capabilities"]);
}

fn hide(message: &mut Message, capabilities: &[&str]) {
    for place in [&["tasks"][..], &["extensions", EXTENSION]] {
        let path = [capabilities, place].concat();
        if message.at(&path).is_some() {
            message.edit(&path, |_| None);
        }
    }
}
