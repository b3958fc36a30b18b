//! The types of values.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueKind {
    Null,
    Bool,
    Number,
    String,
    List,
    Object,
    Timestamp,
    Duration,
    Type,
}

impl ValueKind {
    const ALL: [Self; 9] = [
        Self::Null,
        Self::Bool,
        Self::Number,
        Self::String,
        Self::List,
        Self::Object,
        Self::Timestamp,
        Self::Duration,
        Self::Type,
    ];

    pub(super) const fn only(self) -> Kinds {
        Kinds(1 << self as u16)
    }
}

impl fmt::Display for ValueKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Object => "an object",
            Self::Timestamp => "a timestamp",
            Self::Duration => "a duration",
            Self::Type => "a type",
        })
    }
}

/// The types that a value may have, or that some use of it accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kinds(u16);

impl Kinds {
    pub(crate) const BOOL: Self = ValueKind::Bool.only();
    pub(crate) const NUMBER: Self = ValueKind::Number.only();
    /// What can go on record.
    pub(crate) const DATA: Self = Self(Self::ANY.0 & !Self::TYPE.0);
    pub(crate) const NAMES: Self = Self::STRING.or(Self::NUMBER).or(Self::LIST);
    pub(super) const NONE: Self = Self(0);
    pub(crate) const ANY: Self = Self((1 << ValueKind::ALL.len()) - 1);
    pub(super) const NULL: Self = ValueKind::Null.only();
    pub(super) const STRING: Self = ValueKind::String.only();
    pub(super) const LIST: Self = ValueKind::List.only();
    pub(super) const OBJECT: Self = ValueKind::Object.only();
    pub(super) const TIMESTAMP: Self = ValueKind::Timestamp.only();
    pub(super) const DURATION: Self = ValueKind::Duration.only();
    pub(super) const TYPE: Self = ValueKind::Type.only();
    pub(super) const COLLECTION: Self = Self::LIST.or(Self::OBJECT);
    pub(super) const TIME: Self = Self::TIMESTAMP.or(Self::DURATION);
    pub(super) const ORDERED: Self = Self::BOOL.or(Self::NUMBER).or(Self::STRING).or(Self::TIME);

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ANY || *self == Self::DATA {
            return f.write_str("a value");
        }
        let kinds = ValueKind::ALL
            .into_iter()
            .filter(|kind| self.meets(kind.only()));
        f.write_str(
            &kinds
                .map(|kind| kind.to_string())
                .collect::<Vec<_>>()
                .join(" or "),
        )
    }
}
