//! The rules and keys of a recorded policy, as far as a reader can have them.

use vsl_ledger::{Digest, Entry};

use crate::mask::{Masking, Purpose};
use crate::model::{Key, version_of};
use crate::policy::Policy;
use crate::process::Plugins;
use crate::record::ActivationRecord;

/// The keys that a reader has. An auditor need have none.
#[derive(Clone, Debug)]
pub struct KeyRing {
    secret: Option<Key>,
    /// Each key that the store may have had, with its check value.
    store: Vec<(Digest, Key)>,
}

impl KeyRing {
    /// From the outside `secret`, and the key that the store `keeps`.
    pub fn new(secret: Option<Key>, keeps: Option<Key>) -> Self {
        let store = keeps.into_iter().chain(secret.map(Key::for_store));
        Self {
            secret,
            store: store.map(|key| (key.check_value(), key)).collect(),
        }
    }

    /// For the record in `entry`, which was written under the key with this check value.
    pub(super) fn masking(&self, entry: &Entry, check: Option<Digest>) -> Masking<'_> {
        let key = self.store.iter().find(|(own, _)| Some(*own) == check);
        let is_keyed = version_of(entry) > 1;
        Masking {
            key: key.map(|(_, key)| key),
            purpose: if is_keyed {
                Purpose::Replay
            } else {
                Purpose::Unkeyed
            },
            ..Masking::default()
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct RecordedRules {
    /// The rules that could be compiled from the text on record.
    pub(super) policy: Option<Policy>,
    /// Why some or all of the rules are missing from that.
    pub(super) lacking: Option<String>,
    pub(super) secret: Option<Key>,
    /// The activation says something other than the policy's own text does.
    pub(super) is_contradicted: bool,
}

impl RecordedRules {
    pub(super) fn of(activation: &ActivationRecord, plugins: &Plugins, keys: &KeyRing) -> Self {
        let outline = &activation.policy;
        let compiled = match (&outline.source, &plugins.compiler) {
            (None, _) => Err("the policy was built in code".to_owned()),
            (_, None) => Err("no compiler was given for the policy's text".to_owned()),
            (Some(source), Some(compiler)) => (compiler.compile(source))
                .map_err(|error| format!("the policy's text cannot be compiled: {error}")),
        };
        let secret = (keys.secret).filter(|key| Some(key.check_value()) == activation.secret);
        let policy = match compiled {
            Ok(policy) => policy,
            Err(why) => {
                return Self {
                    lacking: Some(why),
                    secret,
                    ..Self::default()
                };
            }
        };
        let text = policy.outline();
        let added = (outline.rules.keys()).find(|rule| !text.rules.contains_key(*rule));
        let mut from_text = outline.clone();
        (from_text.rules).retain(|rule, _| text.rules.contains_key(rule));
        // Version 1 left that out, and to leave it out forgets less.
        from_text.sets_default_idle |= text.sets_default_idle;
        let is_true = from_text.digest() == text.digest()
            && (activation.secret.is_some() || !policy.needs_secret())
            && (added.is_some()
                || (outline.hash == text.hash && activation.observed == policy.observed()));
        Self {
            lacking: added.map(|rule| {
                format!("the policy has rules that were added in code, such as `{rule}`")
            }),
            policy: Some(policy),
            secret,
            is_contradicted: !is_true,
        }
    }
}
