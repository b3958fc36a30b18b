//! What a grant gives and a revocation ends, as they go on record.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{check_name, check_own_name};

const MAX_TOOLS: usize = 256;

const MAX_SECONDS: u64 = 10 * 366 * 24 * 3600;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GrantTerms {
    pub(crate) agent: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) role: Option<String>,
    pub(crate) seconds: u64,
    /// Sorted. Each is a name, or the start of one and then `*`.
    pub(crate) tools: Vec<String>,
}

impl fmt::Display for GrantTerms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tools, agent, seconds) = (self.tools.join(", "), &self.agent, self.seconds);
        write!(f, "{tools} to {agent} for {seconds}s")?;
        (self.role.iter()).try_for_each(|role| write!(f, " in the role {role}"))
    }
}

impl GrantTerms {
    pub(crate) fn new(agent: &str, tools: &[String], seconds: u64, role: Option<&str>) -> Self {
        let mut tools = tools.to_vec();
        tools.sort();
        tools.dedup();
        Self {
            agent: agent.to_owned(),
            role: role.map(str::to_owned),
            seconds,
            tools,
        }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        check_own_name("agent", &self.agent)?;
        let role = self.role.as_deref();
        role.map_or(Ok(()), |role| check_name("role", role))?;
        if !(1..=MAX_SECONDS).contains(&self.seconds) {
            return Err("a grant lasts from a second to ten years".to_owned());
        }
        if !(1..=MAX_TOOLS).contains(&self.tools.len()) {
            return Err(format!("a grant has from 1 to {MAX_TOOLS} tools"));
        }
        self.tools.iter().try_for_each(|tool| {
            check_name("tools", tool)?;
            // With wider globs, whether one grant is narrower than another would be hard to tell.
            let stem = tool.strip_suffix('*').unwrap_or(tool);
            if stem.contains(['*', '?', '[', '{']) {
                return Err(format!(
                    "{tool:?}: a grant's tool is a name, or the start of one and then `*`"
                ));
            }
            Ok(())
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HeldGrant {
    pub(crate) id: String,
    /// How often people have granted or revoked anything of the agent's.
    pub(crate) version: u64,
}

/// What a revocation ends, with every grant beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Revoked {
    /// The grant with this id.
    Grant(String),
    /// The remembered approval of the request with this id.
    Approval(String),
    /// Every grant and remembered approval that this agent holds.
    Agent(String),
}

impl fmt::Display for Revoked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant(id) => write!(f, "grant {id}"),
            Self::Approval(id) => write!(f, "the remembered approval {id}"),
            Self::Agent(agent) => write!(f, "every grant of {agent}"),
        }
    }
}
