//! Finds the cycles of containment or time that a message closes.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::earlier::Earlier;
use super::{ConflictSearch, Word};
use crate::table::parts;

/// How many earlier edges the search may read in each graph.
const MAX_EDGES_READ: usize = 100_000;
const MAX_NAMES_IN_CYCLE: usize = 5;

type Edge<'a> = (&'a str, &'a str);

/// Its nodes are words as they are spelt for the search.
#[derive(Default)]
struct Graph<'a> {
    edges: DiGraphMap<&'a str, ()>,
    /// The words that are known in clear.
    names: HashMap<&'a str, &'a str>,
}

/// Counts the strongly connected components that hold one of the `stated` edges.
pub(super) fn find_cycles(
    name: &str,
    stated: &BTreeSet<Edge<'_>>,
    earlier: Earlier<'_>,
    found: &mut ConflictSearch,
) {
    let spelt = (stated.iter()).map(|(from, to)| (earlier.spell(from), earlier.spell(to)));
    let spelt: Vec<_> = spelt.collect();
    let (mut graph, mut new) = (Graph::default(), BTreeSet::new());
    for ((from, to), clear) in spelt.iter().zip(stated) {
        new.insert((&**from, &**to));
        graph.add((from, to), Some(*clear));
    }
    if graph.add_reachable(name, &new, earlier).is_none() {
        found.conflicts.cycles += 1;
        return found.add(&[name], format_args!(
            "a cycle in {name} cannot be ruled out within the limit of {MAX_EDGES_READ} earlier edges"
        ));
    }
    // Kosaraju's algorithm, because the library's version of Tarjan's recurses.
    for mut component in kosaraju_scc(&graph.edges) {
        component.sort_unstable();
        let is_inside = |(_, to): &Edge<'_>| component.binary_search(to).is_ok();
        let closes = |from: &&str| {
            let mut leaving = new.range((*from, "")..).take_while(|edge| edge.0 == *from);
            leaving.any(is_inside)
        };
        if component.iter().any(closes) {
            let word = |node| Word::of(graph.names.get(node).copied(), node);
            let words: BTreeSet<_> = component.iter().copied().map(word).collect();
            let names = words.iter().take(MAX_NAMES_IN_CYCLE);
            let names: Vec<_> = names.map(Word::to_string).collect();
            let identity = [name].into_iter().chain(words.iter().map(|it| it.text()));
            let code = if name == "time" { " (E702)" } else { "" };
            found.conflicts.cycles += 1;
            found.add(
                &identity.collect::<Vec<_>>(),
                format_args!("a cycle in {name}{code} joins {}", names.join(", ")),
            );
        }
    }
}

impl<'a> Graph<'a> {
    fn add(&mut self, (from, to): Edge<'a>, clear: Option<Edge<'a>>) {
        self.edges.add_edge(from, to, ());
        if let Some(clear) = clear {
            self.names.extend([(from, clear.0), (to, clear.1)]);
        }
    }

    /// Adds the earlier edges that the `new` ones lead to; `None` if those are too many.
    fn add_reachable(
        &mut self,
        name: &str,
        new: &BTreeSet<Edge<'a>>,
        earlier: Earlier<'a>,
    ) -> Option<()> {
        let mut open: Vec<_> = new.iter().map(|(_, to)| *to).collect();
        let (mut visited, mut reads_left) = (HashSet::new(), MAX_EDGES_READ);
        while let Some(from) = open.pop() {
            if !visited.insert(from) {
                continue;
            }
            for claim in earlier.under(&earlier.prefix(&[name, from])) {
                reads_left = reads_left.checked_sub(1)?;
                let edge = edge_of(claim.spelt)?;
                self.add(edge, claim.clear.and_then(edge_of));
                open.push(edge.1);
            }
        }
        Some(())
    }
}

fn edge_of(key: &str) -> Option<Edge<'_>> {
    let mut words = parts(key).skip(1);
    words.next().zip(words.next())
}
