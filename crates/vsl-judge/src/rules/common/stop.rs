//! A rule's objection to an action, and what follows from it.

use serde::{Deserialize, Serialize};
use vsl_constructs::{PreNode, TerminalState};

use super::rule::Rule;
use crate::model::{Action, Objection, Throttle, Verdict, built_in};
use crate::rules::approval::{Asking, DEFAULT_EXPIRY};

/// An objection, and what follows from it.
pub(crate) struct Stop<'a> {
    pub(crate) objection: Objection,
    pub(crate) consequence: Consequence<'a>,
    /// A Fallback ran and did not help.
    pub(crate) exhausted: bool,
}

pub(crate) enum Consequence<'a> {
    None,
    /// Something is halted.
    Enter(&'a TerminalState),
    Ask(Asking<'a>),
    /// Two thirds of the members must approve.
    AskCouncil,
    Throttle(Throttle),
    Intervene(&'a PreNode<Action>),
}

impl<'a> Stop<'a> {
    pub(crate) fn new(rule: &str, reason: impl Into<String>, consequence: Consequence<'a>) -> Self {
        let verdict = match consequence {
            Consequence::Enter(_) => Verdict::Halt,
            Consequence::Ask(_) | Consequence::AskCouncil => Verdict::Escalate,
            Consequence::None | Consequence::Throttle(_) | Consequence::Intervene(_) => {
                Verdict::Deny
            }
        };
        Self {
            objection: Objection::new(verdict, rule, reason),
            consequence,
            exhausted: false,
        }
    }

    pub(crate) fn deny(rule: &str, reason: impl Into<String>) -> Self {
        Self::new(rule, reason, Consequence::None)
    }

    /// The agent has as many of `what` as the policy's `capacity.KEY` allows.
    pub(crate) fn over_capacity(what: &str, key: &str) -> Self {
        let reason =
            format!("the agent has as many {what} as the policy's `capacity.{key}` allows");
        Self::deny(built_in::CAPACITY, reason)
    }

    pub(crate) fn full(what: &str) -> Self {
        let reason = format!("the governor holds as many {what} as it may");
        Self::deny(built_in::CAPACITY, reason)
    }

    /// The rule's description, if it has one, is all that the agent is told.
    pub(crate) fn violation(
        rule: &Rule,
        otherwise: impl FnOnce() -> String,
        state: Option<&'a TerminalState>,
    ) -> Self {
        let reason = rule.description.clone().unwrap_or_else(otherwise);
        let consequence = state.map_or(Consequence::None, Consequence::Enter);
        Self::new(&rule.name, reason, consequence)
    }

    /// For a rule with memory, the agent also needs to know how things stand.
    pub(crate) fn with_detail(rule: &Rule, detail: String, consequence: Consequence<'a>) -> Self {
        let reason = match &rule.description {
            Some(description) => format!("{description} ({detail})"),
            None => detail,
        };
        Self::new(&rule.name, reason, consequence)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RuleResult {
    Pass,
    /// Its `when` was false.
    Skip,
    Error,
    Approved,
    Escalate,
    Deny,
    Halt,
}

impl From<Verdict> for RuleResult {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allow => Self::Pass,
            Verdict::Escalate => Self::Escalate,
            Verdict::Deny => Self::Deny,
            Verdict::Halt => Self::Halt,
        }
    }
}

impl Consequence<'_> {
    /// An escalation on the default terms if it `asks`, and otherwise a plain denial.
    pub(crate) fn ask_if(asks: bool) -> Self {
        if asks {
            Self::Ask(Asking::plain(DEFAULT_EXPIRY))
        } else {
            Self::None
        }
    }
}
