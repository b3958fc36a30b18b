//! Runs `vsl` under `strace`, and reads what its main thread did to files.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{Ran, Site};

/// Every byte is spelt in hex, so that no text can be taken for a part of the trace.
const STRACE: &str = "strace -qq -y -xx -s 1000000 -o trace -e signal=none -e trace=%file,%desc";

/// Besides an `open` that may create a file. A name may go on, as `renameat2` does.
const CHANGING: [&str; 12] = [
    "write",
    "pwrite",
    "copy_file_range",
    "sendfile",
    "ftruncate",
    "fsync",
    "fdatasync",
    "rename",
    "unlink",
    "mkdir",
    "fchown",
    "fchmod",
];

#[derive(Debug)]
pub(super) struct Call {
    pub(super) name: String,
    /// It is the nth with this name, counting from 1.
    pub(super) nth: usize,
    args: Vec<String>,
    result: String,
    /// The site's folder.
    root: String,
}

/// `fault` is more options for `strace`.
pub(super) fn run(site: &Site, command: &str, fault: &str) -> (Ran, Vec<Call>) {
    let ran = site.sh(&format!("exec {STRACE} {fault} vsl {command}"));
    let root = fs::canonicalize(site.path("")).unwrap();
    let mut seen = BTreeMap::new();
    let read = |line: &str| {
        let (name, rest) = line.split_once('(')?;
        let (args, result) = rest.rsplit_once(" = ")?;
        let nth = seen.entry(name.to_owned()).or_default();
        *nth += 1;
        let args = args.trim_end().trim_end_matches(')').split(", ");
        Some(Call {
            name: name.to_owned(),
            nth: *nth,
            args: args.map(str::to_owned).collect(),
            result: result.to_owned(),
            root: root.to_str().unwrap().to_owned(),
        })
    };
    (ran, site.read("trace").lines().filter_map(read).collect())
}

impl Call {
    pub(super) fn changes_a_file(&self) -> bool {
        let is_changing = CHANGING.iter().any(|it| self.name.starts_with(it));
        let is_ours = self.open_file(0).is_some() || !self.paths().is_empty();
        (is_changing && is_ours) || (self.has_flag("O_CREAT") && !self.paths().is_empty())
    }

    /// SQLite makes dozens of like writes for each save, and every fifth stands for the rest.
    pub(super) fn is_sampled(&self) -> bool {
        self.name != "pwrite64" || self.nth.is_multiple_of(5)
    }

    pub(super) fn was_injected(&self) -> bool {
        self.result.contains("(INJECTED)")
    }

    pub(super) fn has_flag(&self, flag: &str) -> bool {
        self.args.iter().any(|it| it.contains(flag))
    }

    /// What it returned, unless it failed or never ended.
    pub(super) fn result(&self) -> Option<usize> {
        number_in(&self.result)
    }

    /// An argument that is a number or a descriptor.
    pub(super) fn number(&self, index: usize) -> Option<usize> {
        number_in(self.args.get(index)?)
    }

    pub(super) fn bytes(&self, index: usize) -> Vec<u8> {
        unhex(&self.args[index])
    }

    /// The path in the site of an argument that is a descriptor.
    pub(super) fn open_file(&self, index: usize) -> Option<String> {
        self.number(index)?;
        let path = String::from_utf8(self.bytes(index)).ok()?;
        let path = path.strip_prefix(&self.root)?;
        Some(path.trim_start_matches('/').to_owned())
    }

    /// The paths in the site that it names.
    pub(super) fn paths(&self) -> Vec<String> {
        let named = self.args.iter().filter(|_| self.number(0).is_none());
        let named = named.filter(|it| it.starts_with('"'));
        let within = |path: String| match path.strip_prefix(&self.root) {
            Some(rest) => Some(rest.trim_start_matches('/').to_owned()),
            None => Some(path).filter(|it| !it.starts_with('/')),
        };
        (named.filter_map(|it| within(String::from_utf8(unhex(it)).ok()?))).collect()
    }
}

fn number_in(text: &str) -> Option<usize> {
    text.split(['<', ' ']).next()?.parse().ok()
}

fn unhex(text: &str) -> Vec<u8> {
    let byte = |it: &str| u8::from_str_radix(it.get(..2).unwrap(), 16).unwrap();
    text.split("\\x").skip(1).map(byte).collect()
}
