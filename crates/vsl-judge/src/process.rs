//! What one process has to judge with, and what a transaction gives the judge.

use std::fmt;
use std::sync::Arc;

use uuid::Uuid;
use vsl_ledger::{Digest, Verifier};
use vsl_limits::Timestamp;

use crate::extension::Extension;
use crate::model::{Error, Key, owner_of};
use crate::policy::{Compiler, Outline, Policy};
use crate::record::{LookBack, StoredDecision};
use crate::state::State;

/// What the embedding program has supplied.
#[derive(Clone, Default)]
pub struct Plugins {
    /// The policy that this process was given.
    pub own: Option<Policy>,
    /// Compiles a policy on record.
    pub compiler: Option<Arc<dyn Compiler>>,
    /// Checks members' signatures.
    pub verifier: Option<Arc<dyn Verifier>>,
    /// Each judges the tools that it owns.
    pub extensions: Vec<Arc<dyn Extension>>,
}

impl Plugins {
    pub(crate) fn extension_of(&self, tool: &str) -> Option<&dyn Extension> {
        let name = owner_of(tool)?;
        let owner = self.extensions.iter().find(|it| it.name() == name);
        owner.map(|extension| &**extension)
    }

    /// The `active` policy's rules: from its text, with this process's host rules.
    pub(crate) fn compile(&self, active: &Outline) -> Result<Policy, String> {
        let source = (active.source.as_ref())
            .ok_or("it was built in code that this process does not have")?;
        let compiler = (self.compiler.as_ref()).ok_or("it changed, and no compiler was given")?;
        let from_source = compiler.compile(source).map_err(|it| it.to_string())?;
        let added = self.own.iter().flat_map(Policy::added_rules);
        let added = added.filter(|rule| active.rules.contains_key(&rule.name));
        (from_source
            .with_rules(added.cloned())
            .into_iter()
            .chain([from_source]))
        .find(|policy| policy.hash() == active.hash)
        .ok_or_else(|| {
            "it has host rules that this process lacks, or has in another version".to_owned()
        })
    }
}

impl fmt::Debug for Plugins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugins").finish_non_exhaustive()
    }
}

/// Finds the rules of whichever policy the ledger says is active, and compiles each once.
#[derive(Debug)]
pub struct PolicyCache {
    /// Whether the process's own policy has been seen active. Until then, a different one is a
    /// mistake in this process; from then on, it is a change to follow.
    confirmed: bool,
    compiled: Option<(Digest, Result<Policy, String>)>,
}

impl PolicyCache {
    /// If it `follows_any`, the process's own policy need never have been active.
    pub fn new(follows_any: bool) -> Self {
        Self {
            confirmed: follows_any,
            compiled: None,
        }
    }

    /// The policy that is active in `state`.
    pub fn active(&mut self, state: &State, plugins: &Plugins) -> Result<Policy, Error> {
        let active = state.policy.as_ref().ok_or(Error::NoPolicy)?;
        if state.members().is_some() && plugins.verifier.is_none() {
            return Err(Error::NoVerifier);
        }
        match &plugins.own {
            Some(own) if own.hash() == active.hash => {
                self.confirmed = true;
                return Ok(own.clone());
            }
            Some(_) if !self.confirmed => {
                let (name, version) = (active.name.clone(), active.version.clone());
                return Err(Error::PolicyDiffers { name, version });
            }
            Some(_) | None => {}
        }
        self.compiled.take_if(|(hash, _)| *hash != active.hash);
        let (_, compiled) =
            (self.compiled).get_or_insert_with(|| (active.hash, plugins.compile(active)));
        compiled.clone().map_err(Error::CannotFollow)
    }

    /// Learns a policy that this process has just activated.
    pub fn activated(&mut self, policy: &Policy) {
        self.confirmed = true;
        self.compiled = Some((policy.hash(), Ok(policy.clone())));
    }
}

/// The active policy, with the keys of its digests.
#[derive(Clone, Debug)]
pub struct InForce {
    /// The policy.
    pub policy: Policy,
    /// The outside secret, if the policy has private fields.
    pub secret: Option<Key>,
    /// The store's key, under which masks are made.
    pub store_key: Key,
}

/// Where a process keeps the secret of a policy with private fields.
pub trait SecretSource {
    /// The secret that has this check value.
    fn with_check(&self, check: Digest) -> Result<Key, Error>;

    /// The secret for a new policy, which is created if there is none yet.
    fn or_create(&self) -> Result<Key, Error>;
}

/// A locked ledger, as the judge sees it. All that is not a pure function comes in through here.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// The fold of all its entries.
    pub state: &'a State,
    /// Those entries.
    pub ledger: &'a dyn LookBack,
    /// The hash of the last.
    pub tip: Digest,
    /// The sequence of the next.
    pub next_sequence: u64,
    /// The writer's own time.
    pub clock: Timestamp,
    /// What the process has.
    pub plugins: &'a Plugins,
    /// Where the process keeps its secret.
    pub secret: &'a dyn SecretSource,
    /// Gives an id that nobody can guess.
    pub fresh_id: fn() -> Uuid,
}

impl Situation<'_> {
    /// The time of this transaction's entries.
    pub fn now(&self) -> Timestamp {
        self.state.time_at(self.clock)
    }

    pub(crate) fn decision(&self, id: &str) -> Result<Option<StoredDecision>, Error> {
        StoredDecision::find(self.ledger, id)
    }

    /// The check value for the next record, if the ledger has not yet met this key.
    pub(crate) fn new_key(&self, in_force: &InForce) -> Option<Digest> {
        Some(in_force.store_key.check_value()).filter(|check| self.state.key != Some(*check))
    }
}

impl fmt::Debug for Situation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Situation").finish_non_exhaustive()
    }
}
