//! Who holds which tools, from whom, and until when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

use super::terms::{GrantTerms, HeldGrant, Revoked};
use crate::model::MAX_TOKEN_LIFETIME;

/// Past these, a grant or a delegation is refused. Delegations stop at half of the first, so that
/// agents cannot keep people from granting.
const MAX_GRANTS: usize = 100_000;
const MAX_BENEATH_ONE: usize = 1000;
const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grants {
    by_id: BTreeMap<String, GivenGrant>,
    holders: BTreeMap<String, Holder>,
    /// By the id of a grant that people gave: all those beneath it.
    families: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GivenGrant {
    pub(crate) terms: GrantTerms,
    /// The people who gave it, or the agent who delegated it.
    pub(crate) by: String,
    pub(crate) expires: Timestamp,
    /// The grants above it, from the one that people gave.
    pub(crate) above: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Holder {
    version: u64,
    grants: BTreeSet<String>,
    /// The latest expiry of any grant that it has held.
    until: Timestamp,
}

impl GivenGrant {
    /// `wanted` is a tool's name, or a grant's pattern.
    fn covers(&self, wanted: &str) -> bool {
        self.terms.tools.iter().any(|tool| {
            let stem = tool.strip_suffix('*');
            stem.map_or(tool == wanted, |stem| wanted.starts_with(stem))
        })
    }
}

impl Grants {
    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = (&String, &GivenGrant)> {
        let all = self.by_id.iter();
        all.filter(move |(_, grant)| now < grant.expires)
    }

    /// The longest-lasting grant that gives `agent` the tool.
    pub(crate) fn covering(&self, agent: &str, tool: &str, now: Timestamp) -> Option<HeldGrant> {
        Some(HeldGrant {
            id: self.longest(agent, &[tool], now)?.clone(),
            version: self.version(agent),
        })
    }

    /// The longest-lasting grant that gives `agent` all of `tools`.
    pub(crate) fn longest(
        &self,
        agent: &str,
        tools: &[impl AsRef<str>],
        now: Timestamp,
    ) -> Option<&String> {
        let held = self.holders.get(agent)?.grants.iter();
        held.filter_map(|id| self.by_id.get_key_value(id))
            .filter(|(_, grant)| now < grant.expires)
            .filter(|(_, grant)| tools.iter().all(|tool| grant.covers(tool.as_ref())))
            .max_by_key(|(_, grant)| grant.expires)
            .map(|(id, _)| id)
    }

    pub(crate) fn version(&self, agent: &str) -> u64 {
        self.holders.get(agent).map_or(0, |holder| holder.version)
    }

    pub(crate) fn is_full(&self, now: Timestamp) -> bool {
        self.holds(MAX_GRANTS, self.by_id.keys(), now)
    }

    /// Whether `count` of these grants are live. Expired ones may wait long for a sweep.
    fn holds<'a>(
        &self,
        count: usize,
        ids: impl ExactSizeIterator<Item = &'a String>,
        now: Timestamp,
    ) -> bool {
        let is_live = |id: &&String| self.by_id.get(*id).is_some_and(|it| now < it.expires);
        ids.len() >= count && ids.filter(is_live).count() >= count
    }

    /// Why `agent` may not pass on `terms` from the grant `from`, if it may not.
    pub(crate) fn check_narrows(
        &self,
        agent: &str,
        from: &str,
        terms: &GrantTerms,
        now: Timestamp,
    ) -> Result<(), String> {
        terms.check()?;
        let parent = self.by_id.get(from).filter(|parent| {
            parent.terms.agent == agent
                && now < parent.expires
                && terms.tools.iter().all(|tool| parent.covers(tool))
        });
        let parent = parent.ok_or_else(|| format!("{agent} holds no grant for all those tools"))?;
        let left = parent.expires.saturating_since(now).as_secs();
        let root = parent.above.first().map_or(from, String::as_str);
        Err(if terms.agent == agent || terms.role.is_some() {
            "a delegation goes to another agent, and gives no role".to_owned()
        } else if terms.seconds > left {
            format!("it would outlast {agent}'s own grant, which has {left} seconds left")
        } else if parent.above.len() >= MAX_DEPTH {
            format!("a grant can be passed on only {MAX_DEPTH} times")
        } else if self.holds(MAX_GRANTS / 2, self.by_id.keys(), now)
            || (self.families.get(root))
                .is_some_and(|it| self.holds(MAX_BENEATH_ONE, it.iter(), now))
        {
            "the governor holds as many delegations as it may".to_owned()
        } else {
            return Ok(());
        })
    }

    /// The ids of the grants that revoking `target` ends.
    pub(crate) fn ended_by(&self, target: &Revoked) -> BTreeSet<String> {
        let named: BTreeSet<&String> = match target {
            Revoked::Grant(id) => self.by_id.get_key_value(id).iter().map(|it| it.0).collect(),
            Revoked::Agent(agent) => (self.holders.get(agent).iter())
                .flat_map(|holder| &holder.grants)
                .collect(),
        };
        let above = |id: &String| self.by_id.get(id).map_or(&[][..], |grant| &grant.above);
        let roots: BTreeSet<&String> = (named.iter())
            .map(|id| above(id).first().unwrap_or(id))
            .collect();
        let beneath = roots
            .into_iter()
            .filter_map(|root| self.families.get(root))
            .flatten()
            .filter(|id| above(id).iter().any(|ancestor| named.contains(ancestor)));
        beneath.chain(named.iter().copied()).cloned().collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Adds a grant that people gave or, with `from`, one that an agent delegated.
    pub(crate) fn add(
        &mut self,
        id: &str,
        terms: &GrantTerms,
        by: String,
        from: Option<&String>,
        now: Timestamp,
    ) {
        let above = match from.map(|from| self.by_id.get_key_value(from)) {
            _ if self.by_id.contains_key(id) => return,
            Some(None) => return,
            Some(Some((from, parent))) => [&parent.above, std::slice::from_ref(from)].concat(),
            None => Vec::new(),
        };
        if let Some(root) = above.first() {
            let family = self.families.entry(root.clone()).or_default();
            family.insert(id.to_owned());
        }
        let expires = now.saturating_add(Duration::from_secs(terms.seconds));
        let holder = self.holders.entry(terms.agent.clone()).or_default();
        // If a delegation counted, one agent could spoil another's tokens.
        holder.version += u64::from(from.is_none() || holder.version == 0);
        holder.until = holder.until.max(expires);
        holder.grants.insert(id.to_owned());
        let grant = GivenGrant {
            terms: terms.clone(),
            by,
            expires,
            above,
        };
        self.by_id.insert(id.to_owned(), grant);
    }

    pub(crate) fn revoke(&mut self, target: &Revoked) {
        let ended = self.ended_by(target);
        let agents: BTreeSet<String> = ended.iter().filter_map(|id| self.remove(id)).collect();
        for agent in agents {
            if let Some(holder) = self.holders.get_mut(&agent) {
                holder.version += 1;
            }
        }
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        let expired = self.by_id.iter().filter(|(_, grant)| now >= grant.expires);
        for id in expired.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.remove(&id);
        }
        // A version must not start again while a token that names it can be redeemed.
        self.holders
            .retain(|_, holder| now.saturating_since(holder.until) <= MAX_TOKEN_LIFETIME);
    }

    /// Returns who held it.
    fn remove(&mut self, id: &str) -> Option<String> {
        let GivenGrant { terms, above, .. } = self.by_id.remove(id)?;
        if let Some(holder) = self.holders.get_mut(&terms.agent) {
            holder.grants.remove(id);
        }
        if let Some(root) = above.first()
            && (self.families.get_mut(root)).is_some_and(|it| it.remove(id) && it.is_empty())
        {
            self.families.remove(root);
        }
        Some(terms.agent)
    }
}
