//! What a decision does to the state.

use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use crate::mask::holds_mask;
use crate::model::{CallKey, Subject, Verdict, owner_of, weight};
use crate::record::{DecisionRecord, Motion};
use crate::rules::FoldEvent;
use crate::rules::approval::{OpenRequest, RequestState};
use crate::state::{Follower, Issued, Repeatable, State};
use crate::stored::StoredAction;

impl State {
    pub(super) fn apply_decision(
        &mut self,
        entry: &Entry,
        decision: &DecisionRecord,
        now: Timestamp,
    ) {
        self.change_key(decision.key, now);
        self.runs.touch(&decision.run, now);
        for halt in &decision.halts {
            self.halts.open(halt, now);
        }
        if let Some(question) = &decision.request {
            self.approvals.insert(OpenRequest {
                id: entry.decision_id().unwrap_or_default().into_owned(),
                entry_id: entry.entry_id().into_owned(),
                entry_hash: entry.entry_hash(),
                subject: Subject::of(entry),
                run: decision.run.clone(),
                tool: decision.tool().to_owned(),
                question: question.clone(),
                weight: (decision.action.iter())
                    .map(|it| weight(&it.args) + weight(&it.context))
                    .sum(),
                secret: self.secret,
                standing: RequestState::Pending,
                since: now,
                void: false,
            });
        }
        self.stopped.note(entry, decision);
        if decision.verdict == Verdict::Allow {
            self.apply_allow(entry, decision, now);
        } else {
            let rule = decision.rule.as_deref().unwrap_or_default();
            let stop = Follower::of_stop(rule, decision.verdict.as_str(), decision.exhausted);
            let halts = decision.halts.iter().cloned().map(Follower::Terminal);
            self.expect_followers(entry, stop.into_iter().chain(halts));
        }
        for prohibition in &decision.effects.forbids {
            let run = self.runs.enter(&prohibition.run, now);
            run.forbid(&entry.identity_key(), prohibition);
        }
    }

    fn apply_allow(&mut self, entry: &Entry, decision: &DecisionRecord, now: Timestamp) {
        let (sequence, effects) = (entry.sequence(), &decision.effects);
        let (run, action) = (decision.run.as_str(), decision.action.as_ref());
        if effects.earlier().is_none() {
            self.permits.open(sequence, now);
            self.awaited.open(effects.waiting_rules(), sequence, now);
            let has_masks =
                || action.is_some_and(|it| holds_mask(&it.args) || holds_mask(&it.context));
            let keyed = effects.waiting_under_key(self.held(now).rules, has_masks);
            self.awaited_under_key
                .open(keyed.into_iter(), sequence, now);
        }
        // Votes to correct the clock were cast before this charge, and must not date it back.
        self.ballots.close(&Motion::CorrectClock);
        for used in decision.approval.iter().chain(&effects.used_up) {
            self.approvals.remove(used);
        }
        if effects.need_run() {
            let run = self.runs.enter(run, now);
            run.started = run.started.or(effects.timed.then_some(now));
        }
        self.fold_rules(
            FoldEvent::Allow {
                run,
                action,
                effects,
            },
            entry,
            now,
        );
        if let Some(action) = action.filter(|_| effects.repeats.is_none()) {
            self.remember_names(entry, decision, action, now);
        }
        if let Some(extension) = owner_of(decision.tool()) {
            let table = self.tables.entry(extension.to_owned()).or_default();
            for change in &effects.rows {
                table.change(change, now);
            }
        }
    }

    /// Notes the names by which later requests may refer to the allow: its call id, its token and
    /// its idempotency key.
    fn remember_names(
        &mut self,
        entry: &Entry,
        decision: &DecisionRecord,
        action: &StoredAction,
        now: Timestamp,
    ) {
        let (agent, effects) = (entry.identity_key(), &decision.effects);
        let id = || entry.decision_id().unwrap_or_default().into_owned();
        let redeemed = action.redeem.as_deref();
        let permit = redeemed.and_then(|redemption| self.tokens.redeem(redemption, now));
        let permit = permit.unwrap_or(entry.sequence());
        if let Some(call_id) = &action.call_id {
            let call = CallKey::new(&agent, &decision.run, call_id);
            self.calls.open(call, id(), permit, now);
        }
        let Some(binding) = effects.binding else {
            return;
        };
        let run = self.runs.get(&decision.run, now);
        let allow = decision.allowed(id(), permit, |fact| run?.length_of(fact));
        let issued = decision.token.zip(action.token.as_deref());
        if let Some((hash, terms)) = issued.filter(|_| !self.time.is_redated(entry)) {
            let token = Issued {
                allow: allow.clone(),
                agent: agent.to_string(),
                binding,
                purpose: Issued::purpose(&terms.action_id, &terms.audience),
                version: effects.grant.as_ref().map(|grant| grant.version),
                expires: now.saturating_add(terms.lasts()),
                is_used: false,
            };
            self.tokens.issue(hash, token);
        }
        if let Some(key) = &action.idempotency_key {
            let action = issued
                .is_none()
                .then(|| Repeatable::digest(binding, redeemed));
            let since = now;
            self.repeats.insert(
                &agent,
                key,
                Repeatable {
                    allow,
                    action,
                    since,
                },
            );
        }
    }
}
