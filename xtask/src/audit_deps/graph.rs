//! What one crate would pull in if it were built alone.
//!
//! The graph that `cargo metadata` resolves holds too much: it unifies features over the whole
//! workspace, and includes optional crates that only a weak feature (`name?/feature`) mentions.
//! So it serves only to tell which package a declaration means, and features are followed here.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use anyhow::{Context, Result, ensure};
use cargo_metadata::semver::VersionReq;
use cargo_metadata::{Dependency, DependencyKind, Metadata, Node, Package, PackageId};

pub(super) struct Graph<'a> {
    metadata: &'a Metadata,
    packages: HashMap<&'a PackageId, &'a Package>,
    nodes: HashMap<&'a PackageId, &'a Node>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Build {
    /// Normal and build dependencies, with every feature of the root but [`OPENAPI`].
    Product,
    /// Those, and the root's dev-dependencies.
    Tests,
    /// The product, with that feature too.
    OpenApi,
}

/// The feature by which a crate derives schemas for the server's description.
const OPENAPI: &str = "openapi";

type Features<'a> = BTreeSet<&'a str>;

impl<'a> Graph<'a> {
    pub(super) fn new(metadata: &'a Metadata) -> Result<Self> {
        let resolve = metadata
            .resolve
            .as_ref()
            .context("cargo resolved no dependencies")?;
        Ok(Self {
            metadata,
            packages: metadata
                .packages
                .iter()
                .map(|package| (&package.id, package))
                .collect(),
            nodes: resolve.nodes.iter().map(|node| (&node.id, node)).collect(),
        })
    }

    pub(super) fn is_ours(&self, package: &Package) -> bool {
        self.metadata.workspace_members.contains(&package.id)
    }

    /// The edges that leave each package, in this `build` of `root`, for every target.
    pub(super) fn edges_beneath(
        &self,
        root: &'a Package,
        build: Build,
    ) -> Result<HashMap<&'a PackageId, Vec<Edge<'a>>>> {
        let mut features: Features<'a> = root.features.keys().map(String::as_str).collect();
        features.retain(|feature| build == Build::OpenApi || *feature != OPENAPI);
        let mut requested = HashMap::from([(&root.id, features)]);
        let mut edges = HashMap::new();

        // A package is visited again whenever it is asked for a new feature.
        let mut pending = vec![root];
        while let Some(from) = pending.pop() {
            let enabled = expand(from, requested.entry(&from.id).or_default());
            let with_dev = build == Build::Tests && from.id == root.id;
            let mut leaving = Vec::new();

            for declared in &from.dependencies {
                let is_built = with_dev || declared.kind != DependencyKind::Development;
                let Some(features) = asked_of(declared, &enabled).filter(|_| is_built) else {
                    continue;
                };
                for to in self.resolve(from, declared)? {
                    if requested
                        .get(&to.id)
                        .is_none_or(|known| !features.is_subset(known))
                    {
                        requested.entry(&to.id).or_default().extend(&features);
                        pending.push(to);
                    }
                    leaving.push(Edge { from, to, declared });
                }
            }
            edges.insert(&from.id, leaving);
        }
        Ok(edges)
    }

    /// The package that a declaration means; all that fit, should several.
    fn resolve(&self, from: &Package, declared: &Dependency) -> Result<Vec<&'a Package>> {
        let found: Vec<_> = if let Some(folder) = &declared.path {
            // Cargo leaves a crate that has only binaries, such as ours at the top, out of its edges.
            let manifest = folder.join("Cargo.toml");
            let packages = self.metadata.packages.iter();
            packages
                .filter(|package| package.manifest_path == manifest)
                .collect()
        } else {
            // A git dependency with no version shows as `*`, which would not match a pre-release.
            let fits = |version| declared.req == VersionReq::STAR || declared.req.matches(version);
            let node = self.nodes.get(&from.id).into_iter();
            node.flat_map(|node| &node.dependencies)
                .filter_map(|id| self.packages.get(id).copied())
                .filter(|package| package.name == declared.name && fits(&package.version))
                .collect()
        };
        ensure!(
            !found.is_empty(),
            "cannot audit {} -> {}: cargo resolved no library for it",
            from.name,
            declared.name
        );
        Ok(found)
    }
}

/// The requested features and all that they imply, in the spelling of a `[features]` table.
fn expand<'a>(package: &'a Package, requested: &Features<'a>) -> Features<'a> {
    let mut enabled = Features::new();
    let mut pending: Vec<_> = requested.iter().copied().collect();
    while let Some(feature) = pending.pop() {
        if enabled.insert(feature) {
            let implied = package.features.get(feature).into_iter().flatten();
            pending.extend(implied.map(String::as_str));

            // `name/feature` also turns on the feature that shares an optional dependency's name.
            let name = feature.split_once('/').map(|(name, _)| name);
            let mut optional = package
                .dependencies
                .iter()
                .filter(|declared| declared.optional);
            pending
                .extend(name.filter(|name| optional.any(|declared| local_name(declared) == *name)));
        }
    }
    enabled
}

/// The features asked of a dependency, or `None` if it is optional and nothing turns it on.
fn asked_of<'a>(declared: &'a Dependency, enabled: &Features<'a>) -> Option<Features<'a>> {
    let name = local_name(declared);
    let mut is_on = !declared.optional;
    let mut asked: Features<'a> = declared.features.iter().map(String::as_str).collect();
    asked.extend(declared.uses_default_features.then_some("default"));

    for entry in enabled {
        match entry.split_once('/') {
            Some((owner, feature)) if owner.trim_end_matches('?') == name => {
                is_on |= !owner.ends_with('?');
                asked.insert(feature);
            }
            _ => is_on |= entry.strip_prefix("dep:") == Some(name),
        }
    }
    is_on.then_some(asked)
}

/// The name by which a manifest's features refer to a dependency.
fn local_name(declared: &Dependency) -> &str {
    declared.rename.as_ref().unwrap_or(&declared.name)
}

pub(super) struct Edge<'a> {
    pub(super) from: &'a Package,
    pub(super) to: &'a Package,
    pub(super) declared: &'a Dependency,
}

/// The crate's real name, and whatever would help to find it in the manifest.
impl fmt::Display for Edge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Dependency {
            rename,
            kind,
            optional,
            target,
            ..
        } = self.declared;
        let notes = [
            rename.as_ref().map(|name| format!("as {name}")),
            (*kind != DependencyKind::Normal).then(|| kind.to_string()),
            optional.then(|| "optional".to_owned()),
            target.as_ref().map(|target| format!("on {target}")),
        ];
        write!(f, "{}", self.to.name)?;
        notes
            .iter()
            .flatten()
            .try_for_each(|note| write!(f, " [{note}]"))
    }
}
