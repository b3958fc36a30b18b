//! The caps that are near.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

use crate::rules::Pager;
use crate::state::{RowTable, State};
use crate::table::Tag;

/// A cap shows once this many hundredths of it are used.
const SHOWN_FROM: usize = 80;

/// A cap of which 80% or more is used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NearCap {
    /// Its key in the policy's `[capacity]`, or what an extension's table holds.
    pub cap: String,
    /// Whose it is; `None` for an extension's table.
    pub agent: Option<String>,
    /// How much is used.
    pub used: usize,
    /// At how much the agent is denied.
    pub max: usize,
}

/// For each cap, the fullest agents come first.
pub(super) fn near_caps(state: &State, now: Timestamp, pager: &mut Pager<'_>) -> Vec<NearCap> {
    let least = |max: usize| max.saturating_mul(SHOWN_FROM).div_ceil(100);
    let capacity = state
        .policy
        .as_ref()
        .map(|it| it.capacity)
        .unwrap_or_default();
    let mut rows = Vec::new();
    let mut add = |cap: &str, max: usize, agents: &mut dyn Iterator<Item = (String, usize)>| {
        let places = agents.map(|(agent, used)| (!(used as u64), agent, used));
        let places: BTreeSet<_> = places.collect();
        rows.extend(pager.take(&format!("capacity {cap}"), |(first, agent)| {
            places
                .range((first, agent, 0)..)
                .map(|(place, agent, used)| {
                    let row = NearCap {
                        cap: cap.to_owned(),
                        agent: Some(agent.clone()),
                        used: *used,
                        max,
                    };
                    ((*place, agent.clone()), Some(row))
                })
        }));
    };
    let approvals = &state.approvals;
    if (approvals.shares.fullest(capacity, least)).any(|(.., mut it)| it.next().is_some()) {
        for (cap, max, mut agents) in approvals.live_shares(now).fullest(capacity, least) {
            add(cap, max, &mut agents);
        }
    }
    let max = capacity.prohibitions;
    add("prohibitions", max, &mut state.runs.authors_of(least(max)));
    // A table is read whole, so only if it holds enough for some agent to be near.
    let (most_rows, most_bytes) = (capacity.extension_rows, capacity.extension_bytes);
    let mark = RowTable::mark_at(least(most_rows), least(most_bytes));
    let tables = state
        .tables
        .values()
        .filter(|it| it.reaches(Tag::Count, mark));
    let shares: Vec<_> = tables
        .flat_map(|it| it.get().shares(now).collect::<Vec<_>>())
        .collect();
    let (by_rows, by_bytes): (Vec<_>, Vec<_>) = (shares.into_iter())
        .map(|(agent, (rows, bytes))| ((agent.clone(), rows), (agent, bytes)))
        .unzip();
    for (cap, max, agents) in [
        ("extension_rows", most_rows, by_rows),
        ("extension_bytes", most_bytes, by_bytes),
    ] {
        add(
            cap,
            max,
            &mut agents.into_iter().filter(|it| it.1 >= least(max)),
        );
    }
    for (name, table) in state.tables.iter().filter(|_| pager.is_first()) {
        if table.reaches(Tag::Count, SHOWN_FROM as u64) {
            let near = table.get().usage().into_iter();
            rows.extend(near.filter(|(_, used, max)| *used >= least(*max)).map(
                |(what, used, max)| NearCap {
                    cap: format!("{what} of the extension {name}"),
                    agent: None,
                    used,
                    max,
                },
            ));
        }
    }
    rows
}
