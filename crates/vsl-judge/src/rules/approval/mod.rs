//! `[[approval]]`: the action waits until people approve it.

mod panel;
mod question;
mod remembered;
mod requests;
mod shares;

use std::num::NonZeroU32;
use std::time::Duration;

use vsl_ledger::json::Value;

pub use self::panel::Panel;
pub(crate) use self::panel::{CLAIM, Terms};
pub(crate) use self::question::{Asking, Cover, Matter, Question};
pub(crate) use self::remembered::RememberedApproval;
pub(crate) use self::requests::{Approvals, OpenRequest, RequestState};
use super::Kind;
use super::common::{
    Again, Bindings, Consequence, Declaration, Judged, OnRecord, Phase, ProposedEffects, Rule,
    RuleInput, RuleKind, RuleMemory, Slot, Stop, check_beneath, in_seconds, listed,
};
use crate::expression::Expression;
use crate::mask::{Masked, holds_mask};
use crate::model::{Action, Field, check_name};
use crate::stored::fingerprint::key_part;

/// How long a request waits for its answer, and an approval for its use, unless a rule says.
pub(crate) const DEFAULT_EXPIRY: Duration = Duration::from_hours(1);

/// The most names that `not_by` may give.
const MAX_EXCLUDED: usize = 64;

/// Holds an action until people approve it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Approval {
    expires: Duration,
    ignore: Vec<Field>,
    not_by: Option<Expression>,
    terms: Terms,
}

impl Approval {
    /// An approval that covers exactly one action and lasts an hour.
    pub fn new() -> Self {
        Self {
            expires: DEFAULT_EXPIRY,
            ignore: Vec::new(),
            not_by: None,
            terms: Terms::default(),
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

    /// Lets only these [groups](crate::policy::PolicyBuilder::group) or people answer.
    pub fn approvers(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.terms.approvers = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// How many must approve, in place of the authority's quorum.
    pub fn quorum(mut self, quorum: NonZeroU32) -> Self {
        self.terms.quorum = Some(quorum);
        self
    }

    /// Keeps from answering whoever this names: a person or a group, or a list of them.
    pub fn not_by(mut self, names: Expression) -> Self {
        (self.not_by, self.terms.excludes) = (Some(names), true);
        self
    }

    /// Lets people approve, with a call, the agent's later calls of the tool in that run that have
    /// the same values in these fields.
    pub fn remember(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.terms.remember = Some(fields.into_iter().collect());
        self
    }

    /// Whom the `not_by` of `rule` names, if that is the same for every action.
    pub(crate) fn always_excluded(rule: &Rule) -> Vec<String> {
        let not_by = Self::of(rule).and_then(|it| it.not_by.as_ref());
        let any = Action::new("", "");
        (not_by.filter(|it| it.reads().is_empty()))
            .and_then(|it| names(it, &Bindings::of_action(&any)).ok())
            .unwrap_or_default()
    }

    /// What `rule` says of its people, if anything.
    pub(crate) fn terms_of(rule: &Rule) -> Option<&Terms> {
        Some(&Self::of(rule)?.terms).filter(|it| **it != Terms::default())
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
        let Self {
            ignore,
            not_by,
            expires: _,
            terms: _,
        } = self;
        let expressions = Slot::each("not_by", not_by, Phase::Verdict, OnRecord::Value);
        Declaration {
            ignores: Some(ignore),
            ..Declaration::new("approval", expressions)
        }
    }

    fn describe(&self) -> Vec<Option<String>> {
        let Terms {
            approvers,
            quorum,
            remember,
            excludes: _,
        } = &self.terms;
        vec![
            Some(format!("expires {}", in_seconds(self.expires))),
            (!self.ignore.is_empty()).then(|| format!("ignore {}", listed(&self.ignore))),
            approvers
                .as_ref()
                .map(|it| format!("approvers {}", listed(it))),
            quorum.map(|it| format!("quorum {it}")),
            remember
                .as_ref()
                .map(|it| format!("remember [{}]", listed(it))),
        ]
    }

    fn check(&self) -> Result<(), String> {
        if self.expires.is_zero() {
            return Err("`expires` must be longer than zero".to_owned());
        }
        let remember = self.terms.remember.as_deref().unwrap_or_default();
        check_beneath("remember", remember, &["args", "context"])?;
        check_beneath("ignore", &self.ignore, &["args", "context"])
    }

    fn judge(&self, rule: &Rule, input: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let reason = (rule.description.as_deref()).unwrap_or("a person must approve this action");
        let not_by = self.not_by.as_ref().map(|it| names(it, &input.bindings));
        let ask = Consequence::Ask(Asking {
            ignore: &self.ignore,
            expires: self.expires,
            not_by: not_by.transpose()?.unwrap_or_default(),
            remember: self.terms.remember.as_deref(),
        });
        Ok(Some(Stop::new(&rule.name, reason, ask)))
    }

    fn judge_again<'r>(&self, rule: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        let was_approved = again.earlier.approved.contains(&rule.name);
        Ok(again.stop.filter(|_| !was_approved))
    }
}

/// Whom `not_by` names. A name that is absent or blank is an error, since it would keep nobody out.
fn names(not_by: &Expression, bindings: &Bindings<'_>) -> Result<Vec<String>, String> {
    let value = bindings.mask(not_by, bindings.value(not_by)?);
    if holds_mask(&value) {
        return Err(format!("`not_by`: {}", Masked::UNKNOWN));
    }
    let items = if let Value::Array(items) = value {
        items
    } else {
        vec![value]
    };
    if items.len() > MAX_EXCLUDED {
        return Err(format!(
            "`not_by` gives more than the limit of {MAX_EXCLUDED} names"
        ));
    }
    let name = |item: Value| {
        let name = match item {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(_) => key_part(item, None),
            Value::Null | Value::Bool(_) | Value::Array(_) | Value::Object(_) => {
                let found = item.type_name();
                return Err(format!(
                    "`not_by` gives {found}, and must give a name or a list of them"
                ));
            }
        };
        check_name("not_by", &name).map(|()| name)
    };
    items.into_iter().map(name).collect()
}
