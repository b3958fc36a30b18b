//! Finds the cycles of containment or time that a message closes.

use std::collections::{BTreeSet, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use vsl_cstl::Quoted;

use super::{CLAIM, ConflictSearch};
use crate::table::{Table, key};

/// How many earlier edges the search may read in each graph.
const MAX_EDGES_READ: usize = 100_000;
const MAX_NAMES_IN_CYCLE: usize = 5;

/// Counts the strongly connected components that hold one of the `new` edges.
pub(super) fn find_cycles<'a>(
    name: &str,
    new: &BTreeSet<(&'a str, &'a str)>,
    table: &'a impl Table,
    found: &mut ConflictSearch,
) {
    let Some(graph) = with_reachable(name, new, table) else {
        found.conflicts.cycles += 1;
        return found.add(&[name], format_args!(
            "a cycle in {name} cannot be ruled out within the limit of {MAX_EDGES_READ} earlier edges"
        ));
    };
    // Kosaraju's algorithm, because the library's version of Tarjan's recurses.
    for mut component in kosaraju_scc(&graph) {
        component.sort_unstable();
        let is_inside = |(_, to): &(&str, &str)| component.binary_search(to).is_ok();
        let leaving = |from: &'a str| {
            new.range((from, "")..)
                .take_while(move |edge| edge.0 == from)
        };
        if component.iter().any(|from| leaving(from).any(is_inside)) {
            let names = component.iter().take(MAX_NAMES_IN_CYCLE);
            let names: Vec<_> = names.map(|name| Quoted(name).to_string()).collect();
            let code = if name == "time" { " (E702)" } else { "" };
            found.conflicts.cycles += 1;
            found.add(
                &[&[name], &component[..]].concat(),
                format_args!("a cycle in {name}{code} joins {}", names.join(", ")),
            );
        }
    }
}

/// The `new` edges and the earlier ones that they lead to; `None` if those are too many.
fn with_reachable<'a>(
    name: &str,
    new: &BTreeSet<(&'a str, &'a str)>,
    table: &'a impl Table,
) -> Option<DiGraphMap<&'a str, ()>> {
    let mut graph: DiGraphMap<_, ()> = new.iter().copied().collect();
    let mut open: Vec<_> = new.iter().map(|(_, to)| *to).collect();
    let (mut visited, mut reads_left) = (HashSet::new(), MAX_EDGES_READ);
    while let Some(from) = open.pop() {
        if !visited.insert(from) {
            continue;
        }
        let prefix = key(CLAIM, &[name, from]) + "[";
        for (row, _) in table.rows(&prefix) {
            reads_left = reads_left.checked_sub(1)?;
            let (to, _) = row.strip_prefix(&prefix)?.split_once(']')?;
            graph.add_edge(from, to, ());
            open.push(to);
        }
    }
    Some(graph)
}
