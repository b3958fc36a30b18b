//! What front ends send.

use serde::Deserialize;
use serde::de::IgnoredAny;
use vsl_ledger::json::{Map, Value};

use crate::action::{check_name, check_own_name};
use crate::state::CallKey;
use crate::{Action, Outcome, standing_run};

/// The longest line that is read as a request, in bytes.
pub const MAX_REQUEST_BYTES: usize = 20 << 20;

/// How much of an unreadable line goes on record.
const EXCERPT_BYTES: usize = 512;
const MAX_REASON_CHARS: usize = 2000;

/// An action to decide, an outcome to record, or a handover.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request(pub(crate) Asked);

#[derive(Clone, Debug)]
pub(crate) enum Asked {
    Action(Action),
    /// Denied, on record, like an action.
    Malformed(Malformed),
    Outcome {
        decision: String,
        outcome: Outcome,
    },
    OutcomeOfCall {
        call: CallKey,
        outcome: Outcome,
    },
    Handover {
        decision: String,
        to: String,
        reason: String,
    },
    Resume(String),
    /// An outcome or a handover that cannot be read.
    Invalid(String),
}

impl Asked {
    pub(crate) fn wants_verdict(&self) -> bool {
        matches!(self, Self::Action(_) | Self::Malformed(_))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Malformed {
    pub(crate) why: String,
    pub(crate) agent: Option<String>,
    pub(crate) run: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) bytes: usize,
    pub(crate) start: Option<String>,
}

impl Request {
    /// Reads one JSON object. It cannot fail: what is unreadable becomes a request that is denied
    /// on record as `vsl:malformed`.
    pub fn parse(line: &[u8]) -> Self {
        let malformed = |why, action: &Action| Self::malformed(action, line, why).0;
        Self(match object(line) {
            Err(why) => {
                salvaged_outcome(line).unwrap_or_else(|| malformed(why, &Action::new("", "")))
            }
            // A line that names a tool is owed a verdict, whatever else it holds.
            Ok(fields) if fields.0.contains_key("outcome") && !fields.0.contains_key("tool") => {
                fields.outcome().unwrap_or_else(Asked::Invalid)
            }
            Ok(fields) if fields.0.contains_key("handover") && !fields.0.contains_key("tool") => {
                fields.handover().unwrap_or_else(Asked::Invalid)
            }
            Ok(fields) => {
                let name = |key| {
                    fields
                        .0
                        .get(key)
                        .and_then(Value::as_str)
                        .unwrap_or_default()
                };
                let names = Action::new(name("agent"), name("tool")).in_run(name("run"));
                match fields.action() {
                    Ok(action) => Asked::Action(action),
                    Err(why) => malformed(why, &names),
                }
            }
        })
    }

    /// A call that a front end could not make sense of, to be denied on record as `vsl:malformed`.
    ///
    /// Of `action`, only the agent, run and tool are kept, where they are valid. The start of
    /// `line` is kept unless the policy has private fields. `why` is recorded, so it must not
    /// quote a value.
    pub fn malformed(action: &Action, line: &[u8], why: impl AsRef<str>) -> Self {
        let start = String::from_utf8_lossy(line.get(..EXCERPT_BYTES).unwrap_or(line));
        // A tool's result is never stored.
        let start = start.split("\"result\"").next().unwrap_or_default();
        Self(Asked::Malformed(Malformed {
            bytes: line.len(),
            start: Some(start.to_owned()),
            ..Malformed::of(
                action,
                why.as_ref().chars().take(MAX_REASON_CHARS).collect(),
            )
        }))
    }

    /// The outcome of the latest allowed action with the agent, run and
    /// [call id](Action::with_call_id) of `action`.
    pub fn outcome_of_call(action: &Action, outcome: Outcome) -> Self {
        let run = action
            .run
            .clone()
            .unwrap_or_else(|| standing_run(&action.agent));
        Self(match &action.call_id {
            Some(call_id) => Asked::OutcomeOfCall {
                call: CallKey::new(&action.agent, &run, call_id),
                outcome,
            },
            None => Asked::Invalid("the action has no call id".to_owned()),
        })
    }

    /// The outcome of the allowed decision with this id.
    pub fn outcome(decision_id: impl Into<String>, outcome: Outcome) -> Self {
        Self(Asked::Outcome {
            decision: decision_id.into(),
            outcome,
        })
    }

    /// The passing of an allowed decision's work to the agent `to`.
    pub fn handover(
        decision_id: impl Into<String>,
        to: impl Into<String>,
        reason: impl Into<String>,
    ) -> Self {
        Self(Asked::Handover {
            decision: decision_id.into(),
            to: to.into(),
            reason: reason.into(),
        })
    }

    /// Asks whether an allowed action that paused, say for a person's input, may go on: it has no
    /// outcome yet, the policy is the same, and no halt has come to cover it. Nothing is recorded or charged.
    pub fn resume(decision_id: impl Into<String>) -> Self {
        Self(Asked::Resume(decision_id.into()))
    }

    /// The action to be decided, if this is a well-formed one.
    pub fn action(&self) -> Option<&Action> {
        match &self.0 {
            Asked::Action(action) => Some(action),
            _ => None,
        }
    }
}

impl From<Action> for Request {
    fn from(action: Action) -> Self {
        Self(match action.check() {
            Ok(()) => Asked::Action(action),
            Err(why) => Asked::Malformed(Malformed::of(&action, why)),
        })
    }
}

impl Malformed {
    pub(crate) fn of(action: &Action, why: String) -> Self {
        Self {
            why,
            agent: valid_name(Some(&action.agent)),
            run: valid_name(action.run()),
            tool: check_name("", &action.tool)
                .ok()
                .map(|()| action.tool.clone()),
            bytes: 0,
            start: None,
        }
    }
}

fn valid_name(name: Option<&str>) -> Option<String> {
    name.filter(|name| check_own_name("", name).is_ok())
        .map(str::to_owned)
}

/// The outcome on a line whose `result` cannot be read. The tool chose that, and must not be able
/// to keep its own outcome off the record.
fn salvaged_outcome(line: &[u8]) -> Option<Asked> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Envelope {
        outcome: String,
        ok: bool,
        #[serde(rename = "result")]
        _result: IgnoredAny,
    }
    let text = (line.len() <= MAX_REQUEST_BYTES).then(|| String::from_utf8_lossy(line))?;
    // Python writes these, and no JSON reader passes over them.
    let text = text.replace("NaN", "0").replace("Infinity", "0");
    let Envelope { outcome, ok, .. } =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    Some(Asked::Outcome {
        decision: outcome,
        outcome: Outcome { ok, result: None },
    })
}

fn object(line: &[u8]) -> Result<Fields, String> {
    if line.len() > MAX_REQUEST_BYTES {
        return Err(format!(
            "the line is longer than the limit of {} MiB",
            MAX_REQUEST_BYTES >> 20
        ));
    }
    let text = str::from_utf8(line).map_err(|error| format!("the line is not UTF-8: {error}"))?;
    match text.trim_start_matches('\u{feff}').parse() {
        Ok(Value::Object(members)) => Ok(Fields(members)),
        Ok(other) => Err(format!(
            "the line is {}, and must be an object",
            other.type_name()
        )),
        Err(error) => Err(error.to_string()),
    }
}

struct Fields(Map);

impl Fields {
    fn action(mut self) -> Result<Action, String> {
        self.only(&[
            "agent",
            "tool",
            "args",
            "run",
            "server",
            "context",
            "parent",
            "definition",
        ])?;
        let mut action = Action::new(self.required("agent")?, self.required("tool")?);
        action.run = self.optional("run")?;
        action.parent = self.optional("parent")?;
        let definition = self.optional("definition")?.map(|digest| digest.parse());
        action.definition = definition
            .transpose()
            .map_err(|error| format!("`definition`: {error}"))?;
        action.server = self.optional("server")?.unwrap_or_default();
        action.args = self.0.remove("args").unwrap_or(action.args);
        action.context = self.0.remove("context").unwrap_or(action.context);
        action.check().map(|()| action)
    }

    fn outcome(mut self) -> Result<Asked, String> {
        self.only(&["outcome", "ok", "result"])?;
        let ok = self
            .0
            .get("ok")
            .and_then(Value::as_bool)
            .ok_or("an outcome's `ok` must be true or false")?;
        let result = self.0.remove("result").unwrap_or_default();
        Ok(Asked::Outcome {
            decision: self.required("outcome")?,
            outcome: Outcome {
                ok,
                result: Some(result),
            },
        })
    }

    fn handover(mut self) -> Result<Asked, String> {
        self.only(&["handover", "to", "reason"])?;
        let reason = self.optional("reason")?.unwrap_or_default();
        Ok(Asked::Handover {
            decision: self.required("handover")?,
            to: self.required("to")?,
            reason,
        })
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

    fn required(&mut self, key: &str) -> Result<String, String> {
        self.optional(key)?
            .ok_or_else(|| format!("`{key}` is missing"))
    }

    fn optional(&mut self, key: &str) -> Result<Option<String>, String> {
        match self.0.remove(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(format!(
                "`{key}` is {}, and must be a string",
                other.type_name()
            )),
        }
    }
}
