//! What an audit found.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};

use crate::Verification;

/// The audit's checks: the chain, vsl-core's five, and those that close its false passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CheckName {
    /// Every hash, sequence and link holds.
    ChainIsIntact,
    /// No two neighbouring observations lie further apart than the given gap.
    NoMonitoringGaps,
    /// Drift is answered by a later `PRE_NODE`.
    DriftFlaggedMonitorHasPreNode,
    /// A `PRE_NODE` is answered by a later `VERIFICATION`.
    PreNodeHasVerification,
    /// An insufficient verification is answered by a later `SPECIFICATION_UPDATE`.
    InsufficientVerificationHasSpecificationUpdate,
    /// A halt is answered by a later `HUMAN_AUTHORISED_TRANSITION`.
    TerminalHasHumanAuthorisedTransition,
    /// No entry id is used twice, nor does the governor give one decision two verdicts or outcomes.
    NoReusedIds,
    /// Every action comes after an allow of its decision, with no denial standing.
    ActionHasEarlierAllow,
    /// Nothing is allowed in the scope of an open halt.
    NoAllowWhileHalted,
    /// Each `RE_ENABLEMENT` has an earlier authorisation of its own.
    ReEnablementHasAuthorisation,
    /// Where the authority has members, they signed each act that loosens something. Only
    /// `vsl-governor` can run this one.
    ActsAreAuthorised,
    /// Each record's values match its commitments, unless an order erased them. Only `vsl-governor`
    /// can run this one, and not on a chain alone.
    ValuesAreIntact,
    /// The ledger's seal says what its archived entries add up to. Only `vsl-governor` can run this
    /// one, given the archives.
    SealIsTrue,
}

impl CheckName {
    /// The name in reports, such as `no_monitoring_gaps`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ChainIsIntact => "chain_is_intact",
            Self::NoMonitoringGaps => "no_monitoring_gaps",
            Self::DriftFlaggedMonitorHasPreNode => "drift_flagged_monitor_has_pre_node",
            Self::PreNodeHasVerification => "pre_node_has_verification",
            Self::InsufficientVerificationHasSpecificationUpdate => {
                "insufficient_verification_has_specification_update"
            }
            Self::TerminalHasHumanAuthorisedTransition => {
                "terminal_has_human_authorised_transition"
            }
            Self::NoReusedIds => "no_reused_ids",
            Self::ActionHasEarlierAllow => "action_has_earlier_allow",
            Self::NoAllowWhileHalted => "no_allow_while_halted",
            Self::ReEnablementHasAuthorisation => "re_enablement_has_authorisation",
            Self::ActsAreAuthorised => "acts_are_authorised",
            Self::ValuesAreIntact => "values_are_intact",
            Self::SealIsTrue => "seal_is_true",
        }
    }
}

impl fmt::Display for CheckName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for CheckName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub(super) name: CheckName,
    /// `None` if the check was not run.
    pub(super) violations: Option<Vec<String>>,
}

impl Check {
    /// Which check this is.
    pub fn name(&self) -> CheckName {
        self.name
    }

    /// Whether it was run. The gap check is run only when a gap is given.
    pub fn was_run(&self) -> bool {
        self.violations.is_some()
    }

    /// What keeps this check from running, when it is not run.
    pub fn lack(&self) -> &'static str {
        match self.name {
            CheckName::ValuesAreIntact => "this is the chain alone, without its values",
            CheckName::SealIsTrue => "the archives were not given",
            _ => "no maximum gap was given",
        }
    }

    /// Whether it found a violation.
    pub fn failed(&self) -> bool {
        !self.violations().is_empty()
    }

    /// The ids of the entries at fault, in order. A gap is `earlier->later`.
    pub fn violations(&self) -> &[String] {
        self.violations.as_deref().unwrap_or_default()
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("passed", &!self.failed())?;
        map.serialize_entry("violations", self.violations())?;
        if !self.was_run() {
            map.serialize_entry("skipped", &format!("not run: {}", self.lack()))?;
        }
        map.end()
    }
}

/// What an audit found. If the chain is broken, the other checks cover only what precedes the break.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Audit {
    pub(crate) chain: Verification,
    pub(crate) checks: Vec<Check>,
    pub(crate) max_gap: Option<Duration>,
    /// The timestamps of the first and the last entry.
    pub(crate) period: Option<(f64, f64)>,
    pub(crate) observed: Observed,
    pub(crate) identities: Identities,
    /// What archived entries failed, by the name of a check that this crate does not run.
    pub(crate) sealed_faults: std::collections::BTreeMap<String, Vec<String>>,
}

/// Counts people's acts by how their names were checked. An act with several voters counts under
/// the weakest check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Identities {
    pub(crate) signed: u64,
    pub(crate) by_token: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) by_sign_in: u64,
    pub(crate) unchecked: u64,
}

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde passes a reference"
)]
fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl fmt::Display for Identities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            signed,
            by_token,
            by_sign_in,
            unchecked,
        } = *self;
        let signed_in = (by_sign_in > 0).then(|| format!(", {by_sign_in} by sign-in"));
        let signed_in = signed_in.unwrap_or_default();
        match (signed + by_token + by_sign_in, unchecked) {
            (0, 0) => f.write_str("No identity was checked: no person authorised anything."),
            (0, _) => {
                f.write_str("No identity was checked: each person's name is only what was given.")
            }
            (_, 0) => write!(
                f,
                "Each act's identities were checked: {signed} by signature, {by_token} by a server's tokens{signed_in}."
            ),
            _ => write!(
                f,
                "Not every act's identities were checked: {signed} by signature, {by_token} by a server's tokens{signed_in}, {unchecked} not at all."
            ),
        }
    }
}

/// What ran in observe mode, and so was not enforced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Observed {
    pub(crate) rules: BTreeSet<String>,
    pub(crate) decisions_not_enforced: u64,
}

impl Audit {
    /// Whether no check failed.
    pub fn passed(&self) -> bool {
        !self.checks.iter().any(Check::failed)
    }

    /// Adds the result of a check that the caller ran on the same entries. It can only add
    /// violations.
    pub fn with_check(mut self, name: CheckName, mut violations: Vec<String>) -> Self {
        violations.splice(
            ..0,
            self.sealed_faults.remove(name.as_str()).unwrap_or_default(),
        );
        match self.checks.iter_mut().find(|check| check.name == name) {
            Some(check) => check
                .violations
                .iter_mut()
                .for_each(|known| known.extend_from_slice(&violations)),
            None => self.checks.push(Check {
                name,
                violations: Some(violations),
            }),
        }
        self
    }

    /// Adds a check that the caller could not run.
    pub fn without_check(mut self, name: CheckName) -> Self {
        self.checks.push(Check {
            name,
            violations: None,
        });
        self
    }

    /// Says for how many of people's acts the caller found that members had signed, and for how many
    /// that a server had checked each name, by tokens or by sign-ins. The rest count as unchecked.
    pub fn with_identities_checked(mut self, signed: u64, by_token: u64, by_sign_in: u64) -> Self {
        let before = self.identities;
        let mut unchecked = before.signed + before.by_token + before.by_sign_in + before.unchecked;
        let [signed, by_token, by_sign_in] = [signed, by_token, by_sign_in].map(|found| {
            let found = found.min(unchecked);
            unchecked -= found;
            found
        });
        self.identities = Identities {
            signed,
            by_token,
            by_sign_in,
            unchecked,
        };
        self
    }

    /// A sentence that says whether the identities of those who authorised anything were checked.
    pub fn identities(&self) -> impl fmt::Display + use<> {
        self.identities
    }

    /// Every check, in a fixed order.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// The violations of one check.
    pub fn violations(&self, name: CheckName) -> &[String] {
        self.checks
            .iter()
            .find(|check| check.name == name)
            .map_or(&[], Check::violations)
    }

    /// What verifying the chain found.
    pub fn chain(&self) -> &Verification {
        &self.chain
    }

    /// How many decisions had a stricter verdict on record than the one that was enforced.
    pub fn decisions_not_enforced(&self) -> u64 {
        self.observed.decisions_not_enforced
    }
}

impl Serialize for Audit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct ByName<'a>(&'a [Check]);
        impl Serialize for ByName<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|check| (check.name, check)))
            }
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.passed())?;
        map.serialize_entry("entries", &self.chain.entries())?;
        map.serialize_entry("chain", &self.chain)?;
        map.serialize_entry("checks", &ByName(&self.checks))?;
        if self.observed != Observed::default() {
            map.serialize_entry("observe_mode", &self.observed)?;
        }
        map.end()
    }
}
