//! Each check's result, and what they come to.

use std::time::Duration;

use vsl_governor::replay::Replay;
use vsl_ledger::{Audit, CheckName, Verification};
use vsl_proof::Coverage;

use crate::list::List;
use crate::survey::Survey;
use crate::text::{Count, Text};

/// A report's overall result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// Every check that was run passed, and replay confirmed every decision as far as masks and
    /// erasures let it.
    Passed,
    /// No check failed, but some decisions cannot be recomputed.
    Unconfirmed,
    /// No check failed, but the ledger has no entries.
    Empty,
    /// A check failed.
    Failed,
}

/// What became of the checkpoint.
pub(crate) enum Completeness {
    Unproven,
    /// With the fingerprint of the key.
    Covered(Box<Coverage>, String),
    Refused(vsl_proof::Error),
}

pub(crate) struct Checks {
    pub(crate) conclusion: Conclusion,
    pub(crate) rows: Vec<Check>,
    /// What even a pass does not prove. They are shown beside the result.
    pub(crate) caveats: Vec<String>,
}

pub(crate) struct Check {
    pub(crate) name: &'static str,
    pub(crate) claim: &'static str,
    pub(crate) status: CheckResult,
    pub(crate) remark: Option<Text>,
    /// The ids of the entries at fault.
    pub(crate) violations: List<Text, 10>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CheckResult {
    Passed,
    Failed,
    Unconfirmed,
    NotRun,
}

impl Checks {
    pub(crate) fn new(
        audit: &Audit,
        max_gap: Option<Duration>,
        completeness: &Completeness,
        replay: &Replay,
        survey: &Survey,
    ) -> Self {
        let mut rows = vec![
            Check::chain(audit.chain()),
            Check::checkpoint(completeness),
            Check::replay(replay),
        ];
        let rest = audit.checks().iter();
        rows.extend(
            rest.filter(|check| check.name() != CheckName::ChainIsIntact)
                .map(|check| Check::audit(check, max_gap, survey)),
        );
        let any = |status| rows.iter().any(|row| row.status == status);
        let conclusion = if any(CheckResult::Failed) {
            Conclusion::Failed
        } else if any(CheckResult::Unconfirmed) {
            Conclusion::Unconfirmed
        } else if survey.extent.entries.any() {
            Conclusion::Passed
        } else {
            Conclusion::Empty
        };
        Self {
            conclusion,
            rows,
            caveats: [
                caveats(audit, completeness, survey),
                of_values(replay, survey),
            ]
            .concat(),
        }
    }

    pub(crate) fn count(&self, status: CheckResult) -> Count {
        Count(self.rows.iter().filter(|row| row.status == status).count() as u64)
    }
}

impl Check {
    fn chain(chain: &Verification) -> Self {
        let (status, remark) = match (chain.broken(), chain.torn()) {
            (Some(at), _) => (CheckResult::Failed, format!("The chain is broken at {at}.")),
            (None, Some(torn)) => (
                CheckResult::Passed,
                format!(
                    "Line {} is an interrupted write. It was never acknowledged, and is left out.",
                    torn.line()
                ),
            ),
            (None, None) => (CheckResult::Passed, String::new()),
        };
        let name = CheckName::ChainIsIntact;
        Self::new(name.as_str(), claim(name), status, &remark)
    }

    fn checkpoint(completeness: &Completeness) -> Self {
        let (status, remark) = match completeness {
            Completeness::Unproven => (CheckResult::NotRun, "No checkpoint was given.".to_owned()),
            Completeness::Refused(why) => (CheckResult::Failed, format!("Refused: {why}.")),
            Completeness::Covered(coverage, key) => {
                let covered = Count(coverage.checkpoint().head().size).of("entry", "entries");
                let remark = format!("It covers {covered}, and is signed by {key}.");
                (CheckResult::Passed, remark)
            }
        };
        let claim = "The ledger still starts with the entries that a signed checkpoint covers";
        Self::new("checkpoint", claim, status, &remark)
    }

    fn replay(replay: &Replay) -> Self {
        let (confirmed, changed) = (Count(replay.confirmed), Count(replay.changed));
        let unverifiable = Count(replay.unverifiable);
        let mut counts = vec![format!(
            "{confirmed} confirmed, {changed} changed, {unverifiable} unverifiable"
        )];
        let others = [
            (replay.masked, "confirmed in part"),
            (replay.erased, "erased"),
        ];
        let others = others.into_iter().filter(|(count, _)| *count > 0);
        counts.extend(others.map(|(count, kind)| format!("{} {kind}", Count(count))));
        let counts = counts.join(", ");
        let (status, remark) = if replay.faults > 0 {
            let faults = Count(replay.faults).of("other entry", "other entries");
            (CheckResult::Failed, format!("{counts}; {faults} at fault."))
        } else if changed.any() {
            (CheckResult::Failed, counts + ".")
        } else if unverifiable.any() {
            (CheckResult::Unconfirmed, counts + ".")
        } else if confirmed.any() || replay.masked > 0 {
            (CheckResult::Passed, counts + ".")
        } else if replay.erased > 0 {
            (CheckResult::NotRun, counts + ".")
        } else {
            (
                CheckResult::NotRun,
                "There is no decision to recompute.".into(),
            )
        };
        let claim = "Every verdict follows from the policy, when it is computed again";
        Self::new("replay", claim, status, &remark)
    }

    fn audit(check: &vsl_ledger::Check, max_gap: Option<Duration>, survey: &Survey) -> Self {
        let name = check.name();
        let status = match (check.failed(), check.was_run()) {
            (true, _) => CheckResult::Failed,
            (false, true) => CheckResult::Passed,
            (false, false) => CheckResult::NotRun,
        };
        let (status, remark) = match (name, max_gap, survey.policies.name_members()) {
            (CheckName::NoMonitoringGaps, None, _) => (status, "No maximum gap was given.".into()),
            (CheckName::NoMonitoringGaps, Some(gap), _) => {
                let seconds = gap.as_secs_f64();
                (status, format!("The maximum gap is {seconds} s."))
            }
            (CheckName::ActsAreAuthorised, _, false) if !check.failed() => (
                CheckResult::NotRun,
                "No policy names members, so there is no signature to check.".into(),
            ),
            (CheckName::ValuesAreIntact, ..) if !check.was_run() => (
                status,
                "This is the chain alone, without its values.".into(),
            ),
            (CheckName::SealIsTrue, ..) if !check.was_run() => (
                status,
                "It needs the archives: add --archive FOLDER.".into(),
            ),
            _ => (status, String::new()),
        };
        Self {
            violations: List::first(check.violations(), Text::name),
            ..Self::new(name.as_str(), claim(name), status, &remark)
        }
    }

    fn new(name: &'static str, claim: &'static str, status: CheckResult, remark: &str) -> Self {
        Self {
            name,
            claim,
            status,
            remark: (!remark.is_empty()).then(|| Text::prose(remark)),
            violations: List::default(),
        }
    }
}

fn claim(check: CheckName) -> &'static str {
    match check {
        CheckName::ChainIsIntact => "Every entry's hash, sequence and link holds",
        CheckName::NoMonitoringGaps => "Monitoring never paused for longer than the maximum gap",
        CheckName::DriftFlaggedMonitorHasPreNode => "Every drift that was detected got a response",
        CheckName::PreNodeHasVerification => "Every response to drift was verified",
        CheckName::InsufficientVerificationHasSpecificationUpdate => {
            "Every insufficient response was followed by a policy update"
        }
        CheckName::TerminalHasHumanAuthorisedTransition => "Every halt was answered by a person",
        CheckName::NoReusedIds => "No id is used twice, and no decision has two verdicts",
        CheckName::ActionHasEarlierAllow => "Every action on record was allowed first",
        CheckName::NoAllowWhileHalted => "Nothing was allowed while it was halted",
        CheckName::ReEnablementHasAuthorisation => "Every return from a halt was authorised",
        CheckName::ActsAreAuthorised => "Members signed every act that needed their signature",
        CheckName::ValuesAreIntact => {
            "Every value that no order erased is here as it was written, and none expired early"
        }
        CheckName::SealIsTrue => "The seal is what the archived entries add up to",
        other => other.as_str(),
    }
}

fn of_values(replay: &Replay, survey: &Survey) -> Vec<String> {
    let decisions = |count| Count(count).of("decision", "decisions");
    let erased = (replay.erased > 0).then(|| {
        format!(
            "The values of {} were erased or have expired, so replay could not recompute them.",
            decisions(replay.erased)
        )
    });
    let masked = (replay.masked > 0).then(|| {
        format!(
            "Replay confirmed {} only in part, for want of a masked credential, the ledger's key \
             or another record's erased values.",
            decisions(replay.masked)
        )
    });
    let held = survey
        .retention
        .is_held
        .then(|| "The ledger is under a legal hold, so nothing is erased or expires.".to_owned());
    [erased, masked, held].into_iter().flatten().collect()
}

fn caveats(audit: &Audit, completeness: &Completeness, survey: &Survey) -> Vec<String> {
    let entries = |count: Count| count.of("entry", "entries");
    let mut caveats = Vec::new();
    if let Some(broken) = audit.chain().broken() {
        caveats.push(format!(
            "The chain breaks at line {}. The rest of this page covers only the {} before it.",
            broken.line(),
            entries(survey.extent.entries)
        ));
    }
    if audit.chain().archived() > 0 {
        caveats.push(format!(
            "A seal stands for the first {}. This page does not check or list them, or the \
             policies activated in them: for the whole history, add --archive FOLDER.",
            entries(Count(audit.chain().archived()))
        ));
    }
    match completeness {
        Completeness::Covered(coverage, _) if coverage.later_entries() == 0 => {}
        Completeness::Covered(coverage, _) => caveats.push(format!(
            "The checkpoint does not cover the last {}. Completeness is unproven from there on.",
            entries(Count(coverage.later_entries()))
        )),
        Completeness::Refused(_) => {
            caveats.push("Completeness is unproven: the checkpoint was refused.".into());
        }
        Completeness::Unproven => caveats.push(
            "Completeness is unproven: without a checkpoint, a ledger that was cut or rewritten \
             looks sound."
                .into(),
        ),
    }
    if survey.extent.foreign.any() {
        caveats.push(format!(
            "Another library wrote {}. Its decisions cannot be recomputed, and are not charted \
             or listed.",
            entries(survey.extent.foreign)
        ));
    }
    caveats.push(audit.identities().to_string());
    if survey.unsigned_acts.any() {
        caveats.push(format!(
            "Nothing proves who is behind {}, recorded while no policy named members.",
            survey.unsigned_acts.of("human decision", "human decisions")
        ));
    }
    if survey.decisions.not_enforced.any() {
        let decisions = survey.decisions.not_enforced.total();
        caveats.push(format!(
            "Some rules were only observed. Enforced, they would have made {} stricter.",
            decisions.of("decision", "decisions")
        ));
    }
    if survey.extent.misdated.any() {
        caveats.push(format!(
            "The time of {} is not plausible.",
            entries(survey.extent.misdated.total())
        ));
    }
    caveats
}
