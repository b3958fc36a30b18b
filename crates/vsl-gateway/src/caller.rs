//! Whose action a call is.

use axum::http::HeaderMap;
use vsl_governor::{Action, Principal};

const TOOL: &str = "vsl:model";
const AGENT: &str = "x-vsl-agent";
const RUN: &str = "x-vsl-run";

/// The action, without its arguments. An executor's headers fill in what its principal leaves
/// open. The error holds as much of the action as can be believed, for the record.
pub(crate) fn action(
    principal: &Principal,
    headers: &HeaderMap,
) -> Result<Action, (Box<Action>, String)> {
    let refuse = |why| {
        let known = principal.action(TOOL);
        (known.unwrap_or_else(|| Action::new("", TOOL)).into(), why)
    };
    let named = |header, fixed: Option<&str>| match name(headers, header).map_err(refuse)? {
        Some(name) if fixed.map_or(!principal.is_executor(), |fixed| fixed != name) => {
            Err(refuse(format!("the caller may not choose its `{header}`")))
        }
        name => Ok(name),
    };
    let agent = named(AGENT, principal.fixed_agent())?;
    let run = named(RUN, principal.fixed_run())?;
    let whole = agent
        .into_iter()
        .fold(principal.clone(), Principal::acting_as);
    let whole = run.into_iter().fold(whole, Principal::in_run);
    let action = whole
        .action(TOOL)
        .ok_or_else(|| refuse(format!("name the agent in the header `{AGENT}`")))?;
    Ok(match action.run() {
        Some(_) => action,
        None => action.untimed(),
    })
}

fn name<'a>(headers: &'a HeaderMap, header: &str) -> Result<Option<&'a str>, String> {
    let mut values = headers.get_all(header).iter();
    let name = values.next().map(|value| str::from_utf8(value.as_bytes()));
    match name.transpose() {
        Ok(name) if values.next().is_none() => Ok(name),
        _ => Err(format!("`{header}` must be given once, in UTF-8")),
    }
}
