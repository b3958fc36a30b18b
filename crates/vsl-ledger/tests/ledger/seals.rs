//! A ledger that starts from a seal.

use std::fs;
use std::ops::ControlFlow;

use vsl_ledger::audit;
use vsl_ledger::seal::{Seal, Sealer, seal_bytes};
use vsl_ledger::store::{Source as _, Store as _};
use vsl_ledger::values::Doomed;

use crate::said::{NONE, both, having_said, lacking, say};
use crate::support::entries;

#[test]
fn it_verifies_and_is_extended_from_its_seal() {
    let scratch = having_said("sealed", 10);
    let whole = entries(&scratch.store());
    scratch.archive_before(3);
    scratch.archive_before(7);
    say(&mut scratch.ledger(), 12..14);
    let (chain, live) = (scratch.verify(), entries(&scratch.store()));
    assert_eq!(
        (chain.is_intact(), chain.archived(), chain.entries()),
        (true, 7, 14)
    );
    assert_eq!(
        live.iter()
            .map(vsl_ledger::Entry::is_first)
            .collect::<Vec<_>>()[..2],
        [true, false]
    );
    assert_eq!(lacking(&scratch.store()), NONE);
    assert_eq!(
        scratch.store().seal_files().unwrap().last(),
        Some(&scratch.beside("seal-7"))
    );
    assert!(!scratch.beside("seal-3").exists());
    assert!(
        !fs::read_to_string(scratch.beside("values"))
            .unwrap()
            .contains("<6>")
    );

    // A seal made from a seal is that of the whole history.
    let (seal, mut sealer) = (live[0].seal().unwrap(), Sealer::default());
    for entry in &whole[..7] {
        assert!(!sealer.agrees_with(seal));
        sealer.take(entry);
    }
    assert!(sealer.agrees_with(seal));
    assert_eq!(
        (seal.origin(), seal.entry(6).as_ref()),
        (whole[0].entry_hash(), Some(&whole[6]))
    );
}

#[test]
fn a_seal_that_is_missing_or_changed_breaks_the_chain() {
    let scratch = having_said("tampered-seal", 6);
    scratch.archive_before(3);
    let path = scratch.beside("seal-3");
    let sound = fs::read_to_string(&path).unwrap();
    for seal in [
        sound.replace("\"state\":{}", "\"state\":{\"a\":1}"),
        sound[..40].to_owned(),
        String::new(),
    ] {
        fs::write(&path, seal).unwrap();
        let broken = scratch.verify().broken().unwrap().to_string();
        assert!(broken.contains("the ledger's seal is damaged"), "{broken}");
        assert!(scratch.ledger().begin(|_| {}).is_err());
    }
    fs::write(&path, format!("\u{feff}{}", sound.replace('\n', "\r\n"))).unwrap();
    assert!(scratch.verify().is_intact());
    assert!(
        !Seal::of(&scratch.store())
            .unwrap()
            .unwrap()
            .entry(2)
            .unwrap()
            .opened()
            .lacks_any()
    );
    fs::remove_file(&path).unwrap();
    assert!(
        scratch
            .verify()
            .broken()
            .unwrap()
            .to_string()
            .contains("has lost FILE.seal-3")
    );
}

#[test]
fn a_writer_follows_an_archiving_without_reading_the_seal_but_not_without_one() {
    for is_lost in [false, true] {
        let (scratch, mut visits) = (having_said("followed-seal", 6), 0);
        let mut ledger = scratch.ledger();
        ledger.catch_up(|_| {}).unwrap();
        scratch.archive_before(3);
        fs::write(scratch.beside("seal-3"), "not to be read").unwrap();
        if is_lost {
            fs::remove_file(scratch.beside("seal-3")).unwrap();
        }
        assert_eq!(ledger.catch_up(|_| visits += 1).is_err(), is_lost);
        // Only the archiving's own record is new.
        assert_eq!(visits, u32::from(!is_lost));
    }
}

#[test]
fn its_values_are_erased_one_by_one() {
    let scratch = having_said("erased-seal", 6);
    scratch.archive_before(3);
    let said = (1..2).into();
    scratch
        .store()
        .destroy(&Doomed {
            said,
            ..Doomed::default()
        })
        .unwrap();
    let seal = Seal::of(&scratch.store()).unwrap().unwrap();
    let (_, held) = seal.state_values().next().unwrap();
    assert_eq!(
        (held.lacks_said(), held.json.keyed),
        (true, Some("\"its twin\""))
    );
    assert!(!seal.entry(2).unwrap().opened().lacks_any());

    scratch.store().destroy(&both(0..3)).unwrap();
    let (_, bytes) = seal_bytes(&scratch.store()).unwrap().unwrap();
    assert!(
        ["in the state", "its twin", "<2>"]
            .iter()
            .all(|it| !String::from_utf8_lossy(&bytes).contains(it))
    );
    assert!(
        Seal::of(&scratch.store())
            .unwrap()
            .unwrap()
            .entry(2)
            .unwrap()
            .opened()
            .lacks_said()
    );
    assert!(scratch.verify().is_intact());
}

#[test]
fn a_view_from_before_an_archiving_goes_on_or_starts_afresh() {
    let scratch = having_said("outdated-view", 2);
    let (mut behind, mut current) = (scratch.ledger(), scratch.ledger());
    behind.catch_up(|_| {}).unwrap();
    say(&mut current, 2..8);
    scratch.archive_before(5);
    for (view, expected) in [(&mut current, vec![8]), (&mut behind, vec![5, 6, 7, 8])] {
        let mut seen = Vec::new();
        view.catch_up(|it| seen.push(it.sequence())).unwrap();
        assert_eq!(seen, expected);
        let carried = view.look_back(1, |it| {
            ControlFlow::Break((it.sequence(), it.opened().lacks_any()))
        });
        assert_eq!(carried.unwrap(), Some((4, false)));
    }
}

#[test]
fn a_read_that_is_overtaken_keeps_its_lines_and_values_and_is_not_told_of_a_break() {
    let scratch = having_said("overtaken", 9);
    scratch.archive_before(3);
    let mut sequence = 3;
    let read = scratch.store().read(0, &mut |line| {
        if sequence == 3 {
            scratch.archive_before(6);
            assert!(
                line.seal(3)
                    .unwrap_err()
                    .to_string()
                    .contains("archived while")
            );
        }
        assert_eq!(line.values(sequence).unwrap().is_empty(), sequence == 9);
        sequence += 1;
        ControlFlow::Continue(())
    });
    assert_eq!((read.unwrap(), sequence), ((), 10));
}

#[test]
fn open_items_that_cannot_be_read_fail_the_audit() {
    let scratch = having_said("unreadable-seal", 6);
    scratch.archive_before(3);
    assert!(audit(&scratch.store(), None).unwrap().certify().is_ok());
    scratch.archive_editing(5, |seal| {
        seal.replace("\"audit\":{", "\"audit\":{\"later\":1,")
    });
    assert!(scratch.verify().is_intact());
    assert!(audit(&scratch.store(), None).unwrap().certify().is_err());
}
