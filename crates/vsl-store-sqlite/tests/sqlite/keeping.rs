//! A healthy file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use vsl_ledger::store::{HEAD_PAGE, JsonlStore, Sidecar, Source as _, Store as _};
use vsl_ledger::values::Doomed;

use crate::support::{Dice, Site, change, open};

#[test]
fn passes_the_store_suite() {
    let site = Site::new();
    vsl_conformance::store::run(|name| Ok(open(&site.path(name)))).unwrap();
}

#[test]
fn only_a_change_creates_anything() {
    let site = Site::new();
    for pages in [site.pages(), open(&site.path("a/b")).pages().unwrap()] {
        assert_eq!(pages.get(HEAD_PAGE).unwrap(), None);
        assert!(!pages.change(&change(Some("a"), "b", 1)).unwrap());
        pages.clear().unwrap();
    }
    assert_eq!(site.names(), ["ledger"]);
    assert!(site.pages().change(&change(None, "a", 1)).unwrap());
    assert_eq!(site.names(), ["ledger", "ledger.state"]);
}

/// Rows of mixed sizes have SQLite move them between its pages. Older releases left copies behind.
#[test]
fn replaced_and_removed_bytes_are_in_no_file() {
    let (site, mut dice, mut live) = (Site::new(), Dice(1), BTreeMap::new());
    let pages = site.pages();
    for round in 0..100 {
        let mut change = change((round > 0).then_some("head"), "head", 0);
        let numbers: BTreeSet<_> = (0..100).map(|_| 1 + dice.below(400) as u64).collect();
        for number in numbers {
            let mark = format!("{round:03}{number:03}");
            if dice.below(10) < 3 {
                change.removed.push(number);
                live.remove(&number);
            } else {
                let most = [8, 60, 60, 700][dice.below(4)];
                let page = format!("<{mark}>").repeat(1 + dice.below(most));
                change.written.push((number, page.into()));
                live.insert(number, mark);
            }
        }
        assert!(pages.change(&change).unwrap());
        let text = site.text();
        let marks = text
            .split('<')
            .filter_map(|it| it.get(..7)?.strip_suffix('>'));
        let found: BTreeSet<_> = marks.filter(|it| it.parse::<u32>().is_ok()).collect();
        let live: BTreeSet<_> = live.values().map(String::as_str).collect();
        assert!(found.len() > live.len() / 2);
        assert_eq!(found.difference(&live).next(), None, "round {round}");
    }
}

#[test]
fn the_head_outlasts_its_ledger_and_outranks_a_snapshot() {
    let site = Site::new();
    let store = site.store();
    store.save_snapshot(b"snapshot").unwrap();
    assert_eq!(store.load(Sidecar::Snapshot).unwrap().unwrap(), b"snapshot");
    site.pages().change(&change(None, "head", 0)).unwrap();
    fs::remove_file(site.path("ledger")).unwrap();
    assert_eq!(store.load(Sidecar::Snapshot).unwrap().unwrap(), b"head");
}

#[test]
fn a_store_without_pages_destroys_them() {
    let site = Site::new();
    site.pages().change(&change(None, "secret", 3)).unwrap();
    fs::write(site.path("ledger.state-journal"), "secret").unwrap();
    fs::write(site.path("ledger.statement"), "another file").unwrap();
    let bare = JsonlStore::new(site.path("ledger"));
    bare.destroy(&Doomed::default()).unwrap();
    assert!(!site.text().contains("secret") && site.text().contains("another file"));
}

#[test]
fn any_save_clears_away_a_killed_snapshots_file() {
    let site = Site::new();
    let left = site.path("ledger.snapshot.0123456789abcdef0123456789abcdef");
    fs::write(&left, "left").unwrap();
    site.pages().change(&change(None, "head", 0)).unwrap();
    assert!(!left.exists());
    fs::write(&left, "left").unwrap();
    site.store().save_snapshot(b"snapshot").unwrap();
    assert_eq!(site.names(), ["ledger", "ledger.snapshot", "ledger.state"]);
}

#[cfg(unix)]
#[test]
fn it_lies_beside_the_real_file_and_is_shared_as_a_snapshot_is() {
    use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _, chown, symlink};
    for mode in [0o600, 0o644, 0o660] {
        let site = Site::new();
        fs::set_permissions(site.path("ledger"), fs::Permissions::from_mode(mode)).unwrap();
        // Only root can.
        let _ = chown(site.path("ledger"), Some(1234), Some(5678));
        symlink("ledger", site.path("link")).unwrap();
        let pages = open(&site.path("link")).pages().unwrap();
        pages.change(&change(None, "head", 1)).unwrap();
        site.store().save_snapshot(b"snapshot").unwrap();
        let [state, snapshot] = ["ledger.state", "ledger.snapshot"].map(|name| {
            let file = fs::metadata(site.path(name)).unwrap();
            (file.uid(), file.gid(), file.mode())
        });
        assert_eq!(state, snapshot);
    }
}

#[test]
fn a_change_that_meets_a_file_as_it_is_replaced_tries_again() {
    let site = Site::new();
    let write = || {
        let pages = site.pages();
        let made = (0..300).filter(|round| {
            let mut change = change(None, "head", 1);
            change.expected = pages.get(HEAD_PAGE).unwrap();
            change.is_whole = change.expected.is_none() || round % 2 == 0;
            pages.change(&change).unwrap()
        });
        made.count()
    };
    let made = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(write))
            .map(|it| it.join().unwrap())
    });
    assert!(made.iter().sum::<usize>() >= 300, "{made:?}");
}
