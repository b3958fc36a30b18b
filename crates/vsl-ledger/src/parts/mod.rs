//! A record's values as texts, which is all that a store or an entry knows of them.

mod ranges;
pub(crate) mod seal_lines;

use serde::{Deserialize, Serialize};

pub use self::ranges::Ranges;
use crate::Digest;

/// The member of a record's body that holds its commitments.
pub(crate) const COMMITMENTS_KEY: &str = "values";

/// The payload key that holds the values themselves, in a store that cannot keep them apart.
pub(crate) const ON_CHAIN_KEY: &str = "vsl_values";

/// One thing for each part of a record's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Parts<T> {
    /// For the keyed digests by which a rule can still recognise a value. They outlast an erasure
    /// for as long as a rule needs them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyed: Option<T>,
    /// For the values in clear.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub said: Option<T>,
}

/// A record's values, as a store keeps them: each part is one line of text.
pub type Values = Parts<String>;

/// The SHA-256 of each part.
pub type Commitments = Parts<Digest>;

impl<T> Parts<T> {
    /// Whether it has neither part.
    pub fn is_empty(&self) -> bool {
        self.said.is_none() && self.keyed.is_none()
    }
}

impl<T> Default for Parts<T> {
    fn default() -> Self {
        Self {
            keyed: None,
            said: None,
        }
    }
}

impl Values {
    /// Salts each part of `json`. The `salt` must be one that nobody can guess.
    pub fn salted(json: Parts<&str>, salt: Digest) -> Self {
        // Each part has a salt of its own, so that the one that stays tells nothing of the other.
        let text = |name: &str, json: &str| {
            let salt = Digest::of_parts([salt.as_bytes().as_slice(), name.as_bytes()]);
            let hex = salt.hex();
            let salt = str::from_utf8(hex.split_at(32).0).unwrap_or_default();
            ["[\"", salt, "\",", json, "]"].concat()
        };
        Self {
            keyed: json.keyed.map(|it| text("keyed", it)),
            said: json.said.map(|it| text("said", it)),
        }
    }

    /// What a record must hold of them.
    pub fn commitments(&self) -> Commitments {
        Commitments {
            keyed: self.keyed.as_ref().map(Digest::of),
            said: self.said.as_ref().map(Digest::of),
        }
    }

    /// Each part that is here, with its name.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let parts = [("said", &self.said), ("keyed", &self.keyed)].into_iter();
        parts.filter_map(|(name, text)| Some((name, text.as_deref()?)))
    }

    /// Drops the parts of the entry with `sequence` that are `doomed`.
    pub fn destroy(&mut self, sequence: u64, doomed: &Doomed) {
        self.said.take_if(|_| doomed.said.contains(sequence));
        self.keyed.take_if(|_| doomed.keyed.contains(sequence));
    }

    /// The parts that match their commitments.
    #[must_use]
    pub fn matching(&self, commitments: Commitments) -> Self {
        let json = self.open(commitments).json;
        Self {
            keyed: json.keyed.and(self.keyed.as_ref()).cloned(),
            said: json.said.and(self.said.as_ref()).cloned(),
        }
    }

    /// Checks each part against its commitment.
    pub fn open(&self, commitments: Commitments) -> Opened<'_> {
        fn part(text: Option<&String>, commitment: Option<Digest>) -> Option<&str> {
            let text = text.filter(|it| commitment.is_some_and(|hash| Digest::of(it) == hash))?;
            text.split_once(',')?.1.strip_suffix(']')
        }
        let json = Parts {
            keyed: part(self.keyed.as_ref(), commitments.keyed),
            said: part(self.said.as_ref(), commitments.said),
        };
        Opened { commitments, json }
    }

    /// Sets the part with this name, if there is one.
    pub(crate) fn set(&mut self, name: &[u8], text: &[u8]) {
        let text = (!text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned());
        match name {
            b"said" => self.said = text,
            b"keyed" => self.keyed = text,
            _ => {}
        }
    }
}

/// Values that have been checked against their commitments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Opened<'a> {
    /// What the record commits to.
    pub commitments: Commitments,
    /// The JSON of each part that is here and matches.
    pub json: Parts<&'a str>,
}

impl Opened<'_> {
    /// Whether values in clear are missing, or not those of the record.
    pub fn lacks_said(&self) -> bool {
        self.commitments.said.is_some() && self.json.said.is_none()
    }

    /// Whether the keyed digests are.
    pub fn lacks_keyed(&self) -> bool {
        self.commitments.keyed.is_some() && self.json.keyed.is_none()
    }

    /// Whether either part is.
    pub fn lacks_any(&self) -> bool {
        self.lacks_said() || self.lacks_keyed()
    }
}

/// The entries whose values are to be destroyed, for each part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Doomed {
    /// Their values in clear go.
    pub said: Ranges,
    /// Their keyed digests go.
    pub keyed: Ranges,
}

impl Doomed {
    /// Whether any is among the first `entries`. If not, their seal holds none.
    pub fn has_any_of_first(&self, entries: u64) -> bool {
        let firsts = [&self.said, &self.keyed].map(|it| it.ranges().next());
        firsts.into_iter().flatten().any(|it| it.start < entries)
    }
}

/// A line of a values file or a seal: `SEQUENCE PART TEXT`.
pub(crate) struct ValueLine<'a> {
    pub(crate) sequence: u64,
    pub(crate) part: &'a [u8],
    /// Empty once it is destroyed.
    pub(crate) text: &'a [u8],
    /// Where the text starts in the line.
    pub(crate) text_at: usize,
}

impl<'a> ValueLine<'a> {
    pub(crate) fn read(line: &'a [u8]) -> Option<Self> {
        let bare = line.strip_prefix(crate::BOM.as_bytes()).unwrap_or(line);
        let mut words = bare.splitn(3, |byte| *byte == b' ');
        let sequence = str::from_utf8(words.next()?).ok()?.parse().ok()?;
        let (part, text) = (words.next()?, words.next().unwrap_or_default());
        Some(Self {
            sequence,
            part: part.trim_ascii(),
            text: text.trim_ascii(),
            text_at: line.len() - text.len(),
        })
    }

    pub(crate) fn write(out: &mut Vec<u8>, sequence: u64, part: &str, text: &str) {
        out.reserve(text.len() + 32);
        for piece in [&sequence.to_string(), " ", part, " ", text, "\n"] {
            out.extend_from_slice(piece.as_bytes());
        }
    }
}

/// The lines of a [`JsonlStore`](crate::store::JsonlStore)'s values file for one entry.
pub fn value_lines(sequence: u64, values: &Values, out: &mut Vec<u8>) {
    for (part, text) in values.named() {
        ValueLine::write(out, sequence, part, text);
    }
}
