//! Verdicts.

use std::fmt;
use std::time::Duration;

use serde::ser::SerializeMap as _;
use serde::{Deserialize, Serialize, Serializer};

use crate::record::DecisionRecord;
use crate::{Error, rules};

/// What may happen to an action, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It may run.
    Allow,
    /// It may not run until people approve it. Ask again afterwards.
    Escalate,
    /// It may not run.
    Deny,
    /// It may not run, and nor may anything else in the halt's scope until that is re-enabled.
    Halt,
}

impl Verdict {
    /// The name in JSON, such as `allow`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Escalate => "escalate",
            Self::Deny => "deny",
            Self::Halt => "halt",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A rule's case against an action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Objection {
    pub(crate) reason: String,
    pub(crate) rule: String,
    pub(crate) verdict: Verdict,
}

impl Objection {
    pub(crate) fn new(verdict: Verdict, rule: &str, reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            rule: rule.to_owned(),
            verdict,
        }
    }

    pub(crate) fn deny(rule: &str, reason: impl Into<String>) -> Self {
        Self::new(Verdict::Deny, rule, reason)
    }

    /// What the rule calls for.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The rule's name.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// Why.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// What a limit that is filling up suggests, such as a cheaper model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    pub(crate) advice: String,
    pub(crate) rule: String,
}

impl Advice {
    /// The limit's name.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The advice, in the policy's words.
    pub fn text(&self) -> &str {
        &self.advice
    }
}

/// The answer to one action. Its JSON form is the line that `vsl decide` prints.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[must_use]
pub struct Decision(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    id: Option<String>,
    objection: Option<Objection>,
    approval: Option<String>,
    advice: Vec<Advice>,
    not_enforced: Option<Objection>,
    throttle: Option<Throttle>,
}

/// A limit or a breaker stopped the action, for a time or for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Throttle {
    pub(crate) retry_after: Option<Duration>,
}

impl Decision {
    pub(crate) fn recorded(
        id: Option<String>,
        record: &DecisionRecord,
        throttle: Option<Throttle>,
    ) -> Self {
        let objection = (record.verdict != Verdict::Allow).then(|| Objection {
            verdict: record.verdict,
            rule: record.rule.clone().unwrap_or_default(),
            reason: record.reason.clone().unwrap_or_default(),
        });
        let (approval, advice, not_enforced) = (
            record.approval.clone(),
            record.advice.clone(),
            record.not_enforced.clone(),
        );
        Self(Box::new(Parts {
            id,
            objection,
            approval,
            advice,
            not_enforced,
            throttle,
        }))
    }

    /// The denial of an action whose decision could not be recorded.
    pub(crate) fn unrecorded(error: &Error) -> Self {
        let rule = if matches!(error, Error::NoPolicy | Error::CannotFollow(_)) {
            rules::POLICY
        } else {
            rules::STORE
        };
        let objection = Some(Objection::deny(rule, error.to_string()));
        Self(Box::new(Parts {
            id: None,
            objection,
            approval: None,
            advice: Vec::new(),
            not_enforced: None,
            throttle: None,
        }))
    }

    /// What may happen to the action.
    pub fn verdict(&self) -> Verdict {
        self.0
            .objection
            .as_ref()
            .map_or(Verdict::Allow, Objection::verdict)
    }

    /// Whether the action may run.
    pub fn is_allowed(&self) -> bool {
        self.0.objection.is_none()
    }

    /// The rule that stopped the action: one of the policy's, or of [`rules`].
    pub fn rule(&self) -> Option<&str> {
        self.0.objection.as_ref().map(Objection::rule)
    }

    /// Why, in words fit to show the agent.
    pub fn reason(&self) -> &str {
        match (&self.0.objection, &self.0.approval) {
            (Some(objection), _) => &objection.reason,
            (None, Some(_)) => "approved",
            (None, None) if self.0.not_enforced.is_some() => {
                "allowed only because the rule that objects is in observe mode"
            }
            (None, None) => "no rule objects",
        }
    }

    /// Its id on the ledger; `None` for a denial that could not be recorded.
    pub fn id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }

    /// With an escalation, the request that people must answer. A retry gets the same one.
    pub fn approval_id(&self) -> Option<&str> {
        self.0
            .approval
            .as_deref()
            .filter(|_| self.verdict() == Verdict::Escalate)
    }

    /// With an allow, the advice of each limit that is filling up.
    pub fn advice(&self) -> &[Advice] {
        &self.0.advice
    }

    /// The stricter verdict that a rule in observe mode would have given.
    pub fn not_enforced(&self) -> Option<&Objection> {
        self.0.not_enforced.as_ref()
    }

    /// Whether only full limits and open breakers stand in the way: HTTP's 429, not its 403.
    pub fn is_throttled(&self) -> bool {
        self.0.throttle.is_some()
    }

    /// If it is throttled, when the action would fit as things stand; `None` if never.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.throttle?.retry_after
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rule() {
            Some(rule) => write!(f, "{} ({rule}): {}", self.verdict(), self.reason()),
            None => write!(f, "{}: {}", self.verdict(), self.reason()),
        }
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("verdict", &self.verdict())?;
        map.serialize_entry("rule", &self.rule())?;
        map.serialize_entry("reason", self.reason())?;
        map.serialize_entry("decision_id", &self.id())?;
        if let Some(approval) = self.approval_id() {
            map.serialize_entry("approval_id", approval)?;
        }
        if let Some(wait) = self.retry_after() {
            map.serialize_entry("retry_after_seconds", &wait.as_micros().div_ceil(1_000_000))?;
        }
        if !self.advice().is_empty() {
            map.serialize_entry("advice", self.advice())?;
        }
        if let Some(objection) = self.not_enforced() {
            map.serialize_entry("not_enforced", objection)?;
        }
        map.end()
    }
}
