//! Replays a ledger under the policies that it records.

use vsl_ledger::{Entry, Verification};
use vsl_limits::Timestamp;

use super::doubts::{Shortfall, erased_doubts, masked_doubts};
use super::findings::{Conclusion, Counts, Replay, VerdictAndRule};
use super::input::RecordedInput;
use super::rules::{KeyRing, RecordedRules};
use super::{compare, shape};
use crate::decide::{Ground, Judgement, Judging};
use crate::fold::Folded;
use crate::mask::is_unknown;
use crate::model::{Error, Subject, Verdict, built_in, from_seconds, version_of};
use crate::process::Plugins;
use crate::record::{
    DecisionRecord, EntryRecord, GATE, Lack, LookBack, OrderRecord, Record, StoredDecision,
};
use crate::rules::{OutcomeRecord, Run};
use crate::settle::{Ending, SettleInput, settle};
use crate::state::{PERMIT_LIFETIME, State};

/// Checks each entry against what a governor would have written. Give it every entry in order, to
/// [`check`](Self::check) before the fold and to [`folded`](Self::folded) after it.
#[derive(Debug)]
pub struct Replayer {
    plugins: Plugins,
    keys: KeyRing,
    rules: RecordedRules,
    counts: Counts,
}

impl Replayer {
    /// It needs a compiler. With the keys too, it can confirm what rests on keyed digests.
    pub fn new(plugins: Plugins, keys: KeyRing) -> Self {
        Self {
            plugins,
            keys,
            rules: RecordedRules::default(),
            counts: Counts::default(),
        }
    }

    /// `state` and `ledger` are as they were before `entry`.
    pub fn check(
        &mut self,
        entry: &Entry,
        EntryRecord(record, lack): &EntryRecord,
        state: &State,
        ledger: &dyn LookBack,
    ) -> Result<(), Error> {
        let now = state.time.of(entry);
        if let (Some(_), Some(active)) = (entry.seal(), state.activation()) {
            self.rules = RecordedRules::of(&active, &self.plugins, &self.keys);
        }
        if state.retention.changed.checked_add(1) == Some(entry.sequence()) {
            self.counts.forget_erased(state);
        }
        // A governor never dates an entry back, so one that is could hide a jump of the clock.
        let may_be_earlier = matches!(
            record,
            None | Some(Record::Order(OrderRecord::Clock(_)) | Record::Repair(_))
        );
        if from_seconds(entry.timestamp()) < now && !may_be_earlier {
            (self.counts).fault(
                entry,
                format!("it is dated before the ledger's time, {now}"),
            );
        }
        if let Some(Record::Decision(decision)) = record {
            let conclusion = match (lack, shape::check(entry, decision, state)) {
                (_, Err(why)) => changed(&why),
                (Lack::Said, Ok(())) => Conclusion::Gone,
                (Lack::None | Lack::Twins, Ok(())) => {
                    self.decision(entry, decision, state, ledger)?
                }
            };
            self.counts.decision(entry, Some(decision), conclusion);
        } else if let Some((name, _)) = shape::gate(entry) {
            let conclusion = if name == GATE {
                changed("it claims the governor's verdict, and holds no decision")
            } else {
                Conclusion::Unverifiable("another library's gate decided it".to_owned())
            };
            self.counts.decision(entry, None, conclusion);
        }
        if let Some(Record::Outcome(outcome)) = record {
            let decision = StoredDecision::find(ledger, &outcome.allow_id(entry))?;
            if let Err(why) = self.outcome(entry, outcome, *lack, decision, state) {
                self.counts.fault(entry, why.to_owned());
            }
        }
        Ok(())
    }

    /// Takes what the fold made of `entry`.
    pub fn folded(&mut self, entry: &Entry, EntryRecord(record, _): &EntryRecord, folded: &Folded) {
        if let Folded::Ignored(why) = folded {
            (self.counts).fault(entry, format!("it lacks authority, and was ignored: {why}"));
        } else if let Some(Record::Order(OrderRecord::Activation(activation))) = record {
            self.rules = RecordedRules::of(activation, &self.plugins, &self.keys);
            if self.rules.is_contradicted {
                let why = "the activation does not match the policy's own text";
                self.counts.fault(entry, why.to_owned());
            }
        }
    }

    /// What was found, given how the `chain` and the `state` ended.
    pub fn finish(self, chain: Verification, state: &State) -> Replay {
        self.counts.finish(chain, state)
    }

    fn decision(
        &self,
        entry: &Entry,
        recorded: &DecisionRecord,
        state: &State,
        ledger: &dyn LookBack,
    ) -> Result<Conclusion, Error> {
        let masking = self.keys.masking(entry, recorded.key.or(state.key));
        let mut read = RecordedInput::of(entry, recorded, &self.plugins, masking, ledger)?;
        // These two denials say how the writer's own process stood, which only it could know.
        let says = |rule| recorded.rule.as_deref() == Some(rule);
        let policy = self
            .rules
            .policy
            .as_ref()
            .filter(|_| !says(built_in::POLICY));
        if let Some(policy) = policy {
            read.fill_from_request(policy, masking.digest_key(), ledger)?;
        }
        let mut input = read.judge_input(
            policy.ok_or(""),
            self.rules.secret,
            state,
            state.time.of(entry),
        );
        if says(built_in::CLOCK) {
            input.clock = Timestamp::from_micros(i64::MIN);
        }
        input.lacks.digests |= read.lost_digests().is_some();
        input.lacks.room = version_of(entry) == 1;
        input.lacks.some_rules = version_of(entry) == 1
            && policy.is_some_and(|policy| {
                let plan = policy.plan(recorded.tool());
                let mut applying = plan.rules_for(recorded.cluster.as_deref().unwrap_or_default());
                applying.any(|rule| !recorded.results.contains_key(&rule.name))
            });

        let Judgement {
            record: due,
            ground,
        } = read.decide(&input)?;
        if read.action().is_some() && (due.unreadable.is_some() || due.depth != recorded.depth) {
            return Ok(changed("its run or depth does not follow from its parent"));
        }
        if let (Some(policy), Some(action), Ground::Rules(_) | Ground::Intervene(..)) =
            (policy, read.action(), ground)
        {
            let run = input.run(&recorded.run);
            let judging = input.judging(policy, action, &run);
            return Ok(self.by_rules(&judging, &read, recorded, due, version_of(entry)));
        }
        let is_due = |rule| due.rule.as_deref() == Some(rule);
        if is_due(built_in::POLICY) && !says(built_in::POLICY) {
            let lacking = self.rules.lacking.clone();
            return Ok(Conclusion::Unverifiable(lacking.unwrap_or_default()));
        }
        Ok(match compare::difference(recorded, &due) {
            Some(part) => Conclusion::Changed(
                Some(VerdictAndRule::of(&due)),
                format!("the record differs from the ledger before it in its {part}"),
            ),
            None if is_due(built_in::POLICY) || is_due(built_in::CLOCK) => Conclusion::Unverifiable(
                "it was denied for the state of its own process: its clock, rules, secret or extensions".to_owned(),
            ),
            None => Conclusion::Confirmed,
        })
    }

    /// For a decision that the rules made, and for which they now give `due`.
    fn by_rules(
        &self,
        judging: &Judging<'_>,
        read: &RecordedInput<'_>,
        recorded: &DecisionRecord,
        mut due: DecisionRecord,
        version: u32,
    ) -> Conclusion {
        let (state, action) = (judging.state, judging.bindings.action);
        let private = &judging.policy.parts().private;
        if let Some(field) = recorded
            .action
            .as_ref()
            .and_then(|it| it.falsely_omitted(private))
        {
            return changed(&format!(
                "it says that `{field}` was not stored, and it was"
            ));
        }
        if let Some((due, recorded)) = due.request.as_mut().zip(recorded.request.as_ref()) {
            due.exact.clone_from(&recorded.exact);
        }
        if state.secret.is_some() || !read.omitted.is_empty() {
            // These rest on digests of what may not be here, and only restrict.
            due.effects.used_up.clone_from(&recorded.effects.used_up);
        }
        if version == 1 && recorded.verdict != Verdict::Allow && recorded.effects.forbids.is_empty()
        {
            // Version 1 let a prohibition wait for the council.
            due.effects.forbids.clear();
        }
        // Version 1 recorded a binding only for an action with a token or an idempotency key.
        let is_named = action.token.is_some() || action.idempotency_key.is_some();
        if judging.input.lacks.digests || (version == 1 && !is_named) {
            // It is believed here, and any redemption that rests on it is doubted in its turn.
            due.effects.binding = due.effects.binding.and(recorded.effects.binding);
        }
        let shortfall = Shortfall {
            judging,
            may_be_private: state.secret.is_some(),
            lacks_secret: state.secret.is_some() && self.rules.secret.is_none(),
            uninformed: None,
        };
        let mut doubts = masked_doubts(judging, read.lost_digests(), recorded, &due);
        if compare::difference(recorded, &due).is_some() {
            doubts.extend(erased_doubts(judging));
        }
        doubts.extend(shortfall.doubts(&due));
        let unmasked = (doubts
            .values()
            .find(|why| !is_unknown(why) && !read.is_unmatched))
        .or(self.rules.lacking.as_ref());
        let Some(doubt) = unmasked.or_else(|| doubts.values().next()) else {
            return compare::difference(recorded, &due).map_or(Conclusion::Confirmed, |part| {
                let why = format!("the record differs from the policy in its {part}");
                Conclusion::Changed(Some(VerdictAndRule::of(&due)), why)
            });
        };
        match compare::contradiction(recorded, &due, &doubts, judging) {
            Some(why) => changed(&why),
            None if unmasked.is_none() => Conclusion::Masked(doubt.clone()),
            None => Conclusion::Unverifiable(doubt.clone()),
        }
    }

    /// `decision` is the one that the outcome names.
    fn outcome(
        &self,
        entry: &Entry,
        reported: &OutcomeRecord,
        lack: Lack,
        decision: Option<StoredDecision>,
        state: &State,
    ) -> Result<(), &'static str> {
        let now = state.time.of(entry);
        let decision = decision.filter(|decision| {
            let decided = (state.time).corrected(decision.sequence, decision.stated_time);
            let is_awaited = state.permits.is_open(decision.sequence)
                && now.saturating_since(decided) <= PERMIT_LIFETIME;
            let was_defied =
                reported.instead.is_some() && decision.record.verdict != Verdict::Allow;
            decision.sequence == reported.decision && (is_awaited || was_defied)
        });
        let decision = decision.ok_or("no allow was waiting for this outcome")?;
        let named = (entry.payload().get("action")).and_then(|action| action.get("name")?.as_str());
        let (mut subject, mut tool) = (Subject::of(entry), decision.record.tool());
        if let Some(instead) = &reported.instead {
            if subject.decision_id.replace(instead.of.clone()) == decision.subject.decision_id {
                return Err("it passes off another call as the one that was allowed");
            }
            tool = &instead.action.tool;
        }
        if subject != decision.subject || named.as_deref() != Some(tool) {
            return Err("it names another agent or tool than its decision");
        }
        let RecordedRules {
            policy: Some(policy),
            lacking: None,
            ..
        } = &self.rules
        else {
            return Ok(());
        };
        let run = state.runs.get(&reported.run, now);
        let (effects, rules) = (&decision.record.effects, policy.rules_by_name());
        let is_possible = || {
            let rule = |name| rules.get(name).map(|it| &**it);
            (reported.settled.iter()).all(|it| it.is_possible(effects, rule(&it.rule), reported.ok))
        };
        if lack == Lack::Said
            || decision.record.is_gone
            || run.as_deref().is_some_and(Run::has_erased_facts)
        {
            return is_possible().then_some(()).ok_or(UNFOUNDED);
        }
        let due = settle(&SettleInput {
            state,
            policy,
            secret: None,
            now,
            masking: self.keys.masking(entry, reported.key.or(state.key)),
            decision: &decision,
            ending: Ending::Recorded(reported),
        });
        // Values that its writer lacked have been restored since.
        let is_strict =
            |due: &OutcomeRecord| is_possible() && reported.is_as_strict_as(due, effects, rules);
        let alerts = reported.alerts.clone();
        (due.map(|due| OutcomeRecord { alerts, ..due }))
            .is_some_and(|due| due == *reported || (reported.without_values && is_strict(&due)))
            .then_some(())
            .ok_or(UNFOUNDED)
    }
}

const UNFOUNDED: &str = "the outcome's effects do not follow from its decision and the policy";

fn changed(why: &str) -> Conclusion {
    Conclusion::Changed(None, why.to_owned())
}
