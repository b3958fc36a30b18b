//! The rules of a recorded policy, as far as they can be had from its record.

use crate::engine::Follower;
use crate::policy::Policy;
use crate::record::ActivationRecord;
use crate::secret::Key;

#[derive(Default)]
pub(super) struct Rules {
    /// The rules that have a text.
    pub(super) policy: Option<Policy>,
    /// Why those are not all.
    pub(super) lacking: Option<String>,
    pub(super) key: Option<Key>,
}

impl Rules {
    /// The second part says how the record contradicts the policy's own text, if it does.
    pub(super) fn of(activation: &ActivationRecord, seams: &Follower) -> (Self, Option<String>) {
        let outline = &activation.policy;
        let compiled = match (&outline.source, &seams.compiler) {
            (None, _) => Err("the policy was built in code".to_owned()),
            (_, None) => Err("no compiler was given for the policy's text".to_owned()),
            (Some(source), Some(compiler)) => compiler
                .compile(source)
                .map_err(|error| format!("the policy's text cannot be compiled: {error}")),
        };
        let key = seams.secret.as_ref().and_then(|secret| secret.key().ok());
        let key = key.filter(|key| Some(key.check_value()) == activation.secret);
        let policy = match compiled {
            Ok(policy) => policy,
            Err(why) => {
                return (
                    Self {
                        policy: None,
                        lacking: Some(why),
                        key,
                    },
                    None,
                );
            }
        };
        let text = policy.outline();
        let added = outline
            .rules
            .keys()
            .find(|rule| !text.rules.contains_key(*rule));
        let mut from_text = outline.clone();
        from_text
            .rules
            .retain(|rule, _| text.rules.contains_key(rule));
        let is_true = from_text.digest() == text.digest()
            && (activation.secret.is_some() || !policy.needs_secret())
            && (added.is_some()
                || (outline.hash == text.hash && activation.observed == policy.observed()));
        let lacking = added
            .map(|rule| format!("the policy has rules that were added in code, such as `{rule}`"));
        let fault =
            (!is_true).then(|| "the activation does not match the policy's own text".to_owned());
        (
            Self {
                policy: Some(policy),
                lacking,
                key,
            },
            fault,
        )
    }
}
