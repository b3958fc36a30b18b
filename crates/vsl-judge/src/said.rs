//! What the state holds of users' values, in a form that can be erased.
//!
//! Each value is held in clear and as its *twin*, a digest under the store's key that was written
//! with it. An erasure takes the first, and the twin then still answers whether a later value is the
//! same. With neither, the value is a *hole*, and whatever needs it denies.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;
use vsl_ledger::values::Parts;
use vsl_ledger::{Digest, Entry};

use crate::mask::Masker;
pub(crate) use crate::mask::NOT_KEPT;
use crate::model::{Key, is_default};

/// What is shown in place of a value that is gone.
pub const GONE: &str = "[erased or absent]";

/// A value that has a twin.
pub(crate) trait Blind: Clone + Serialize + DeserializeOwned {
    /// Whether the twin means nothing under another key.
    const IS_KEYED: bool = true;

    /// What of it is users' own text, and not only digests of that.
    fn text(&self) -> Option<Value> {
        None
    }

    /// `None` if nothing of it need outlast an erasure.
    fn blind(&self, key: &Key) -> Option<Self>;
}

impl Blind for Digest {
    fn blind(&self, key: &Key) -> Option<Self> {
        Some(key.mac(*self))
    }
}

impl Blind for String {
    fn text(&self) -> Option<Value> {
        Some(self.as_str().into())
    }

    fn blind(&self, key: &Key) -> Option<Self> {
        let digest = Digest::of_parts([b"twin ".as_slice(), self.as_bytes()]);
        Some(format!("{:.32}", key.mac(digest)))
    }
}

impl Blind for Vec<Value> {
    fn text(&self) -> Option<Value> {
        Some(Value::Array(self.clone()))
    }

    fn blind(&self, key: &Key) -> Option<Self> {
        Some(self.iter().map(|it| Masker(key).all(it)).collect())
    }
}

/// A value that goes without a trace, since nothing is allowed for want of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Untwinned<T>(pub(crate) T);

impl<T: Clone + Serialize + DeserializeOwned> Blind for Untwinned<T> {
    fn blind(&self, _: &Key) -> Option<Self> {
        None
    }
}

/// The entry that a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Origin {
    pub(crate) sequence: u64,
    /// The entry holds the value itself, so no erasure can take it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_on_chain: bool,
    /// A power cut took its values. It was never acknowledged, so its action never ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_void: bool,
}

impl Origin {
    pub(crate) fn of(entry: &Entry) -> Self {
        let is_whole = || entry.values().is_empty() && entry.commitments().is_empty();
        Self {
            sequence: entry.sequence(),
            is_on_chain: entry.has_values_on_chain() || is_whole(),
            is_void: false,
        }
    }

    pub(crate) fn said<T>(self, clear: Option<T>, twin: Option<T>) -> Said<T> {
        Said {
            from: self,
            clear,
            twin,
        }
    }

    pub(crate) fn untwinned<T>(self, clear: Option<T>) -> Said<Untwinned<T>> {
        self.said(clear.map(Untwinned), None)
    }
}

/// One value in the state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Said<T> {
    pub(crate) from: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) clear: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) twin: Option<T>,
}

impl<T> Said<T> {
    /// Nothing is left of it, and its action may have run.
    pub(crate) fn is_hole(&self) -> bool {
        self.clear.is_none() && self.twin.is_none() && !self.from.is_void
    }

    pub(crate) fn trace(&self) -> Trace {
        Trace {
            from: self.from,
            is_hole: self.is_hole(),
            has_twin: self.twin.is_some(),
            is_blind: self.clear.is_none() && self.twin.is_some(),
        }
    }
}

impl<T> Said<Untwinned<T>> {
    pub(crate) fn get(&self) -> Option<&T> {
        self.clear.as_ref().map(|it| &it.0)
    }
}

/// What is left of a value.
#[derive(Clone, Copy)]
pub(crate) struct Trace {
    pub(crate) from: Origin,
    pub(crate) is_hole: bool,
    pub(crate) has_twin: bool,
    /// Only its twin.
    pub(crate) is_blind: bool,
}

/// A memory that must still recognise a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Total(String),
    Circuit(String),
    Fact(String),
    Loop(String),
    Rejection,
    Outcome,
    IdempotencyKey,
    ActionId,
    Extension(String),
}

impl std::fmt::Display for Need {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Total(rule) => write!(
                f,
                "the limit `{rule}` must know its key, until that total lapses or `vsl activate --reset {rule}`"
            ),
            Self::Circuit(rule) => write!(
                f,
                "the breaker `{rule}` must know its key, until it closes or `vsl clear {rule}`"
            ),
            Self::Fact(rule) => write!(
                f,
                "the fact `{rule}` must know its values, until `vsl end-run`, or until the run is idle for a `run.idle` that the policy sets"
            ),
            Self::Loop(rule) => write!(
                f,
                "the loop `{rule}` must know its latest rounds, until the run goes idle or `vsl clear {rule}`"
            ),
            Self::Rejection => f.write_str("a rejection must know its action, until it is lifted"),
            Self::Outcome => f.write_str("the call may still report its outcome, for a day or two"),
            Self::IdempotencyKey => {
                f.write_str("its idempotency key cannot be used again for ten minutes")
            }
            Self::ActionId => f.write_str("its token's action id cannot be used again for a day"),
            Self::Extension(name) => write!(
                f,
                "the extension `{name}` must know what it has judged, for good; so do the hashes and public keys in its table"
            ),
        }
    }
}

/// Is given each value that is still needed.
pub(crate) type VisitNeed<'v> = &'v mut dyn FnMut(&Need, Trace);

/// Is given each value in the state, in an order that does not depend on the values.
pub(crate) type VisitCell<'v> = &'v mut dyn FnMut(&mut dyn Cell);

/// A [`Said`] of any type.
pub(crate) trait Cell {
    fn origin(&mut self) -> &mut Origin;

    /// Its value, if that is text that a person might search for.
    fn text(&self) -> Option<Value>;

    fn erase(&mut self);

    fn drop_twin(&mut self);

    /// Drops a twin that the store's new key could not match.
    fn change_key(&mut self);

    /// Gives it a twin, if it has none.
    fn blind(&mut self, key: &Key);

    /// Empties it, and gives what it held as JSON.
    fn take(&mut self) -> Parts<String>;

    /// The reverse. What cannot be read stays away.
    fn put(&mut self, json: Parts<&str>);
}

impl<T: Blind> Cell for Said<T> {
    fn origin(&mut self) -> &mut Origin {
        &mut self.from
    }

    fn text(&self) -> Option<Value> {
        self.clear.as_ref()?.text()
    }

    fn erase(&mut self) {
        self.clear = None;
    }

    fn drop_twin(&mut self) {
        self.twin = None;
    }

    fn change_key(&mut self) {
        self.twin.take_if(|_| T::IS_KEYED);
    }

    fn blind(&mut self, key: &Key) {
        self.twin = (self.twin.take()).or_else(|| self.clear.as_ref()?.blind(key));
    }

    fn take(&mut self) -> Parts<String> {
        let json = |it: Option<T>| serde_json::to_string(&it?).ok();
        Parts {
            keyed: json(self.twin.take()),
            said: json(self.clear.take()),
        }
    }

    fn put(&mut self, json: Parts<&str>) {
        let read = |it: Option<&str>| serde_json::from_str::<Option<T>>(it?).ok()?;
        (self.clear, self.twin) = (read(json.said), read(json.keyed));
    }
}
