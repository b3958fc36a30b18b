//! What a decision does to the state.

use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use crate::mask::holds_mask;
use crate::model::{CallKey, Subject, Verdict, owner_of, weight};
use crate::record::{DecisionRecord, Motion};
use crate::rules::approval::{OpenRequest, RequestState};
use crate::rules::{FoldEvent, RowChanges};
use crate::said::{Origin, Said};
use crate::state::{Follower, Issued, Repeatable, Repeats, State, Tokens};
use crate::stored::StoredAction;

impl State {
    pub(super) fn apply_decision(
        &mut self,
        entry: &Entry,
        decision: &DecisionRecord,
        now: Timestamp,
    ) {
        self.change_key(decision.key, entry, now);
        self.runs.touch(&decision.run, now);
        let from = Origin::of(entry);
        for halt in &decision.halts {
            self.halts.open(halt, from, now);
        }
        if let Some(question) = &decision.request {
            decision
                .replaces
                .iter()
                .for_each(|older| drop(self.approvals.remove(older)));
            self.approvals.insert(OpenRequest {
                id: entry.decision_id().unwrap_or_default().into_owned(),
                entry_id: entry.entry_id().into_owned(),
                entry_hash: entry.entry_hash(),
                subject: Subject::of(entry),
                run: decision.run.clone(),
                tool: decision.tool().to_owned(),
                rules: question.covers.iter().map(|it| it.rule.clone()).collect(),
                expires_micros: question.expires_micros,
                question: from.said(
                    (!decision.is_gone).then(|| question.clone()),
                    decision.twins.request.clone(),
                ),
                weight: (decision.action.iter())
                    .map(|it| weight(&it.args) + weight(&it.context))
                    .sum(),
                secret: self.secret,
                standing: RequestState::Pending,
                since: now,
                void: false,
                facts_since: self.runs.facts_since(&decision.run, now),
            });
        }
        if let Some(call) = call_of(entry, decision, from) {
            let id = || entry.decision_id().unwrap_or_default().into_owned();
            (self.stopped).note(call, (decision.verdict != Verdict::Allow).then(id));
        }
        if decision.verdict == Verdict::Allow {
            self.apply_allow(entry, decision, from, now);
        } else {
            let rule = decision.rule.as_deref().unwrap_or_default();
            let stop = Follower::of_stop(rule, decision.verdict.as_str(), decision.exhausted);
            let halts = decision.halts.iter().cloned().map(Follower::Terminal);
            self.expect_followers(entry, stop.into_iter().chain(halts));
        }
        for prohibition in &decision.effects.forbids {
            let author = entry.identity_key();
            (self.runs).enter(&prohibition.run, now, |run| {
                run.forbid(&author, prohibition);
            });
        }
    }

    fn apply_allow(
        &mut self,
        entry: &Entry,
        decision: &DecisionRecord,
        from: Origin,
        now: Timestamp,
    ) {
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
            let start = effects.timed.then_some(now);
            (self.runs).enter(run, now, |run| run.started = run.started.or(start));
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
            self.remember_names(entry, decision, action, from, now);
        }
        let has_rows = decision.has_rows || !effects.rows.is_empty();
        if let Some(extension) = owner_of(decision.tool()).filter(|_| has_rows) {
            let rows = (!decision.is_gone).then(|| RowChanges::clear(effects.rows.clone()));
            let table = self.tables.entry(extension.to_owned()).or_default();
            table.change(|it| it.apply(from.said(rows, decision.twins.rows.clone()), now));
        }
    }

    /// Notes the names by which later requests may refer to the allow: its call id, its token and
    /// its idempotency key.
    fn remember_names(
        &mut self,
        entry: &Entry,
        decision: &DecisionRecord,
        action: &StoredAction,
        from: Origin,
        now: Timestamp,
    ) {
        let (agent, effects) = (entry.identity_key(), &decision.effects);
        let id = || entry.decision_id().unwrap_or_default().into_owned();
        let (redeemed, twins, is_here) =
            (action.redeem.as_deref(), &decision.twins, !decision.is_gone);
        let permit = redeemed.and_then(|it| {
            let action_id = is_here.then(|| Tokens::name(&it.action_id));
            (self.tokens).redeem(it, from.said(action_id, twins.action_id), now)
        });
        let permit = permit.unwrap_or(entry.sequence());
        if let Some(call) = call_of(entry, decision, from) {
            self.calls.open(call, id(), permit, now);
        }
        let issued = decision.token.zip(action.token.as_deref());
        let is_repeatable = decision.is_repeatable || action.idempotency_key.is_some();
        if (is_here && effects.binding.is_none()) || !(issued.is_some() || is_repeatable) {
            return;
        }
        let run = self.runs.get(&decision.run, now);
        let allow = decision.allowed(id(), permit, &self.counters, |fact| {
            run.as_ref()?.length_of(fact)
        });
        if let Some((hash, terms)) = issued.filter(|_| !self.time.is_redated(entry)) {
            let purpose = Issued::purpose(&terms.action_id, &terms.audience);
            let token = Issued {
                allow: allow.clone(),
                agent: agent.to_string(),
                terms: from.untwinned(effects.binding.map(|it| (it, purpose))),
                version: effects.grant.as_ref().map(|grant| grant.version),
                expires: now.saturating_add(terms.lasts()),
                is_used: false,
            };
            self.tokens.issue(hash, token);
        }
        if is_repeatable {
            let name = (action.idempotency_key.as_ref()).map(|key| Repeats::name(&agent, key));
            let digest = effects
                .binding
                .filter(|_| issued.is_none())
                .map(|it| Repeatable::digest(it, redeemed));
            let repeatable = Repeatable {
                allow,
                action: from.untwinned(digest),
                has_token: issued.is_some(),
                since: now,
            };
            self.repeats
                .insert(from.said(name, twins.idempotency_key), repeatable);
        }
    }
}

/// The executor's id for the call, if it gave one and anything is left of that.
fn call_of(entry: &Entry, decision: &DecisionRecord, from: Origin) -> Option<Said<Digest>> {
    let id = decision.action.as_ref()?.call_id.as_ref();
    let call = id.map(|id| CallKey::new(&entry.identity_key(), &decision.run, id).0);
    Some(from.said(call, decision.twins.call_id)).filter(|it| !it.is_hole())
}
