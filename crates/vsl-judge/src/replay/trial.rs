//! Replays a ledger under a policy that it never had, in a second state that follows the new verdicts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use vsl_ledger::{Entry, Verification};

use super::doubts::Shortfall;
use super::findings::{Conclusion, Counts, Replay, VerdictAndRule};
use super::input::RecordedInput;
use super::rules::{KeyRing, RecordedRules};
use crate::expression::Expression;
use crate::extension::Erasing;
use crate::mask::{Masking, Purpose};
use crate::model::{Error, Verdict, built_in};
use crate::policy::Policy;
use crate::process::Plugins;
use crate::record::{
    DecisionRecord, EntryRecord, Lack, LookBack, OrderRecord, Record, StoredDecision,
};
use crate::rules::{OutcomeRecord, Rule, Run};
use crate::settle::{Ending, SettleInput, settle};
use crate::state::{PERMIT_LIFETIME, State};
use crate::stored::StoredAction;

/// Judges each recorded action by another policy. What people did, and what tools reported, stay as
/// they were.
#[derive(Debug)]
pub struct Trial {
    policy: Policy,
    plugins: Plugins,
    keys: KeyRing,
    state: State,
    recorded_policy: Option<Policy>,
    /// The rules that would have taken something from results which no recorded rule took.
    uninformed: BTreeSet<String>,
    /// The rules that an outcome can change.
    affected: BTreeSet<String>,
    /// By sequence: the allows whose outcome would change something.
    awaiting: BTreeMap<u64, StoredDecision>,
    counts: Counts,
}

impl Trial {
    /// `state` is an empty one, which may know the ledger's clock corrections.
    pub fn new(policy: Policy, plugins: Plugins, keys: KeyRing, state: State) -> Self {
        let rules = policy.parts().rules.iter();
        let affected = rules.filter(|rule| rule.outcome_use().is_some_and(|it| it.is_affected));
        Self {
            affected: affected.map(|rule| rule.name.clone()).collect(),
            policy,
            plugins,
            keys,
            state,
            recorded_policy: None,
            uninformed: BTreeSet::new(),
            awaiting: BTreeMap::new(),
            counts: Counts::default(),
        }
    }

    /// If `entry` is the first after a seal, starts from what really happened before it.
    pub fn resume_at(&mut self, entry: &Entry) -> Result<(), Error> {
        self.state.resume_at(entry)?;
        if let Some(active) = entry.seal().and_then(|_| self.state.activation()) {
            let own = self.order(OrderRecord::Activation(Box::new(active)));
            self.state.apply(entry, own.map(Record::Order).as_ref());
        }
        Ok(())
    }

    /// Takes the next entry that had authority. `real` is what really happened, with that entry;
    /// `ledger` has those before it.
    pub fn take(
        &mut self,
        entry: &Entry,
        EntryRecord(record, lack): EntryRecord,
        real: &State,
        ledger: &dyn LookBack,
    ) -> Result<(), Error> {
        let Some(record) = record else {
            self.state.apply(entry, None);
            return Ok(());
        };
        let mut instead = match record {
            Record::Decision(recorded) if lack == Lack::Said => {
                self.counts
                    .decision(entry, Some(&recorded), Conclusion::Gone);
                // What really happened is the best guess.
                self.awaiting
                    .extend((recorded.verdict == Verdict::Allow).then(|| {
                        (
                            entry.sequence(),
                            StoredDecision::new(entry, recorded.clone()),
                        )
                    }));
                Some(Record::Decision(recorded))
            }
            Record::Decision(recorded) => Some(self.decision(entry, &recorded, real, ledger)?),
            Record::Outcome(reported) => self.outcome(entry, &reported, real),
            Record::Order(order) => self.order(order).map(Record::Order),
            Record::Delegation(_) | Record::Expiry(_) | Record::Repair(_) => Some(record),
            Record::Fallback(_)
            | Record::Handover(_)
            | Record::Ballot(_)
            | Record::Follower(_)
            | Record::Destroyed(_) => None,
        };
        // Facts fill up by what this state holds, and not by what the real one did.
        let run = |name: &str| self.state.runs.get(name, self.state.time.of(entry));
        if let Some(Record::Decision(it)) = &mut instead {
            Run::foresee(run(&it.run).as_deref(), &mut it.effects.facts);
        } else if let Some(Record::Outcome(it)) = &mut instead {
            Run::foresee(run(&it.run).as_deref(), &mut it.facts);
        }
        if let Some(Record::Repair(repair)) = &instead {
            self.state.retention.erased.add(&repair.without_values);
        } else if instead.is_some() {
            self.state.apply(entry, instead.as_ref());
        }
        Ok(())
    }

    /// What was found or, if a clock correction was met too late, the state from which to try again.
    pub fn finish(self, chain: Verification) -> ControlFlow<Replay, State> {
        if self.state.needs_refold() {
            return ControlFlow::Continue(self.state.restarted());
        }
        ControlFlow::Break(self.counts.finish(chain, &self.state))
    }

    /// An order stands as it was given, except where it is about the real policy or its halts.
    fn order(&mut self, mut order: OrderRecord) -> Option<OrderRecord> {
        if let OrderRecord::Activation(real) = &mut order {
            self.recorded_policy = RecordedRules::of(real, &self.plugins, &self.keys).policy;
            for rule in self
                .policy
                .parts()
                .rules
                .iter()
                .filter(|it| it.reads_result())
            {
                let twin = (self.recorded_policy.as_ref()).and_then(|it| it.rule(&rule.name));
                if twin.is_none_or(|twin| use_of_results(twin) != use_of_results(rule)) {
                    self.uninformed.insert(rule.name.clone());
                }
            }
            // Nothing of this state is written, so its digests need no secret.
            (real.policy, real.secret) = (self.policy.outline().clone(), None);
        }
        if let OrderRecord::Lift(lift) = &mut order {
            lift.terminals = self.state.halts.terminals(&lift.scope);
        }
        let is_by_rule = matches!(&order, OrderRecord::Halt(halt) if halt.by.is_none());
        (!is_by_rule).then_some(order)
    }

    fn decision(
        &mut self,
        entry: &Entry,
        recorded: &DecisionRecord,
        real: &State,
        ledger: &dyn LookBack,
    ) -> Result<Record, Error> {
        let (due, doubt) = self.judge(entry, recorded, real, ledger)?;
        let conclusion = match &doubt {
            Some(why) => Conclusion::Unverifiable(why.clone()),
            None if due.verdict == recorded.verdict => Conclusion::Confirmed,
            None => {
                let why = due.reason.as_deref().unwrap_or("no rule objects");
                Conclusion::Changed(Some(VerdictAndRule::of(&due)), why.to_owned())
            }
        };
        self.counts.decision(entry, Some(recorded), conclusion);
        // Where the new verdict cannot be known, what really happened is the best guess.
        let is_unknown = doubt.is_some() && due.verdict != recorded.verdict;
        let mut record = Box::new(if is_unknown { recorded.clone() } else { due });
        // Without twins, each later hearing would have to make them again.
        let key = self.keys.masking(entry, real.key).key;
        let erasing = self.plugins.extension_of(recorded.tool()).zip(key);
        if let Some((extension, key)) = erasing.filter(|_| !is_unknown) {
            record.twins.rows =
                Erasing::twins(&record.effects.rows, key, &|it| extension.erase(it));
        }
        record.action = recorded.action.clone().map(|action| StoredAction {
            call_id: None,
            ..action
        });
        if record.verdict == Verdict::Allow
            && record
                .effects
                .await_outcome(|rule| self.affected.contains(rule))
        {
            let allow = StoredDecision::new(entry, record.clone());
            let is_old = |old: &StoredDecision| {
                allow.stated_time.saturating_since(old.stated_time) > PERMIT_LIFETIME
            };
            while let Some(old) = self.awaiting.first_entry().filter(|old| is_old(old.get())) {
                old.remove();
            }
            self.awaiting.insert(entry.sequence(), allow);
        }
        Ok(Record::Decision(record))
    }

    /// The new verdict, and why it cannot be relied on, if it cannot.
    fn judge(
        &self,
        entry: &Entry,
        recorded: &DecisionRecord,
        real: &State,
        ledger: &dyn LookBack,
    ) -> Result<(DecisionRecord, Option<String>), Error> {
        if !self.state.has_policy() {
            return Ok((recorded.clone(), Some("no policy was active".to_owned())));
        }
        let masking = self.keys.masking(entry, real.key);
        let unkeyed = Masking {
            purpose: Purpose::Unkeyed,
            ..masking
        };
        let mut asked = RecordedInput::of(entry, recorded, &self.plugins, unkeyed, ledger)?;
        if let Some(recorded_policy) = &self.recorded_policy {
            asked.fill_from_request(recorded_policy, masking.digest_key(), ledger)?;
        }
        let input = asked.judge_input(
            Ok(&self.policy),
            None,
            &self.state,
            self.state.time.of(entry),
        );
        let due = asked.decide(&input)?.record;
        let doubt = asked.action().and_then(|action| {
            if matches!(
                recorded.rule.as_deref(),
                Some(built_in::CLOCK | built_in::POLICY)
            ) {
                return Some("it was denied for the state of its own process".to_owned());
            }
            let run = input.run(&recorded.run);
            let shortfall = Shortfall {
                judging: &input.judging(&self.policy, action, &run),
                may_be_private: real.secret.is_some(),
                lacks_secret: false,
                uninformed: Some(&self.uninformed),
            };
            let masked = (due.unknown.iter()).map(|(rule, why)| format!("`{rule}`: {why}"));
            shortfall.doubts(&due).into_values().chain(masked).next()
        });
        Ok((due, doubt))
    }

    fn outcome(&mut self, entry: &Entry, reported: &OutcomeRecord, real: &State) -> Option<Record> {
        let input = SettleInput {
            state: &self.state,
            policy: &self.policy,
            secret: None,
            now: self.state.time.of(entry),
            masking: self.keys.masking(entry, real.key),
            decision: &self.awaiting.remove(&reported.decision)?,
            ending: Ending::Recorded(reported),
        };
        settle(&input).map(Record::Outcome)
    }
}

/// Equal for two rules that take the same from the same results, whatever they then allow.
fn use_of_results(rule: &Rule) -> impl PartialEq {
    let when = rule.when.as_ref().map(Expression::to_string);
    let applies = (rule.tools.to_string(), rule.cluster.clone(), when);
    (rule.declare().name, applies, rule.outcome_use())
}
