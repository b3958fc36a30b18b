//! Lists of tool names and patterns.

use std::collections::BTreeSet;

use globset::GlobBuilder;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};
use vsl_governor::policy::{Pattern, PolicyError, Tools};

use super::table::Item;
use crate::error::Fault;

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];
const MAX_BYTES: usize = 512;

/// Names and patterns such as `read_*`, as a file's `tools` takes them, for a rule built in code.
pub fn tools<'a>(entries: impl IntoIterator<Item = &'a str>) -> Result<Tools, PolicyError> {
    let mut list = List::default();
    for entry in entries {
        (crate::lints::in_tool(entry).and_then(|()| list.add(entry)))
            .map_err(|why| PolicyError::new(format!("{entry:?}: {why}")))?;
    }
    Ok(Tools::parsed(list.names, list.patterns))
}

pub(super) fn read(item: Item<'_>) -> Result<Tools, Fault> {
    let mut list = List::default();
    for entry in item.list(Ok)? {
        (list.add(entry.checked(crate::lints::in_tool)?)).map_err(|why| entry.fault(why))?;
    }
    Ok(Tools::parsed(list.names, list.patterns))
}

/// The tools of one entry of a list that has been read.
pub(crate) fn of_entry(entry: &str) -> Tools {
    let mut list = List::default();
    drop(list.add(entry));
    Tools::parsed(list.names, list.patterns)
}

#[derive(Default)]
struct List {
    names: BTreeSet<String>,
    patterns: Vec<(String, Pattern)>,
}

impl List {
    fn add(&mut self, entry: &str) -> Result<(), String> {
        if entry.len() > MAX_BYTES {
            return Err("no tool has a name that is longer than 512 bytes".to_owned());
        }
        if entry.contains(SPECIAL) {
            let pattern = parse(entry).map_err(|why| format!("invalid pattern: {why}"))?;
            self.patterns.push((entry.to_owned(), pattern));
        } else {
            self.names.insert(entry.to_owned());
        }
        Ok(())
    }
}

/// globset shows what it has parsed only as a regular expression, so the tree is read from that.
fn parse(text: &str) -> Result<Pattern, String> {
    let mut glob = GlobBuilder::new(text);
    // The default for a backslash differs between hosts.
    let glob = glob.backslash_escape(true).empty_alternates(true).build();
    let glob = glob.map_err(|error| error.kind().to_string())?;
    let mut parser = ParserBuilder::new();
    let parsed = (parser.utf8(false).dot_matches_new_line(true).build()).parse(glob.regex());
    Ok(tree(&parsed.map_err(|_| "it cannot be read")?))
}

fn tree(hir: &Hir) -> Pattern {
    let nothing = Pattern::Bytes(Vec::new());
    match hir.kind() {
        // The only assertions are the anchors at the two ends.
        HirKind::Empty | HirKind::Look(_) => nothing,
        HirKind::Literal(literal) => Pattern::Bytes(literal.0.to_vec()),
        HirKind::Class(Class::Bytes(class)) => {
            Pattern::Class(class.iter().map(|it| it.start()..=it.end()).collect())
        }
        // It stands for alternatives of one letter each.
        HirKind::Class(Class::Unicode(class)) => {
            let letters = class.iter().flat_map(|it| it.start()..=it.end());
            Pattern::Either(
                letters
                    .map(|it| Pattern::Bytes(it.to_string().into()))
                    .collect(),
            )
        }
        // A glob repeats only in `.*`, and in the `/?` that `**/` begins with.
        HirKind::Repetition(repetition) if repetition.max.is_none() => Pattern::AnyText,
        HirKind::Repetition(optional) => Pattern::Either(vec![nothing, tree(&optional.sub)]),
        HirKind::Capture(group) => tree(&group.sub),
        HirKind::Concat(parts) => {
            Pattern::Sequence(parts.iter().map(tree).filter(|it| *it != nothing).collect())
        }
        HirKind::Alternation(options) => Pattern::Either(options.iter().map(tree).collect()),
    }
}
