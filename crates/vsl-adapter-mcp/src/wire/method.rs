//! The methods that the proxy does more with than relay.

pub(crate) const CALL_TOOL: &str = "tools/call";
pub(crate) const LIST_TOOLS: &str = "tools/list";
pub(crate) const READ_RESOURCE: &str = "resources/read";
pub(crate) const GET_PROMPT: &str = "prompts/get";
pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const DISCOVER: &str = "server/discover";
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const ELICIT: &str = "elicitation/create";

pub(crate) const INITIALIZED: &str = "notifications/initialized";
pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const PROGRESS: &str = "notifications/progress";
pub(crate) const ELICITED: &str = "notifications/elicitation/complete";
pub(crate) const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

/// These may not pass under another spelling, or without an id.
pub(super) const GUARDED: &[&str] = &[CALL_TOOL, LIST_TOOLS, READ_RESOURCE, GET_PROMPT];

/// Whether a client's message only keeps the conversation going, or asks what is on offer.
pub(crate) fn is_housekeeping(method: &str) -> bool {
    matches!(
        method,
        INITIALIZE
            | DISCOVER
            | LISTEN
            | LIST_TOOLS
            | INITIALIZED
            | CANCELLED
            | "ping"
            | "prompts/list"
            | "resources/templates/list"
            | "resources/unsubscribe"
            | "logging/setLevel"
            | PROGRESS
            | "notifications/roots/list_changed"
    )
}

/// Whether a server's message leaves the client's model and tools alone.
pub(crate) fn is_harmless_to_client(method: &str) -> bool {
    matches!(
        method,
        CANCELLED
            | TOOLS_CHANGED
            | "ping"
            | "roots/list"
            | ELICIT
            | ELICITED
            | "notifications/message"
            | PROGRESS
            | "notifications/prompts/list_changed"
            | "notifications/resources/list_changed"
            | "notifications/resources/updated"
            | "notifications/subscriptions/acknowledged"
    )
}
