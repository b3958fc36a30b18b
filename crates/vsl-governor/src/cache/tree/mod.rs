//! Keys and values in a store's pages, each of which is checked against the one above it.
//!
//! A database that has lost a row answers that there is none, and a lost total is a wrong allow. Here
//! the root vouches for every answer, that of absence too. So a page that is damaged, restored from
//! another time or replaced by another process is noticed, and no reader needs a lock.

mod node;
#[cfg(test)]
mod tests;
mod update;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, iter, mem};

use serde::{Deserialize, Serialize};
use vsl_judge::table::Shelf;
use vsl_ledger::store::{Pages, StoreError};

use self::node::{Link, Node};
use crate::sync::Unpoisoned as _;

/// Up to twice this much of the pages stays in memory.
const RECENT_BYTES: usize = 8 << 20;

/// Where a tree starts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Root {
    /// `None` if it is empty.
    link: Option<Link>,
    /// The highest number that any page has had.
    last_page: u64,
    /// How many pages it leads to.
    pub(super) pages: u64,
}

/// Why a tree has given less than it has.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// A page is not what it should be: it was damaged, or another process has replaced it.
    Wrong,
    Failed(StoreError),
}

pub(crate) struct Tree {
    pages: Arc<dyn Pages>,
    root: Root,
    recent: Arc<Mutex<Recent>>,
    fault: OnceLock<Fault>,
}

/// A page that is not used for two generations is let go.
#[derive(Default)]
struct Recent {
    young: HashMap<u64, (Link, Arc<Node>)>,
    young_bytes: usize,
    old: HashMap<u64, (Link, Arc<Node>)>,
}

impl Tree {
    pub(crate) fn new(pages: Arc<dyn Pages>, root: Root) -> Self {
        Self {
            pages,
            root,
            recent: Arc::default(),
            fault: OnceLock::new(),
        }
    }

    pub(crate) fn root(&self) -> Root {
        self.root
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }

    /// The leaf that would hold `key`, and the first key of the next.
    fn leaf(&self, key: &[u8]) -> Option<(Arc<Node>, Option<Vec<u8>>)> {
        let (mut node, mut next) = (self.node(self.root.link?)?, None);
        while node.level > 0 {
            let after = node.place(|it| it <= key).max(1);
            next = node.get(after).map(|(key, _)| key.to_vec()).or(next);
            node = self.child(node.get(after - 1)?.1)?;
        }
        Some((node, next))
    }

    fn child(&self, value: &[u8]) -> Option<Arc<Node>> {
        self.node(Link::read(value)?)
    }

    fn node(&self, link: Link) -> Option<Arc<Node>> {
        if let Some(node) = self.recent.lock().unpoisoned().get(link) {
            return Some(node);
        }
        let node = self.read(link).map(Arc::new)?;
        (self.recent.lock().unpoisoned()).put(link, Arc::clone(&node));
        Some(node)
    }

    fn read(&self, link: Link) -> Option<Node> {
        // Nothing that is read after a fault will be used, and a store that is down is slow to say so.
        if self.fault().is_some() {
            return None;
        }
        let read = self.pages.get(link.number).map_err(Fault::Failed);
        let read = read.and_then(|page| {
            let page = page.filter(|it| Link::to(link.number, it) == link);
            page.and_then(Node::read).ok_or(Fault::Wrong)
        });
        read.map_err(|fault| self.fault.set(fault)).ok()
    }
}

impl Shelf for Tree {
    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let (leaf, _) = self.leaf(key)?;
        let (found, value) = leaf.get(leaf.place(|it| it < key))?;
        (found == key).then(|| value.to_vec())
    }

    fn scan(&self, first: Vec<u8>) -> Box<dyn Iterator<Item = (Vec<u8>, Vec<u8>)> + '_> {
        let mut start = Some(first);
        let leaves = iter::from_fn(move || {
            let first = start.take()?;
            let (leaf, next) = self.leaf(&first)?;
            start = next;
            let indices = leaf.place(|it| it < first.as_slice())..leaf.len();
            let owned = |(key, value): (&[u8], &[u8])| (key.to_vec(), value.to_vec());
            Some(indices.filter_map(move |index| leaf.get(index).map(owned)))
        });
        Box::new(leaves.flatten())
    }

    fn spoil(&self) {
        drop(self.fault.set(Fault::Wrong));
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Tree").field("pages", &self.pages)).finish_non_exhaustive()
    }
}

impl Recent {
    fn get(&mut self, link: Link) -> Option<Arc<Node>> {
        if let Some((own, node)) = self.young.get(&link.number) {
            return (*own == link).then(|| Arc::clone(node));
        }
        let (_, node) = self.old.remove(&link.number).filter(|it| it.0 == link)?;
        self.put(link, Arc::clone(&node));
        Some(node)
    }

    fn put(&mut self, link: Link, node: Arc<Node>) {
        self.take(link.number);
        if self.young_bytes > RECENT_BYTES {
            (self.old, self.young_bytes) = (mem::take(&mut self.young), 0);
        }
        self.young_bytes += node.weight();
        self.young.insert(link.number, (link, node));
    }

    fn take(&mut self, number: u64) -> Option<(Link, Arc<Node>)> {
        let young = self.young.remove(&number);
        self.young_bytes -= young.as_ref().map_or(0, |(_, it)| it.weight());
        young.or_else(|| self.old.remove(&number))
    }
}
