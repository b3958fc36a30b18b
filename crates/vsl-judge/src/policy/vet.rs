//! What a policy must pass before it takes effect.
//!
//! None of this is asked of a policy that is already on record, so a check that a later release
//! adds can never stop a ledger from opening.

use std::sync::{Arc, OnceLock};

use vsl_credentials::Found;

use super::Policy;
use super::builder::PolicyBuilder;
use super::source::Source;
use crate::model::PolicyError;
use crate::rules::Rule;

/// A language's own checks, and what they found.
#[derive(Debug)]
pub(crate) struct Vetting {
    check: fn(&Source) -> Result<(), PolicyError>,
    /// A governor whose first policy is refused asks again with each decision.
    found: OnceLock<Result<(), PolicyError>>,
}

impl Policy {
    /// For a [`Compiler`](super::Compiler): this policy, which no governor will let take effect
    /// unless its source passes `check`. That is the place for lints and for the source's tests.
    #[must_use]
    pub fn vetted_by(&self, check: fn(&Source) -> Result<(), PolicyError>) -> Self {
        let found = OnceLock::new();
        Self(
            Arc::clone(&self.0),
            Some(Arc::new(Vetting { check, found })),
        )
    }

    /// Checks what a governor does before the policy takes effect: that its text holds no key, that
    /// its source passes its language's checks, and that no rule misses the tools it was meant for.
    pub fn vet(&self) -> Result<(), PolicyError> {
        self.check_for_credentials()?;
        if let Some((vetting, source)) = self.1.as_ref().zip(self.source()) {
            (vetting.found.get_or_init(|| (vetting.check)(source))).clone()?;
        }
        let parts = self.parts();
        let dead =
            (self.added_rules().iter()).find_map(|rule| Some((rule, why_dead(rule, parts)?)));
        let misspelt =
            || (parts.rules.iter()).find_map(|rule| Some((rule, misspelling(rule, parts)?)));
        dead.or_else(misspelt).map_or(Ok(()), |(rule, message)| {
            Err(PolicyError::in_rule(&rule.name, message))
        })
    }

    /// Refuses only what is a credential by its own form: a rule may well speak of `password`.
    fn check_for_credentials(&self) -> Result<(), PolicyError> {
        let first = |text: &str| {
            vsl_credentials::find(text)
                .into_iter()
                .find(Found::is_certain)
        };
        let text = self.source().map_or("", Source::text);
        let in_text = first(text).map(|found| {
            let before = text.get(..found.span.start).unwrap_or_default();
            (
                format!("line {}", before.matches('\n').count() + 1),
                found.kind,
            )
        });
        let outline = self.outline();
        let rules = outline
            .rules
            .values()
            .map(|rule| ("a rule", &rule.definition));
        let mut described = rules.chain(outline.settings.values().map(|text| ("a setting", text)));
        let found = in_text.or_else(|| {
            described.find_map(|(place, text)| Some((place.to_owned(), first(text)?.kind)))
        });
        found.map_or(Ok(()), |(place, kind)| {
            Err(PolicyError::new(format!(
                "{place} holds a credential ({kind}), and a policy's whole text goes on record for \
                 ever; remove it, or cut it short if it is only an example"
            )))
        })
    }
}

fn why_dead(rule: &Rule, policy: &PolicyBuilder) -> Option<String> {
    let (tools, allowed) = (&rule.tools, policy.allow.to_string());
    if tools.entries().next().is_none() {
        return Some(
            "`tools` is empty, so the rule would never apply; leave it out for every tool"
                .to_owned(),
        );
    }
    (!policy.escalates_unlisted && !tools.may_overlap(&policy.allow)).then(|| {
        format!(
            "it matches no allowed tool: it is for {tools}, and the policy allows {allowed:.200}"
        )
    })
}

/// A rule that is for several tools is not dead when one of them is misspelt, and yet that tool
/// runs without it.
fn misspelling(rule: &Rule, policy: &PolicyBuilder) -> Option<String> {
    let (known, unknown): (Vec<_>, Vec<_>) = rule
        .tools
        .entries()
        .partition(|tool| policy.allow.contains(tool));
    if known.is_empty() {
        return None;
    }
    unknown.iter().filter(|tool| !tool.contains(['*', '?', '[', '{', '\\'])).find_map(|tool| {
        let mut allowed = policy.allow.entries();
        let meant = allowed.find(|it| is_typo(tool, it) && !rule.tools.contains(it))?;
        Some(format!("the policy does not allow `{tool}`; did you mean `{meant}`? If not, remove that name"))
    })
}

/// Whether they are one edit apart, leaving aside letter case, `_` and `-`.
fn is_typo(one: &str, other: &str) -> bool {
    const SHORTEST: usize = 4;
    if one.len().abs_diff(other.len()) > SHORTEST {
        return false;
    }
    let letters = |name: &str| -> Vec<char> {
        name.to_lowercase()
            .replace(['_', '-'], "")
            .chars()
            .collect()
    };
    let (one, other) = (letters(one), letters(other));
    let start = one.iter().zip(&other).take_while(|(a, b)| a == b).count();
    let (rest, other_rest) = (
        one.get(start..).unwrap_or_default(),
        other.get(start..).unwrap_or_default(),
    );
    let is_swap = matches!((rest, other_rest), ([a, b, tail @ ..], [c, d, other_tail @ ..]) if a == d && b == c && tail == other_tail);
    let is_one_edit = [(1, 0), (0, 1), (1, 1)].iter().any(|&(a, b)| {
        rest.get(a..)
            .is_some_and(|tail| Some(tail) == other_rest.get(b..))
    });
    one == other || (one.len() >= SHORTEST && (is_swap || is_one_edit))
}
