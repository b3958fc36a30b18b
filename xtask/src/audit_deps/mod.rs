//! `cargo xtask audit-deps`: every crate keeps to its layer, and the core to its allow-list.
//!
//! Each of our crates is judged as if it were built alone, with all of its features and for every
//! target, on everything that it reaches. So a framework is found however deep it lies, and a
//! feature that some other crate turns on is not held against the core.

mod graph;
mod rules;

use std::collections::{BTreeMap, HashSet, VecDeque};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{CargoOpt, MetadataCommand, Package};
use xshell::Shell;

use self::graph::{Build, Graph};
use self::rules::Layer;
pub(crate) use self::rules::core;

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let metadata = MetadataCommand::new()
        .current_dir(sh.current_dir())
        .features(CargoOpt::AllFeatures)
        .exec()
        .context("cannot read the dependency graph")?;
    let graph = Graph::new(&metadata)?;

    let mut offences = Offences::default();
    for root in metadata.workspace_packages() {
        let Some(layer) = Layer::of(&root.name) else {
            offences.add(
                format!("{} is in no layer", root.name),
                root.name.to_string(),
            );
            continue;
        };
        for build in [Build::Product, Build::Tests, Build::OpenApi] {
            audit(&graph, root, layer, build, &mut offences)?;
        }
    }

    for (offence, path) in &offences.0 {
        eprintln!("{offence}\n    {path}");
    }
    ensure!(
        offences.0.is_empty(),
        "the dependencies above break the rules in xtask/src/audit_deps/rules.rs"
    );
    eprintln!(
        "all {} crates keep to their layers",
        metadata.workspace_members.len()
    );
    Ok(())
}

/// Judges every edge beneath `root`, breadth first so that the path to an offender is short.
fn audit(
    graph: &Graph<'_>,
    root: &Package,
    layer: Layer,
    build: Build,
    offences: &mut Offences,
) -> Result<()> {
    let edges = graph.edges_beneath(root, build)?;
    let mut seen = HashSet::from([&root.id]);
    let mut queue = VecDeque::from([(root, root.name.to_string())]);

    while let Some((package, path)) = queue.pop_front() {
        for edge in edges.get(&package.id).into_iter().flatten() {
            let path = format!("{path} -> {edge}");
            if let Some(offence) = rules::forbidden(graph, layer, build, edge) {
                // Do not also report the dependencies of a forbidden crate.
                offences.add(offence, path);
                continue;
            }
            if let Some(offence) = rules::substituted(graph, layer, edge.to) {
                offences.add(offence, path.clone());
            }
            if seen.insert(&edge.to.id) {
                queue.push_back((edge.to, path));
            }
        }
    }
    Ok(())
}

/// Each offence once, however many of our crates reach it, with the shortest path to it.
#[derive(Default)]
struct Offences(BTreeMap<String, String>);

impl Offences {
    fn add(&mut self, offence: String, path: String) {
        let steps = |path: &str| path.matches(" -> ").count();
        if self
            .0
            .get(&offence)
            .is_none_or(|known| steps(&path) < steps(known))
        {
            self.0.insert(offence, path);
        }
    }
}
