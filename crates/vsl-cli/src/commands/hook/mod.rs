//! `vsl hook`
//!
//! A coding agent runs the tool unless this prints a denial or exits with 2. So every way out but
//! an allow on record does one of the two. The model reads both streams.

mod event;
mod event_type;

use std::io;

use serde_json::json;
use vsl_front::Fault;
use vsl_front::denial::explain;
use vsl_governor::{Decision, Error, Request, Verdict};
use vsl_ledger::store::Durability;

use self::event::HookEvent;
use self::event_type::EventType;
use super::Exit;
use crate::args::Caller;
use crate::context::Context;
use crate::failure::Failure;
use crate::notify::Script;
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    caller: Caller,
    // No webhooks: the agent could read their addresses, and would wait for their receivers.
    #[command(flatten)]
    notify: Script,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    args.caller.check("")?;
    let context = args.caller.context()?;
    let Some(HookEvent {
        kind,
        request,
        names,
    }) = HookEvent::read(io::stdin(), &args.caller, context)
    else {
        return Ok(Exit::Yes);
    };

    let target = cx.target()?.for_agent();
    let (governor, is_up) = target.decider(Durability::Flushed)?;
    if !is_up {
        return Ok(Exit::Unable);
    }
    let decider = args.notify.around(governor, &target)?;
    let answer = decider.ask_blocking(request);
    let recorded = match kind {
        EventType::Refused(why) => {
            return Err(Failure::new(format_args!(
                "the hook refuses this event: {why}"
            )));
        }
        EventType::Call { can_stop } => {
            return tell(&answer.into_decision(), can_stop, &mut cx.out);
        }
        EventType::Success | EventType::Failure => answer.into_recorded(),
    };
    match recorded {
        Ok(_) => Ok(Exit::Yes),
        // Some agents report a call that they blocked as one that failed.
        Err(Error::NoSuchCall) if matches!(kind, EventType::Failure) => Ok(Exit::Yes),
        Err(error @ Error::OtherCallRan) => Err(error.into()),
        Err(error) => {
            let why = format!(
                "the tool ran, and its outcome is not on record: {}",
                error.for_agent()
            );
            if matches!(error, Error::NoSuchCall) {
                // Record the fault: the tool ran unjudged, or its outcome was already reported.
                drop(decider.ask_blocking(Request::malformed(&names, &[], &why)));
            }
            Err(Failure::new(why))
        }
    }
}

fn tell(decision: &Decision, can_stop: bool, out: &mut Output) -> Result<Exit, Failure> {
    // Nothing is printed, since an explicit `allow` would skip the user's own prompt.
    if decision.is_allowed() {
        return Ok(Exit::Yes);
    }
    if Fault::of(decision).is_some_and(Fault::is_outage) {
        return Err(Failure::new(decision.reason()));
    }
    let words = explain(decision);
    let denial = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": words,
    });
    out.json(&match decision.verdict() {
        Verdict::Halt if can_stop => {
            json!({ "continue": false, "stopReason": words, "hookSpecificOutput": denial })
        }
        _ => json!({ "hookSpecificOutput": denial }),
    });
    out.flush();
    if out.is_open() {
        Ok(Exit::Yes)
    } else {
        Err(Failure::rendered(words))
    }
}
