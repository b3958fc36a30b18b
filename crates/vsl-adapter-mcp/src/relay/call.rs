//! A request as an action, and its answer as an outcome.

use vsl_front::outcome;
use vsl_governor::policy::Field;
use vsl_governor::{Action, Digest, Map, Outcome, Permit, Value};

use super::held::Waited;
use super::result;
use crate::Proxy;
use crate::tool::digest_of;
use crate::wire::{Key, Message, lookalike, method, reply, tasks, text};

const PARAMS: &[&str] = &[
    "name",
    "arguments",
    "uri",
    "_meta",
    "requestState",
    "inputResponses",
    "task",
];
/// Where a result holds what a model reads.
const CONTENT: &[&str] = &["content", "structuredContent", "contents", "messages"];

/// What a request that can be governed asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Tool,
    Resource,
    Prompt,
    /// Any other method that may fetch data or act.
    Other,
}

pub(super) struct Call {
    pub(super) subject: Subject,
    pub(super) tool: String,
    pub(super) args: Value,
    /// Whether its link has been offered, or the time for that is past.
    pub(super) was_offered: bool,
    pub(super) waited: Option<Box<Waited>>,
}

/// A call that may run, and owes an outcome.
pub(super) struct Allowed {
    pub(super) subject: Subject,
    pub(super) permit: Permit,
    /// The resource that it asked for.
    pub(super) uri: Option<String>,
    /// Only a call of the new era can be asked for more input, and come again.
    pub(super) fingerprint: Option<Digest>,
    /// How often the server has asked for more input.
    pub(super) pauses: u32,
    /// The progress token under which the proxy has told of its wait.
    pub(super) waited_under: Option<Key>,
}

/// What a server's answer to a call amounts to.
pub(super) enum CallResult {
    Final(Outcome),
    /// A client might take it for a success or for a failure.
    Ambiguous,
    InputRequired,
    /// The real result would come by some other way.
    Deferred,
}

impl Subject {
    pub(super) fn of(request: &Message) -> Option<Self> {
        match request.method() {
            method::CALL_TOOL => Some(Self::Tool),
            method::READ_RESOURCE => Some(Self::Resource),
            method::GET_PROMPT => Some(Self::Prompt),
            name if method::is_housekeeping(name) => None,
            _ => Some(Self::Other),
        }
    }

    /// The tool that a policy knows `request` as; empty if it names none.
    pub(super) fn tool(self, request: &Message) -> &str {
        match self {
            Self::Tool => request.text_at(&["params", "name"]).unwrap_or_default(),
            Self::Resource => "vsl:resource",
            Self::Prompt => "vsl:prompt",
            Self::Other => "vsl:request",
        }
    }
}

impl Call {
    fn new(subject: Subject, tool: String, args: Value) -> Self {
        Self {
            subject,
            tool,
            args,
            was_offered: false,
            waited: None,
        }
    }

    /// Moves the arguments out of the body of `request`, whose text keeps them.
    pub(super) fn take(subject: Subject, request: &mut Message) -> Result<Self, String> {
        let tool = subject.tool(request).to_owned();
        if request.at(&["params", "task"]).is_some() {
            return Err(tasks::REFUSAL.to_owned());
        }
        if subject == Subject::Other {
            return Ok(Self::other(request, "client"));
        }
        let params = match &mut request.body {
            Value::Object(body) => body.get_mut("params"),
            _ => None,
        };
        let Some(Value::Object(params)) = params else {
            return Err("`params` must be an object".to_owned());
        };
        lookalike::check_keys(params, PARAMS)?;
        let key = if subject == Subject::Resource {
            "uri"
        } else {
            "name"
        };
        let name = params.get(key).filter(|name| name.as_str().is_some());
        let name = name.ok_or_else(|| format!("`{key}` must be a string"))?;
        let mut named = Map::from([(key.to_owned(), name.clone())]);
        let arguments = match params.remove("arguments") {
            None => Value::Object(Map::new()),
            Some(object @ Value::Object(_)) => object,
            Some(other) => {
                let found = other.type_name();
                return Err(format!("`arguments` is {found}, and must be an object"));
            }
        };
        if subject == Subject::Tool {
            return Ok(Self::new(subject, tool, arguments));
        }
        if subject == Subject::Prompt {
            // MCP allows only strings here, and a mask hides neither a key nor a truth value.
            let is_flat =
                |it: &Value| matches!(it, Value::String(_) | Value::Number(_) | Value::Null);
            if !matches!(&arguments, Value::Object(each) if each.values().all(is_flat)) {
                return Err("each of a prompt's `arguments` must be a string".to_owned());
            }
            named.insert("arguments".to_owned(), arguments);
        }
        Ok(Self::new(subject, tool, Value::Object(named)))
    }

    /// A message whose method means nothing to the proxy, `from` the client or the server.
    pub(super) fn other(message: &Message, from: &str) -> Self {
        let params = message.at(&["params"]).cloned();
        let mut params = params.unwrap_or_else(|| Value::Object(Map::new()));
        if let Value::Object(members) = &mut params {
            // These differ between two tries of the same thing.
            members.retain(|key, _| !["_meta", "requestState", "inputResponses"].contains(&&**key));
        }
        // As text, its keys are masked too.
        let params = match params {
            Value::Object(members) if members.is_empty() => String::new(),
            other => other.to_string(),
        };
        let args = [
            ("from", from.into()),
            ("method", message.method().into()),
            ("params", params.into()),
        ];
        let args = Value::Object(args.map(|(key, value)| (key.to_owned(), value)).into());
        Self::new(
            Subject::Other,
            Subject::Other.tool(message).to_owned(),
            args,
        )
    }

    /// What the decider is asked.
    pub(super) fn into_action(self, proxy: &Proxy) -> Action {
        let action = proxy.action(&self.tool).with_args(self.args);
        // These lie deeper than a tool's arguments, where a policy's `private` fields would miss
        // them, so they are stored only as masks.
        let masked = match self.subject {
            Subject::Tool | Subject::Resource => return action,
            Subject::Prompt => "arguments",
            Subject::Other => "params",
        };
        action.with_secret(Field::variable("args").join(masked))
    }

    /// The same for two calls only if one may stand for the other.
    pub(super) fn fingerprint(&self, definition: Option<Digest>) -> Digest {
        let (args, definition) = (digest_of(&self.args), definition.unwrap_or(Digest::ZERO));
        Digest::of_parts([args.as_bytes(), definition.as_bytes(), self.tool.as_bytes()])
    }
}

impl Allowed {
    pub(super) fn read(&self, answer: &Message) -> CallResult {
        let read = |ok, key| {
            let told = answer.at(&[key]).unwrap_or(&Value::Null);
            CallResult::Final(outcome::ended(ok, result::read(told, self.uri.as_deref())))
        };
        if answer.is_error() {
            return read(false, "error");
        }
        let member = |key: &str| answer.at(&["result", key]);
        let has_content = CONTENT.iter().any(|key| member(key).is_some());
        let kind = member("resultType").map(|kind| kind.as_str().unwrap_or_default());
        match (kind, self.fingerprint) {
            // A client that does not know the type would show the content, with no outcome.
            (Some("input_required"), Some(_)) if !has_content => CallResult::InputRequired,
            (None, _) if member("task").is_some() && !has_content => CallResult::Deferred,
            (None | Some("complete"), _) => match member("isError") {
                None | Some(Value::Null | Value::Bool(false)) => read(true, "result"),
                Some(Value::Bool(true)) => read(false, "result"),
                Some(_) => CallResult::Ambiguous,
            },
            _ => CallResult::Deferred,
        }
    }

    /// Adds the decision's advice to a tool's result, for the model to read.
    pub(super) fn advise(&self, answer: &mut Message) {
        let advice = self.permit.decision().advice();
        let has_place = matches!(answer.at(&["result"]), Some(Value::Object(_)));
        if advice.is_empty() || self.subject != Subject::Tool || !has_place {
            return;
        }
        let lines: Vec<_> = advice
            .iter()
            .map(|advice| format!("Advice from VSL ({}): {}", advice.rule(), advice.text()))
            .collect();
        let block = reply::text_block(&lines.join("\n")).to_string();
        answer.edit(&["result", "content"], |content| {
            let blocks = content.map(text::items).unwrap_or_default();
            Some(text::list(blocks.into_iter().chain([block.as_str()])))
        });
    }
}
