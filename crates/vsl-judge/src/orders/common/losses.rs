//! What restricts agents now, and would stop doing so under another policy.

use std::collections::{BTreeMap, BTreeSet};

use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::done::Change;
use crate::model::{Error, Field, built_in, hint};
use crate::policy::{Outline, Policy};
use crate::process::Situation;
use crate::rules::approval::OpenRequest;
use crate::rules::{Phase, Rule, RuleOutline, Succession};
use crate::state::State;

/// What `reset` names to accept that runs are forgotten sooner.
const RUN_IDLE: &str = "run.idle";

/// Refuses to activate `next` unless `reset` names all that it would drop, and says what each name
/// does. `secret` is the check value that `next` will have.
pub(crate) fn check_reset(
    situation: &Situation<'_>,
    next: &Policy,
    secret: Option<Digest>,
    reset: &BTreeSet<String>,
) -> Result<Vec<Change>, Error> {
    let (state, plugins, now) = (situation.state, situation.plugins, situation.now());
    let Some(active) = &state.policy else {
        return (reset.first()).map_or(Ok(Vec::new()), |name| Err(unknown(name, [])));
    };
    let compiled = (plugins.compiler.as_ref().zip(active.source.as_ref()))
        .and_then(|(compiler, source)| compiler.compile(source).ok());
    let change = PolicyChange {
        state,
        now,
        active,
        next,
        same_secret: state.secret == secret,
        same_kept: compiled.as_ref().is_none_or(|old| kept(old) == kept(next)),
    };
    let mut lost = change.dropped_from_code(compiled.as_ref(), plugins.own.as_ref());
    let losing = (active.rules.iter()).filter(|(name, rule)| change.loses(name, rule));
    lost.extend(losing.map(|(name, _)| name.clone()));
    lost.extend(change.forgets_runs_sooner().then(|| RUN_IDLE.to_owned()));
    let is_stranded = |it: OpenRequest| it.secret.is_some() && it.secret != secret;
    let strands = !change.same_secret && state.runs.rejections(now).any(is_stranded);
    lost.extend(strands.then(|| built_in::REJECTED.to_owned()));

    let remembering = (active.rules.iter()).filter(|(_, rule)| rule.kind_memory().is_some());
    let mut known: BTreeSet<&str> = remembering.map(|(name, _)| name.as_str()).collect();
    known.extend(lost.iter().map(String::as_str));
    // Voters for one motion give the same names, though the runs may have gone meanwhile.
    known.extend(change.shortens_idle().then_some(RUN_IDLE));
    if let Some(name) = reset.iter().find(|name| !known.contains(name.as_str())) {
        return Err(unknown(name, known));
    }
    let unnamed: Vec<String> = lost.difference(reset).cloned().collect();
    if !unnamed.is_empty() {
        return Err(Error::ResetNeeded(unnamed));
    }
    let effect = |name: &String| effect(name, active.rules.get(name));
    Ok(reset.iter().map(effect).collect())
}

/// From the active policy to the next.
struct PolicyChange<'a> {
    state: &'a State,
    now: Timestamp,
    active: &'a Outline,
    next: &'a Policy,
    same_secret: bool,
    /// The same long arguments are stored whole, so a call keeps its fingerprint.
    same_kept: bool,
}

impl PolicyChange<'_> {
    /// The rules that a program added and the next policy lacks. Whoever activates a file cannot see
    /// those in it. Where code replaces code, only host rules count: the rest are the policy's text.
    fn dropped_from_code(
        &self,
        compiled: Option<&Policy>,
        own: Option<&Policy>,
    ) -> BTreeSet<String> {
        let Self { active, next, .. } = *self;
        if active.hash == next.hash() {
            return BTreeSet::new();
        }
        let adds =
            |policy: &Policy, name: &str| policy.added_rules().iter().any(|it| it.name == name);
        let own = own.filter(|own| own.hash() == active.hash);
        let was_added = |name: &str, rule: &RuleOutline| match (&active.source, compiled, own) {
            (None, ..) => {
                rule.is_host_rule() || (next.source().is_some() && next.rule(name).is_none())
            }
            (_, Some(compiled), _) => compiled.rule(name).is_none(),
            (_, _, Some(own)) => adds(own, name),
            _ => rule.is_host_rule(),
        };
        (active.rules.iter())
            .filter(|(name, rule)| was_added(name, rule) && !adds(next, name))
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn loses(&self, name: &str, rule: &RuleOutline) -> bool {
        rule.kind_memory().is_some_and(|memory| {
            let (successor, is_renamed) = (self.next.rule(name), self.is_renamed(name, rule));
            let next = Succession {
                successor,
                is_renamed,
                is_carried: !is_renamed
                    && (self.active).carries_over(name, self.next.outline(), self.same_secret),
                is_awaited: self.state.awaited.is_any_open(name, self.now),
                same_calls: self.same_secret && self.same_kept,
                clusters_left: self.clusters_left(successor),
            };
            memory.is_lost(name, &self.state.held(self.now), &next)
        })
    }

    fn is_renamed(&self, name: &str, rule: &RuleOutline) -> bool {
        let next = self.next.outline();
        let has_moved = |is_alike: fn(&RuleOutline, &RuleOutline) -> bool| {
            let is_it = |policy: &Outline, name: &str| {
                policy.rules.get(name).is_some_and(|it| is_alike(it, rule))
            };
            !is_it(next, name)
                && next
                    .rules
                    .keys()
                    .any(|other| is_it(next, other) && !is_it(self.active, other))
        };
        has_moved(|one, other| one.definition == other.definition)
            || has_moved(|one, other| one.what_is_counted().eq(other.what_is_counted()))
    }

    fn clusters_left(&self, successor: Option<&Rule>) -> BTreeSet<&str> {
        let mut keys = successor.into_iter().flat_map(Rule::keys);
        if !keys.any(|by| by.reads_variable("cluster")) {
            return BTreeSet::new();
        }
        let (old, new) = (homes(self.active), homes(self.next.outline()));
        let leavers = (old.iter()).filter(|(agent, home)| new.get(*agent) != Some(home));
        let joiners = new.keys().filter(|agent| !old.contains_key(*agent));
        let left = leavers.map(|(_, home)| *home);
        left.chain(joiners.map(|_| "")).collect()
    }

    fn shortens_idle(&self) -> bool {
        let [old, new] = [self.active, self.next.outline()].map(Outline::idleness);
        matches!(new, (limit, true) if limit < old.0 || !old.1)
    }

    fn forgets_runs_sooner(&self) -> bool {
        let mut runs = self.state.runs.live(self.now);
        self.shortens_idle() && runs.any(|(_, run)| run.may_lose_a_restriction())
    }
}

/// The arguments that rules read with the outcome, and which a fingerprint therefore covers whole.
fn kept(policy: &Policy) -> BTreeSet<(String, &Field)> {
    let mut kept = BTreeSet::new();
    for rule in &policy.parts().rules {
        let late = (rule.slots().into_iter()).filter(|slot| slot.phase == Phase::Outcome);
        let fields =
            (late.flat_map(|slot| slot.expression.reads())).filter(|it| it.root() == "args");
        kept.extend(fields.map(|field| (rule.tools.to_string(), field)));
    }
    kept
}

/// Each agent's cluster.
fn homes(policy: &Outline) -> BTreeMap<&str, &str> {
    (policy.clusters.iter())
        .flat_map(|(name, members)| {
            members
                .iter()
                .map(move |agent| (agent.as_str(), name.as_str()))
        })
        .collect()
}

fn effect(name: &str, rule: Option<&RuleOutline>) -> Change {
    let (what, after) = match rule.map(RuleOutline::kind_memory) {
        Some(Some(memory)) => memory.reset_words(),
        Some(None) => ("loss of", "accepted, though a program added it"),
        None if name == built_in::REJECTED => (
            "loss of",
            "accepted: the rejections that the old secret keyed are lifted",
        ),
        None => (
            "shorter",
            "accepted, though runs lose their restrictions sooner",
        ),
    };
    Change {
        what: format!("{what} {name}"),
        before: None,
        after: Some(after.to_owned()),
    }
}

fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let hint = hint(name, known);
    Error::Refused(format!(
        "cannot reset {name:?}: the active policy has no such limit, breaker, loop or fact{hint}"
    ))
}
