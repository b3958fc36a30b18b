//! Files as editors and other systems save them.

use std::fs;
use std::sync::Arc;

use vsl_ledger::store::{JsonlStore, Store};
use vsl_ledger::{Ledger, verify};

use crate::support::{Scratch, break_in, entries, note, notes};

fn resaved(clean: &str) -> [String; 8] {
    let crlf = clean.replace('\n', "\r\n");
    [
        format!("\u{feff}{clean}"),
        format!("\n \t\n{}", clean.replace('\n', "\n\n")),
        clean.trim_end().to_owned(),
        format!("{clean}  "),
        format!("\u{feff}\r\n{crlf}"),
        format!("\u{feff}{}", crlf.trim_end()),
        crlf.trim_end_matches('\n').to_owned(),
        crlf,
    ]
}

#[test]
fn they_read_and_extend_like_a_clean_file() {
    for count in [0, 1, 3] {
        let clean = notes(count);
        let scratch = Scratch::holding("resaved", &clean);
        let expected = entries(&scratch.store());
        for text in resaved(&clean) {
            scratch.set(&text);
            assert_eq!(entries(&scratch.store()), expected, "{text:?}");
            assert_eq!(scratch.verify().torn(), None);

            let mut ledger = scratch.ledger();
            let added = [7, 8].map(|number| ledger.append(note(number)).unwrap());
            assert_eq!(entries(&scratch.store()), [&expected[..], &added].concat());
            assert!(scratch.text().starts_with(&text));
        }
    }
}

#[test]
fn a_writer_follows_a_file_that_is_resaved_under_it() {
    let clean = notes(3);
    for text in resaved(&clean) {
        let scratch = Scratch::holding("resaved-meanwhile", &clean);
        let mut ledger = scratch.ledger();
        ledger.catch_up(|_| {}).unwrap();
        scratch.set(&text);
        assert_eq!(ledger.append(note(3)).unwrap().sequence(), 3);

        scratch.set(scratch.text() + "nonsense\n");
        let error = ledger.append(note(4)).unwrap_err().to_string();
        assert!(
            error.contains(&format!("line {}:", scratch.text().lines().count())),
            "{error}"
        );
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line() {
    let clean = notes(2);
    assert!(break_in(clean.replacen('\n', "\n\u{feff}", 1)).starts_with("line 2: not JSON"));
    assert!(
        break_in(clean.replacen('\n', "", 1))
            .starts_with("line 1: not JSON: expected the end of the line")
    );
    assert!(break_in(clean.replace('\n', "\r")).starts_with("line 1: not JSON"));
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(break_in(utf16), "line 1: the line is not UTF-8");
}

#[test]
fn reading_creates_nothing_and_names_the_path() {
    let scratch = Scratch::new("absent");
    let error = verify(&scratch.store()).unwrap_err().to_string();
    assert!(
        error.starts_with("cannot read the ledger") && error.contains("ledger.jsonl"),
        "{error}"
    );
    assert_eq!(scratch.store().load_snapshot(), None);

    let folder = scratch.path.parent().unwrap();
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    assert!(verify(&JsonlStore::new(folder)).is_err());
    fs::create_dir(&scratch.path).unwrap();
    assert!(
        Ledger::new(Arc::new(scratch.store()))
            .append(note(0))
            .is_err()
    );
}

#[cfg(unix)]
#[test]
fn files_that_hold_its_data_are_as_private_as_the_ledger() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::holding("private", "{");
    fs::set_permissions(&scratch.path, fs::Permissions::from_mode(0o600)).unwrap();
    scratch.ledger().append(note(0)).unwrap();
    scratch.store().save_snapshot(b"state").unwrap();
    for name in ["torn", "snapshot"] {
        assert_eq!(
            fs::metadata(scratch.beside(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
}
