//! A recorded decision, made ready to be judged again.

use uuid::Uuid;
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use crate::decide::{Attempted, JudgeInput, Judgement, Lacks, Observations, decide};
use crate::extension::Extension;
use crate::mask::{Masked, Masking, NO_KEY, has_masks};
use crate::model::{Action, Error, Field, Key, UNKNOWN_AGENT, Verdict, version_of};
use crate::policy::Policy;
use crate::process::Plugins;
use crate::record::{DecisionRecord, LookBack, StoredDecision};
use crate::request::Malformed;
use crate::state::State;
use crate::stored::{Keep, StoredAction, is_long};

/// A decision's inputs, as far as they are on record.
pub(super) struct RecordedInput<'a> {
    id: String,
    recorded: &'a DecisionRecord,
    /// The action, or what is kept of a line that was none.
    attempted: Result<Action, Malformed>,
    parent: Option<StoredDecision>,
    /// The fields of the action that hold a note in place of their value.
    pub(super) omitted: Vec<Field>,
    observations: Observations,
    /// The extension that owns the tool, if it is here in the version that judged.
    extension: Option<&'a dyn Extension>,
    masking: Masking<'a>,
    /// Its approval request holds its long values whole, but only the store's key could tell
    /// that they are the same.
    pub(super) is_unmatched: bool,
}

impl<'a> RecordedInput<'a> {
    pub(super) fn of(
        entry: &Entry,
        recorded: &'a DecisionRecord,
        plugins: &'a Plugins,
        masking: Masking<'a>,
        ledger: &dyn LookBack,
    ) -> Result<Self, Error> {
        let (agent, stored) = (entry.identity_key(), recorded.action.as_ref());
        let attempted = stored
            .map(|it| it.restore(&agent, &recorded.run))
            .ok_or_else(|| Malformed {
                why: "the request cannot be read".to_owned(),
                agent: (agent != UNKNOWN_AGENT).then(|| agent.to_string()),
                run: Some(recorded.run.clone()),
                tool: None,
                bytes: 0,
                start: None,
                redeems: recorded.code.is_some(),
            });
        let parent = stored.and_then(|it| it.parent.as_deref());
        let extension = stored.and_then(|it| plugins.extension_of(&it.tool));
        Ok(Self {
            id: entry.decision_id().unwrap_or_default().into_owned(),
            recorded,
            parent: parent.map_or(Ok(None), |id| StoredDecision::find(ledger, id))?,
            omitted: stored.map(|it| it.omitted.clone()).unwrap_or_default(),
            observations: Observations::recorded(recorded.observations.clone()),
            extension: extension
                .filter(|it| recorded.extension.is_none_or(|was| was == it.version())),
            masking: (attempted.as_ref())
                .map_or(masking, |it| masking.for_stored(it, version_of(entry))),
            attempted,
            is_unmatched: false,
        })
    }

    pub(super) fn action(&self) -> Option<&Action> {
        self.attempted.as_ref().ok()
    }

    /// A retry stores long values as digests, and its request stored them whole. Where the two
    /// agree, takes the request's.
    pub(super) fn fill_from_request(
        &mut self,
        policy: &Policy,
        key: Option<Key>,
        ledger: &dyn LookBack,
    ) -> Result<(), Error> {
        let request = (self.recorded.approval.as_ref()).filter(|_| !self.omitted.is_empty());
        let asked = request.map_or(Ok(None), |id| StoredDecision::find(ledger, id))?;
        let (Some(asked), Ok(action)) =
            (asked.and_then(|it| it.record.action), &mut self.attempted)
        else {
            return Ok(());
        };
        let (whole, plan) = (asked.restore("", ""), policy.plan(&asked.tool));
        let shorten = |it| StoredAction::of(it, &[], Keep::Only(&plan.kept), key).restore("", "");
        let shortened = shorten(&whole);
        if asked.omitted.is_empty() && shortened.context == shorten(action).context {
            let mut args = action.args.clone();
            let mut omitted = self.omitted.iter().filter(|field| field.root() == "args");
            let is_whole = omitted.all(|field| {
                let (short, long) = (field.find(&shortened.args), field.find(&whole.args));
                let target = field
                    .find_mut(&mut args)
                    .filter(|held| Some(&**held) == short);
                (target.zip(long).map(|(held, long)| held.clone_from(long))).is_some()
            });
            if is_whole {
                (action.args, action.context) = (args, whole.context);
                self.omitted.clear();
                self.masking.has_masks |= key.is_some() && has_masks(action);
            }
        }
        self.is_unmatched = self.masking.lacks_key() && asked.omitted.is_empty();
        Ok(())
    }

    /// Why the action's digests cannot be had again, if a mask or the store's key is the cause.
    pub(super) fn lost_digests(&self) -> Option<&'static str> {
        let action = self.action()?;
        if self.masking.lacks_key() && (is_long(&action.args) || is_long(&action.context)) {
            return Some(NO_KEY);
        }
        // More may be masked of a refused action than was when it was judged.
        (self.masking.has_masks && self.recorded.verdict >= Verdict::Deny)
            .then_some(Masked::UNKNOWN)
    }

    /// The input that the writer had, if its clock agreed with the ledger's.
    pub(super) fn judge_input<'s>(
        &'s self,
        policy: Result<&'s Policy, &'s str>,
        secret: Option<Key>,
        state: &'s State,
        now: Timestamp,
    ) -> JudgeInput<'s> {
        JudgeInput {
            state,
            policy,
            secret,
            id: &self.id,
            now,
            clock: now,
            parent: self.parent.as_ref().map(|parent| &*parent.record),
            observations: &self.observations,
            extension: self.extension,
            masking: self.masking,
            lacks: Lacks {
                fields: &self.omitted,
                digests: !self.omitted.is_empty() || (state.secret.is_some() && secret.is_none()),
                ..Lacks::default()
            },
            fresh_id: Uuid::nil,
        }
    }

    /// What the judge decides on that `input`.
    pub(super) fn decide(&self, input: &JudgeInput<'_>) -> Result<Judgement, Error> {
        let attempted =
            (self.attempted.as_ref()).map_or_else(Attempted::Malformed, Attempted::Action);
        let mut judgement = decide(attempted, input)?;
        if judgement.record.verdict == Verdict::Allow
            && self.action().is_some_and(|it| it.token.is_some())
        {
            judgement.record.token = self.recorded.token;
        }
        Ok(judgement)
    }
}
