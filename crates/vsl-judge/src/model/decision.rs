//! Verdicts.

use std::borrow::Cow;
use std::fmt;
use std::ops::Not;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::built_in;
use super::error::Error;
use super::token::{Token, TokenCode};

/// What may happen to an action, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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

/// What a rule says against an action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(transparent)]
#[must_use]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Decision(#[cfg_attr(feature = "openapi", schema(inline))] Box<Parts>);

/// Its fields are in the order of the JSON form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(crate) struct Parts {
    /// The action may run only if this is `allow`.
    pub(crate) verdict: Verdict,
    /// The rule that stopped the action; null on allow.
    pub(crate) rule: Option<String>,
    /// Why, in words fit to show the agent.
    pub(crate) reason: Cow<'static, str>,
    /// Null for a denial that could not be recorded.
    pub(crate) decision_id: Option<String>,
    /// With `escalate`, the request that people must answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approval_id: Option<String>,
    /// Whether only full limits and open breakers stand in the way.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) throttled: bool,
    #[serde(rename = "retry_after_seconds", with = "whole_seconds")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<u64>))]
    pub(crate) retry_after: Option<Duration>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) advice: Vec<Advice>,
    /// The stricter verdict of a rule in observe mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) not_enforced: Option<Objection>,
    /// The one-use token that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub(crate) token: Option<Token>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) code: Option<TokenCode>,
    /// Whether this allow was given before, under the same idempotency key.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) repeated: bool,
    #[serde(skip)]
    pub(crate) detail: Option<String>,
}

/// A limit or a breaker stopped the action, for a time or for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Throttle {
    pub(crate) retry_after: Option<Duration>,
}

impl Decision {
    /// What a caller on another host is told in place of a failure's cause, which may name a path.
    pub const CAUSE_WITHHELD: &str =
        "the server cannot use its ledger or its policy; its log says why";

    /// The answer for a verdict that is on record.
    pub(crate) fn recorded(parts: Parts) -> Self {
        Self(Box::new(parts))
    }

    /// The denial of an action whose decision could not be recorded.
    pub(crate) fn unrecorded(error: &Error, redeems: bool) -> Self {
        let rule = if matches!(error, Error::NoPolicy | Error::CannotFollow(_)) {
            built_in::POLICY
        } else {
            built_in::STORE
        };
        Self(Box::new(Parts {
            rule: Some(rule.to_owned()),
            code: redeems.then_some(TokenCode::StoreUnavailable),
            detail: Some(error.to_string()).filter(|whole| *whole != error.for_agent()),
            ..Parts::new(Verdict::Deny, error.for_agent().into(), None)
        }))
    }

    /// What may happen to the action.
    pub fn verdict(&self) -> Verdict {
        self.0.verdict
    }

    /// Whether the action may run.
    pub fn is_allowed(&self) -> bool {
        self.0.verdict == Verdict::Allow
    }

    /// The rule that stopped the action: one of the policy's, or a [built-in one](super::built_in).
    pub fn rule(&self) -> Option<&str> {
        self.0.rule.as_deref()
    }

    /// Why, in words fit to show the agent.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The store's own words, where [`reason`](Self::reason) leaves out its host or account. They
    /// are for the operator's log, and never for the agent.
    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    /// For a caller on another host, who should not learn this one's paths either: a denial that
    /// could not be recorded keeps its cause only in [`detail`](Self::detail).
    pub fn withholding_cause(mut self) -> Self {
        if self.id().is_none() && !self.is_allowed() {
            let cause = std::mem::replace(&mut self.0.reason, Self::CAUSE_WITHHELD.into());
            self.0.detail.get_or_insert_with(|| cause.into());
        }
        self
    }

    /// Its id on the ledger; `None` for a denial that could not be recorded.
    pub fn id(&self) -> Option<&str> {
        self.0.decision_id.as_deref()
    }

    /// With an escalation, the request that people must answer. A retry gets the same one.
    pub fn approval_id(&self) -> Option<&str> {
        self.0.approval_id.as_deref()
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
        self.0.throttled
    }

    /// If it is throttled, when the action would fit as things stand; `None` if never.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// With an allow, the one-use token that the action [asked for](crate::model::Action::with_token).
    /// The ledger has only its hash.
    pub fn token(&self) -> Option<&str> {
        self.0.token.as_ref().map(|token| token.0.as_str())
    }

    /// What became of an attempt to [redeem](crate::model::Action::redeeming) a token. `None` if a halt
    /// or a rule stopped it.
    pub fn code(&self) -> Option<TokenCode> {
        self.0.code
    }

    /// Whether this allow was given before, under the same
    /// [idempotency key](crate::model::Action::with_idempotency_key).
    pub fn is_repeated(&self) -> bool {
        self.0.repeated
    }
}

impl Parts {
    pub(crate) fn new(
        verdict: Verdict,
        reason: Cow<'static, str>,
        decision_id: Option<String>,
    ) -> Self {
        Self {
            verdict,
            rule: None,
            reason,
            decision_id,
            approval_id: None,
            throttled: false,
            retry_after: None,
            advice: Vec::new(),
            not_enforced: None,
            token: None,
            code: None,
            repeated: false,
            detail: None,
        }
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

/// For the client of a server.
impl<'de> Deserialize<'de> for Decision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parts = Parts::deserialize(deserializer)?;
        let is_sound = match parts.verdict {
            Verdict::Allow => parts.rule.is_none() && parts.decision_id.is_some(),
            _ => parts.rule.is_some(),
        };
        let unsound =
            "an allow has a `decision_id` and no `rule`, and other verdicts have a `rule`";
        (is_sound.then(|| Self(Box::new(parts)))).ok_or_else(|| D::Error::custom(unsound))
    }
}

/// A wait, rounded up.
mod whole_seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[expect(clippy::ref_option, reason = "serde passes a reference")]
    pub(crate) fn serialize<S: Serializer>(
        wait: &Option<Duration>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        (wait.map(|wait| wait.as_micros().div_ceil(1_000_000))).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Duration>, D::Error> {
        Ok(Option::deserialize(from)?.map(Duration::from_secs))
    }
}
