//! Approvals that cover a run's later calls.

use serde::{Deserialize, Serialize};

use super::{Cover, OpenRequest};

/// It lives in its run, and ends with that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RememberedApproval {
    pub(crate) request: OpenRequest,
    /// Those of the request's rules for which it is remembered.
    pub(crate) rules: Vec<String>,
    /// Who approved it.
    pub(crate) by: Vec<String>,
}

impl RememberedApproval {
    /// Whether it answers `asked`. One whose values are gone answers nothing.
    pub(crate) fn answers(&self, asked: &Cover) -> bool {
        let is_same = |it: &Cover| {
            (&it.rule, it.remember, &it.not_by) == (&asked.rule, asked.remember, &asked.not_by)
        };
        asked.remember.is_some()
            && self.rules.contains(&asked.rule)
            && self.request.covers().iter().any(is_same)
    }
}
