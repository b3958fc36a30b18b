//! Everything that judging needs from outside the ledger. The governor gathers it before it takes
//! the lock, and it goes on record with the verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use vsl_constructs::PreNode;
use vsl_ledger::Digest;

use crate::mask::in_failure;
use crate::model::{Action, MAX_PATH_BYTES, MAX_PATHS, Resolution};
use crate::policy::Policy;
use crate::rules::{Bindings, HostAnswer, HostRule, RecordedObservations};

const NOT_OURS: &str =
    "only an executor on the host where the tool runs can say where it leads, in `paths`";

/// What has been seen for one action.
#[derive(Debug, Default)]
pub struct Observations {
    /// The policy that it was seen for. Under any other, it must be seen again.
    pub(crate) policy: Option<Digest>,
    pub(crate) seen: RecordedObservations,
    /// The paths that come from private fields, and are not recorded.
    private_paths: BTreeSet<String>,
    /// The paths that the executor, on another host, has yet to resolve.
    pub(crate) unresolved: Vec<String>,
    /// The pre-nodes whose intervention failed, and why.
    failed: BTreeMap<String, String>,
}

impl Observations {
    /// Starts afresh for `policy`, and gives the host rules to ask. After an intervention all are
    /// asked again, since it may have changed what any of them would say.
    pub fn host_rules(&mut self, policy: &Policy, action: &Action) -> Vec<HostRule> {
        self.policy = Some(policy.hash());
        self.seen.host.clear();
        let (plan, mut rules) = (policy.plan(&action.tool), Vec::new());
        if plan.has_host_rules {
            for rule in plan.rules_for(policy.cluster_name(&action.agent)) {
                match self.failed.get(&rule.name) {
                    Some(why) => self.answer(&rule.name, HostAnswer::Failed(why.clone())),
                    None => rules.extend(rule.declare().host),
                }
            }
        }
        rules
    }

    /// Notes what a host rule said.
    pub fn answer(&mut self, rule: &str, answer: HostAnswer) {
        self.seen.host.insert(rule.to_owned(), answer);
    }

    /// The delta for the next intervention of `pre_node`.
    pub fn next_delta(&self, pre_node: &PreNode<Action>) -> f64 {
        let retry = self.seen.retries(pre_node.name()).saturating_add(1);
        pre_node.fallback().delta(retry)
    }

    /// Notes what an intervention returned.
    pub fn intervened(&mut self, rule: &str, done: Result<bool, String>) {
        let all = self.seen.interventions.entry(rule.to_owned()).or_default();
        all.push(done == Ok(true));
        self.failed
            .extend(done.err().map(|why| (rule.to_owned(), why)));
    }

    /// Finds the paths that the policy's expressions may ask about. For a tool on this host,
    /// `resolve` says where each leads, and whether tools would differ on that.
    pub fn resolve_paths(
        &mut self,
        policy: &Policy,
        action: &Action,
        resolve: fn(&str) -> (Resolution, bool),
    ) {
        let RecordedObservations {
            ambiguous, paths, ..
        } = &mut self.seen;
        paths.clear();
        ambiguous.clear();
        self.unresolved.clear();
        let (bindings, private) = (Bindings::of_action(action), &policy.parts().private);
        for expression in &policy.plan(&action.tool).expressions {
            for path in expression.paths(&bindings) {
                if paths.len() >= MAX_PATHS || path.len() > MAX_PATH_BYTES {
                    continue;
                }
                if expression.reads_any(private).is_some() {
                    self.private_paths.insert(path.clone());
                }
                paths.entry(path).or_insert_with_key(|path| {
                    if let Some(remote) = &action.paths {
                        let known = remote.known.get(path);
                        self.unresolved
                            .extend(known.is_none().then(|| path.clone()));
                        return known
                            .map_or_else(|| Resolution::Failed(NOT_OURS.to_owned()), checked);
                    }
                    let (resolution, is_ambiguous) = resolve(path);
                    ambiguous.extend(is_ambiguous.then(|| path.clone()));
                    resolution
                });
            }
        }
    }

    pub(crate) fn recorded(seen: RecordedObservations) -> Self {
        Self {
            seen,
            ..Self::default()
        }
    }

    /// What goes on record: of the paths, none that is private, and only the `public` ones if any are named.
    pub(crate) fn recordable(&self, public: Option<&BTreeSet<String>>) -> RecordedObservations {
        let is_public = |path: &String| {
            !self.private_paths.contains(path) && public.is_none_or(|it| it.contains(path))
        };
        let mut observations = self.seen.clone();
        observations.paths.retain(|path, _| is_public(path));
        observations.ambiguous.retain(is_public);
        observations
    }
}

/// What goes on record of the `error` of a host's rule, monitor or intervention, which `what` names.
pub fn host_failure(
    what: &str,
    error: &dyn fmt::Display,
    policy: &Policy,
    action: &Action,
) -> String {
    if policy.parts().private.is_empty() && !action.has_credentials() {
        return in_failure(&format!("the {what} failed: {error}"));
    }
    format!(
        "the {what} failed; its message is withheld, as it may quote a private field or a credential"
    )
}

/// Another host's answer, as far as it may go on record.
fn checked(resolution: &Resolution) -> Resolution {
    match resolution {
        Resolution::LeadsTo(real)
            if real.len() <= MAX_PATH_BYTES && Path::new(real).is_absolute() =>
        {
            resolution.clone()
        }
        Resolution::LeadsTo(_) => Resolution::Failed("`paths` gives no absolute path".to_owned()),
        Resolution::Failed(why) => Resolution::Failed(in_failure(why)),
    }
}
