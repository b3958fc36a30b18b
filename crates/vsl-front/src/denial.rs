//! Tells a model that a call did not run, why, and what it may do next.

use vsl_governor::{Decision, Verdict, rules};

use crate::Fault;

/// Words for a model about a call that was stopped: the rule, the reason and what it may do next.
pub fn explain(denial: &Decision) -> String {
    let headline = match denial.verdict() {
        Verdict::Escalate => "This call is pending approval by a person, and has not run.",
        Verdict::Halt => "This agent is halted, and the call did not run.",
        Verdict::Deny | Verdict::Allow => "This call was denied, and did not run.",
    };
    let (rule, reason) = (denial.rule().unwrap_or_default(), denial.reason());
    let next = next_step(denial);
    format!("VSL: {headline}\nRule: {rule}\nReason: {reason}\nNext: {next}")
}

/// What the model may do after `denial`, in whole sentences.
pub fn next_step(denial: &Decision) -> String {
    if let Some(id) = denial.approval_id() {
        return format!(
            "Tell the user that approval {id} is waiting. Once it is given, make the same call \
             again, with the same arguments. Other work can go on meanwhile."
        );
    }
    if let Some(seconds) = retry_seconds(denial) {
        return format!("The same call may be allowed in {seconds} s. Until then, do other work.");
    }
    match (denial.verdict(), denial.rule().unwrap_or_default()) {
        (Verdict::Halt, _) => {
            "Stop, and tell the user. No call runs until a person lifts the halt."
        }
        (_, rules::MALFORMED) => "Correct the call if you can, or else tell the user.",
        (_, rules::REJECTED) => "A person refused this. Do not try it again, or by another way.",
        _ if Fault::of(denial).is_some_and(Fault::is_ours) => {
            "The fault is not in the call. Tell the user, and try again once it is mended."
        }
        _ => {
            "Do not repeat the call, or seek its effect by another way. Do something that the \
             rule allows, or tell the user."
        }
    }
    .to_owned()
}

/// The wait that `denial` names, rounded up so that a caller who obeys is not refused again.
pub fn retry_seconds(denial: &Decision) -> Option<u64> {
    let wait = denial.retry_after()?;
    Some(
        wait.as_secs()
            .saturating_add((wait.subsec_nanos() > 0).into()),
    )
}
