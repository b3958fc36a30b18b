//! Ledgers that have values, and a way to seal them.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use vsl_ledger::archive::Folder;
use vsl_ledger::seal::Sealer;
use vsl_ledger::store::{Source, Store};
use vsl_ledger::values::{Doomed, Parts, Shape, Values};
use vsl_ledger::{Digest, Draft, Ledger};

use crate::support::{Scratch, entries};

const SHAPE: Shape = Shape::Object(&[("twin", Shape::Keyed)]);

pub(crate) fn saying(text: &str) -> Draft {
    let record = json!({ "text": text, "twin": format!("twin of {text}") });
    let split = SHAPE.split(&record, Digest::of(text)).unwrap();
    Draft::monitor("support", false).with_split_record("note", split)
}

/// Adds an entry that says `<N>` for each number.
pub(crate) fn say(ledger: &mut Ledger, numbers: Range<u64>) {
    let mut writer = ledger.begin(|_| {}).unwrap();
    for number in numbers {
        writer.push(saying(&format!("<{number}>")), 0.0).unwrap();
    }
    writer.keep_tip();
    writer.commit().unwrap();
}

pub(crate) fn having_said(name: &str, count: u64) -> Scratch {
    let scratch = Scratch::new(name);
    say(&mut scratch.ledger(), 0..count);
    scratch
}

/// The entries that lack the part in clear, and those that lack the keyed one.
pub(crate) fn lacking(source: &impl Source) -> [Vec<u64>; 2] {
    let mut lacking = [Vec::new(), Vec::new()];
    for entry in entries(source) {
        let opened = entry.opened();
        lacking[0].extend(opened.lacks_said().then_some(entry.sequence()));
        let lacks_keyed = opened.commitments.keyed.is_some() && opened.json.keyed.is_none();
        lacking[1].extend(lacks_keyed.then_some(entry.sequence()));
    }
    lacking
}

pub(crate) const NONE: [Vec<u64>; 2] = [Vec::new(), Vec::new()];

pub(crate) fn both(sequences: Range<u64>) -> Doomed {
    Doomed {
        said: sequences.clone().into(),
        keyed: sequences.into(),
    }
}

impl Scratch {
    /// The names of the files that hold `text`, beside the ledger or in its archive.
    pub(crate) fn files_with(&self, text: &str) -> Vec<String> {
        let folders = [self.path.parent().unwrap().to_owned(), self.archive()];
        let files = folders
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .map(Result::unwrap);
        let holding =
            files.filter(|it| fs::read_to_string(it.path()).is_ok_and(|it| it.contains(text)));
        let mut names: Vec<_> = holding
            .map(|it| it.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub(crate) fn archive(&self) -> PathBuf {
        self.path.with_file_name("archive")
    }

    /// Archives the entries before `end`. The seal carries the last, and has a value of the one before.
    pub(crate) fn archive_before(&self, end: u64) {
        self.archive_editing(end, str::to_owned);
    }

    /// The same, with the seal as `edit` leaves it.
    pub(crate) fn archive_editing(&self, end: u64, edit: fn(&str) -> String) {
        let store: Arc<dyn Store> = Arc::new(self.store());
        let mut old = entries(&self.store());
        old.retain(|it| it.sequence() < end);
        let origin = old[0]
            .seal()
            .map_or(old[0].entry_hash(), vsl_ledger::seal::Seal::origin);
        let (folder, mut sealer) = (
            Folder::lock(&self.archive(), true).unwrap(),
            Sealer::default(),
        );
        let mut piece = folder.start(origin).unwrap();
        for entry in &old {
            sealer.take(entry);
            piece.push(entry).unwrap();
        }
        piece.finish().unwrap();
        let state = Parts {
            said: Some("\"in the state\""),
            keyed: Some("\"its twin\""),
        };
        let state = BTreeMap::from([(end - 2, Values::salted(state, Digest::ZERO))]);
        let carried = [(old.pop().unwrap(), false)];
        let (_, seal) = sealer.finish("{}".into(), &state, &carried).unwrap();
        let seal = edit(str::from_utf8(&seal).unwrap());
        let digest = Digest::of(seal.lines().next().unwrap());

        let mut ledger = Ledger::new(store);
        let mut writer = ledger.begin(|_| {}).unwrap();
        assert!(writer.keep_seal(end, seal.as_bytes()));
        let record = Draft::monitor("dana", false)
            .with_record("archive", &json!({ "entries": end, "seal": digest }));
        writer.push(record, 0.0).unwrap();
        writer.keep_tip();
        writer.commit().unwrap();
        folder.tidy(origin, end).unwrap();
        ledger.drop_before(end, digest).unwrap();
    }
}
