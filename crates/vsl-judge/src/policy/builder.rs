//! Puts a policy together.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::time::Duration;

use vsl_constructs::{ActiveSpecification, Cluster, IdentityKey, Invariant, PreNode};
use vsl_ledger::Digest;

use super::Policy;
use super::authority::Authority;
use super::source::{Origin, Source};
use crate::model::{Action, Field, PolicyError, Tools};
use crate::rules::{Capacity, Rule};

pub(super) const DEFAULT_RUN_IDLE: Duration = Duration::from_hours(30 * 24);

/// A policy in the making; see [`Policy::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PolicyBuilder {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) allow: Tools,
    pub(crate) escalates_unlisted: bool,
    pub(crate) observed: bool,
    pub(crate) authority: Authority,
    pub(crate) clusters: BTreeMap<String, BTreeSet<String>>,
    pub(crate) private: Vec<Field>,
    pub(crate) keep: Option<Duration>,
    pub(crate) run_deadline: Option<Duration>,
    pub(crate) run_depth: Option<u32>,
    pub(crate) run_idle: Duration,
    pub(crate) is_run_idle_set: bool,
    pub(crate) capacity: Capacity,
    pub(crate) rules: Vec<Rule>,
    pub(crate) other_settings: BTreeMap<String, String>,
}

impl Policy {
    /// Starts a policy that allows these tools and denies every other.
    pub fn builder(
        name: impl Into<String>,
        version: impl Into<String>,
        allow: Tools,
    ) -> PolicyBuilder {
        PolicyBuilder {
            name: name.into(),
            version: version.into(),
            allow,
            escalates_unlisted: false,
            observed: false,
            authority: Authority {
                name: String::new(),
                contact: String::new(),
                quorum: NonZeroU32::MIN,
                members: BTreeMap::new(),
                groups: BTreeMap::new(),
            },
            clusters: BTreeMap::new(),
            private: Vec::new(),
            keep: None,
            run_deadline: None,
            run_depth: None,
            run_idle: DEFAULT_RUN_IDLE,
            is_run_idle_set: false,
            capacity: Capacity::default(),
            rules: Vec::new(),
            other_settings: BTreeMap::new(),
        }
    }
}

impl PolicyBuilder {
    /// Adds a rule. Of rules that give the same verdict, the first added is the one named.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Adds a specification's invariants and pre-nodes as host rules for every tool.
    pub fn specification(mut self, specification: &ActiveSpecification<Action>) -> Self {
        let (invariants, pre_nodes) = (specification.invariants(), specification.pre_nodes());
        self.rules
            .extend(host_rules(invariants, pre_nodes, specification.version()));
        self
    }

    /// Names a group of agents that can be judged, limited and halted as one. An agent belongs
    /// to at most one.
    pub fn cluster(
        mut self,
        name: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.clusters
            .entry(name.into())
            .or_default()
            .extend(members.into_iter().map(Into::into));
        self
    }

    /// Adds a cluster, with its invariants and pre-nodes as host rules for its members.
    pub fn cluster_with_rules(mut self, cluster: &Cluster<Action>) -> Self {
        let rules = host_rules(cluster.invariants(), cluster.pre_nodes(), &self.version);
        self.rules
            .extend(rules.map(|rule| rule.in_cluster(cluster.name())));
        let members = cluster.members().iter().map(IdentityKey::as_str);
        self.cluster(cluster.name(), members)
    }

    /// Says who approves, re-enables and changes the policy, and how many of them must agree.
    pub fn authority(
        mut self,
        name: impl Into<String>,
        contact: impl Into<String>,
        quorum: NonZeroU32,
    ) -> Self {
        self.authority.name = name.into();
        self.authority.contact = contact.into();
        self.authority.quorum = quorum;
        self
    }

    /// Adds a member to the authority. Once it has any, every act that loosens something needs a
    /// member's signature, and a governor needs a [`Verifier`](vsl_ledger::Verifier).
    pub fn member(mut self, name: impl Into<String>, public_key: impl Into<String>) -> Self {
        self.authority
            .members
            .insert(name.into(), public_key.into());
        self
    }

    /// Names some people together, for an approval's `approvers`. `claim:VALUE` stands for everyone
    /// whose sign-in has that value among its groups.
    pub fn group(
        mut self,
        name: impl Into<String>,
        people: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let group = self.authority.groups.entry(name.into()).or_default();
        group.extend(people.into_iter().map(Into::into));
        self
    }

    /// Asks a person about a tool that is not allowed, instead of denying it.
    pub fn escalate_unlisted(self) -> Self {
        Self {
            escalates_unlisted: true,
            ..self
        }
    }

    /// Records the policy's verdicts without enforcing them. Halts, rejections and the denial of
    /// what cannot be read or recorded still hold.
    pub fn observe(self) -> Self {
        Self {
            observed: true,
            ..self
        }
    }

    /// Never stores this field of `args`, `context` or `result`. The governor then needs a secret.
    pub fn private(mut self, field: Field) -> Self {
        self.private.push(field);
        self
    }

    /// Erases values once they are this old. Without it they are kept for ever.
    pub fn keep(self, keep: Duration) -> Self {
        Self {
            keep: Some(keep),
            ..self
        }
    }

    /// Denies a run's actions from this long after its first allowed one.
    pub fn run_deadline(self, deadline: Duration) -> Self {
        Self {
            run_deadline: Some(deadline),
            ..self
        }
    }

    /// Denies an action with more than this many decisions above it.
    pub fn run_depth(self, depth: u32) -> Self {
        Self {
            run_depth: Some(depth),
            ..self
        }
    }

    /// Forgets a run that has been idle for this long, with all that restricts it, unless it has a
    /// rejection. Without this, only a run that restricts nothing is forgotten, after 30 days.
    pub fn run_idle(self, run_idle: Duration) -> Self {
        Self {
            run_idle,
            is_run_idle_set: true,
            ..self
        }
    }

    /// How much each agent may have the governor hold.
    pub fn capacity(self, capacity: Capacity) -> Self {
        Self { capacity, ..self }
    }

    /// For a [`Compiler`](super::Compiler): describes a part of the source that only a front end
    /// reads, so that an activation shows when it changes.
    pub fn other_setting(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.other_settings.insert(name.into(), text.into());
        self
    }

    /// Finishes a policy that exists only in code. Every process on its ledger must build the same.
    pub fn build(self) -> Result<Policy, PolicyError> {
        Policy::new(self, None)
    }

    /// For a [`Compiler`](super::Compiler): finishes the policy that `source` spells out in full.
    /// `meaning` is any text that is the same for two sources exactly when they differ only in
    /// comments and spacing.
    pub fn build_from(self, source: Source, meaning: &str) -> Result<Policy, PolicyError> {
        let origin = Origin {
            source,
            meaning: Digest::of(meaning),
            rules: self.rules.len(),
        };
        Policy::new(self, Some(origin))
    }
}

fn host_rules<'a>(
    invariants: &'a [Invariant<Action>],
    pre_nodes: &'a [PreNode<Action>],
    version: &'a str,
) -> impl Iterator<Item = Rule> + 'a {
    let invariants = invariants
        .iter()
        .map(move |rule| Rule::invariant(rule.clone(), version));
    invariants.chain(
        pre_nodes
            .iter()
            .map(move |rule| Rule::pre_node(rule.clone(), version)),
    )
}
