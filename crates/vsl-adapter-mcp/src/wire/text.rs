//! Reads and changes JSON as text, so that the rest keeps its order and its spelling.
//!
//! No more members or items are given than a message that can be read may have.

use std::fmt;

use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use vsl_governor::Value;

/// An object's keys and the text of their values, as far as it can be read. The value at which
/// reading stopped is empty.
pub(crate) fn members(object: &str) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    let _ = serde_json::Deserializer::from_str(object).deserialize_map(Members(&mut found));
    found
}

/// The text of a list's items; nothing for any other value.
pub(crate) fn items(list: &str) -> Vec<&str> {
    let mut reader = serde_json::Deserializer::from_str(list);
    let items = reader.deserialize_seq(Items).ok();
    items.filter(|_| reader.end().is_ok()).unwrap_or_default()
}

pub(crate) fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}

/// `object` with the value at `path` changed. `change` gets `None` if the last key is absent, and
/// gives `None` to remove it. The text must be sound, and the other keys must lead to objects.
pub(crate) fn edit(
    object: &str,
    path: &[&str],
    change: impl FnOnce(Option<&str>) -> Option<String>,
) -> String {
    let Some((key, deeper)) = path.split_first() else {
        return object.to_owned();
    };
    let mut members = members(object);
    let place = members.iter().position(|(name, _)| name == key);
    let old = place.map(|place| members.remove(place).1);
    let new = match deeper {
        [] => change(old),
        _ => old.map(|old| edit(old, deeper, change)),
    };
    if let Some(new) = &new {
        members.insert(place.unwrap_or(members.len()), ((*key).to_owned(), new));
    }
    let members: Vec<_> = members
        .iter()
        .map(|(key, value)| format!("{}:{value}", serde_json::json!(key)))
        .collect();
    format!("{{{}}}", members.join(","))
}

/// The same sound JSON, with nothing in it that any reader takes for the end of a line. Otherwise
/// one message of ours could hold another of theirs.
pub(crate) fn on_one_line(json: String) -> String {
    const BREAKS: [(char, &str); 5] = [
        // These two can only stand between tokens, and the others only in strings.
        ('\n', " "),
        ('\r', " "),
        ('\u{85}', r"\u0085"),
        ('\u{2028}', r"\u2028"),
        ('\u{2029}', r"\u2029"),
    ];
    BREAKS.into_iter().fold(json, |json, (raw, safe)| {
        if json.contains(raw) {
            json.replace(raw, safe)
        } else {
            json
        }
    })
}

struct Items;

impl<'text> Visitor<'text> for Items {
    type Value = Vec<&'text str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'text>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<&RawValue>()? {
            if items.len() < Value::MAX_VALUES {
                items.push(item.get());
            }
        }
        Ok(items)
    }
}

struct Members<'a, 'text>(&'a mut Vec<(String, &'text str)>);

impl<'text> Visitor<'text> for Members<'_, 'text> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'text>>(self, mut object: A) -> Result<(), A::Error> {
        while self.0.len() < Value::MAX_VALUES
            && let Some(key) = object.next_key()?
        {
            let value = object.next_value::<&RawValue>();
            self.0
                .push((key, value.as_ref().map_or("", |value| value.get())));
            value?;
        }
        Ok(())
    }
}
