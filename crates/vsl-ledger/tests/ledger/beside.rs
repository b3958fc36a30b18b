//! The file of values.

use std::fs;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use vsl_ledger::Digest;
use vsl_ledger::store::{Source as _, Store as _};
use vsl_ledger::values::{Doomed, Values};

use crate::said::{NONE, both, having_said, lacking, say, saying};
use crate::support::{Scratch, entries, note};

/// The same for the same `seed`, and otherwise unrelated.
fn random(seed: u64) -> u64 {
    u64::from_le_bytes(
        Digest::of(seed.to_le_bytes()).as_bytes()[..8]
            .try_into()
            .unwrap(),
    )
}

#[test]
fn any_entry_of_a_large_file_is_found_from_any_other() {
    const ENTRIES: u64 = 20_000;
    let values_of = |sequence: u64| {
        let size = [0, 1, 40, 300, 3000][usize::try_from(random(sequence) % 5).unwrap()];
        let size = if sequence % 4001 == 7 { 200_000 } else { size };
        // There are long stretches with none.
        let has_any = size > 0 && !(5000..7000).contains(&sequence);
        Values {
            said: has_any.then(|| format!("[{sequence}, \"{}\"]", "x".repeat(size))),
            keyed: (has_any && sequence.is_multiple_of(3)).then(|| format!("[{sequence}]")),
        }
    };
    let store = Scratch::new("large-values").store();
    let mut transaction = store.begin().unwrap();
    for sequence in 0..ENTRIES {
        assert!(
            transaction
                .keep_values(sequence, &values_of(sequence))
                .unwrap()
        );
        transaction.append(b"line").unwrap();
    }
    transaction.commit().unwrap();

    let scattered = |salt| {
        (0..ENTRIES)
            .filter(|it| random(it + salt).is_multiple_of(9))
            .collect()
    };
    for doomed in [
        Doomed::default(),
        Doomed {
            said: scattered(1 << 20),
            keyed: scattered(1 << 21),
        },
    ] {
        store.destroy(&doomed).unwrap();
        let mut asked = 0;
        let read = store.read(0, &mut |line| {
            let starts = (0..1000)
                .map(|seed| random(seed) % (ENTRIES + 50))
                .chain([0, ENTRIES - 1]);
            for sequence in starts.flat_map(|it| [it, it, it + 1, it + 200, it.saturating_sub(1)]) {
                let mut expected = Some(values_of(sequence))
                    .filter(|_| sequence < ENTRIES)
                    .unwrap_or_default();
                expected.destroy(sequence, &doomed);
                assert!(
                    line.values(sequence).unwrap() == expected,
                    "entry {sequence}"
                );
                asked += 1;
            }
            assert_eq!(line.values(u64::MAX).unwrap(), Values::default());
            ControlFlow::Break(())
        });
        assert_eq!((read.unwrap(), asked), ((), 5010));
    }
}

#[test]
fn values_of_an_interrupted_write_are_set_aside_wherever_it_stopped() {
    let scratch = having_said("orphans", 3);
    let files = ["values", "tip"].map(|it| scratch.beside(it));
    let (chain, [before, tip]) = (
        scratch.text(),
        files.each_ref().map(|it| fs::read(it).unwrap()),
    );
    say(&mut scratch.ledger(), 103..105);
    let after = fs::read(&files[0]).unwrap();
    for (length, zeros) in (before.len()..=after.len()).flat_map(|it| [(it, 0), (it, 9)]) {
        scratch.set(&chain);
        fs::write(&files[0], [&after[..length], &vec![0; zeros]].concat()).unwrap();
        fs::write(&files[1], &tip).unwrap();
        // The next entry has no values, and must not inherit those.
        let mut ledger = scratch.ledger();
        ledger.append(note(3)).unwrap();
        say(&mut ledger, 4..5);
        assert_eq!(lacking(&scratch.store()), NONE, "at {length}");
        assert!(
            entries(&scratch.store())[3].values().is_empty(),
            "at {length}"
        );
        assert!(
            !fs::read_to_string(&files[0]).unwrap().contains("<10"),
            "at {length}"
        );
    }
    assert_eq!(scratch.files_with("<103>"), ["ledger.jsonl.torn"]);
    scratch.store().destroy(&Doomed::default()).unwrap();
    assert_eq!(scratch.files_with("<103>"), [""; 0]);
}

#[test]
fn a_torn_value_costs_no_other_entry_its_own() {
    let scratch = having_said("torn-values", 3);
    let path = scratch.beside("values");
    let whole = fs::read_to_string(&path).unwrap();
    let (chain, tip) = (scratch.text(), fs::read(scratch.beside("tip")).unwrap());
    for length in whole.find("2 keyed").unwrap()..whole.len() {
        scratch.set(&chain);
        fs::write(scratch.beside("tip"), &tip).unwrap();
        fs::write(&path, &whole[..length]).unwrap();
        say(&mut scratch.ledger(), 3..5);
        let lost = if length + 1 < whole.len() {
            vec![2]
        } else {
            vec![]
        };
        assert_eq!(lacking(&scratch.store()), [vec![], lost], "at {length}");
    }
}

#[test]
fn a_file_that_an_editor_saved_is_read_extended_and_erased() {
    let saves: [fn(&str) -> String; 5] = [
        |it| format!("\u{feff}{it}"),
        |it| it.replace('\n', "\r\n"),
        |it| it.trim_end().to_owned(),
        |it| it.replace('\n', "\n\n"),
        |it| format!("\u{feff}{}\r\n \r\n", it.replace('\n', "\r\n")),
    ];
    for (number, save) in saves.into_iter().enumerate() {
        let scratch = having_said(&format!("saved-values-{number}"), 100);
        let path = scratch.beside("values");
        fs::write(&path, save(&fs::read_to_string(&path).unwrap())).unwrap();
        say(&mut scratch.ledger(), 100..102);
        assert_eq!(lacking(&scratch.store()), NONE);
        for sequence in [0, 99] {
            scratch
                .store()
                .destroy(&both(sequence..sequence + 1))
                .unwrap();
            assert_eq!(scratch.files_with(&format!("<{sequence}>")), [""; 0]);
        }
        assert_eq!(lacking(&scratch.store()), [[0, 99], [0, 99]]);
    }
}

#[test]
fn values_that_were_altered_or_swapped_do_not_open() {
    let scratch = having_said("swapped-values", 4);
    let path = scratch.beside("values");
    let text = fs::read_to_string(&path).unwrap();
    let said = |number| {
        text.lines()
            .find_map(|it| it.strip_prefix(&format!("{number} said ")))
            .unwrap()
    };
    let swapped = text
        .replace(said(1), "ONE")
        .replace(said(2), said(1))
        .replace("ONE", said(2));
    fs::write(&path, swapped.replace("twin of <3>", "twin of <9>")).unwrap();
    assert_eq!(lacking(&scratch.store()), [vec![1, 2], vec![3]]);
}

#[test]
fn an_erasure_reaches_every_copy_and_nothing_else() {
    let scratch = having_said("erased", 5);
    let leftover = "0123456789abcdef0123456789abcdef";
    for copy in [
        "snapshot",
        "snapshot.ID",
        "torn",
        "values.partial",
        "values.partial.ID",
        "seal-3.ID",
        "notes",
    ] {
        fs::write(scratch.beside(&copy.replace("ID", leftover)), "\"<2>\"").unwrap();
    }
    let (chain, said) = (scratch.text(), (2..3).into());
    scratch
        .store()
        .destroy(&Doomed {
            said,
            ..Doomed::default()
        })
        .unwrap();
    assert_eq!(scratch.files_with("\"<2>\""), ["ledger.jsonl.notes"]);
    assert_eq!(lacking(&scratch.store()), [vec![2], vec![]]);
    assert_eq!(scratch.text(), chain);
}

#[cfg(unix)]
#[test]
fn writers_lose_nothing_to_archivings_and_erasures_whatever_name_they_use() {
    let scratch = having_said("live-writers", 40);
    let linked = Scratch {
        path: scratch.path.with_file_name("link"),
    };
    std::os::unix::fs::symlink(&scratch.path, &linked.path).unwrap();
    let is_done = AtomicBool::new(false);
    let written: Vec<_> = thread::scope(|scope| {
        let writers = [&scratch, &linked].map(|name| {
            scope.spawn(|| {
                let (mut ledger, mut written) = (name.ledger(), Vec::new());
                while !is_done.load(SeqCst) && written.len() < 1500 {
                    written.push(ledger.append(saying("live")).unwrap().checkpoint());
                }
                written
            })
        });
        for end in (4..=40).step_by(4) {
            scratch.archive_before(end);
            scratch
                .store()
                .destroy(&both(0..end + u64::from(end < 40)))
                .unwrap();
        }
        is_done.store(true, SeqCst);
        writers
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    let held: Vec<_> = entries(&scratch.store())
        .iter()
        .map(vsl_ledger::Entry::checkpoint)
        .collect();
    assert_eq!(held.len(), written.len() + 10);
    assert!(written.iter().all(|it| held.contains(it)));
    assert_eq!(lacking(&scratch.store()), NONE);
}
