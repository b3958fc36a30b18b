//! A request as one line of JSON.

use std::io::{self, BufRead};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vsl_ledger::json::{Map, Value};

use super::lenient::LenientParser;
use super::malformed::Malformed;
use super::principal::Principal;
use super::{Asked, Call, Delegation, MAX_REQUEST_BYTES, Reference};
use crate::model::{Action, Outcome, Redemption, RemotePaths, Token};

const ACTION_KEYS: [&str; 15] = [
    "agent",
    "tool",
    "args",
    "run",
    "server",
    "context",
    "parent",
    "definition",
    "call_id",
    "idempotency_key",
    "token",
    "redeem",
    "paths",
    "secrets",
    "untimed",
];

pub(crate) const OUTCOME_KEYS: [&str; 6] =
    ["outcome", "outcome_of", "ok", "result", "ran", "unreadable"];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Redeem {
    token: Token,
    action_id: String,
    audience: String,
}

/// `principal` only supplies an absent `agent` here.
pub(crate) fn read(line: &[u8], principal: &Principal) -> Asked {
    let mut fields = match object(line) {
        Ok(fields) => fields,
        Err(why) => {
            return unreadable(line, io::empty(), why)
                .unwrap_or_else(|error| Asked::Invalid(error.to_string()));
        }
    };
    // A line that names a tool must get a verdict, whatever else it holds.
    let is = |key| fields.0.contains_key(key) && !fields.0.contains_key("tool");
    let other = if is("outcome") || is("outcome_of") {
        fields.outcome()
    } else if is("handover") {
        fields.handover()
    } else if is("resume") {
        fields.resume()
    } else if is("delegate") {
        fields.delegation(principal)
    } else {
        name_agent(&mut fields.0, principal);
        return fields.action_or_malformed(line);
    };
    other.unwrap_or_else(Asked::Invalid)
}

fn name_agent(members: &mut Map, principal: &Principal) {
    if let (Some(agent), false) = (principal.fixed_agent(), members.contains_key("agent")) {
        members.insert("agent".to_owned(), agent.into());
    }
}

pub(crate) fn write(asked: &Asked) -> String {
    let text = |text: &str| Some(Value::from(text));
    let ended = |subject, outcome: &Outcome| {
        let result = match &outcome.result {
            Some(result) => ("result", Some(result.clone())),
            None => ("unreadable", Some(true.into())),
        };
        let ran = outcome.ran.as_deref().map(|ran| {
            let members = [
                ("args", ran.args.clone()),
                ("secrets", plain(&ran.secrets)),
                ("server", ran.server().into()),
                ("tool", ran.tool().into()),
            ];
            Value::Object(members.map(|(key, value)| (key.to_owned(), value)).into())
        });
        let ok = ("ok", Some(outcome.ok.into()));
        vec![subject, ok, result, ("ran", ran)]
    };
    let members: Vec<(&str, Option<Value>)> = match asked {
        Asked::Action(action) => ACTION_KEYS.into_iter().zip(members(action)).collect(),
        Asked::Malformed(malformed) => vec![("malformed", Some(plain(malformed)))],
        Asked::Outcome { decision, outcome } => ended(("outcome", text(&decision.id)), outcome),
        Asked::OutcomeOfCall { call, outcome } => ended(("outcome_of", Some(plain(call))), outcome),
        Asked::Handover {
            decision,
            to,
            reason,
        } => vec![
            ("handover", text(&decision.id)),
            ("to", text(to)),
            ("reason", text(reason)),
        ],
        Asked::Resume(decision) => vec![("resume", text(&decision.id))],
        Asked::Delegate(delegation) => vec![("delegate", Some(plain(delegation)))],
        Asked::Invalid(why) | Asked::Forbidden(why) => {
            vec![("outcome", Some(Value::Null)), ("invalid", text(why))]
        }
    };
    let present = members
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)));
    let mut line = Value::Object(present.collect());
    let text = line.to_string();
    // A server would refuse the whole, and the outcome would not count.
    let is_refused = text.len() > MAX_REQUEST_BYTES || line.count() > Value::MAX_VALUES;
    if let (true, Value::Object(members)) = (is_refused, &mut line)
        && members.remove("result").is_some()
    {
        members.insert("unreadable".to_owned(), true.into());
        return line.to_string();
    }
    text
}

/// In the order of [`ACTION_KEYS`].
fn members(action: &Action) -> [Option<Value>; ACTION_KEYS.len()] {
    let redeem = action.redeems.as_ref().map(|redemption| Redeem {
        token: redemption.token.clone(),
        action_id: redemption.action_id.clone(),
        audience: redemption.audience.clone(),
    });
    [
        Some(action.agent().into()),
        Some(action.tool().into()),
        Some(action.args.clone()),
        action.run().map(Value::from),
        Some(action.server().into()),
        Some(action.context.clone()),
        action.parent().map(Value::from),
        action.definition.map(|digest| digest.to_string().into()),
        action.call_id.clone().map(Value::from),
        action.idempotency_key.clone().map(Value::from),
        action.token.as_ref().map(plain),
        redeem.as_ref().map(plain),
        action.paths.as_ref().map(|paths| plain(&paths.known)),
        (!action.secrets.is_empty()).then(|| plain(&action.secrets)),
        action.is_untimed.then(|| true.into()),
    ]
}

/// A struct of text and integers always has a JSON form.
fn plain(value: &impl Serialize) -> Value {
    serde_json::to_value(value).map_or(Value::Null, Value::from)
}

/// A line that is no JSON is malformed, unless it is an outcome whose `result` cannot be read. The
/// tool chose that, and must not be able to keep its own outcome off the record.
pub(super) fn unreadable(start: &[u8], rest: impl BufRead, why: String) -> io::Result<Asked> {
    let mut parser = LenientParser::for_outcome();
    parser.take(start)?;
    if !parser.members.is_empty() {
        parser.take(rest)?;
    }
    // A front end may have kept only the start of a line that is too long.
    let is_whole = parser.is_closed() || (start.len() > MAX_REQUEST_BYTES && !parser.is_lost());
    if is_whole && let Some(outcome) = without_result(parser) {
        return Ok(outcome);
    }
    let malformed = Malformed::of(&Action::new("", ""), why);
    Ok(Asked::Malformed(malformed.quoting(start)))
}

pub(crate) fn salvage(input: impl BufRead) -> Option<Asked> {
    let mut parser = LenientParser::for_outcome();
    parser.take(input).ok()?;
    parser.is_closed().then(|| without_result(parser))?
}

fn without_result(mut parser: LenientParser) -> Option<Asked> {
    // Here null stands for what could not be read, which must not pass for an absent `ran`.
    if let Some(ran @ Value::Null) = parser.members.get_mut("ran") {
        *ran = false.into();
    }
    parser.members.insert("unreadable".to_owned(), true.into());
    Fields(parser.members).outcome().ok()
}

pub(super) fn too_long() -> String {
    let limit = MAX_REQUEST_BYTES >> 20;
    format!("the line is longer than the limit of {limit} MiB")
}

/// Whatever `ran` holds, the outcome counts: what is no call is not the one that was allowed.
fn call_that_ran(ran: Value) -> Action {
    let Value::Object(mut ran) = ran else {
        return Action::new("", "").with_args(Value::Null);
    };
    let args = ran.remove("args").unwrap_or(Value::Object(Map::new()));
    let name = |key| ran.get(key).and_then(Value::as_str).unwrap_or_default();
    let call = Action::new("", name("tool"))
        .on_server(name("server"))
        .with_args(args);
    let secrets =
        (ran.get("secrets")).and_then(|fields| serde_json::from_str(&fields.to_string()).ok());
    Action {
        secrets: secrets.unwrap_or_default(),
        ..call
    }
}

fn object(line: &[u8]) -> Result<Fields, String> {
    if line.len() > MAX_REQUEST_BYTES {
        return Err(too_long());
    }
    let text = str::from_utf8(line).map_err(|error| format!("the line is not UTF-8: {error}"))?;
    match Value::from_input(vsl_ledger::without_bom(text)) {
        Ok(Value::Object(members)) => Ok(Fields(members)),
        Ok(other) => Err(format!(
            "the line is {}, and must be an object",
            other.type_name()
        )),
        Err(error) if error.is_truncation() => {
            Err(format!("{error}; a request is one object on one line"))
        }
        Err(error) => Err(error.to_string()),
    }
}

struct Fields(Map);

impl Fields {
    fn action_or_malformed(mut self, line: &[u8]) -> Asked {
        if self
            .0
            .keys()
            .all(|key| key == "malformed" || key == "agent")
            && let Ok(Some(relayed)) = self.nested::<Malformed>("malformed", "")
        {
            return Asked::Malformed(relayed.checked());
        }
        let redeems = self.0.contains_key("redeem");
        match self.action() {
            Ok(action) => Asked::Action(action),
            Err(why) => {
                let name = |key| self.0.get(key).and_then(Value::as_str).unwrap_or_default();
                let names = Action::new(name("agent"), name("tool")).in_run(name("run"));
                let mut malformed = Malformed::of(&names, why).quoting(line);
                malformed.redeems = redeems;
                Asked::Malformed(malformed)
            }
        }
    }

    fn action(&mut self) -> Result<Action, String> {
        self.only(&ACTION_KEYS)?;
        let mut action = Action::new(self.required("agent")?, self.required("tool")?);
        action.run = self.optional("run")?;
        action.parent = self.optional("parent")?;
        let definition = self.optional("definition")?.map(|digest| digest.parse());
        action.definition = definition
            .transpose()
            .map_err(|error| format!("`definition`: {error}"))?;
        action.server = self.optional("server")?.unwrap_or_default();
        action.call_id = self.optional("call_id")?;
        action.idempotency_key = self.optional("idempotency_key")?;
        action.token = self.nested("token", "`action_id`, `audience` and perhaps `ttl_ms`")?;
        action.redeems = self
            .nested::<Redeem>("redeem", "`token`, `action_id` and `audience`")?
            .map(|it| Box::new(Redemption::new(&it.token.0, it.action_id, it.audience)));
        action.paths = self
            .nested("paths", "a `leads_to` or a `failed` for each path")?
            .map(|known| {
                Box::new(RemotePaths {
                    known,
                    can_ask: true,
                })
            });
        if let Some(fields) = self.0.get("secrets") {
            action.secrets = serde_json::from_str(&fields.to_string()).or(Err(
                r#"`secrets` must be a list of fields, such as [["args", "pin"]]"#,
            ))?;
        }
        if let Some(flag) = self.0.get("untimed").filter(|it| **it != Value::Null) {
            action.is_untimed = flag.as_bool().ok_or("`untimed` must be true or false")?;
        }
        action.args = self.0.remove("args").unwrap_or(action.args);
        action.context = self.0.remove("context").unwrap_or(action.context);
        action.check().map(|()| action)
    }

    fn outcome(mut self) -> Result<Asked, String> {
        if let Some(why) = self.optional("invalid")? {
            return Err(why);
        }
        let call = self.nested::<Call>("outcome_of", "`agent`, `call_id` and perhaps `run`")?;
        let subject = if call.is_some() {
            "outcome_of"
        } else {
            "outcome"
        };
        let is_unreadable = (self.0.remove("unreadable"))
            .is_some_and(|it| ![Value::Null, false.into()].contains(&it));
        self.only(&[subject, "ok", "result", "ran"])?;
        let ok = self.0.get("ok").and_then(Value::as_bool);
        let outcome = Outcome {
            ok: ok.ok_or("an outcome's `ok` must be true or false")?,
            result: (!is_unreadable).then(|| self.0.remove("result").unwrap_or_default()),
            ran: (self.0.remove("ran"))
                .filter(|ran| *ran != Value::Null)
                .map(|ran| Box::new(call_that_ran(ran))),
        };
        Ok(match call {
            Some(call) => Asked::OutcomeOfCall { call, outcome },
            None => Asked::Outcome {
                decision: Reference::to(self.required("outcome")?),
                outcome,
            },
        })
    }

    fn handover(self) -> Result<Asked, String> {
        self.only(&["handover", "to", "reason"])?;
        Ok(Asked::Handover {
            decision: Reference::to(self.required("handover")?),
            to: self.required("to")?,
            reason: self.optional("reason")?.unwrap_or_default(),
        })
    }

    fn resume(self) -> Result<Asked, String> {
        self.only(&["resume"])?;
        Ok(Asked::Resume(Reference::to(self.required("resume")?)))
    }

    fn delegation(mut self, principal: &Principal) -> Result<Asked, String> {
        const SHAPE: &str = "`agent`, `to`, `tools` and `seconds`";
        self.only(&["delegate"])?;
        if let Some(Value::Object(terms)) = self.0.get_mut("delegate") {
            name_agent(terms, principal);
        }
        let delegation = self.nested::<Delegation>("delegate", SHAPE)?;
        delegation
            .map(Asked::Delegate)
            .ok_or_else(|| format!("`delegate` must be an object with {SHAPE}"))
    }

    /// A misspelt `run` or `args` must not pass for an absent one.
    fn only(&self, known: &[&str]) -> Result<(), String> {
        let Some(unknown) = self.0.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        let unknown: String = unknown.chars().take(64).collect();
        Err(format!(
            "unknown key {unknown:?}; the keys are {}",
            known.join(", ")
        ))
    }

    fn required(&self, key: &str) -> Result<String, String> {
        self.optional(key)?
            .ok_or_else(|| format!("`{key}` is missing"))
    }

    fn optional(&self, key: &str) -> Result<Option<String>, String> {
        match self.0.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(other) => Err(format!(
                "`{key}` is {}, and must be a string",
                other.type_name()
            )),
        }
    }

    /// The message gives the `shape` and not serde's words, which may quote a token.
    fn nested<T: DeserializeOwned>(&self, key: &str, shape: &str) -> Result<Option<T>, String> {
        let Some(value) = self.0.get(key) else {
            return Ok(None);
        };
        let read = matches!(value, Value::Object(_))
            .then(|| serde_json::from_str(&value.to_string()).ok())
            .flatten();
        read.map(Some)
            .ok_or_else(|| format!("`{key}` must be an object with {shape}"))
    }
}
