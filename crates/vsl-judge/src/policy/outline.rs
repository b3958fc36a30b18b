//! A policy as plain data: what goes on record, and all that the fold knows of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

use super::authority::Authority;
use super::builder::{DEFAULT_RUN_IDLE, PolicyBuilder};
use super::source::{Origin, Source};
use crate::model::{Field, is_default};
use crate::rules::approval::{Approval, Terms};
use crate::rules::{Capacity, Rule, RuleOutline, RuleOutlines, definition, in_seconds, listed};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Outline {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) hash: Digest,
    pub(crate) source: Option<Source>,
    pub(crate) authority: Authority,
    pub(crate) clusters: BTreeMap<String, BTreeSet<String>>,
    pub(crate) run_idle_seconds: u64,
    /// The policy sets that, to the very length of the default. Version 1 did not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sets_default_idle: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) capacity: Capacity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) keep_seconds: Option<u64>,
    /// Everything but the rules, in words, by name.
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) rules: RuleOutlines,
}

impl Outline {
    pub(super) fn of(policy: &PolicyBuilder, origin: Option<&Origin>) -> Self {
        let settings = settings(policy);
        let mut hashed: Vec<String> = match origin {
            Some(origin) => vec![
                origin.source.language().to_owned(),
                origin.meaning.to_string(),
            ],
            None => (settings.clone().into_iter())
                .flat_map(<[String; 2]>::from)
                .chain(unclear_settings(policy))
                .collect(),
        };
        for rule in policy.rules.iter().skip(origin.map_or(0, |it| it.rules)) {
            hashed.extend([rule.name.clone(), definition(rule)]);
            hashed.extend(unclear_in(rule));
        }
        let parts: Vec<Digest> = hashed.into_iter().map(Digest::of).collect();
        let outline = |rule: &Rule| (rule.name.clone(), RuleOutline::of(rule, &policy.private));
        Self {
            name: policy.name.clone(),
            version: policy.version.clone(),
            hash: Digest::of_parts(parts.iter().map(|part| part.as_bytes().as_slice())),
            source: origin.map(|origin| origin.source.clone()),
            authority: policy.authority.clone(),
            clusters: policy.clusters.clone(),
            run_idle_seconds: policy.run_idle.as_secs(),
            sets_default_idle: policy.is_run_idle_set
                && policy.run_idle.as_secs() == DEFAULT_RUN_IDLE.as_secs(),
            capacity: policy.capacity,
            keep_seconds: policy.keep.map(|it| it.as_secs()),
            settings,
            rules: policy.rules.iter().map(outline).collect(),
        }
    }

    /// Covers all that the fold reads, and no wording: voters' files may differ in comments, and
    /// their releases in how they describe a rule.
    pub(crate) fn digest(&self) -> Digest {
        let memories: BTreeMap<_, _> = self
            .rules
            .iter()
            .map(|(name, rule)| (name, &rule.memory))
            .collect();
        let read = (
            &self.name,
            &self.authority,
            &self.clusters,
            self.run_idle_seconds,
            memories,
        );
        // Plain data with string keys always has a JSON form.
        let keep = self.keep_seconds.map(|it| format!(" keep {it}"));
        let idle = self.sets_default_idle.then(|| " idle".to_owned());
        let spelling = vsl_ledger::json::spelling(&read).ok();
        let terms: BTreeMap<_, _> = self.terms().collect();
        let terms = (!terms.is_empty()).then(|| vsl_ledger::json::spelling(&terms).ok());
        Digest::of(
            [spelling, keep, idle, terms.flatten()]
                .into_iter()
                .flatten()
                .collect::<String>(),
        )
    }

    /// The approval rules that say something of their people.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (&String, &Terms)> {
        (self.rules.iter()).filter_map(|(name, rule)| Some((name, rule.terms.as_ref()?)))
    }

    /// Whether some people may do what others may not.
    pub(crate) fn names_people(&self) -> bool {
        !self.authority.members.is_empty() || self.terms().next().is_some()
    }

    /// After how long a run is idle, and whether what restricts it is forgotten then.
    pub(crate) fn idleness(&self) -> (Duration, bool) {
        let limit = Duration::from_secs(self.run_idle_seconds);
        (limit, self.sets_default_idle || limit != DEFAULT_RUN_IDLE)
    }

    /// Whether what `rule` has counted under this policy still means the same under `next`.
    pub(crate) fn carries_over(&self, rule: &str, next: &Self, same_secret: bool) -> bool {
        let both = self.rules.get(rule).zip(next.rules.get(rule));
        both.is_some_and(|(old, new)| old.carries_over(new, same_secret))
    }

    pub(crate) fn cluster_of(&self, agent: &str) -> Option<&str> {
        self.clusters
            .iter()
            .find(|(_, members)| members.contains(agent))
            .map(|(name, _)| name.as_str())
    }
}

/// What the settings' wording leaves open, such as whether `a, b` is one member or two. It is
/// hashed besides, and only where there is any, so that every other hash stays as it was.
fn unclear_settings(policy: &PolicyBuilder) -> impl Iterator<Item = String> {
    let members = policy.clusters.iter().flat_map(|(cluster, members)| {
        let unclear = members.iter().filter(|member| member.contains(", "));
        unclear.map(move |member| format!("\n{cluster}\n{member}"))
    });
    members.chain(policy.private.iter().filter_map(unclear_field))
}

/// The same for a rule's fields.
fn unclear_in(rule: &Rule) -> Vec<String> {
    let read = rule
        .slots()
        .into_iter()
        .flat_map(|it| it.expression.reads());
    let ignored = rule.declare().ignores.unwrap_or_default();
    let terms = Approval::terms_of(rule).into_iter();
    let remembered = terms.flat_map(|it| it.remember.iter().flatten());
    read.chain(ignored)
        .chain(remembered)
        .filter_map(unclear_field)
        .collect()
}

/// A key that holds a dot or a comma reads as two.
fn unclear_field(field: &Field) -> Option<String> {
    let keys = || {
        [field.root()]
            .into_iter()
            .chain(field.keys().iter().map(String::as_str))
    };
    (keys().any(|key| key.contains('.') || key.contains(", "))).then(|| {
        keys().fold(String::new(), |text, key| {
            format!("{text}\n{}:{key}", key.len())
        })
    })
}

fn settings(policy: &PolicyBuilder) -> BTreeMap<String, String> {
    let Authority {
        name,
        contact,
        quorum,
        members,
        groups,
    } = &policy.authority;
    let settings = [
        ("name", Some(policy.name.clone())),
        ("version", Some(policy.version.clone())),
        ("allow", Some(policy.allow.to_string())),
        (
            "unlisted",
            policy.escalates_unlisted.then(|| "escalate".to_owned()),
        ),
        ("mode", policy.observed.then(|| "observe".to_owned())),
        (
            "authority",
            Some(format!("{name} <{contact}>, quorum {quorum}")),
        ),
        (
            "private",
            (!policy.private.is_empty()).then(|| listed(&policy.private)),
        ),
        ("keep", policy.keep.map(in_seconds)),
        ("run deadline", policy.run_deadline.map(in_seconds)),
        ("run depth", policy.run_depth.map(|depth| depth.to_string())),
        ("run idle", Some(in_seconds(policy.run_idle))),
        (
            "capacity",
            (!is_default(&policy.capacity)).then(|| policy.capacity.to_string()),
        ),
    ];
    let clusters = policy
        .clusters
        .iter()
        .map(|(name, members)| (format!("cluster {name}"), listed(members)));
    let settings = settings
        .into_iter()
        .filter_map(|(key, text)| Some((key.to_owned(), text?)));
    let members = members
        .iter()
        .map(|(name, key)| (format!("member {name}"), key.clone()));
    let groups = (groups.iter()).map(|(name, people)| (format!("group {name}"), listed(people)));
    let others = policy.other_settings.clone().into_iter();
    others
        .chain(settings)
        .chain(clusters)
        .chain(members)
        .chain(groups)
        .collect()
}
