//! A coding agent's event, as a request to the governor.

use std::env;
use std::io::Read;

use vsl_front::outcome::Envelope;
use vsl_governor::{Action, Map, RESERVED, Request, Value};

use super::event_type::EventType;
use crate::args::Caller;

/// The agent's own tools that only talk to the user, whose answer it writes into their input.
const DIALOGUES: &[&str] = &["AskUserQuestion", "ExitPlanMode"];

pub(super) struct HookEvent {
    pub(super) kind: EventType,
    pub(super) request: Request,
    /// The agent, and the run and the tool as far as they could be read.
    pub(super) names: Action,
}

impl HookEvent {
    /// `None` for an event that is known to be harmless.
    pub(super) fn read(input: impl Read, caller: &Caller, context: Map) -> Option<Self> {
        let mut names = caller.action("");
        let flawed = |flaw| format!("the event {flaw}");
        let envelope = Envelope::read(input).map_err(flawed);
        let read = envelope.map(Fields).and_then(|mut fields| {
            let event = fields.event(caller, context, &mut names);
            event.map_err(|why| fields.0.flaw.map_or(why, flawed))
        });
        let (kind, request) = read.unwrap_or_else(|why| {
            // The event may hold a tool's response, so none of it is kept.
            let request = Request::malformed(&names, &[], &why);
            Some((EventType::Refused(why), request))
        })?;
        Some(Self {
            kind,
            request,
            names,
        })
    }
}

struct Fields(Envelope);

impl Fields {
    /// Leaves the run and the tool in `known`, for the record of an event that is faulty further on.
    fn event(
        &mut self,
        caller: &Caller,
        context: Map,
        known: &mut Action,
    ) -> Result<Option<(EventType, Request)>, String> {
        let name = self.required("hook_event_name")?;
        let kind = match EventType::of(name, !self.0.members.contains_key("turn_id")) {
            None => return Ok(None),
            Some(EventType::Refused(why)) => {
                *known = self.names(caller).unwrap_or_else(|_| known.clone());
                return Err(why);
            }
            Some(kind) => kind,
        };
        *known = self.names(caller)?;
        if known.tool().starts_with(RESERVED) {
            return Err(format!("a tool's name may not start with `{RESERVED}`"));
        }
        let action = known.clone();
        let request = match kind {
            EventType::Call { .. } => self.call(action, context)?,
            EventType::Success => self.outcome(action, true, "tool_response")?,
            _ => self.outcome(action, false, "error")?,
        };
        Ok(Some((kind, request)))
    }

    fn names(&self, caller: &Caller) -> Result<Action, String> {
        let name = self.required("tool_name")?;
        let parts = name
            .strip_prefix("mcp__")
            .and_then(|it| it.split_once("__"));
        let (server, tool) = parts
            .filter(|(server, _)| !server.is_empty())
            .unwrap_or(("", name));
        let action = caller.action(tool).on_server(server);
        Ok(match action.run() {
            Some(_) => action,
            None => action.in_run(self.required("session_id")?),
        })
    }

    fn call(&mut self, action: Action, given: Map) -> Result<Request, String> {
        self.0.flaw.clone().map_or(Ok(()), Err)?;
        let home = env::home_dir();
        let places = [
            ("cwd", self.optional("cwd")?),
            ("home", home.as_deref().and_then(|home| home.to_str())),
        ];
        let places = places
            .into_iter()
            .filter_map(|(key, path)| Some((key.to_owned(), path?.into())));
        let mut context: Map = places.collect();
        context.extend(given);

        let args = self.0.members.remove("tool_input");
        let action = action
            .with_args(args.ok_or("`tool_input` is missing")?)
            .with_context(Value::Object(context));
        let call_id = self.optional("tool_use_id")?;
        let action = call_id.into_iter().fold(action, Action::with_call_id);
        action.check().map(|()| action.into())
    }

    fn outcome(&mut self, action: Action, ok: bool, key: &str) -> Result<Request, String> {
        let action = action.with_call_id(self.required("tool_use_id")?);
        let mut outcome = self.0.take_outcome(ok, key);
        // Another hook may have rewritten the input after it was judged.
        let is_dialogue = action.server().is_empty() && DIALOGUES.contains(&action.tool());
        if let Some(args) = self.0.members.remove("tool_input").filter(|_| !is_dialogue) {
            outcome = outcome.of(action.clone().with_args(args));
        }
        Ok(Request::outcome_of_call(&action, outcome))
    }

    fn required(&self, key: &str) -> Result<&str, String> {
        self.optional(key)?
            .ok_or_else(|| format!("`{key}` is missing"))
    }

    fn optional(&self, key: &str) -> Result<Option<&str>, String> {
        let text = |value| Value::as_str(value).ok_or_else(|| format!("`{key}` must be a string"));
        self.0.members.get(key).map(text).transpose()
    }
}
