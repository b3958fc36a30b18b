//! Grants, as a status shows them.

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

use super::memory::Grants;
use crate::model::as_text;
use crate::rules::Pager;

/// Tools that an agent holds for a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Grant {
    /// The id to revoke.
    pub id: String,
    /// Who holds it.
    pub agent: String,
    /// Names, or the starts of names and then `*`.
    pub tools: Vec<String>,
    /// The role that it was given for.
    pub role: Option<String>,
    /// The people who gave it, or the agent who delegated it.
    pub by: String,
    /// The grant that it was delegated from.
    pub from: Option<String>,
    /// How often people have granted or revoked anything of this agent's.
    pub version: u64,
    /// When it ends.
    #[serde(with = "as_text")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub expires: Timestamp,
}

pub(crate) fn grant_rows(held: &Grants, now: Timestamp, pager: &mut Pager<'_>) -> Vec<Grant> {
    let mut grants = pager.take("grants", |(_, first)| {
        held.by_id().starting_at(first).map(|(id, grant)| {
            let row = (now < grant.expires).then(|| Grant {
                id: id.clone(),
                agent: grant.terms.agent.clone(),
                tools: grant.terms.tools.clone(),
                role: grant.terms.role.clone(),
                by: grant.by.clone(),
                from: grant.above.last().cloned(),
                version: held.version(&grant.terms.agent),
                expires: grant.expires,
            });
            ((0, id), row)
        })
    });
    grants.sort_by(|one, other| (&one.agent, one.expires).cmp(&(&other.agent, other.expires)));
    grants
}
