//! Puts masks in place of the credentials in a value.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::fmt::{Display, Write as _};

use vsl_credentials::{Argv, Found, find, find_named, secret_name};
use vsl_ledger::json::{Map, Number, Value};

use super::marks::{MARKED, Marks};
use super::read::{MARKED_NUMBER, Masked, Masks, NUMBER, OPEN, masks_in, tag_of};
use super::tag::Tag;
use crate::model::{Action, Key};

/// The kind of what is masked for where it stands, whatever it holds.
pub(crate) const SECRET: &str = "secret";
/// The kind of the start of something that was written to pass for a mask.
const IMITATION: &str = "imitation";

/// The keys under which an object may say what its value is, and those of that value.
const NAMES: [&str; 3] = ["name", "key", "ParameterKey"];
const LOCATORS: [&str; 3] = ["selector", "element", "locator"];
const VALUES: [&str; 3] = ["value", "ParameterValue", "text"];
const MAX_LABEL_BYTES: usize = 100;
const MAX_AMOUNT_BYTES: usize = 12;

/// Each of its methods gives `None` where nothing needs a mask, which is nearly always.
#[derive(Clone, Copy)]
pub(crate) struct Masker<'a>(pub(crate) &'a Key);

/// What is known of a value from outside it.
#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    /// The name of a credential, which the value or one around it goes by.
    name: Option<&'a str>,
    marks: Option<&'a Marks<'a>>,
    is_in_list: bool,
}

impl Masker<'_> {
    pub(crate) fn action(self, action: &Action) -> Option<Action> {
        let masked = |root: &str, value: &Value| {
            let marks = Marks::of(&action.secrets, root);
            let marks = (!action.secrets.is_empty()).then_some(&marks);
            self.at(
                value,
                Surroundings {
                    marks,
                    ..Surroundings::default()
                },
            )
        };
        let (args, context) = (
            masked("args", &action.args),
            masked("context", &action.context),
        );
        (args.is_some() || context.is_some()).then(|| Action {
            args: args.unwrap_or_else(|| action.args.clone()),
            context: context.unwrap_or_else(|| action.context.clone()),
            ..action.clone()
        })
    }

    pub(crate) fn value(self, value: &Value) -> Option<Value> {
        self.at(value, Surroundings::default())
    }

    /// One mask for all of `text`.
    pub(crate) fn whole(self, text: &str) -> String {
        mask(SECRET, Tag::of(text, self.0))
    }

    /// [`whole`](Self::whole), for a text that may have masks already.
    pub(crate) fn whole_of_stored(self, text: &str) -> String {
        tag_of(text).map_or_else(|| self.whole(text), |tag| mask(SECRET, tag))
    }

    /// A stored value with a mask for every text, key and number in it.
    pub(crate) fn all(self, value: &Value) -> Value {
        match value {
            Value::String(text) if Masks(None).read(text).is_some_and(Masked::is_number) => {
                value.clone()
            }
            Value::String(text) => self.whole_of_stored(text).into(),
            Value::Number(number) => self.number(number).into(),
            Value::Array(items) => Value::Array(items.iter().map(|it| self.all(it)).collect()),
            Value::Object(members) => {
                let masked = |(key, it): (&String, _)| (self.whole_of_stored(key), self.all(it));
                Value::Object(members.iter().map(masked).collect())
            }
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    pub(crate) fn number(self, number: &Number) -> String {
        mask(NUMBER, Tag::of_number(number, self.0))
    }

    pub(crate) fn text(self, text: &str) -> Option<String> {
        self.spans(text, find(text))
    }

    pub(crate) fn spans(self, text: &str, mut found: Vec<Found>) -> Option<String> {
        if text.contains(OPEN) {
            found.extend(masks_in(text).map(|it| Found {
                span: it.span.start..it.span.start + OPEN.len(),
                kind: IMITATION,
            }));
            found.sort_by_key(|it| it.span.start);
        }
        (!found.is_empty()).then(|| {
            let tag = Tag::of(text, self.0);
            replaced(text, &found, |kind| mask(kind, tag))
        })
    }

    fn at(self, value: &Value, place: Surroundings<'_>) -> Option<Value> {
        let is_marked = place.marks.is_some_and(|it| it.is_marked);
        match value {
            Value::String(text) if is_marked => {
                (!text.is_empty()).then(|| mask(MARKED, Tag::of(text, self.0)).into())
            }
            Value::String(text) => {
                let found = place
                    .name
                    .map_or_else(|| find(text), |name| find_named(name, text));
                self.spans(text, found).map(Value::String)
            }
            Value::Number(number) if is_marked => {
                Some(mask(MARKED_NUMBER, Tag::of_number(number, self.0)).into())
            }
            Value::Number(number) if place.name.is_some() => Some(self.number(number).into()),
            Value::Array(items) => self.list(items, place),
            Value::Object(members) => self.object(members, place),
            Value::Null | Value::Bool(_) | Value::Number(_) => None,
        }
    }

    fn list(self, items: &[Value], place: Surroundings<'_>) -> Option<Value> {
        let is_plain = place.name.is_none() && !place.marks.is_some_and(|it| it.is_marked);
        // One of a list of headers, such as `["Authorization", "..."]`.
        let pair_name = match items {
            [Value::String(name), _] if place.is_in_list && secret_name(name).is_some() => {
                Some(name.as_str())
            }
            _ => None,
        };
        let (mut argv, mut changed) = (Argv::default(), None);
        for (index, item) in items.iter().enumerate() {
            let name = pair_name.filter(|_| index == 1);
            let masked = match item {
                Value::String(word) if is_plain && name.is_none() => {
                    self.spans(word, argv.find(word)).map(Value::String)
                }
                _ => self.at(
                    item,
                    Surroundings {
                        name: name.or(place.name),
                        is_in_list: true,
                        ..place
                    },
                ),
            };
            if let Some(masked) = masked
                && let Some(slot) = changed.get_or_insert_with(|| items.to_vec()).get_mut(index)
            {
                *slot = masked;
            }
        }
        changed.map(Value::Array)
    }

    fn object(self, members: &Map, place: Surroundings<'_>) -> Option<Value> {
        // As in `{"name": "DB_PASSWORD", "value": "..."}`, or a browser's `{"selector": "#password", "text": "..."}`.
        let stated_name = || {
            let under = |keys: [&'static str; 3]| {
                members
                    .iter()
                    .filter(move |(key, _)| is_one_of(key, &keys))
                    .filter_map(|(_, it)| it.as_str())
                    .filter(|it| it.len() <= MAX_LABEL_BYTES)
            };
            let is_gap = |c: char| !c.is_alphanumeric() && !"_-".contains(c);
            let names = under(NAMES).filter(|name| name.split(' ').count() <= 2);
            names
                .chain(under(LOCATORS).flat_map(|it| it.split(is_gap)))
                .find(|name| secret_name(name).is_some())
        };
        let (mut changed, stated_name) = (Vec::new(), LazyCell::new(stated_name));
        for (index, (key, member)) in members.iter().enumerate() {
            let own = secret_name(key).map(|_| key.as_str());
            let stated = || is_one_of(key, &VALUES).then(|| *stated_name).flatten();
            let inherited = place.name.filter(|name| is_covered(name, key, member));
            let (name, marks) = (
                own.or_else(stated).or(inherited),
                place.marks.and_then(|it| it.under(key)),
            );
            let (new_key, masked) = (
                self.text(key),
                self.at(
                    member,
                    Surroundings {
                        name,
                        marks,
                        is_in_list: false,
                    },
                ),
            );
            if new_key.is_some() || masked.is_some() || !changed.is_empty() {
                let copy = |(key, member): (&String, &Value)| (key.clone(), member.clone());
                if changed.is_empty() {
                    changed.extend(members.iter().take(index).map(copy));
                }
                changed.push((
                    new_key.unwrap_or_else(|| key.clone()),
                    masked.unwrap_or_else(|| member.clone()),
                ));
            }
        }
        (!changed.is_empty()).then(|| Value::Object(changed.into_iter().collect()))
    }
}

/// `text` without its credentials, for a message or a reason. No rule reads those, so their masks
/// have no tag.
pub(crate) fn in_message(text: &str) -> Cow<'_, str> {
    match find(text).as_slice() {
        [] => text.into(),
        found => replaced(text, found, |kind| format!("{OPEN}{kind}]")).into(),
    }
}

/// Whether a member of an object with a secret `name` is secret too. An object named `token` or
/// `auth` may hold an amount or a payee, which an approver must see.
fn is_covered(name: &str, key: &str, member: &Value) -> bool {
    let is_bare = is_one_of(name, &["token", "auth", "authorization"]);
    let is_secret_itself = is_one_of(key, &["value", "raw", "data", "key", "access", "refresh"]);
    let is_amount = |text: &str| {
        key.eq_ignore_ascii_case("value")
            && text.len() <= MAX_AMOUNT_BYTES
            && text.bytes().all(|it| it.is_ascii_digit() || it == b'.')
    };
    match member {
        Value::Number(_) => ["pass", "pwd", "secret"]
            .iter()
            .any(|it| name.to_ascii_lowercase().contains(it)),
        Value::String(text) if is_bare => is_secret_itself && !is_amount(text),
        Value::Array(_) if is_bare => is_secret_itself,
        _ => true,
    }
}

fn is_one_of(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|it| key.eq_ignore_ascii_case(it))
}

fn mask(kind: &str, tag: Tag) -> String {
    format!("{OPEN}{kind}:{tag}]")
}

fn replaced<T: Display>(text: &str, found: &[Found], mask: impl Fn(&str) -> T) -> String {
    let (mut out, mut at) = (String::new(), 0);
    for Found { span, kind } in found {
        if span.end <= at {
            continue;
        }
        // Writing to a string cannot fail.
        let _ = write!(
            out,
            "{}{}",
            text.get(at..span.start).unwrap_or_default(),
            mask(kind)
        );
        at = span.end;
    }
    out + text.get(at..).unwrap_or_default()
}

/// [`in_message`], cut to the length that goes on record for a failure.
pub(crate) fn in_failure(text: &str) -> String {
    const MAX_CHARS: usize = 500;
    in_message(text).chars().take(MAX_CHARS).collect()
}
