//! Who holds which tools, from whom, and until when.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

use super::terms::{GrantTerms, HeldGrant, Revoked};
use crate::model::MAX_TOKEN_LIFETIME;
use crate::said::VisitCell;
use crate::table::{Mark, Row, Sweep, Table, Tag, VisitTable};

/// Past these, a delegation is refused.
const MAX_BENEATH_ONE: usize = 1000;
const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grants {
    by_id: Table<String, GivenGrant>,
    holders: Table<String, Holder>,
    /// By the id of a grant that people gave: all those beneath it.
    families: Table<String, BTreeSet<String>>,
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

impl Row for GivenGrant {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(self.expires)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

impl Row for Holder {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(self.until)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

impl Grants {
    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = (String, Arc<GivenGrant>)> {
        (self.by_id.all()).filter(move |(_, grant)| now < grant.expires)
    }

    pub(super) fn by_id(&self) -> &Table<String, GivenGrant> {
        &self.by_id
    }

    /// The longest-lasting grant that gives `agent` the tool.
    pub(crate) fn covering(&self, agent: &str, tool: &str, now: Timestamp) -> Option<HeldGrant> {
        Some(HeldGrant {
            id: self.longest(agent, &[tool], now)?,
            version: self.version(agent),
        })
    }

    /// The longest-lasting grant that gives `agent` all of `tools`.
    pub(crate) fn longest(
        &self,
        agent: &str,
        tools: &[impl AsRef<str>],
        now: Timestamp,
    ) -> Option<String> {
        (self.holders.get(agent)?.grants.iter())
            .filter_map(|id| Some((id, self.get(id, now)?)))
            .filter(|(_, grant)| tools.iter().all(|tool| grant.covers(tool.as_ref())))
            .max_by_key(|(_, grant)| grant.expires)
            .map(|(id, _)| id.clone())
    }

    pub(crate) fn version(&self, agent: &str) -> u64 {
        self.holders.get(agent).map_or(0, |holder| holder.version)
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
        let parent = self.get(from, now).filter(|parent| {
            parent.terms.agent == agent && terms.tools.iter().all(|tool| parent.covers(tool))
        });
        let parent = parent.ok_or_else(|| format!("{agent} holds no grant for all those tools"))?;
        let left = parent.expires.saturating_since(now).as_secs();
        let root = parent.above.first().map_or(from, String::as_str);
        // Expired ones may wait long for a sweep.
        let is_full = |family: Arc<BTreeSet<String>>| {
            let live = family.iter().filter_map(|id| self.get(id, now));
            family.len() >= MAX_BENEATH_ONE && live.count() >= MAX_BENEATH_ONE
        };
        Err(if terms.agent == agent || terms.role.is_some() {
            "a delegation goes to another agent, and gives no role".to_owned()
        } else if terms.seconds > left {
            format!("it would outlast {agent}'s own grant, which has {left} seconds left")
        } else if parent.above.len() >= MAX_DEPTH {
            format!("a grant can be passed on only {MAX_DEPTH} times")
        } else if self.families.get(root).is_some_and(is_full) {
            format!("one grant can have only {MAX_BENEATH_ONE} delegations beneath it")
        } else {
            return Ok(());
        })
    }

    /// The ids of the grants that revoking `target` ends.
    pub(crate) fn ended_by(&self, target: &Revoked) -> BTreeSet<String> {
        let mut named: BTreeSet<String> = match target {
            Revoked::Grant(id) => self.by_id.get(id).iter().map(|_| id.clone()).collect(),
            Revoked::Approval(_) => BTreeSet::new(),
            Revoked::Agent(agent) => (self.holders.get(agent))
                .map(|holder| holder.grants.clone())
                .unwrap_or_default(),
        };
        let above = |id: &String| {
            self.by_id
                .get(id)
                .map(|it| it.above.clone())
                .unwrap_or_default()
        };
        let roots: BTreeSet<String> = (named.iter())
            .map(|id| above(id).first().unwrap_or(id).clone())
            .collect();
        let beneath: Vec<String> = (roots.iter())
            .filter_map(|root| self.families.get(root))
            .flat_map(Arc::unwrap_or_clone)
            .filter(|id| above(id).iter().any(|ancestor| named.contains(ancestor)))
            .collect();
        named.extend(beneath);
        named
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
        let above = match from.map(|from| (from, self.by_id.get(from))) {
            _ if self.by_id.get(id).is_some() => return,
            Some((_, None)) => return,
            Some((from, Some(parent))) => [&parent.above, std::slice::from_ref(from)].concat(),
            None => Vec::new(),
        };
        if let Some(root) = above.first() {
            (self.families).change(root, |it| it.get_or_insert_default().insert(id.to_owned()));
        }
        let expires = now.saturating_add(Duration::from_secs(terms.seconds));
        self.holders.change(&terms.agent, |holder| {
            let holder = holder.get_or_insert_default();
            // If a delegation counted, one agent could spoil another's tokens.
            holder.version += u64::from(from.is_none() || holder.version == 0);
            holder.until = holder.until.max(expires);
            holder.grants.insert(id.to_owned());
        });
        let grant = GivenGrant {
            terms: terms.clone(),
            by,
            expires,
            above,
        };
        self.by_id.insert(&id.to_owned(), grant);
    }

    pub(crate) fn revoke(&mut self, target: &Revoked) {
        let ended = self.ended_by(target);
        let agents: BTreeSet<String> = ended.iter().filter_map(|id| self.remove(id)).collect();
        for agent in agents {
            self.holders.alter(&agent, |holder| holder.version += 1);
        }
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        for id in self.by_id.over(Tag::Time, sweep, |it| now >= it.expires) {
            self.remove(&id);
        }
        // A version must not start again while a token that names it can be redeemed.
        (self.holders).sweep(sweep, |it| {
            now.saturating_since(it.until) > MAX_TOKEN_LIFETIME
        });
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.by_id);
        visit(&mut self.holders);
        visit(&mut self.families);
    }

    fn get(&self, id: &str, now: Timestamp) -> Option<Arc<GivenGrant>> {
        self.by_id.get(id).filter(|grant| now < grant.expires)
    }

    /// Returns who held it.
    fn remove(&mut self, id: &str) -> Option<String> {
        let GivenGrant { terms, above, .. } = self.by_id.remove(id)?;
        (self.holders).alter(&terms.agent, |holder| holder.grants.remove(id));
        if let Some(root) = above.first() {
            (self.families).change(root, |it| it.take_if(|it| it.remove(id) && it.is_empty()));
        }
        Some(terms.agent)
    }
}
