//! A ledger's own policy comes before the file at hand.

use std::fs;

use vsl_front::ledger::{Expected, equip};
use vsl_governor::{Action, Error, Governor};
use vsl_ledger::store::MemoryStore;

#[test]
fn the_fallback_serves_only_a_ledger_without_a_policy() {
    let (folder, store) = (tempfile::tempdir().unwrap(), MemoryStore::new());
    let file = folder.path().join("vsl.toml");
    let open = |fallback| {
        Expected::Active { fallback }.open(|| equip(Governor::builder(store.clone()), None))
    };
    let allows =
        |governor: &Governor, tool| governor.decide_blocking(Action::new("a", tool)).is_ok();

    let (governor, readiness) = open(None).unwrap();
    assert!(matches!(readiness, Err(Error::NoPolicy)) && !allows(&governor, "look"));
    assert!(open(Some(file.clone())).is_err());

    let allowing = |tool| format!("[specification]\nname = 'p'\nversion = '1'\nallow = ['{tool}']");
    for text in [allowing("look"), allowing("pay"), "broken".to_owned()] {
        fs::write(&file, text).unwrap();
        let (governor, readiness) = open(Some(file.clone())).unwrap();
        assert!(readiness.is_ok() && allows(&governor, "look") && !allows(&governor, "pay"));
    }
}
