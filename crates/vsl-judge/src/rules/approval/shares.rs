//! How many open requests each agent has, against its caps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::OpenRequest;
use crate::model::owner_of;
use crate::rules::{Capacity, Stop};
use crate::said::VisitCell;
use crate::table::{Mark, Row, Table, Tag, VisitTable};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shares {
    /// By agent.
    requests: Table<String, Count>,
    bytes: Table<String, Count>,
    /// By an agent and an extension's tool, on a line each.
    for_extensions: Table<String, Count>,
    /// For all agents together, which version 1 had caps on.
    by_tool: BTreeMap<String, usize>,
    pub(crate) all_bytes: usize,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Count(usize);

impl Row for Count {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark(Tag::Count, self.0 as u64)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

impl Shares {
    pub(crate) fn has_any(&self, agent: &str) -> bool {
        self.requests.get(agent).is_some()
    }

    pub(crate) fn of_tool(&self, tool: &str) -> usize {
        self.by_tool.get(tool).copied().unwrap_or_default()
    }

    /// Why `agent` may not open another request for `tool`.
    pub(crate) fn lack_of_room<'a>(
        &self,
        agent: &str,
        tool: &str,
        most: Capacity,
    ) -> Option<Stop<'a>> {
        let both = format!("{agent}\n{tool}");
        let shares = [
            (
                &self.requests,
                agent,
                most.requests,
                "open requests",
                "requests",
            ),
            (
                &self.bytes,
                agent,
                most.request_bytes,
                "bytes in open requests",
                "request_bytes",
            ),
            (
                &self.for_extensions,
                &both,
                most.extension_requests,
                "open requests for this tool",
                "extension_requests",
            ),
        ];
        let mut shares = shares.into_iter();
        let (.., what, key) = shares
            .find(|(table, name, most, ..)| table.get(*name).is_some_and(|it| it.0 >= *most))?;
        Some(Stop::over_capacity(what, key))
    }

    /// Each cap's key and size, with each agent that has at least the `least` for that size.
    pub(crate) fn fullest(
        &self,
        most: Capacity,
        least: fn(usize) -> usize,
    ) -> impl Iterator<Item = (&'static str, usize, impl Iterator<Item = (String, usize)>)> {
        let shares = [
            ("requests", most.requests, &self.requests),
            ("request_bytes", most.request_bytes, &self.bytes),
            (
                "extension_requests",
                most.extension_requests,
                &self.for_extensions,
            ),
        ];
        shares.into_iter().map(move |(key, most, table)| {
            let rows = table.within(Tag::Count, least(most) as u64..=u64::MAX, String::new());
            let agent = |name: String| name.lines().next().unwrap_or_default().to_owned();
            (
                key,
                most,
                rows.map(move |(_, name, count)| (agent(name), count.0)),
            )
        })
    }

    pub(super) fn add(&mut self, request: &OpenRequest) {
        self.change(request, usize::saturating_add);
    }

    pub(super) fn remove(&mut self, request: &OpenRequest) {
        self.change(request, usize::saturating_sub);
    }

    pub(super) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.requests);
        visit(&mut self.bytes);
        visit(&mut self.for_extensions);
    }

    fn change(&mut self, request: &OpenRequest, change: fn(usize, usize) -> usize) {
        let count = |table: &mut Table<String, Count>, name: &str, by: usize| {
            table.change(name, |count| {
                let new = change(count.take().unwrap_or_default().0, by);
                *count = (new > 0).then_some(Count(new));
            });
        };
        let (agent, tool) = (&request.subject.identity, &request.tool);
        count(&mut self.requests, agent, 1);
        count(&mut self.bytes, agent, request.weight);
        self.all_bytes = change(self.all_bytes, request.weight);
        if owner_of(tool).is_some() {
            count(&mut self.for_extensions, &format!("{agent}\n{tool}"), 1);
            match change(self.of_tool(tool), 1) {
                0 => self.by_tool.remove(tool),
                new => self.by_tool.insert(tool.clone(), new),
            };
        }
    }
}
