//! The members of a JSON object, in no more memory than they need.

use std::collections::BTreeMap;
use std::{fmt, iter, mem, slice, vec};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Value;

type Member = (String, Value);

/// The members of a JSON object, in the order of their keys.
///
/// It is a sorted list, since a tree takes 640 bytes for even one member. So build a large one with
/// `collect` or `extend`: each [`insert`](Self::insert) moves the members after it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Map(Vec<Member>);

impl Map {
    /// An object with no members.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// `None` if a key appears twice.
    pub fn of_distinct(members: Vec<Member>) -> Option<Self> {
        let count = members.len();
        Some(Self::of(members)).filter(|map| map.len() == count)
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has a member named `key`.
    pub fn contains_key(&self, key: &str) -> bool {
        self.place(key).is_ok()
    }

    /// The member named `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        Some(&self.0.get(self.place(key).ok()?)?.1)
    }

    /// The member named `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let place = self.place(key).ok()?;
        Some(&mut self.0.get_mut(place)?.1)
    }

    /// Sets a member, and returns the value that it had.
    pub fn insert(&mut self, key: String, value: Value) -> Option<Value> {
        match self.place(&key) {
            Ok(place) => Some(mem::replace(&mut self.0.get_mut(place)?.1, value)),
            Err(place) => {
                self.0.insert(place, (key, value));
                None
            }
        }
    }

    /// Takes out the member named `key`.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        Some(self.0.remove(self.place(key).ok()?).1)
    }

    /// Keeps only the members for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&String, &Value) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    /// Each key with its value.
    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }

    /// Each key.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &String> + Clone {
        self.0.iter().map(|(key, _)| key)
    }

    /// Each value.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &Value> + Clone {
        self.0.iter().map(|(_, value)| value)
    }

    /// Each value, to change.
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut Value> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// Of two members with one key, the later counts.
    fn of(mut members: Vec<Member>) -> Self {
        if !members.is_sorted_by(|one, next| one.0 < next.0) {
            members.sort_by(|one, other| one.0.cmp(&other.0));
            members.dedup_by(|later, earlier| {
                let is_same = later.0 == earlier.0;
                if is_same {
                    mem::swap(later, earlier);
                }
                is_same
            });
        }
        members.shrink_to_fit();
        Self(members)
    }

    fn place(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.as_str().cmp(key))
    }
}

impl FromIterator<Member> for Map {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        Self::of(members.into_iter().collect())
    }
}

impl<const N: usize> From<[Member; N]> for Map {
    fn from(members: [Member; N]) -> Self {
        Self::of(members.into())
    }
}

impl Extend<Member> for Map {
    fn extend<I: IntoIterator<Item = Member>>(&mut self, members: I) {
        self.0.extend(members);
        *self = Self::of(mem::take(&mut self.0));
    }
}

impl IntoIterator for Map {
    type Item = Member;
    type IntoIter = vec::IntoIter<Member>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a String, &'a Value);
    type IntoIter = iter::Map<slice::Iter<'a, Member>, fn(&'a Member) -> Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(key, value)| (key, value))
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::<String, Value>::deserialize(deserializer).map(Self::from_iter)
    }
}
