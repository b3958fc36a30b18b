use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vsl_judge::table::Shelf;
use vsl_ledger::store::{HEAD_PAGE, PageChange, Pages, StoreError};

use super::{Root, Tree};

#[derive(Debug, Default)]
struct Held(Mutex<BTreeMap<u64, Vec<u8>>>);

impl Pages for Held {
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.lock().unwrap().get(&number).cloned())
    }

    fn change(&self, change: &PageChange) -> Result<bool, StoreError> {
        let mut pages = self.0.lock().unwrap();
        pages.retain(|number, _| !change.removed.contains(number));
        pages.extend(change.written.clone());
        Ok(true)
    }

    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError> {
        let pages = self.0.lock().unwrap();
        Ok((pages.get(&HEAD_PAGE)).map(|it| (it.clone(), pages.len() as u64)))
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.0.lock().unwrap().clear();
        Ok(())
    }
}

type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

/// Long keys make a deep tree of few rows.
fn key(number: u16) -> Vec<u8> {
    format!("<{number:04}>")
        .repeat(1 + usize::from(number % 5) * 100)
        .into()
}

/// The tree after `changes`, with nothing of it in memory.
fn changed(pages: &Arc<Held>, tree: &Tree, changes: Vec<(Vec<u8>, Option<Vec<u8>>)>) -> Tree {
    let (tree, change) = tree.updated(changes).unwrap();
    pages.change(&change).unwrap();
    Tree::new(pages.clone(), tree.root())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_holds_what_a_map_does_and_no_trace_of_the_rest(
        rounds in vec(btree_map(0..300u16, option::of(prop_oneof![9 => 0..40usize, 1 => 3000..9000usize]), 0..120), 1..6),
    ) {
        let pages = Arc::new(Held::default());
        let (mut tree, mut rows) = (Tree::new(pages.clone(), Root::default()), Rows::new());
        for round in rounds {
            let changes = round.iter().map(|(it, length)| (key(*it), length.map(|it| vec![7; it])));
            for (key, value) in changes.clone() {
                rows.remove(&key);
                rows.extend(value.map(|it| (key, it)));
            }
            tree = changed(&pages, &tree, changes.collect());
            let all = pages.0.lock().unwrap().values().flatten().copied().collect::<Vec<_>>();
            let all = String::from_utf8_lossy(&all);
            for number in (0..300).step_by(7) {
                let key = key(number);
                prop_assert_eq!(tree.get(&key), rows.get(&key).cloned());
                prop_assert_eq!(all.contains(&format!("<{number:04}>")), rows.contains_key(&key));
                let due = rows.range(key.clone()..).take(9).map(|(k, v)| (k.clone(), v.clone()));
                prop_assert!(tree.scan(key).take(9).eq(due));
            }
            prop_assert_eq!(&tree.scan(Vec::new()).collect::<Rows>(), &rows);
            prop_assert!(tree.fault().is_none());
            prop_assert_eq!(tree.root().pages, pages.0.lock().unwrap().len() as u64);
        }
        tree = changed(&pages, &tree, rows.into_keys().map(|it| (it, None)).collect());
        prop_assert_eq!(tree.scan(Vec::new()).count(), 0);
        prop_assert!(pages.0.lock().unwrap().is_empty());
    }
}

#[test]
fn a_page_that_is_lost_changed_or_from_before_is_noticed() {
    let pages = Arc::new(Held::default());
    let all = |value: u8| (0..60).map(|it| (key(it), Some(vec![value]))).collect();
    let tree = changed(&pages, &Tree::new(pages.clone(), Root::default()), all(1));
    let before = pages.0.lock().unwrap().clone();
    let root = changed(&pages, &tree, all(2)).root();
    let sound = pages.0.lock().unwrap().clone();
    assert!(sound.len() > 20);
    for (number, page) in &sound {
        let mut flipped = page.clone();
        flipped[page.len() / 2] ^= 1;
        for wrong in [None, Some(flipped), before.get(number).cloned()] {
            let mut damaged = sound.clone();
            damaged.remove(number);
            damaged.extend(wrong.map(|it| (*number, it)));
            let tree = Tree::new(Arc::new(Held(Mutex::new(damaged))), root);
            assert!(tree.scan(Vec::new()).all(|(_, value)| value == [2]));
            assert!(tree.fault().is_some(), "page {number}");
        }
    }
}
