//! Answers an `action_request` with a decision of the governor.

use std::time::{SystemTime, UNIX_EPOCH};

use vsl_cstl::{Signer as _, SigningKey, to_hex};
use vsl_governor::{Action, Decision, Map, RESERVED, Value};

use super::reply::Reply;
use crate::envelope::Envelope;
use crate::{Desk, Error};

const TOKEN_SECONDS: u64 = 60;

/// `on_message` is the decision on the request as a message.
pub(super) fn authorise(
    desk: &Desk,
    request: &Envelope,
    on_message: Decision,
    key: Option<&SigningKey>,
) -> Result<Reply, Error> {
    let reply = Reply::processed("action_authorization")
        .with("receiver", request.sender())
        .with("action", request.field("action"))
        .with("request_id", request.field("request_id"))
        .with_any("amount", request.message.intent.get("amount"));
    let anchor = (on_message.is_allowed() && !request.is_request())
        .then(|| desk.anchor(&request.hash))
        .transpose()?;
    let decision = match action(request) {
        _ if !on_message.is_allowed() => on_message,
        // This protocol has no way to report an outcome, so an allow stays charged.
        Ok(action) => match desk.governor().decide_blocking(action) {
            Ok(permit) => permit.decision().clone(),
            Err(decision) => decision,
        },
        Err(reason) => return Ok(reply.with("decision", "denied").with("reason", reason)),
    };
    let mut reply = reply
        .with(
            "decision",
            if decision.is_allowed() {
                "allowed"
            } else {
                "denied"
            },
        )
        .with("reason", decision.reason())
        .with_any("rule", decision.rule());
    if let Some(key) = key.filter(|_| decision.is_allowed()) {
        reply = with_authorization(reply, request, key);
    }
    let reply = reply.audit(&request.hash, anchor.as_ref());
    Ok(reply.governance(request.sender(), &decision))
}

fn action(request: &Envelope) -> Result<Action, &'static str> {
    let tool = request.field("action");
    if tool.is_empty() || tool.starts_with(RESERVED) {
        return Err("missing_or_invalid_action");
    }
    if request.field("request_id").is_empty() {
        return Err("missing_request_id");
    }
    let mut args = Map::new();
    if let Some(amount) = request.message.intent.get("amount") {
        let amount = amount.parse::<Value>().ok();
        let is_sound = |it: &Value| it.as_decimal().is_some_and(|it| !it.is_sign_negative());
        args.insert(
            "amount".to_owned(),
            amount.filter(is_sound).ok_or("invalid_amount")?,
        );
    }
    Ok(request.call(tool).with_args(Value::Object(args)))
}

/// Adds CSTL's signed authorisation. Strict mode allows no line break in a field, so no field can
/// pose as the next line.
fn with_authorization(reply: Reply, request: &Envelope, key: &SigningKey) -> Reply {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let issued = now.unwrap_or_default().as_secs();
    let expires = issued + TOKEN_SECONDS;
    let mut lines = vec![
        "cstl-authz-v1".to_owned(),
        format!("agent={}", request.sender()),
        format!("action={}", request.field("action")),
        format!("request_id={}", request.field("request_id")),
        format!("issued_at={issued}"),
        format!("expires_at={expires}"),
        format!("audit_hash={}", request.hash),
    ];
    let amount = request.message.intent.get("amount");
    lines.extend(amount.map(|amount| format!("amount={amount}")));
    let signature = key.sign(lines.join("\n").as_bytes());
    reply
        .with("issued_at", issued)
        .with("expires_at", expires)
        .with("audit_hash", &request.hash)
        .with("authorization", to_hex(&signature.to_bytes()))
}
