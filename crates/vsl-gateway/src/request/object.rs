//! One level of a JSON object. What lies beneath stays as the caller wrote it, to the byte.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::Unbounded;

const MAX_MEMBERS: usize = 256;

#[derive(Default, Serialize)]
pub(super) struct Object<'a>(BTreeMap<String, Cow<'a, RawValue>>);

impl<'a> Object<'a> {
    pub(super) fn parse(json: &'a [u8]) -> Result<Self, Unbounded> {
        // The parser's own message may quote the text.
        serde_json::from_slice(json).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            Unbounded::new(format!(
                "the request is not a JSON object of at most {MAX_MEMBERS} keys, each given once \
                 (line {line}, column {column})"
            ))
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Both providers take `null` for absent.
    pub(super) fn raw(&self, key: &str) -> Option<&RawValue> {
        let value = self.0.get(key).map(AsRef::as_ref);
        value.filter(|value: &&RawValue| value.get() != "null")
    }

    pub(super) fn text(&self, key: &'static str) -> Result<Option<String>, Unbounded> {
        self.read(key, "a string")
    }

    pub(super) fn count(&self, key: &'static str) -> Result<Option<u32>, Unbounded> {
        self.read(key, "a whole number from 0 to 4294967295")
    }

    pub(super) fn is_set(&self, key: &'static str) -> Result<bool, Unbounded> {
        Ok(self.read(key, "true or false")? == Some(true))
    }

    /// The first character of a value, which tells its type.
    pub(super) fn opening(&self, key: &str) -> Option<char> {
        self.raw(key)?.get().chars().next()
    }

    /// How many bytes of the request a value takes.
    pub(super) fn size(&self, key: &str) -> u64 {
        self.raw(key).map_or(0, |value| value.get().len() as u64)
    }

    /// An absent object is an empty one.
    pub(super) fn object(&self, key: &'static str) -> Result<Object<'_>, Unbounded> {
        let object = self.read(key, "an object that gives each key once")?;
        Ok(object.unwrap_or_default())
    }

    pub(super) fn each_object<'s>(
        &'s self,
        key: &'static str,
        visit: impl FnMut(Object<'s>) -> Result<(), Unbounded>,
    ) -> Result<(), Unbounded> {
        self.each(key, "a list of objects that give each key once", visit)
    }

    /// Removes the members that are `null`, other than those to keep.
    pub(super) fn drop_nulls(&mut self, keep: impl Fn(&str) -> bool) {
        self.0
            .retain(|key, value| value.get() != "null" || keep(key));
    }

    pub(super) fn set(&mut self, key: &str, value: Box<RawValue>) {
        self.0.insert(key.to_owned(), Cow::Owned(value));
    }

    fn read<'s, T: Deserialize<'s>>(
        &'s self,
        key: &'static str,
        wanted: &str,
    ) -> Result<Option<T>, Unbounded> {
        let value = self.raw(key).map(|it| serde_json::from_str(it.get()));
        value.transpose().map_err(|_| must_be(key, wanted))
    }

    /// Holds one item at a time: collected, a long list takes many times its text.
    pub(super) fn each<'s, T: Deserialize<'s>>(
        &'s self,
        key: &'static str,
        wanted: &str,
        mut visit: impl FnMut(T) -> Result<(), Unbounded>,
    ) -> Result<(), Unbounded> {
        let Some(list) = self.raw(key) else {
            return Ok(());
        };
        let mut refusal = None;
        let goes_on = |item| visit(item).map_err(|why| refusal = Some(why)).is_ok();
        let read = list.deserialize_seq(Items(goes_on, PhantomData));
        read.map_err(|_| refusal.unwrap_or_else(|| must_be(key, wanted)))
    }
}

fn must_be(key: &'static str, wanted: &str) -> Unbounded {
    Unbounded::new(format!("`{key}` must be {wanted}"))
}

/// Hands on the items of a list, and fails once one is turned down.
struct Items<F, T>(F, PhantomData<T>);

impl<'de, F: FnMut(T) -> bool, T: Deserialize<'de>> Visitor<'de> for Items<F, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            if !self.0(item) {
                return Err(A::Error::custom("an item was turned down"));
            }
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            // Of a doubled key, the provider might read the one that was not priced.
            if self.0.insert(key, Cow::Borrowed(value)).is_some() || self.0.len() > MAX_MEMBERS {
                return Err(A::Error::custom("a doubled key, or too many"));
            }
        }
        Ok(self)
    }
}
