//! What the tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use vsl_ledger::store::{HEAD_PAGE, JsonlStore, PageChange, Pages, Store as _};
use vsl_store_sqlite::SqlitePages;

pub(crate) fn open(ledger: &Path) -> JsonlStore {
    JsonlStore::new(ledger).with_pages(SqlitePages::new)
}

/// A folder with an empty ledger in it.
pub(crate) struct Site(TempDir);

impl Site {
    pub(crate) fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        fs::write(site.path("ledger"), "").unwrap();
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn store(&self) -> JsonlStore {
        open(&self.path("ledger"))
    }

    pub(crate) fn pages(&self) -> Arc<dyn Pages> {
        self.store().pages().unwrap()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let files = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = files
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The contents of all its files.
    pub(crate) fn text(&self) -> String {
        let read = |name: &String| fs::read(self.path(name)).unwrap();
        let bytes = self.names().iter().map(read).collect::<Vec<_>>().concat();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Gives the head and `count` other pages, of 3 kB each, the word `new`.
pub(crate) fn change(expected: Option<&str>, new: &str, count: u64) -> PageChange {
    let pages = (1..=count).map(|number| (number, page(new)));
    PageChange {
        expected: expected.map(Vec::from),
        written: pages.chain([(HEAD_PAGE, new.into())]).collect(),
        ..PageChange::default()
    }
}

pub(crate) fn page(word: &str) -> Vec<u8> {
    word.repeat(3000 / word.len()).into()
}

/// The same numbers in every run.
pub(crate) struct Dice(pub(crate) u64);

impl Dice {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        usize::try_from(self.0 >> 33).unwrap() % limit
    }
}
