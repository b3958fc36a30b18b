//! Judges a recorded action again, with the code that judged it first.

use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::earlier::Earlier;
use crate::judge::{self, Case, Scene};
use crate::observe::Seen;
use crate::policy::{Field, Policy};
use crate::record::{DecisionRecord, StoredAction};
use crate::secret::Key;
use crate::state::State;
use crate::stored::Keep;
use crate::{Action, Error, Verdict};

/// A decision's inputs, as far as they are on record.
pub(super) struct Inputs<'a> {
    pub(super) id: String,
    pub(super) recorded: &'a DecisionRecord,
    pub(super) action: Action,
    /// The fields of `action` that hold a note in place of their value.
    pub(super) omitted: Vec<Field>,
    pub(super) seen: Seen,
}

impl<'a> Inputs<'a> {
    pub(super) fn of(entry: &Entry, recorded: &'a DecisionRecord, stored: &StoredAction) -> Self {
        Self {
            id: entry.decision_id().unwrap_or_default().into_owned(),
            recorded,
            action: stored.restore(&entry.identity_key(), &recorded.run),
            omitted: stored.omitted.clone(),
            seen: Seen::recorded(recorded.observations.clone()),
        }
    }

    /// A retry stores long values as digests, and its request stored them whole. Where the two
    /// agree, takes the request's.
    pub(super) fn fill_from_request(
        &mut self,
        policy: &Policy,
        earlier: &mut Earlier,
    ) -> Result<(), Error> {
        let Some(request) = self
            .recorded
            .approval
            .as_ref()
            .filter(|_| !self.omitted.is_empty())
        else {
            return Ok(());
        };
        let Some(asked) = earlier.find(request)?.and_then(|asked| asked.record.action) else {
            return Ok(());
        };
        let whole = asked.restore("", "");
        let shortened = StoredAction::of(&whole, &[], Keep::Only(&policy.plan(&whole.tool).kept))
            .restore("", "");
        if asked.omitted.is_empty() && shortened.context == self.action.context {
            let mut args = self.action.args.clone();
            let is_whole = self
                .omitted
                .iter()
                .filter(|field| field.root() == "args")
                .all(|field| {
                    let (short, long) = (at(&shortened.args, field), at(&whole.args, field));
                    let target = at_mut(&mut args, field).filter(|held| Some(&**held) == short);
                    target
                        .zip(long)
                        .map(|(held, long)| *held = long.clone())
                        .is_some()
                });
            if is_whole {
                (self.action.args, self.action.context) = (args, whole.context);
                self.omitted.clear();
            }
        }
        Ok(())
    }

    pub(super) fn scene<'s>(
        &'s self,
        policy: &'s Policy,
        state: &'s State,
        now: Timestamp,
    ) -> Scene<'s> {
        Scene {
            omitted: &self.omitted,
            ..Scene::to_judge(
                &self.action,
                &self.recorded.run,
                policy,
                state,
                now,
                &self.seen,
            )
        }
    }

    /// The record that a governor with this policy and state writes.
    pub(super) fn judge(
        &self,
        policy: &Policy,
        key: Option<Key>,
        state: &State,
        now: Timestamp,
    ) -> DecisionRecord {
        let scene = self.scene(policy, state, now);
        let mut record = DecisionRecord::new(policy.hash(), self.recorded.run.clone());
        record.depth = self.recorded.depth;
        record.cluster = Some(scene.cluster.to_owned()).filter(|cluster| !cluster.is_empty());
        if let Some(objection) = judge::halted(state, &self.action.agent, &record) {
            record.object(objection);
            return record;
        }
        let case = Case {
            policy,
            state,
            scene,
            seen: &self.seen,
            key,
        };
        if let judge::Judgement::Intervene(..) =
            case.judge(&policy.plan(&self.action.tool), &self.id, &mut record)
        {
            record.verdict = Verdict::Deny;
        }
        record
    }
}

fn at<'v>(root: &'v crate::Value, field: &Field) -> Option<&'v crate::Value> {
    field
        .keys()
        .iter()
        .try_fold(root, |value, key| value.get(key))
}

fn at_mut<'v>(root: &'v mut crate::Value, field: &Field) -> Option<&'v mut crate::Value> {
    field
        .keys()
        .iter()
        .try_fold(root, |value, key| match value {
            crate::Value::Object(members) => members.get_mut(key),
            _ => None,
        })
}
