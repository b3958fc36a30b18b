//! The policies that took effect, and their authorities.

use serde::Deserialize;
use vsl_governor::history::Detail;
use vsl_ledger::{Digest, Entry};
use vsl_proof::MemberKey;

use super::people::People;
use super::sealed::Sealed;
use super::{Names, fields};
use crate::list::List;
use crate::moment::Stamp;
use crate::text::{Count, Text};

#[derive(Default)]
pub(crate) struct Policies {
    pub(crate) latest: List<PolicyRow, 12>,
    /// The first that names members. Every later signature rests on it, so it is always shown.
    pub(crate) first_with_members: Option<PolicyRow>,
    pub(crate) observing: List<PolicyRow, 12>,
    /// That which was in force at the seal, if the ledger starts from one.
    pub(crate) sealed: Option<Sealed>,
    pub(super) has_members_in_force: bool,
}

#[derive(Clone)]
pub(crate) struct PolicyRow {
    pub(crate) place: Stamp,
    /// The entry that replaced it.
    pub(crate) until: Option<u64>,
    pub(crate) name: Text,
    pub(crate) version: Text,
    pub(crate) hash: Digest,
    pub(crate) by: People,
    pub(crate) authority: Option<Text>,
    pub(crate) quorum: u32,
    /// Each one's name and key.
    pub(crate) members: List<(Text, Text), 25>,
    pub(crate) observes_all: bool,
    pub(crate) observed: List<Text, 20>,
    /// The limits whose totals started again from zero.
    pub(crate) reset: Names,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Recorded {
    observed: Vec<String>,
    policy: Outline,
    reset: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Outline {
    authority: Authority,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Authority {
    name: String,
}

impl Policies {
    pub(super) fn take(&mut self, entry: &Entry, detail: &Detail, by: People) {
        let Some(policy) = PolicyRow::of(entry, detail, by) else {
            return;
        };
        let earlier = [
            self.latest.latest_mut(),
            self.observing.latest_mut(),
            self.first_with_members.as_mut(),
        ];
        for earlier in earlier.into_iter().flatten() {
            earlier.until.get_or_insert(entry.sequence());
        }
        self.has_members_in_force = policy.members.any();
        if policy.members.any() {
            self.first_with_members
                .get_or_insert_with(|| policy.clone());
        }
        if policy.observed.any() {
            self.observing.push_latest(policy.clone());
        }
        self.latest.push_latest(policy);
    }

    /// Whether any that governed the entries on the page names members.
    pub(crate) fn name_members(&self) -> bool {
        self.first_with_members.is_some() || self.sealed.as_ref().is_some_and(|it| it.has_members)
    }

    /// The latest first.
    pub(crate) fn shown(&self) -> impl Iterator<Item = &PolicyRow> {
        let is_listed = |policy: &&PolicyRow| {
            let mut listed = self.latest.iter();
            listed.any(|listed| listed.place.sequence == policy.place.sequence)
        };
        let first = self.first_with_members.iter();
        self.latest
            .iter()
            .chain(first.filter(move |first| !is_listed(first)))
    }

    pub(crate) fn left_out(&self) -> Count {
        Count(self.latest.total().0 - self.shown().count() as u64)
    }
}

impl PolicyRow {
    fn of(entry: &Entry, detail: &Detail, by: People) -> Option<Self> {
        let Detail::Activation {
            name,
            version,
            hash,
            quorum,
            members,
            ..
        } = detail
        else {
            return None;
        };
        let recorded: Recorded = fields(entry, "activation")?;
        let authority = Some(recorded.policy.authority.name).filter(|name| !name.is_empty());
        Some(Self {
            place: Stamp::of(entry),
            until: None,
            name: Text::name(name),
            version: Text::name(version),
            hash: *hash,
            by,
            authority: authority.map(Text::name),
            quorum: *quorum,
            members: List::first(members, |(name, key)| (Text::name(name), fingerprint(key))),
            observes_all: recorded.observed.iter().any(|rule| rule == "*"),
            observed: List::first(recorded.observed, Text::name),
            reset: List::first(recorded.reset, Text::name),
        })
    }
}

/// A key of another verifier's scheme is shown as it stands.
fn fingerprint(key: &str) -> Text {
    key.parse::<MemberKey>()
        .map_or_else(|_| Text::name(key), |key| Text::name(key.fingerprint()))
}
