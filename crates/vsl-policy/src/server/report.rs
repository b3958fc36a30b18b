//! What comparing a policy with a server finds.

use std::fmt;

use serde::Serialize;

use crate::error::printable;

/// Where a policy and a server's tools disagree. It displays as a line for each finding, and one
/// that counts them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use]
pub struct ServerReport {
    ok: bool,
    findings: Vec<ServerFinding>,
}

impl ServerReport {
    pub(super) fn new(mut findings: Vec<ServerFinding>) -> Self {
        findings.sort();
        findings.dedup();
        Self {
            ok: !findings.iter().any(ServerFinding::is_failure),
            findings,
        }
    }

    /// Whether every finding is only a note.
    pub fn passed(&self) -> bool {
        self.ok
    }
}

impl fmt::Display for ServerReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings
            .iter()
            .try_for_each(|finding| writeln!(f, "{finding}"))?;
        match self
            .findings
            .iter()
            .filter(|finding| finding.is_failure())
            .count()
        {
            0 => f.write_str("the policy fits the server's tools"),
            1 => f.write_str("1 mismatch with the server's tools"),
            failures => write!(f, "{failures} mismatches with the server's tools"),
        }
    }
}

/// One place where a policy names what the server lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct ServerFinding {
    pub(super) line: usize,
    pub(super) severity: Severity,
    pub(super) rule: Option<String>,
    pub(super) message: String,
    pub(super) nearest: Option<String>,
}

impl ServerFinding {
    /// Whether this fails the check. If not, it may well be meant for another server.
    fn is_failure(&self) -> bool {
        self.severity == Severity::Failure
    }
}

impl fmt::Display for ServerFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = if self.is_failure() { "FAILED" } else { "note" };
        write!(f, "{label:8}line {}: ", self.line)?;
        if let Some(rule) = &self.rule {
            write!(f, "rule `{}`: ", printable(rule))?;
        }
        f.write_str(&self.message)?;
        self.nearest
            .iter()
            .try_for_each(|name| write!(f, "; did you mean `{name}`?"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Severity {
    Failure,
    Note,
}

impl Severity {
    pub(super) fn failure_if(fails: bool) -> Self {
        if fails { Self::Failure } else { Self::Note }
    }
}
