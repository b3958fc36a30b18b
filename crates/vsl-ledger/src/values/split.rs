//! Takes a record's values out of its body, and puts them back.

use std::ops::Deref;

use serde::Serialize;

use crate::json::{Raw, spelling_at};
use crate::parts::{COMMITMENTS_KEY, Opened, Parts, Values};
use crate::{Digest, Error};

/// Where each piece of a record goes.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// On the chain.
    Chain,
    /// Among the values in clear.
    Said,
    /// Among the values in clear. When those are gone, it reads as this JSON.
    SaidOr(&'static str),
    /// Among the keyed digests.
    Keyed,
    /// Each member goes as is listed, and one that is not listed is [`Said`](Self::Said). Anything
    /// but an object goes on the chain.
    Object(&'static [(&'static str, Shape)]),
    /// Each item of a list goes so.
    Each(&'static Shape),
}

/// A record's body as it goes on the chain, and its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// With the commitments.
    pub body: Spelt,
    /// What they commit to.
    pub values: Values,
}

/// JSON in the ledger's spelling, which is written and hashed as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelt(String);

impl Deref for Spelt {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A body lies in its envelope, which lies in the payload.
const BODY_DEPTH: usize = 2;

/// JSON under way for the chain, the values in clear and the keyed digests.
type Texts = [String; 3];

impl Shape {
    /// Parts `record`, under a `salt` that nobody can guess.
    pub fn split(self, record: &impl Serialize, salt: Digest) -> Result<Split, Error> {
        let whole = spelling_at(BODY_DEPTH, record, Some(crate::MAX_LINE_BYTES))?;
        let mut texts = [whole.len() + 200, whole.len(), 200].map(String::with_capacity);
        let [_, has_said, has_keyed] = self.part(Raw::new(&whole), &mut texts);
        let [mut body, said, keyed] = texts;
        let json = Parts {
            keyed: has_keyed.then_some(keyed.as_str()),
            said: has_said.then_some(said.as_str()),
        };
        let values = Values::salted(json, salt);
        if !values.is_empty() {
            let at = place_of_commitments(Raw::new(&body));
            let no_place = || Error::InvalidEntry("it has no place for its commitments".to_owned());
            let (at, mut member) = (at.ok_or_else(no_place)?, String::with_capacity(200));
            let commitments = serde_json::to_string(&values.commitments()).unwrap_or_default();
            let before = if at > 1 { ",\"" } else { "\"" };
            let after = if at == 1 && body.len() > 2 { "," } else { "" };
            member.extend([before, COMMITMENTS_KEY, "\":", &commitments, after]);
            body.insert_str(at, &member);
        }
        let body = Spelt(body);
        Ok(Split { body, values })
    }

    /// The JSON of the whole record that has this `body` and these `values`. Values count only
    /// where the shape puts them, so they cannot change what the chain says.
    pub fn join(self, body: Raw<'_>, values: &Opened<'_>) -> String {
        let Parts { keyed, said } = values.json;
        let lengths = [Some(body.json()), said, keyed].map(|it| it.map_or(0, str::len));
        let mut joiner = Joiner {
            out: String::with_capacity(lengths.iter().sum()),
            lacks_said: values.lacks_said(),
        };
        joiner.join(self, body, [said, keyed].map(|it| it.map(Raw::new)), true);
        joiner.out
    }

    /// Writes `value` to each text that gets some of it, and says which did.
    fn part(self, value: Raw<'_>, texts: &mut Texts) -> [bool; 3] {
        let [chain, said, keyed] = texts;
        let (text, place) = match self {
            Self::Object(members) if value.is_object() => {
                return part_object(members, value, texts);
            }
            Self::Each(shape) if value.is_array() => return shape.part_each(value, texts),
            Self::Chain | Self::Object(_) | Self::Each(_) => (chain, [true, false, false]),
            Self::Said | Self::SaidOr(_) => (said, [false, true, false]),
            Self::Keyed => (keyed, [false, false, true]),
        };
        text.push_str(value.json());
        place
    }

    /// Every item keeps its place in each list.
    fn part_each(self, list: Raw<'_>, texts: &mut Texts) -> [bool; 3] {
        let mut has = [true, false, false];
        push(texts, '[');
        for (index, item) in list.items().enumerate() {
            if index > 0 {
                push(texts, ',');
            }
            let starts = texts.each_ref().map(String::len);
            let got = self.part(item, texts);
            for ((text, start), (has, got)) in
                texts.iter_mut().zip(starts).zip(has.iter_mut().zip(got))
            {
                *has |= got;
                if !got {
                    text.truncate(start);
                    text.push_str("{}");
                }
            }
        }
        push(texts, ']');
        has
    }
}

fn part_object(shapes: &[(&str, Shape)], object: Raw<'_>, texts: &mut Texts) -> [bool; 3] {
    let mut has = [false; 3];
    push(texts, '{');
    for (key, member) in object.spelt_members() {
        let shape = shape_of(shapes, key);
        let only = match shape {
            Shape::Chain => Some(0),
            Shape::Said | Shape::SaidOr(_) => Some(1),
            Shape::Keyed => Some(2),
            Shape::Object(_) | Shape::Each(_) => None,
        };
        if let Some((text, has)) = only.and_then(|it| texts.get_mut(it).zip(has.get_mut(it))) {
            push_key(text, key, std::mem::replace(has, true));
            text.push_str(member.json());
            continue;
        }
        let starts = texts.each_ref().map(String::len);
        for (text, has) in texts.iter_mut().zip(has) {
            push_key(text, key, has);
        }
        let got = shape.part(member, texts);
        for ((text, start), (has, got)) in texts.iter_mut().zip(starts).zip(has.iter_mut().zip(got))
        {
            *has |= got;
            if !got {
                text.truncate(start);
            }
        }
    }
    push(texts, '}');
    [true, has[1], has[2]]
}

/// Where the member with the commitments sorts into `body`, unless that is no object or has one.
fn place_of_commitments(body: Raw<'_>) -> Option<usize> {
    let mut at = 0;
    for (key, member) in body.spelt_members() {
        // An escape does not sort as it is spelt.
        if key == COMMITMENTS_KEY || key.as_bytes().contains(&b'\\') {
            return None;
        }
        if key > COMMITMENTS_KEY {
            break;
        }
        at += key.len() + member.json().len() + 4;
    }
    body.is_object().then_some(at.max(1))
}

#[inline]
fn push_key(text: &mut String, key: &str, follows: bool) {
    if follows {
        text.push(',');
    }
    text.push('"');
    text.push_str(key);
    text.push_str("\":");
}

fn push(texts: &mut Texts, mark: char) {
    for text in texts {
        text.push(mark);
    }
}

fn shape_of(shapes: &[(&str, Shape)], key: &str) -> Shape {
    let listed = shapes.iter().find(|(name, _)| *name == key);
    listed.map_or(Shape::Said, |(_, shape)| *shape)
}

struct Joiner {
    out: String,
    lacks_said: bool,
}

impl Joiner {
    fn join(&mut self, shape: Shape, chain: Raw<'_>, beside: [Option<Raw<'_>>; 2], is_body: bool) {
        match shape {
            Shape::Object(shapes) if chain.is_object() => {
                self.object(shapes, chain, beside, is_body);
            }
            Shape::Each(shape) if chain.is_array() => {
                let mut beside = beside.map(|list| list.into_iter().flat_map(Raw::items));
                self.out.push('[');
                for (index, item) in chain.items().enumerate() {
                    self.out.push_str(if index > 0 { "," } else { "" });
                    self.item(*shape, item, beside.each_mut().map(Iterator::next));
                }
                self.out.push(']');
            }
            _ => self.out.push_str(chain.json()),
        }
    }

    /// An item that is all a value has `{}` in its place on the chain.
    fn item(&mut self, shape: Shape, chain: Raw<'_>, beside: [Option<Raw<'_>>; 2]) {
        let [said, keyed] = beside.map(|it| it.map(Raw::json));
        let json = match shape {
            Shape::Said if chain.json() == "{}" => said.unwrap_or("null"),
            Shape::SaidOr(gone) if chain.json() == "{}" => said.unwrap_or(gone),
            Shape::Keyed if chain.json() == "{}" => keyed.unwrap_or("null"),
            _ => return self.join(shape, chain, beside, false),
        };
        self.out.push_str(json);
    }

    fn object(
        &mut self,
        shapes: &[(&str, Shape)],
        chain: Raw<'_>,
        beside: [Option<Raw<'_>>; 2],
        is_body: bool,
    ) {
        let members = |it: Option<_>| {
            it.into_iter()
                .flat_map(Raw::spelt_members)
                .collect::<Vec<_>>()
        };
        let [said, keyed] = beside.map(members);
        self.out.push('{');
        for (key, member) in chain.spelt_members() {
            if !(is_body && key == COMMITMENTS_KEY) {
                let beside = [&said, &keyed].map(|it| Some(it.iter().find(|it| it.0 == key)?.1));
                self.key(key);
                self.join(shape_of(shapes, key), member, beside, false);
            }
        }
        let is_said = |key| matches!(shape_of(shapes, key), Shape::Said | Shape::SaidOr(_));
        let is_keyed = |key| matches!(shape_of(shapes, key), Shape::Keyed);
        let said = said.into_iter().filter(|(key, _)| is_said(key));
        for (key, member) in said.chain(keyed.into_iter().filter(|(key, _)| is_keyed(key))) {
            self.key(key);
            self.out.push_str(member.json());
        }
        for (key, shape) in shapes {
            if let (Shape::SaidOr(json), true) = (shape, self.lacks_said) {
                self.key(key);
                self.out.push_str(json);
            }
        }
        self.out.push('}');
    }

    fn key(&mut self, key: &str) {
        let quote = if self.out.ends_with('{') { "\"" } else { ",\"" };
        self.out.extend([quote, key, "\":"]);
    }
}
