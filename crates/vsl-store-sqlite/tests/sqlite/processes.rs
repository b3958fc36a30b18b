//! Other writers: one that holds the lock, and one that is killed.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use vsl_ledger::store::{HEAD_PAGE, PageChange, Sidecar, Source as _, Store as _};

use crate::support::{Site, change, open, page};

/// More than SQLite's cache holds, so that a change reaches the file before its commit.
const PAGES: u64 = 3000;

#[test]
fn a_held_lock_is_no_damage() {
    let site = Site::new();
    let pages = site.pages();
    pages.change(&change(None, "old", 1)).unwrap();
    let holder = rusqlite::Connection::open(site.path("ledger.state")).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| site.store().load(Sidecar::Snapshot).unwrap_err());
        scope.spawn(|| site.pages().change(&change(None, "new", 1)).unwrap_err());
        pages.get(1).unwrap_err();
    });
    drop(holder);
    assert_eq!(pages.get(1).unwrap(), Some(page("old")));
}

#[test]
#[ignore = "another test runs it, and kills it"]
fn writes_until_it_is_killed() {
    let Some(ledger) = env::var_os("KILLED_LEDGER") else {
        return;
    };
    let pages = open(Path::new(&ledger)).pages().unwrap();
    for word in ["even", "odd"].into_iter().cycle().take(1000) {
        let change = PageChange {
            expected: pages.get(HEAD_PAGE).unwrap(),
            is_whole: env::var("KILLED_IN").unwrap() == "ledger.state-new",
            ..change(None, word, PAGES)
        };
        assert!(pages.change(&change).unwrap());
    }
}

#[test]
fn a_killed_change_leaves_nothing_after_the_next_read() {
    for leftover in ["ledger.state-journal", "ledger.state-new"] {
        let site = Site::new();
        site.pages().change(&change(None, "first", PAGES)).unwrap();
        // The first kill is likely to come before the journal is in force, and the second after.
        for size in [0, 4 << 20] {
            let is_there = || fs::metadata(site.path(leftover)).is_ok_and(|it| it.len() >= size);
            while !is_there() {
                let mut writer = Command::new(env::current_exe().unwrap())
                    .args(["--ignored", "writes_until_it_is_killed"])
                    .env("KILLED_LEDGER", site.path("ledger"))
                    .env("KILLED_IN", leftover)
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap();
                while !is_there() {
                    assert_eq!(writer.try_wait().unwrap(), None);
                    thread::yield_now();
                }
                writer.kill().unwrap();
                writer.wait().unwrap();
            }
            let pages = site.pages();
            let head = String::from_utf8(pages.get(HEAD_PAGE).unwrap().unwrap()).unwrap();
            assert_eq!(site.names(), ["ledger", "ledger.state"]);
            for number in (1..=PAGES).step_by(7) {
                assert_eq!(pages.get(number).unwrap(), Some(page(&head)));
            }
        }
    }
}
