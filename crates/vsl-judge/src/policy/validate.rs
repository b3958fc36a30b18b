//! What makes a policy unusable, whichever way it was written. Policies on record pass through
//! here too, so a new check of what a file can say belongs in `vet`.

use std::collections::BTreeSet;

use super::builder::PolicyBuilder;
use crate::model::{Field, PolicyError, check_name, check_own_name};
use crate::rules::approval::Approval;
use crate::rules::{Capacity, OnRecord, Phase, Rule, Slot, check_beneath};

pub(crate) fn validate(policy: &PolicyBuilder) -> Result<(), PolicyError> {
    settings(policy).map_err(PolicyError::new)?;
    let mut names = BTreeSet::new();
    for rule in &policy.rules {
        let fault = |message| PolicyError::in_rule(&rule.name, message);
        if !names.insert(&rule.name) {
            return Err(fault("two rules have this name".to_owned()));
        }
        self::rule(rule, policy).map_err(fault)?;
    }
    Ok(())
}

fn settings(policy: &PolicyBuilder) -> Result<(), String> {
    check_name("name", &policy.name)?;
    policy.allow.check("allow")?;
    policy.authority.check()?;
    let mut clustered = BTreeSet::new();
    for (cluster, members) in &policy.clusters {
        check_own_name("cluster", cluster)?;
        if members.is_empty() {
            return Err(format!("cluster {cluster:?} has no members"));
        }
        for member in members {
            check_own_name("members", member)?;
            if !clustered.insert(member) {
                return Err(format!("agent {member:?} is in two clusters"));
            }
        }
    }
    if policy
        .run_deadline
        .is_some_and(|deadline| deadline >= policy.run_idle)
    {
        return Err("a run's deadline must come before it is forgotten as idle".to_owned());
    }
    if policy
        .keep
        .is_some_and(|it| it.as_secs() == 0 || it.subsec_nanos() > 0)
    {
        return Err("`keep` must be a whole number of seconds, and not zero; leave it out to keep values for ever".to_owned());
    }
    let Capacity {
        requests,
        request_bytes,
        extension_requests,
        extension_rows,
        extension_bytes,
        prohibitions,
    } = policy.capacity;
    if [
        requests,
        request_bytes,
        extension_requests,
        extension_rows,
        extension_bytes,
        prohibitions,
    ]
    .contains(&0)
    {
        return Err("a capacity must be at least 1".to_owned());
    }
    check_beneath("private", &policy.private, &["args", "context", "result"])
}

fn rule(rule: &Rule, policy: &PolicyBuilder) -> Result<(), String> {
    check_own_name("name", &rule.name)?;
    rule.tools.check("tools")?;
    if let Some(cluster) = &rule.cluster
        && !policy.clusters.contains_key(cluster)
    {
        return Err(format!("there is no cluster {cluster:?}"));
    }
    for slot in rule.slots() {
        expression(slot, &policy.private)?;
    }
    if let Some(terms) = Approval::terms_of(rule) {
        (policy.authority).check_terms(&rule.name, terms, &Approval::always_excluded(rule))?;
    }
    rule.kind.settings().check()
}

fn expression(slot: Slot<'_>, private: &[Field]) -> Result<(), String> {
    let Slot {
        key, expression, ..
    } = slot;
    if let (OnRecord::Value, Some(field)) = (slot.on_record, expression.reads_any(private)) {
        return Err(format!(
            "`{key}` goes on record, so it may not read the private `{field}`"
        ));
    }
    match slot.phase {
        Phase::Verdict | Phase::Allow if expression.reads_variable("result") => Err(format!(
            "`{key}` is judged before the action runs, so it cannot read `result`"
        )),
        Phase::Verdict | Phase::Allow => Ok(()),
        Phase::Outcome => {
            // The outcome may be reported by another process, which has only the record to read.
            let lost = private.iter().filter(|field| field.root() != "result");
            match expression.reads_any(&lost.cloned().collect::<Vec<_>>()) {
                Some(field) => Err(format!(
                    "`{key}` is judged with the outcome, when the private `{field}` is gone"
                )),
                None => Ok(()),
            }
        }
    }
}
