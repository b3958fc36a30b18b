//! `[[approval]]`: the action waits until people approve it.

mod question;
mod requests;
mod shares;

use std::time::Duration;

pub(crate) use self::question::{Cover, Matter, Question};
pub(crate) use self::requests::{Approvals, OpenRequest, RequestState};
use super::Kind;
use super::common::{
    Again, Consequence, Declaration, Judged, ProposedEffects, Rule, RuleInput, RuleKind,
    RuleMemory, Stop, check_beneath, in_seconds, listed,
};
use crate::model::Field;

/// How long a request waits for its answer, and an approval for its use, unless a rule says.
pub(crate) const DEFAULT_EXPIRY: Duration = Duration::from_hours(1);

/// Holds an action until people approve it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Approval {
    expires: Duration,
    ignore: Vec<Field>,
}

impl Approval {
    /// An approval that covers exactly one action and lasts an hour.
    pub fn new() -> Self {
        Self {
            expires: DEFAULT_EXPIRY,
            ignore: Vec::new(),
        }
    }

    /// How long the request waits for its answer, and then the approval for its use.
    pub fn expires(self, expires: Duration) -> Self {
        Self { expires, ..self }
    }

    /// Lets this field of `args` or `context` differ between the request and its retry.
    pub fn ignore(mut self, field: Field) -> Self {
        self.ignore.push(field);
        self
    }
}

impl Default for Approval {
    fn default() -> Self {
        Self::new()
    }
}

impl Rule {
    /// A rule that holds actions for people to approve.
    pub fn approval(name: impl Into<String>, approval: Approval) -> Self {
        Self::new(name, Kind::Approval(approval))
    }
}

impl RuleKind for Approval {
    /// A request belongs to no one rule: it asks for all that escalated together.
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        let Self { ignore, expires: _ } = self;
        Declaration {
            ignores: Some(ignore),
            ..Declaration::new("approval", Vec::new())
        }
    }

    fn describe(&self) -> Vec<Option<String>> {
        vec![
            Some(format!("expires {}", in_seconds(self.expires))),
            (!self.ignore.is_empty()).then(|| format!("ignore {}", listed(&self.ignore))),
        ]
    }

    fn check(&self) -> Result<(), String> {
        if self.expires.is_zero() {
            return Err("`expires` must be longer than zero".to_owned());
        }
        check_beneath("ignore", &self.ignore, &["args", "context"])
    }

    fn judge(&self, rule: &Rule, _: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let reason = (rule.description.as_deref()).unwrap_or("a person must approve this action");
        let (ignore, expires) = (&self.ignore, self.expires);
        let ask = Consequence::Ask { ignore, expires };
        Ok(Some(Stop::new(&rule.name, reason, ask)))
    }

    fn judge_again<'r>(&self, rule: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        let was_approved = again.earlier.approved.contains(&rule.name);
        Ok(again.stop.filter(|_| !was_approved))
    }
}
