//! Works out which pages a set of changes rewrites.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use vsl_judge::table::Changes;
use vsl_ledger::store::PageChange;

use super::node::{Link, Node};
use super::{Root, Tree};
use crate::sync::Unpoisoned as _;

type Change = (Vec<u8>, Option<Vec<u8>>);

struct Update<'a> {
    tree: &'a Tree,
    last_page: u64,
    /// The numbers of the pages that are being replaced. New pages take them first.
    free: VecDeque<u64>,
    written: Vec<(u64, Vec<u8>)>,
}

impl Tree {
    /// The tree as it will be once `pages` has had the change; `None` after a [fault](Self::fault).
    /// No key may come twice.
    pub(crate) fn updated(&self, mut changes: Changes) -> Option<(Self, PageChange)> {
        changes.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let mut update = Update {
            tree: self,
            last_page: self.root.last_page,
            free: VecDeque::new(),
            written: Vec::new(),
        };
        let old = self
            .root
            .link
            .map_or(Some(Arc::new(Node::new(0))), |it| update.take(it))?;
        let mut top = Node::new(old.level);
        update.merge(&old, &changes, &mut top)?;
        while top.len() > 1 || (top.len() == 1 && top.level == 0) {
            let mut above = Node::new(top.level.checked_add(1)?);
            update.write(&top, &mut above);
            top = above;
        }
        let added = update.last_page - self.root.last_page;
        let tree = Self {
            pages: Arc::clone(&self.pages),
            root: Root {
                link: top.get(0).and_then(|(_, value)| Link::read(value)),
                last_page: update.last_page,
                pages: (self.root.pages + added).saturating_sub(update.free.len() as u64),
            },
            recent: Arc::clone(&self.recent),
            fault: OnceLock::new(),
        };
        let change = PageChange {
            removed: update.free.into(),
            written: update.written,
            ..PageChange::default()
        };
        self.fault().is_none().then_some((tree, change))
    }
}

impl Update<'_> {
    /// Reads a page that will be replaced. It may hold erased values, so it leaves memory too.
    fn take(&mut self, link: Link) -> Option<Arc<Node>> {
        self.free.push_back(link.number);
        let held = self.tree.recent.lock().unpoisoned().take(link.number);
        let held = held.filter(|it| it.0 == link).map(|(_, node)| node);
        held.or_else(|| self.tree.read(link).map(Arc::new))
    }

    /// Adds to `new` what `old` holds after the `changes`.
    fn merge(&mut self, old: &Node, mut changes: &[Change], new: &mut Node) -> Option<()> {
        if old.level == 0 {
            merge_leaf(old, changes, new);
            return Some(());
        }
        // Neighbours that change are joined before they are split, so pages that shrink do not stay small.
        let mut joined = Node::new(old.level - 1);
        for (index, (key, value)) in old.all().enumerate() {
            let next = old.get(index + 1).map(|(key, _)| key);
            let count = changes.partition_point(|(it, _)| next.is_none_or(|next| **it < *next));
            let own = changes.split_off(..count)?;
            if own.is_empty() {
                self.write(&joined, new);
                joined = Node::new(joined.level);
                new.push(key, value);
            } else {
                let child = self.take(Link::read(value)?)?;
                self.merge(&child, own, &mut joined)?;
            }
        }
        self.write(&joined, new);
        Some(())
    }

    /// Writes `node` as so many pages as it takes, and links them from `parent`. A link has the first
    /// key of its page as that is now, so a key that has gone lingers nowhere.
    fn write(&mut self, node: &Node, parent: &mut Node) {
        for page in node.split() {
            let number = self.free.pop_front().unwrap_or_else(|| {
                self.last_page += 1;
                self.last_page
            });
            let link = Link::to(number, page.page());
            parent.push(page.get(0).unwrap_or_default().0, &link.bytes());
            self.written.push((number, page.page().to_vec()));
            (self.tree.recent.lock().unpoisoned()).put(link, Arc::new(page));
        }
    }
}

fn merge_leaf(old: &Node, changes: &[Change], new: &mut Node) {
    let mut rows = old.all().peekable();
    for (key, value) in changes {
        while let Some((own, value)) = rows.next_if(|it| it.0 < key.as_slice()) {
            new.push(own, value);
        }
        rows.next_if(|it| it.0 == key);
        if let Some(value) = value {
            new.push(key, value);
        }
    }
    rows.for_each(|(key, value)| new.push(key, value));
}
