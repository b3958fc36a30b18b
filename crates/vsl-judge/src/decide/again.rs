//! Actions that use an earlier allow again: the redeeming of its token, or a retry with its
//! idempotency key.

use std::sync::Arc;

use vsl_ledger::Digest;

use super::rules::Judging;
use crate::mask::{NOT_KEPT, Purpose};
use crate::model::{Field, Redemption, TokenCode, built_in};
use crate::rules::{Allowed, ProposedEffects, Rule, Stop, version_1};
use crate::state::{Issued, Repeatable};
use crate::stored::fingerprint::{self, CallDigests};

pub(super) const NO_LONGER_REMEMBERED: &str = "the remembered approval that it rests on has ended";

/// Why an action cannot use the allow that it names.
pub(crate) struct Unusable {
    pub(crate) code: Option<TokenCode>,
    pub(crate) stop: Box<Stop<'static>>,
}

impl Unusable {
    fn new(rule: &str, code: Option<TokenCode>, why: impl Into<String>) -> Self {
        let stop = Box::new(Stop::deny(rule, why));
        Self { code, stop }
    }
}

impl Judging<'_> {
    /// The allow that has already been charged for this action, if there is one.
    pub(crate) fn earlier(
        &self,
        proposed: &mut ProposedEffects,
    ) -> Result<Option<Allowed>, Unusable> {
        let first = self.retried()?;
        let redeems = self.bindings.action.redeems.as_deref();
        let token = redeems.map(|it| self.redeemable(it, first.is_some()));
        let issue = token.transpose()?.map(|token| token.allow.clone());
        proposed.effects.repeats = first.as_ref().map(|first| first.decision.clone());
        proposed.effects.redeems = issue.as_ref().map(|issue| issue.decision.clone());
        Ok(issue.or(first))
    }

    /// The id of the [`earlier`](Self::earlier) allow, if the action may use it.
    pub(crate) fn earlier_allow(&self) -> Option<String> {
        let allow = self.earlier(&mut ProposedEffects::default()).ok()??;
        Some(allow.decision)
    }

    /// Whether version 1, which wrote the record in replay, passed over `rule`. It did so for a rule
    /// that counts or asks, and for one that read only facts to which `earlier` was the last to add.
    pub(crate) fn was_skipped(&self, rule: &Rule, earlier: &Allowed) -> bool {
        if !self.input.lacks.some_rules {
            return false;
        }
        let length = |fact| self.bindings.memory.and_then(|run| run.length_of(fact));
        let own: Vec<Field> = (earlier.facts.iter())
            .filter(|(fact, then)| length(fact) == *then)
            .map(|(fact, _)| Field::variable("facts").join(fact))
            .collect();
        let reads: Vec<&Field> = (rule.slots().into_iter())
            .flat_map(|slot| slot.expression.reads())
            .filter(|field| field.root() == "facts")
            .collect();
        let is_own =
            |read: &&Field| !read.keys().is_empty() && own.iter().any(|it| it.overlaps(read));
        let remembers = rule.kind.memory().is_some() || rule.declare().ignores.is_some();
        remembers || (!reads.is_empty() && reads.iter().all(is_own))
    }

    /// Ties the action's token and idempotency key to it. An action
    /// that may have private fields is bound too, so that its outcome can be told from another call's.
    pub(crate) fn bind<'p>(&self, proposed: &mut ProposedEffects) -> Option<Stop<'p>> {
        let (action, state) = (self.bindings.action, self.state);
        let is_named = action.token.is_some() || action.idempotency_key.is_some();
        let is_hidden = !self.policy.parts().private.is_empty();
        if !(is_named || is_hidden) || proposed.effects.repeats.is_some() {
            return None;
        }
        proposed.effects.binding = Some(self.binding());
        if action.token.is_some() {
            proposed.effects.grant =
                (state.grants).covering(&action.agent, &action.tool, self.bindings.now);
        }
        if !self.input.lacks.room {
            return None;
        }
        if action.token.is_some() && state.tokens.is_full_for_version_1() {
            return Some(Stop::full("tokens"));
        }
        (action.idempotency_key.is_some() && state.repeats.len() >= version_1::IDEMPOTENCY_KEYS)
            .then(|| Stop::full("idempotency keys"))
    }

    fn binding(&self) -> CallDigests {
        let bindings = &self.bindings;
        fingerprint::binding(
            bindings.masked_action(),
            bindings.run,
            self.input.secret,
            bindings.masking.digest_key(),
        )
    }

    /// The allow that the action's idempotency key already has.
    fn retried(&self) -> Result<Option<Allowed>, Unusable> {
        let (action, state) = (self.bindings.action, self.state);
        let key = action.idempotency_key.as_deref();
        let (masking, now) = (self.bindings.masking, self.bindings.now);
        let first = key.and_then(|key| state.repeats.get(&action.agent, key, masking.key, now));
        if key.is_some()
            && first.is_none()
            && masking.purpose == Purpose::Record
            && state.repeats.has_hole(now)
        {
            let why = format!("the idempotency key may have been used: {NOT_KEPT}");
            return Err(Unusable::new(built_in::REPEATED, None, why));
        }
        let Some(Repeatable {
            allow,
            action: digest,
            has_token,
            ..
        }) = first
        else {
            return Ok(None);
        };
        let binding = self.binding();
        let given = Repeatable::digest(binding, action.redeems.as_deref());
        let why = match digest.get().copied() {
            Some(digest) if allow.tool != action.tool || self.differ(digest, given) => {
                "this is another action"
            }
            _ if has_token || action.token.is_some() => "a token is shown only once",
            None => "what it was for has been erased",
            _ if !state.permits.is_open(allow.permit) => "the action has already ended",
            _ if allow.policy != self.policy.hash() => "the policy has changed since",
            _ if !self.is_still_remembered(&allow) => NO_LONGER_REMEMBERED,
            Some(_) => return Ok(Some(allow)),
        };
        let id = &allow.decision;
        let why = format!("the idempotency key belongs to the decision {id}, and {why}");
        Err(Unusable::new(built_in::REPEATED, None, why))
    }

    /// The token that `redemption` may spend or, in a retry, has spent.
    fn redeemable(&self, redemption: &Redemption, is_retry: bool) -> Result<Arc<Issued>, Unusable> {
        let unusable = |code, why| Unusable::new(built_in::TOKEN, Some(code), why);
        let (action, state, now) = (self.bindings.action, self.state, self.bindings.now);
        let Some(token) = state.tokens.get(redemption.hash, now) else {
            let why = "this ledger knows no such token";
            return Err(unusable(TokenCode::UnknownToken, why));
        };
        let Some((binding, issued_for)) = token.terms.get() else {
            return Err(unusable(
                TokenCode::UnknownToken,
                "what the token was for has been erased",
            ));
        };
        let (agent, allow, masking) = (&token.agent, &token.allow, self.bindings.masking);
        let given = self.binding();
        let purpose = Issued::purpose(&redemption.action_id, &redemption.audience);
        let checks = [
            (
                token.version.is_some() && state.grants.covering(agent, &allow.tool, now).is_none(),
                TokenCode::AuthorityRevoked,
                "the agent's grant has been revoked, or has expired",
            ),
            (
                (token.version).is_some_and(|it| it != state.grants.version(agent)),
                TokenCode::TokenVersionStale,
                "the agent's grants have changed; ask for a new token",
            ),
            (
                // After an outcome the charge may have been released, so the token is void.
                (token.is_used && !is_retry) || !state.permits.is_open(allow.permit),
                TokenCode::TokenUsed,
                "the token has been used, or its decision already has an outcome",
            ),
            (
                now >= token.expires,
                TokenCode::TokenExpired,
                "the token has expired; ask for a new one",
            ),
            (
                (agent, &allow.tool, *issued_for) != (&action.agent, &action.tool, purpose)
                    || self.differ(given.call, binding.call),
                TokenCode::TokenBindingMismatch,
                "the token is for another agent, call, action id or audience",
            ),
            (
                !is_retry
                    && state
                        .tokens
                        .is_committed(&redemption.action_id, masking, now),
                TokenCode::ActionAlreadyCommitted,
                "an action with this id has already been let through",
            ),
            (
                allow.policy != self.policy.hash(),
                TokenCode::PolicyChanged,
                "the policy has changed; ask for a new token",
            ),
            (
                !self.is_still_remembered(allow),
                TokenCode::AuthorityRevoked,
                NO_LONGER_REMEMBERED,
            ),
            (
                self.differ(given.context, binding.context),
                TokenCode::StaleContext,
                "the context is not the one in which the token was issued",
            ),
        ];
        checks
            .into_iter()
            .find(|(fails, ..)| *fails)
            .map_or(Ok(Arc::clone(&token)), |(_, code, why)| {
                Err(unusable(code, why))
            })
    }

    /// Nobody saw a call that a remembered approval covered, so it stands only while that does.
    pub(super) fn is_still_remembered(&self, allow: &Allowed) -> bool {
        let stands = |id: &String| self.state.runs.remembered_by_id(id, self.bindings.now);
        allow.remembered.iter().all(|id| stands(id).is_some())
    }

    /// A replay that lacks part of the action or the secret cannot tell, and raises a doubt instead.
    fn differ(&self, one: Digest, other: Digest) -> bool {
        one != other && !self.input.lacks.digests
    }
}
