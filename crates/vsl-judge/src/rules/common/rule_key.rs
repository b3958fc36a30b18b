//! The value of a rule's `by`, as it goes on record.

use serde::{Deserialize, Serialize, Serializer};

/// A key that is made of names alone is on the chain. Any other is a value, and the chain has only
/// its alias: the sequence of the entry that first counted under it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
pub(crate) struct RuleKey {
    pub(crate) alias: Option<u64>,
    /// `None` if it is gone.
    pub(crate) text: Option<String>,
    pub(crate) twin: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Written<T = String> {
    Plain(T),
    Aliased {
        alias: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<T>,
        #[serde(skip_serializing_if = "Option::is_none")]
        twin: Option<T>,
    },
}

impl RuleKey {
    /// Empty if it is gone.
    pub(crate) fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }
}

impl From<String> for RuleKey {
    fn from(text: String) -> Self {
        Self {
            alias: None,
            text: Some(text),
            twin: None,
        }
    }
}

/// The fold goes by a key's text where it has one, so nothing else tells two keys apart.
impl PartialEq for RuleKey {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl From<Written> for RuleKey {
    fn from(written: Written) -> Self {
        match written {
            Written::Plain(text) => text.into(),
            Written::Aliased { alias, text, twin } => Self {
                alias: Some(alias),
                text,
                twin,
            },
        }
    }
}

impl Serialize for RuleKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (text, twin) = (self.text.as_deref(), self.twin.as_deref());
        let aliased = |alias| Written::Aliased { alias, text, twin };
        (self.alias.map_or(Written::Plain(self.text()), aliased)).serialize(serializer)
    }
}
