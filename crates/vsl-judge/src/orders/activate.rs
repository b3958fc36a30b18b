//! Changing the active policy.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Draft, Entry, EntryType, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Change, Detail, Done, Note, OrderKind, Prepared, Signatory, Stated, Vote, by_whom,
    check_reset,
};
use crate::model::{Error, Key, built_in};
use crate::policy::{Outline, Policy, Source};
use crate::process::{Plugins, Situation};
use crate::record::{ActivationRecord, Motion, NewEntry, OrderRecord, Record};
use crate::rules::FoldEvent;
use crate::rules::approval::RequestState;
use crate::state::{Follower, State};

/// A vote to make a policy the active one, for every process on the ledger. The quorum is that of
/// the policy in force.
///
/// The policy must pass [`Policy::vet`]. No halt is lifted, and requests and approvals become void.
/// It also answers every Fallback whose retries ran out, even if the policy is the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ActivateOrder {
    /// The policy.
    pub policy: Proposal,
    /// Whatever restricts and would be lost: a limit's totals, a breaker's failures, a tripped loop,
    /// a fact that a run holds or awaits, a rule that a program added, and `run.idle` if that is
    /// shortened. [`Error::ResetNeeded`] lists them.
    #[serde(default)]
    pub reset: Vec<String>,
    /// Accepts a policy that was active before. Otherwise one is refused, as it may be a stale copy.
    #[serde(default)]
    pub roll_back: bool,
}

/// A policy to activate. In JSON it is its text, which the governor compiles again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Proposal {
    #[cfg_attr(feature = "openapi", schema(value_type = Source))]
    source: Option<Source>,
    /// The hash that the text must compile to, if the sender knows it.
    hash: Option<Digest>,
    #[serde(skip)]
    compiled: Option<Policy>,
}

impl From<&Policy> for Proposal {
    fn from(policy: &Policy) -> Self {
        Self {
            source: policy.source().cloned(),
            hash: Some(policy.hash()),
            compiled: Some(policy.clone()),
        }
    }
}

impl OrderKind for ActivateOrder {
    type Record = ActivationRecord;

    const SIGNATORY: Signatory<ActivationRecord> = Signatory::Quorum(
        |it| Act {
            entry_type: EntryType::SpecificationUpdate,
            ..Act::transition(&it.by, it.signed.as_ref())
        },
        |it| Motion::activate(&it.policy, &it.reset, it.secret),
    );

    fn check(mut self, plugins: &Plugins) -> Result<Self, Error> {
        let policy = self.policy.compile(plugins)?;
        vet(&policy)?;
        self.policy.compiled = Some(policy);
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, _: &mut Actor) -> Result<Prepared, Error> {
        let (state, policy) = (situation.state, self.policy.compile(situation.plugins)?);
        let active = state.policy.as_ref();
        if !self.roll_back && state.past_policies.contains(&policy.hash()) {
            return Err(Error::EarlierPolicy);
        }
        if let Some(Outline { name, .. }) = active.filter(|it| it.name != policy.name()) {
            return Err(Error::Refused(format!(
                "this ledger belongs to the policy {name:?}, and this one is named {:?}",
                policy.name()
            )));
        }
        let secret = admit(&policy, situation)?.or_else(|| secret_of_rejections(situation));
        let reset: BTreeSet<String> = self.reset.iter().cloned().collect();
        let resets = check_reset(situation, &policy, secret, &reset)?;
        let is_active = active.is_some_and(|it| it.hash == policy.hash()) && state.secret == secret;
        let is_as_idle = active.is_some_and(|it| it.idleness() == policy.outline().idleness());
        // Its followers come from these, so any misreading must show before it is written.
        let unanswered = state.unanswered.all().count();
        if is_active && is_as_idle && reset.is_empty() && unanswered == 0 {
            let mut prepared = Prepared::needless();
            prepared.activates = Some(policy);
            return Ok(prepared);
        }
        let (draft, record) = activation(&policy, reset, secret);
        let mut prepared = Prepared::write(draft, move |by, signed| {
            OrderRecord::Activation(Box::new(ActivationRecord {
                by,
                signed,
                ..record.clone()
            }))
        });
        let voided = |standing| {
            let open = state.approvals.live(situation.now());
            open.filter(|it| !is_active && it.standing == standing)
                .count()
        };
        let done = &mut prepared.done;
        done.voided_requests = voided(RequestState::Pending);
        done.voided_approvals = voided(RequestState::Approved);
        done.changes = changes(
            &described(active, state.secret),
            &described(Some(policy.outline()), secret),
        );
        done.changes.extend(resets);
        prepared.activates = Some(policy);
        Ok(prepared.then(|done, _, _| Done {
            notice: notice(&done),
            ..done
        }))
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        let (Some(policy), Some(motion @ Motion::Activate { secret, .. })) =
            (&self.policy.compiled, &stated.motion)
        else {
            return false;
        };
        let reset = self.reset.iter().cloned().collect();
        let has_other_text = matches!(stated.record, Some(OrderRecord::Activation(it)) if it.policy.source != self.policy.source);
        !has_other_text && *motion == Motion::activate(policy.outline(), &reset, *secret)
    }

    fn verify(_: &ActivationRecord, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &ActivationRecord, state: &mut State, entry: &Entry, now: Timestamp) {
        let ActivationRecord {
            policy: new,
            reset,
            secret,
            ..
        } = record;
        let (old, same_secret) = (state.policy.as_ref(), state.secret == *secret);
        let changed = !same_secret || old.is_none_or(|old| old.hash != new.hash);
        let carried: BTreeSet<&str> = (new.rules.keys().map(String::as_str))
            .filter(|rule| {
                !reset.contains(*rule)
                    && old.is_some_and(|old| old.carries_over(rule, new, same_secret))
            })
            .collect();
        state.past_policies.extend(old.map(|old| old.hash));
        state.past_policies.remove(&new.hash);
        if reset.contains(built_in::REJECTED) {
            state.runs.lift_stranded(*secret);
        }
        for rule in reset {
            state.awaited_under_key.forget(rule);
        }
        state.halts.activate(&new.clusters);
        (state.runs).activate(new.idleness(), now, changed);
        let (next, carried) = (&new.rules, &|rule: &str| carried.contains(rule));
        state.fold_rules(
            FoldEvent::Activation {
                next,
                reset,
                carried,
            },
            entry,
            now,
        );
        if changed {
            (state.approvals, state.ballots) = Default::default();
        }
        (state.policy, state.secret) = (Some(new.clone()), *secret);
        let unanswered = std::mem::take(&mut state.unanswered);
        let updates = unanswered.all().map(|(_, id)| Follower::Update {
            verification: String::clone(&id),
        });
        state.expect_followers(entry, updates);
    }

    fn note(ActivationRecord { policy, by, .. }: &ActivationRecord, _: &Entry) -> Note {
        let Outline {
            name,
            version,
            authority,
            ..
        } = policy;
        Note {
            summary: format!("policy {name} version {version} activated{}", by_whom(by)),
            run: None,
            detail: Some(Detail::Activation {
                name: name.clone(),
                version: version.clone(),
                hash: policy.hash,
                by: Vote::all(by),
                quorum: authority.quorum.get(),
                members: authority.members.clone(),
            }),
        }
    }
}

/// The entry by which a ledger's first policy takes effect. Only that one needs no votes.
pub fn activate_first(policy: &Policy, situation: &Situation<'_>) -> Result<NewEntry, Error> {
    if situation.state.has_policy() {
        return Err(Error::Refused("the ledger already has a policy".to_owned()));
    }
    vet(policy)?;
    let (draft, record) = activation(policy, BTreeSet::new(), admit(policy, situation)?);
    let record = Record::Order(OrderRecord::Activation(Box::new(record)));
    Ok(NewEntry::new(draft, situation.now(), record))
}

impl Proposal {
    fn compile(&self, plugins: &Plugins) -> Result<Policy, Error> {
        if let Some(policy) = &self.compiled {
            return Ok(policy.clone());
        }
        let in_code = || Error::Refused("a policy with rules built in code cannot be sent".into());
        let source = self.source.as_ref().ok_or_else(in_code)?;
        let no_compiler = || Error::CannotFollow("no compiler was given".to_owned());
        let compiler = plugins.compiler.as_ref().ok_or_else(no_compiler)?;
        let policy =
            (compiler.compile(source)).map_err(|error| Error::Refused(error.to_string()))?;
        if self.hash.is_some_and(|hash| hash != policy.hash()) {
            return Err(in_code());
        }
        Ok(policy)
    }
}

fn vet(policy: &Policy) -> Result<(), Error> {
    (policy.vet()).map_err(|fault| Error::Refused(format!("the policy was not activated: {fault}")))
}

/// Refuses members who could never sign, or who share a key and so could fake a quorum. Gives the
/// check value of the secret, if the policy needs one.
fn admit(policy: &Policy, situation: &Situation<'_>) -> Result<Option<Digest>, Error> {
    let mut holders = BTreeMap::new();
    for (name, key) in &policy.parts().authority.members {
        let verifier = (situation.plugins.verifier.as_ref()).ok_or(Error::NoVerifier)?;
        let key = (verifier.identify(key))
            .map_err(|why| Error::Refused(format!("the key of the member {name}: {why}")))?;
        if let Some(other) = holders.insert(key, name) {
            return Err(Error::Refused(format!(
                "the members {other} and {name} have the same key"
            )));
        }
    }
    let secret = policy.needs_secret().then(|| situation.secret.or_create());
    Ok(secret.transpose()?.map(Key::check_value))
}

/// A rejection is recognised by the secret that keyed it, so that stays in force while one stands.
fn secret_of_rejections(situation: &Situation<'_>) -> Option<Digest> {
    let mut rejections = situation.state.runs.rejections(situation.now());
    situation.state.secret.filter(|secret| {
        rejections.any(|it| it.secret == Some(*secret))
            && situation.secret.with_check(*secret).is_ok()
    })
}

fn activation(
    policy: &Policy,
    reset: BTreeSet<String>,
    secret: Option<Digest>,
) -> (Draft, ActivationRecord) {
    let draft = Draft::new(EntryType::SpecificationUpdate, GOVERNOR_IDENTITY)
        .with("specification", policy.name())
        .with("version", policy.version());
    let record = ActivationRecord {
        by: Vec::new(),
        observed: policy.observed(),
        policy: policy.outline().clone(),
        reset,
        secret,
        signed: None,
    };
    (draft, record)
}

fn notice(done: &Done) -> Option<String> {
    let counts = [
        (done.voided_requests, "waiting request"),
        (done.voided_approvals, "unused approval"),
    ];
    let voided: Vec<String> = (counts.into_iter().filter(|(count, _)| *count > 0))
        .map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }))
        .collect();
    let verb = if done.tally.is_done() {
        "voids"
    } else {
        "will void"
    };
    (!voided.is_empty()).then(|| {
        format!(
            "This {verb} {}; the agents must ask again.",
            voided.join(" and ")
        )
    })
}

fn described(policy: Option<&Outline>, secret: Option<Digest>) -> BTreeMap<String, String> {
    let settings = policy.iter().flat_map(|policy| policy.settings.clone());
    let rules = policy
        .iter()
        .flat_map(|policy| &policy.rules)
        .map(|(name, rule)| (format!("rule {name}"), rule.definition.clone()));
    let folder = policy
        .and_then(|policy| policy.source.as_ref()?.folder())
        .map(|folder| ("folder".to_owned(), folder.to_owned()));
    let secret = secret.map(|check_value| {
        (
            "secret".to_owned(),
            format!("check value {check_value:.12}"),
        )
    });
    let idle = policy.filter(|it| it.idleness().1).map(|_| {
        let what = "what restricts an idle run".to_owned();
        (what, "is forgotten".to_owned())
    });
    let others = folder.into_iter().chain(secret).chain(idle);
    settings.chain(rules).chain(others).collect()
}

fn changes(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> Vec<Change> {
    let all: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let change = |what: &String| Change {
        what: what.clone(),
        before: before.get(what).cloned(),
        after: after.get(what).cloned(),
    };
    all.into_iter()
        .map(change)
        .filter(|change| change.before != change.after)
        .collect()
}
