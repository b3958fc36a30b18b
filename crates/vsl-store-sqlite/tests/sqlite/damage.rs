//! A file that is spoilt while it is open.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use vsl_ledger::store::{HEAD_PAGE, PageChange, Pages};

use crate::support::{Dice, Site, change, page};

const PAGES: u64 = 40;

/// Spoils a file that is in use, and then goes on as a governor would.
fn survives(what: &str, spoil: impl Fn(&Path)) {
    for is_whole in [true, false] {
        let site = Site::new();
        let pages = site.pages();
        assert!(pages.change(&change(None, "secret", PAGES)).unwrap());
        // The file system's clock may not tick before it is spoilt.
        let path = site.path("ledger.state");
        let file = fs::File::options().write(true).open(&path);
        file.unwrap().set_modified(UNIX_EPOCH).unwrap();
        assert_eq!(pages.get(1).unwrap(), Some(page("secret")));
        spoil(&path);
        for number in (0..=PAGES).rev() {
            pages.get(number).expect(what);
            site.pages().get(number).expect(what);
        }
        let save = |pages: &dyn Pages| {
            let change = PageChange {
                expected: pages.get(HEAD_PAGE).expect(what),
                is_whole,
                ..change(None, "fresh", PAGES)
            };
            pages.change(&change).expect(what)
        };
        assert!(save(&*pages) || !is_whole && save(&*pages), "{what}");
        if is_whole {
            assert!(!site.text().contains("secret"), "{what}");
            assert_eq!(site.names(), ["ledger", "ledger.state"], "{what}");
            for number in 1..=PAGES {
                assert_eq!(pages.get(number).unwrap(), Some(page("fresh")), "{what}");
            }
        }
    }
}

fn edit(path: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    edit(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn deleted_or_cut() {
    survives("deleted", |it| fs::remove_file(it).unwrap());
    for length in [0, 1, 50, 100, 4096, 8192, 50_000] {
        survives(&format!("cut at {length}"), |path| {
            edit(path, |it| it.truncate(length));
        });
    }
    survives("extended", |path| {
        edit(path, |it| it.extend(page("secret")));
    });
}

#[test]
fn compacting_takes_old_bytes_from_free_blocks_and_from_past_the_end() {
    let site = Site::new();
    let (pages, path) = (site.pages(), site.path("ledger.state"));
    pages.change(&change(None, "secret", PAGES)).unwrap();
    let old = fs::read(&path).unwrap();
    let fewer = PageChange {
        removed: (1..=PAGES).collect(),
        ..change(Some("secret"), "fresh", 2)
    };
    pages.change(&fewer).unwrap();
    edit(&path, |bytes| {
        let blocks = bytes.chunks_mut(4096).zip(old.chunks(4096));
        let free = blocks.filter(|(new, _)| new.iter().all(|it| *it == 0));
        assert!(free.map(|(new, old)| new.copy_from_slice(old)).count() > 20);
        bytes.extend(page("secret"));
    });
    assert_eq!(pages.compact().unwrap(), Some(("fresh".into(), 3)));
    assert!(!site.text().contains("secret"));
    assert_eq!(site.names(), ["ledger", "ledger.state"]);
    assert_eq!(pages.get(2).unwrap(), Some(page("fresh")));
}

#[test]
fn filled_with_noise() {
    let in_header = (16..100).map(|start| start..start + 1);
    let others = [
        0..1 << 20,
        100..4096,
        4096..4200,
        8192..1 << 20,
        9000..30_000,
    ];
    for range in in_header.chain(others) {
        survives(&format!("noise in {range:?}"), |path| {
            let mut dice = Dice(range.start as u64);
            edit(path, |bytes| {
                for byte in bytes.iter_mut().take(range.end).skip(range.start) {
                    *byte = dice.below(256).try_into().unwrap();
                }
            });
        });
    }
}

#[test]
fn with_noise_for_a_journal() {
    survives("a journal", |path| {
        fs::write(path.with_extension("state-journal"), page("secret")).unwrap();
    });
}

#[test]
fn made_into_another_database() {
    for sql in [
        "PRAGMA journal_mode = WAL",
        "ALTER TABLE pages RENAME TO other",
        "UPDATE pages SET bytes = 7",
        "DROP TABLE pages; CREATE VIEW pages (number, bytes) AS
            WITH RECURSIVE it (n) AS (SELECT -1 UNION ALL SELECT n FROM it) SELECT n, n FROM it",
    ] {
        survives(sql, |path| {
            let database = rusqlite::Connection::open(path).unwrap();
            database.execute_batch(sql).unwrap();
        });
    }
}

#[cfg(unix)]
#[test]
fn replaced_by_a_pipe_or_a_link() {
    survives("a pipe", |path| {
        fs::remove_file(path).unwrap();
        let made = std::process::Command::new("mkfifo").arg(path).status();
        assert!(made.unwrap().success());
    });
    survives("a link", |path| {
        fs::remove_file(path).unwrap();
        std::os::unix::fs::symlink("ledger", path).unwrap();
    });
}

#[cfg(unix)]
#[test]
fn a_reader_lets_go_of_a_file_that_was_replaced() {
    let [site, other] = [Site::new(), Site::new()];
    let (pages, state) = (site.pages(), site.path("ledger.state"));
    pages.change(&change(None, "old", 1)).unwrap();
    other.pages().change(&change(None, "new", 1)).unwrap();
    assert_eq!(pages.get(HEAD_PAGE).unwrap().unwrap(), b"old");
    fs::rename(other.path("ledger.state"), &state).unwrap();
    assert_eq!(pages.get(HEAD_PAGE).unwrap().unwrap(), b"new");
    fs::remove_file(&state).unwrap();
    assert_eq!(pages.get(HEAD_PAGE).unwrap(), None);
    for open in fs::read_dir("/proc/self/fd").into_iter().flatten() {
        let file = fs::read_link(open.unwrap().path());
        assert!(!file.is_ok_and(|it| it.starts_with(site.path(""))));
    }
}
