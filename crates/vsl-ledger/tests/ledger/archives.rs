//! A ledger and its archives, as one history.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use vsl_ledger::archive::{Archived, Folder, Pieces};
use vsl_ledger::seal::Seal;
use vsl_ledger::{Error, verify};

use crate::said::{NONE, both, having_said, lacking};
use crate::support::{Scratch, entries};

fn archived_twice(name: &str) -> Scratch {
    let scratch = having_said(name, 10);
    scratch.archive_before(3);
    scratch.archive_before(7);
    scratch
}

fn whole(scratch: &Scratch) -> Result<Archived, Error> {
    Archived::new(Arc::new(scratch.store()), &[scratch.archive()])
}

/// The chains' files, oldest first.
fn pieces(scratch: &Scratch) -> Vec<PathBuf> {
    let names = scratch
        .files_with("entry_hash")
        .into_iter()
        .filter(|it| !it.starts_with("ledger"));
    names.map(|it| scratch.archive().join(it)).collect()
}

#[test]
fn the_whole_history_is_read_from_entry_0_with_its_values() {
    let scratch = archived_twice("whole");
    for is_resaved in [false, true] {
        for path in pieces(&scratch)
            .iter()
            .chain([&scratch.path])
            .filter(|_| is_resaved)
        {
            let text = fs::read_to_string(path).unwrap().replace('\n', "\r\n");
            fs::write(path, format!("\u{feff}{}", text.trim_end())).unwrap();
        }
        let whole = whole(&scratch).unwrap();
        let chain = verify(&whole).unwrap();
        assert_eq!(
            (chain.broken(), chain.archived(), chain.entries()),
            (None, 0, 12)
        );
        assert_eq!(lacking(&whole), NONE);
    }
}

#[test]
fn a_piece_that_is_missing_or_changed_is_named() {
    let scratch = archived_twice("damaged-archive");
    let pieces = pieces(&scratch);
    let sound = fs::read_to_string(&pieces[1]).unwrap();
    let cut: String = sound.split_inclusive('\n').take(3).collect();
    for damaged in [sound.replacen("\"sequence\": 4", "\"sequence\": 5", 1), cut] {
        fs::write(&pieces[1], damaged).unwrap();
        let whole = whole(&scratch).unwrap();
        let line = verify(&whole).unwrap().broken().unwrap().line();
        assert_eq!(whole.locate(line).0, Some(pieces[1].as_path()));
    }
    fs::remove_file(&pieces[0]).unwrap();
    let missing = whole(&scratch).unwrap_err().to_string();
    assert!(
        missing.contains("holds this ledger's entries before 3"),
        "{missing}"
    );
}

#[test]
fn an_erasure_reaches_the_pieces() {
    let scratch = archived_twice("erased-archive");
    let _locked = Folder::lock(&scratch.archive(), false).unwrap();
    assert!(Folder::lock(&scratch.archive(), false).is_err());
    let seal = Seal::of(&scratch.store()).unwrap();
    let pieces = Pieces::behind(seal.as_deref(), &[scratch.archive()]).unwrap();
    pieces.destroy(&both(2..4)).unwrap();
    assert_eq!(scratch.files_with("<3>"), [""; 0]);
    assert_eq!(lacking(&whole(&scratch).unwrap()), [[2, 3], [2, 3]]);
}

#[test]
fn a_later_archiving_is_no_break() {
    let scratch = archived_twice("archived-again");
    let whole = whole(&scratch).unwrap();
    scratch.archive_before(9);
    assert!(
        verify(&whole)
            .unwrap_err()
            .to_string()
            .contains("archived while")
    );
}

#[test]
fn tidying_removes_only_what_no_order_ever_confirmed() {
    let scratch = archived_twice("tidied");
    let all = entries(&whole(&scratch).unwrap());
    let count = || fs::read_dir(scratch.archive()).unwrap().count();
    let (folder, before) = (Folder::lock(&scratch.archive(), false).unwrap(), count());
    for again in [3..7, 7..9] {
        let mut piece = folder.start(all[0].entry_hash()).unwrap();
        all[again].iter().for_each(|it| piece.push(it).unwrap());
        piece.finish().unwrap();
    }
    assert!(count() > before);
    // A copy of the ledger from before either archiving would ask for this.
    folder.tidy(all[0].entry_hash(), 0).unwrap();
    assert_eq!(count(), before);
    assert_eq!(entries(&whole(&scratch).unwrap()), all);
}
