//! What every decision's entry looks like, whatever the policy.

use std::borrow::Cow;

use vsl_ledger::json::{Value, spelling};
use vsl_ledger::{Entry, EntryType};

use crate::model::{Verdict, check_own_name, standing_run};
use crate::record::{DecisionRecord, GATE, locate_decision};
use crate::state::State;

/// A gate record's name, and whether it allowed.
pub(crate) fn gate(entry: &Entry) -> Option<(Cow<'_, str>, bool)> {
    let payload = (entry.entry_type() == EntryType::Monitor).then(|| entry.payload())?;
    let allowed = payload.get("allowed")?.as_bool()?;
    let name = payload.get("primitive_name")?.as_str();
    Some((name.unwrap_or_default(), allowed))
}

/// Why no governor would have written this, if none would.
pub(super) fn check(entry: &Entry, recorded: &DecisionRecord, state: &State) -> Result<(), String> {
    let require =
        |holds: bool, otherwise: &str| holds.then_some(()).ok_or_else(|| otherwise.to_owned());
    let active = state
        .policy
        .as_ref()
        .filter(|it| it.hash == recorded.policy);
    let active = active.ok_or("it names a policy that was not the active one")?;
    let is_allowed = recorded.verdict == Verdict::Allow;
    require(
        gate(entry).is_some_and(|(name, allowed)| name == GATE && allowed == is_allowed),
        "the entry and its record give different verdicts",
    )?;
    let first = entry.decision_id().and_then(|id| locate_decision(&id));
    require(
        first.is_some_and(|(_, sequence)| sequence <= entry.sequence()),
        "its decision id is none of the governor's",
    )?;
    require(
        recorded.action.is_some() != recorded.unreadable.is_some(),
        "it must hold either an action or a line that is none",
    )?;
    require(
        recorded.cluster.as_deref() == active.cluster_of(&entry.identity_key()),
        "it puts the agent in another cluster than the policy does",
    )?;
    let Some(stored) = &recorded.action else {
        return Ok(());
    };
    for (value, exact) in [
        (&stored.args, &stored.args_exact),
        (&stored.context, &stored.context_exact),
    ] {
        let rounds_to = |exact: Value| spelling(&exact).ok() == spelling(value).ok();
        require(
            exact
                .as_ref()
                .is_none_or(|exact| exact.parse().is_ok_and(rounds_to)),
            "its two spellings of the action differ",
        )?;
    }
    let (agent, standing) = (entry.identity_key(), standing_run(""));
    check_own_name("agent", &agent)?;
    require(
        !stored.untimed || (recorded.run == standing_run(&agent) && stored.parent.is_none()),
        "it is untimed, though it has a run or a parent",
    )?;
    match recorded.run.strip_prefix(&standing) {
        Some(owner) => require(
            owner == agent || stored.parent.is_some(),
            "it is in another agent's standing run",
        ),
        None => check_own_name("run", &recorded.run),
    }
}
