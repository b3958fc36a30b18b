//! The people who approve, re-enable and change a policy.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::model::{check_own_name, hint, is_same_person};
use crate::rules::approval::{CLAIM, Panel, Terms};

const MAX_MEMBERS: usize = 256;

/// In all groups together, and in one rule's `approvers`.
const MAX_NAMES: usize = 2048;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Authority {
    pub(crate) name: String,
    pub(crate) contact: String,
    pub(crate) quorum: NonZeroU32,
    /// Each member's public key, by name. With none, nothing is signed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) members: BTreeMap<String, String>,
    /// Each group's people and claims, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) groups: BTreeMap<String, BTreeSet<String>>,
}

impl Authority {
    /// Two thirds of the members; the quorum, if there are none.
    pub(crate) fn council(&self) -> NonZeroU32 {
        let two_thirds = u32::try_from((self.members.len() * 2).div_ceil(3)).ok();
        two_thirds.and_then(NonZeroU32::new).unwrap_or(self.quorum)
    }

    /// Who answers for `rule`, before any vote.
    pub(crate) fn panel(&self, rule: &str, terms: &Terms, not_by: &[String]) -> Panel {
        let people_in = |name: &String| self.groups.get(name).cloned();
        let approvers = terms.approvers.as_ref().map(|names| {
            let people = |name: &String| people_in(name).unwrap_or_else(|| [name.clone()].into());
            names.iter().flat_map(people).collect()
        });
        let members = (!self.members.is_empty()).then(|| self.members.keys().cloned().collect());
        let fields = terms.remember.as_ref();
        Panel {
            rule: rule.to_owned(),
            approvers: approvers.or(members),
            not_by: (not_by.iter().filter_map(people_in).flatten())
                .chain(not_by.iter().cloned())
                .collect(),
            quorum: terms.quorum.unwrap_or(self.quorum).get() as usize,
            votes: Vec::new(),
            remember: fields.map(|it| it.iter().map(ToString::to_string).collect()),
        }
    }

    /// Whether a group takes in those whose sign-in claims `value`.
    pub(crate) fn heeds_claim(&self, value: &str) -> bool {
        let entry = format!("{CLAIM}{value}");
        self.groups.values().any(|it| it.contains(&entry))
    }

    pub(super) fn check(&self) -> Result<(), String> {
        self.check_members()?;
        if self.groups.values().map(BTreeSet::len).sum::<usize>() > MAX_NAMES {
            return Err(format!(
                "`groups` has more than the limit of {MAX_NAMES} names"
            ));
        }
        for (group, people) in &self.groups {
            check_listed_name("groups", group)?;
            if self.members.contains_key(group) {
                return Err(format!("`groups`: {group:?} is also a member's name"));
            }
            for person in people {
                check_listed_name("groups", person)?;
                (self.check_in_group(person)).map_err(|why| format!("`groups`: {why}"))?;
            }
        }
        Ok(())
    }

    /// Refuses a rule's terms if they name a stranger, or could never be met.
    pub(super) fn check_terms(
        &self,
        rule: &str,
        terms: &Terms,
        not_by: &[String],
    ) -> Result<(), String> {
        let named = || terms.approvers.iter().flatten();
        if named().count() > MAX_NAMES {
            return Err(format!(
                "`approvers` has more than the limit of {MAX_NAMES} names"
            ));
        }
        let people = self.members.keys().chain(self.groups.values().flatten());
        let known = || (self.groups.keys().chain(people.clone())).map(String::as_str);
        let excluded = not_by.iter().map(|it| ("not_by", it));
        for (key, name) in named().map(|it| ("approvers", it)).chain(excluded) {
            check_listed_name(key, name)?;
            if name.starts_with(CLAIM) {
                return Err(format!("`{key}`: put {name:?} into a group, and name that"));
            }
            // Where the policy names nobody else, there is nothing that it could be a misspelling of.
            if known().next().is_some() && !known().any(|it| it == name) {
                return Err(format!(
                    "`{key}`: {name:?} is no group, member or person in a group{}",
                    hint(name, known())
                ));
            }
        }
        let panel = self.panel(rule, terms, not_by);
        if panel.is_possible() {
            return Ok(());
        }
        let (key, quorum) = (terms.quorum.map_or("approvers", |_| "quorum"), panel.quorum);
        Err(format!(
            "`{key}`: the quorum is {quorum}, and fewer people may answer; nothing could ever be approved"
        ))
    }

    fn check_members(&self) -> Result<(), String> {
        let (quorum, members) = (self.quorum, &self.members);
        if members.len() > MAX_MEMBERS {
            return Err(format!(
                "`members` has more than the limit of {MAX_MEMBERS}"
            ));
        }
        for (index, name) in members.keys().enumerate() {
            check_own_name("members", name)?;
            let mut earlier = members.keys().take(index);
            if let Some(other) = earlier.find(|other| is_same_person(other, name)) {
                return Err(format!(
                    "`members`: {other:?} and {name:?} count as one name"
                ));
            }
        }
        if (1..quorum.get() as usize).contains(&members.len()) {
            return Err(format!(
                "`quorum` is {quorum}, and `members` names only {}; nothing could ever be approved or changed",
                members.len()
            ));
        }
        Ok(())
    }

    fn check_in_group(&self, person: &str) -> Result<(), String> {
        if self.groups.contains_key(person) {
            Err(format!(
                "{person:?} is a group, and a group holds only people"
            ))
        } else if self.members.is_empty() || self.members.contains_key(person) {
            Ok(())
        } else if person.starts_with(CLAIM) {
            Err(format!(
                "{person:?} could not be checked offline; where there are `members`, a group holds only them"
            ))
        } else {
            let hint = hint(person, self.members.keys().map(String::as_str));
            Err(format!("{person:?} is not among the `members`{hint}"))
        }
    }
}

/// A policy's description lists these names with commas between them.
fn check_listed_name(key: &str, name: &str) -> Result<(), String> {
    check_own_name(key, name)?;
    if name.contains(", ") {
        return Err(format!("`{key}`: write {name:?} as several names"));
    }
    Ok(())
}
