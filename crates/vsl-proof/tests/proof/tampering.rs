//! A writer who changes the ledger and hashes it anew.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use vsl_proof::Error;

use crate::support::{Scratch, entries, entry, seeded};

#[derive(Clone, Debug)]
enum Change {
    Edit(Index, &'static str),
    Drop(Index),
    Swap(Index, Index),
    Insert(Index),
    Cut(Index),
    Append,
}

impl Change {
    fn any() -> impl Strategy<Value = Self> {
        let at = any::<Index>;
        let keys = &["payload", "timestamp", "identity_key", "decision_id"];
        prop_oneof![
            (at(), prop::sample::select(keys)).prop_map(|(at, key)| Self::Edit(at, key)),
            at().prop_map(Self::Drop),
            (at(), at()).prop_map(|(one, other)| Self::Swap(one, other)),
            at().prop_map(Self::Insert),
            at().prop_map(Self::Cut),
            Just(Self::Append),
        ]
    }

    fn apply(&self, entries: &mut Vec<Value>) {
        let count = entries.len();
        match self {
            Self::Append => entries.push(entry(100 + count)),
            _ if count == 0 => {}
            Self::Edit(at, key) => at.get_mut(entries)[key] = json!({ "forged": true }),
            Self::Drop(at) => drop(entries.remove(at.index(count))),
            Self::Swap(one, other) => entries.swap(one.index(count), other.index(count)),
            Self::Insert(at) => entries.insert(at.index(count), entry(200 + count)),
            Self::Cut(at) => entries.truncate(at.index(count)),
        }
    }
}

#[test]
fn a_checkpoint_catches_all_but_an_honest_extension() {
    let checkpoints: Vec<_> = (1..=17)
        .map(|size| Scratch::of(&entries(size)).checkpoint())
        .collect();
    let met = std::cell::RefCell::new(std::collections::BTreeSet::new());
    let changes = vec(Change::any(), 1..4);
    proptest!(seeded(500), |(covered in 1..=17_usize, later in 0..4_usize, changes in changes)| {
        let (signed, mut forged) = (entries(covered), entries(covered + later));
        for change in &changes {
            change.apply(&mut forged);
        }
        let ledger = Scratch::of(&forged);
        prop_assert!(vsl_ledger::verify(&ledger.store).unwrap().is_intact());
        let expected = match forged.first() {
            _ if forged.starts_with(&signed) => "extended",
            Some(first) if *first != signed[0] => "another ledger",
            _ if forged.len() < covered => "cut",
            _ => "rewritten",
        };
        let found = match checkpoints[covered - 1].check(&ledger.store, |_| {}) {
            Ok(_) => "extended",
            Err(Error::OtherLedger { .. }) => "another ledger",
            Err(Error::Cut { .. }) => "cut",
            Err(Error::Rewritten { .. }) => "rewritten",
            Err(other) => panic!("{other}"),
        };
        prop_assert_eq!(found, expected);
        met.borrow_mut().insert(found);
    });
    assert_eq!(met.borrow().len(), 4, "{met:?}");
}
