//! The folders that a script may be in, by its own `cd` commands.

use std::collections::BTreeSet;

use super::{Known, require};

const MAX_FOLDERS: usize = 32;

/// Each folder is relative to where the script starts, which is the empty string.
#[derive(Clone)]
pub(super) struct Folders {
    /// The folders if every `cd` of the current `&&` chain succeeded.
    current: BTreeSet<String>,
    /// The folders if one of them failed.
    left: BTreeSet<String>,
}

impl Default for Folders {
    fn default() -> Self {
        Self {
            current: [String::new()].into(),
            left: BTreeSet::new(),
        }
    }
}

impl Folders {
    pub(super) fn change_to(&mut self, target: &str) -> Known {
        require(self.current.len() + self.left.len() < MAX_FOLDERS)?;
        let reached = self.current.iter().map(|folder| {
            // `cd` takes `..` off the name, whatever links the name passes through.
            let (parent, name) = folder.rsplit_once('/').unwrap_or(("", folder));
            let has_parent = !["", ".", "..", "~"].contains(&name) && folder.rfind('/') != Some(0);
            match target.strip_prefix("..") {
                Some("" | "/") if has_parent => parent.to_owned(),
                Some(rest) if has_parent && let Some(rest) = rest.strip_prefix('/') => {
                    join(parent, rest)
                }
                _ => join(folder, target),
            }
        });
        let reached = reached.collect();
        self.left
            .append(&mut std::mem::replace(&mut self.current, reached));
        Ok(())
    }

    /// Ends an `&&` chain: what follows runs whether or not its `cd` commands succeeded.
    pub(super) fn end_chain(&mut self) {
        self.current.append(&mut self.left);
    }

    /// `path`, from each folder.
    pub(super) fn locate<'a>(&'a self, path: &'a str) -> impl Iterator<Item = String> + 'a {
        self.current.iter().map(move |folder| join(folder, path))
    }
}

fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~']) {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}
