//! `cargo xtask cycles`: no crate's top-level modules depend on each other in a circle.
//!
//! An edge is a path that is written in one top-level module and leads to another, directly or
//! through what the crate's root imports. Code under `#[cfg(test)]` and doc links do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// For each pair of modules, the paths that lead from one to the other, each with its first file.
type Edges<'a> = BTreeMap<(&'a str, &'a str), BTreeMap<String, &'a Utf8Path>>;

pub(crate) fn run(workspace: &Metadata) -> Result<()> {
    let mut is_clean = true;
    let packages = workspace.workspace_packages();
    for target in packages.iter().flat_map(|package| &package.targets) {
        if target.is_test() || target.is_bench() || target.is_example() {
            continue;
        }
        let source = Source::read(&target.src_path)?;
        let edges = source.edges();
        for ((from, to), paths) in &edges {
            if reaches(&edges, to, from) {
                is_clean = false;
                eprintln!("{}: {from} -> {to}", target.name);
                for (path, file) in paths {
                    let file = file.strip_prefix(&workspace.workspace_root).unwrap_or(file);
                    eprintln!("    crate::{path} in {file}");
                }
            }
        }
    }
    ensure!(is_clean, "each edge above is part of a cycle of modules");
    eprintln!("no crate has a cycle of modules");
    Ok(())
}

fn reaches(edges: &Edges<'_>, start: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::from([start]);
    let mut stack = vec![start];
    while let Some(module) = stack.pop() {
        let next = edges.keys().filter(|(from, _)| *from == module);
        stack.extend(next.map(|(_, to)| *to).filter(|to| seen.insert(to)));
    }
    seen.contains(goal)
}

/// What one crate declares and names.
#[derive(Default)]
struct Source {
    modules: BTreeSet<String>,
    /// Each item's name, with its top-level module unless it is in the root.
    items: BTreeSet<(Option<String>, String)>,
    /// Each name that the root imports, or `*`, with the first segment of its path.
    imports: BTreeSet<(String, String)>,
    /// Each path that starts at the root, after the top-level module and file that it is in.
    paths: Vec<(String, Utf8PathBuf, Vec<String>)>,

    // Where the reading is, and why it failed if it did.
    module: Vec<String>,
    file: Utf8PathBuf,
    root: Utf8PathBuf,
    error: Option<anyhow::Error>,
}

impl Source {
    fn read(root: &Utf8Path) -> Result<Self> {
        let mut source = Self {
            root: root.with_file_name(""),
            ..Self::default()
        };
        source.read_file(root.to_owned())?;
        source.error.take().map_or(Ok(source), Err)
    }

    fn edges(&self) -> Edges<'_> {
        let mut edges = Edges::new();
        for (from, file, path) in &self.paths {
            let name = path.first().map_or("*", String::as_str);
            for to in self.homes(name).into_iter().filter(|to| to != from) {
                let paths = edges.entry((from, to)).or_default();
                paths.entry(path.join("::")).or_insert(file);
            }
        }
        edges
    }

    /// The top-level modules that `crate::name` leads to. In doubt, all that it may lead to.
    fn homes(&self, name: &str) -> Vec<&str> {
        let modules = self.modules.iter().map(String::as_str);
        if name == "*" {
            return modules.collect();
        }
        let declares = |module: Option<&str>| {
            let item = (module.map(str::to_owned), name.to_owned());
            self.items.contains(&item)
        };
        let imported = |name: &str| -> Vec<&str> {
            let imports = self.imports.iter().filter(|(known, _)| known == name);
            imports.map(|(_, first)| first.as_str()).collect()
        };
        let mut firsts = imported(name);
        if declares(None) {
            firsts.push(name);
        } else if firsts.is_empty() {
            firsts = imported("*");
            if firsts.iter().any(|module| declares(Some(module))) {
                firsts.retain(|module| declares(Some(module)));
            }
        }
        // An import may start from another, as in `use a::b; use b::C;`.
        let indirect = firsts
            .iter()
            .filter(|first| !self.modules.contains(**first));
        let indirect: Vec<_> = indirect.flat_map(|first| imported(first)).collect();
        firsts.extend(indirect);
        modules.filter(|module| firsts.contains(module)).collect()
    }

    fn read_file(&mut self, file: Utf8PathBuf) -> Result<()> {
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
        let syntax = syn::parse_file(&text).with_context(|| format!("cannot parse {file}"))?;
        if !syntax.attrs.iter().any(is_test_only) {
            let outer = std::mem::replace(&mut self.file, file);
            self.visit_file(&syntax);
            self.file = outer;
        }
        Ok(())
    }

    fn read_module(&mut self, item: &syn::ItemMod) -> Result<()> {
        let is_moved = item.attrs.iter().any(|attr| attr.path().is_ident("path"));
        ensure!(!is_moved, "cannot follow #[path] in {}", self.file);
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
            return Ok(());
        }
        let folder = self.root.join(self.module.join("/"));
        let file = Some(folder.with_extension("rs")).filter(|file| file.exists());
        self.read_file(file.unwrap_or_else(|| folder.join("mod.rs")))
    }

    /// Notes a path if it reaches the root.
    fn note(&mut self, path: &[String]) {
        let mut depth = self.module.len();
        let mut rest = Vec::new();
        for segment in path {
            match segment.as_str() {
                "crate" => depth = 0,
                "super" => depth = depth.saturating_sub(1),
                "self" => {}
                _ => rest.push(segment.trim_start_matches("r#").to_owned()),
            }
        }
        if let (0, Some(from)) = (depth, self.module.first()) {
            self.paths.push((from.clone(), self.file.clone(), rest));
        }
    }

    fn note_use(&mut self, tree: &UseTree, prefix: &[String]) {
        let with = |last: &dyn ToString| [prefix, &[last.to_string()]].concat();
        let (path, alias) = match tree {
            UseTree::Path(step) => return self.note_use(&step.tree, &with(&step.ident)),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.note_use(it, prefix));
            }
            UseTree::Name(leaf) => (with(&leaf.ident), None),
            UseTree::Rename(leaf) => (with(&leaf.ident), Some(leaf.rename.to_string())),
            UseTree::Glob(_) => (with(&"*"), None),
        };
        self.note(&path);
        let mut names = path.iter().filter(|it| *it != "crate" && *it != "self");
        let name = alias.or_else(|| names.clone().next_back().cloned());
        if let ([], Some(name), Some(first)) = (self.module.as_slice(), name, names.next()) {
            self.imports.insert((name, first.clone()));
        }
    }

    /// Notes the paths among a macro's or an attribute's arguments, which have no grammar.
    fn note_tokens(&mut self, tokens: TokenStream, prefix: &[String], in_attribute: bool) {
        let mut path = prefix.to_vec();
        let mut colons = 2;
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Group(group) if colons == 2 && group.delimiter() == Delimiter::Brace => {
                    self.note_tokens(group.stream(), &path, in_attribute);
                    (path, colons) = (prefix.to_vec(), 2);
                }
                TokenTree::Ident(name) => {
                    if colons != 2 {
                        path.clear();
                    }
                    path.push(name.to_string());
                    if name != "crate" && name != "super" && name != "self" {
                        self.note(&path);
                    }
                    colons = 0;
                }
                other => {
                    let inner = match other {
                        TokenTree::Group(group) => Some(group.stream()),
                        // As in `#[serde(with = "crate::hex")]`.
                        TokenTree::Literal(text) if in_attribute => {
                            let text = text.to_string();
                            let quoted = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                            quoted.and_then(|path| path.parse().ok())
                        }
                        _ => None,
                    };
                    self.note_tokens(inner.unwrap_or_default(), &[], in_attribute);
                    (path, colons) = (prefix.to_vec(), 2);
                }
            }
        }
    }
}

/// Overrides each method of the visitor so that it passes over what only tests compile.
macro_rules! outside_tests {
    ($($method:ident: $node:ident),*) => {$(
        fn $method(&mut self, node: &syn::$node) {
            if !is_test_only(node) {
                visit::$method(self, node);
            }
        }
    )*};
}

impl Visit<'_> for Source {
    outside_tests!(
        visit_impl_item: ImplItem, visit_trait_item: TraitItem, visit_field: Field,
        visit_variant: Variant, visit_stmt: Stmt, visit_arm: Arm, visit_field_value: FieldValue
    );

    fn visit_item(&mut self, item: &Item) {
        if is_test_only(item) {
            return;
        }
        let name = match item {
            Item::Const(item) => &item.ident,
            Item::Enum(item) => &item.ident,
            Item::Fn(item) => &item.sig.ident,
            Item::Mod(item) => &item.ident,
            Item::Static(item) => &item.ident,
            Item::Struct(item) => &item.ident,
            Item::Trait(item) => &item.ident,
            Item::Type(item) => &item.ident,
            Item::Use(item) => return self.note_use(&item.tree, &[]),
            _ => return visit::visit_item(self, item),
        };
        let home = self.module.first().cloned();
        self.items.insert((home, name.unraw().to_string()));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.unraw().to_string());
        self.modules.extend(self.module.first().cloned());
        if let Err(error) = self.read_module(item) {
            self.error = Some(error);
        }
        self.module.pop();
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|it| it.ident.to_string());
        self.note(&segments.collect::<Vec<_>>());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.note_tokens(call.tokens.clone(), &[], false);
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.note_tokens(list.tokens.clone(), &[], true);
    }

    /// `pub(crate)` and `pub(super)` use nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// Whether `#[cfg(test)]` or `#[cfg(all(test, ..))]` is among the attributes that open a node.
fn is_test_only(node: &impl ToTokens) -> bool {
    let mut tokens = node.to_token_stream().into_iter();
    let mut after_mark = false;
    loop {
        match tokens.next() {
            Some(TokenTree::Punct(mark)) if "#!".contains(mark.as_char()) => after_mark = true,
            Some(TokenTree::Group(attribute)) if std::mem::take(&mut after_mark) => {
                let text = attribute.stream().to_string().replace(' ', "");
                if text == "cfg(test)" || text.starts_with("cfg(all(test,") {
                    return true;
                }
            }
            _ => return false,
        }
    }
}
