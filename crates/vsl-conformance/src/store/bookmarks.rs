//! A store keeps bookmarks, or says that it does not.

use vsl_ledger::store::Durability;

use super::harness::{Checked, Ledgers, commit, equal, require};

pub(super) fn have_one_holder(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["one"])?;
    let Ok(mut held) = store.bookmark("a-1") else {
        return Ok(());
    };
    let mut rival = ledgers.reopen()?.bookmark("a-1")?;
    require(!rival.is_saved()?, "a new bookmark is saved")?;
    require(held.try_hold()?, "a free bookmark cannot be held")?;
    equal("a new bookmark", &held.load()?, &Vec::new())?;
    require(!rival.try_hold()?, "a bookmark has two holders")?;
    let is_apart = store.bookmark("b")?.try_hold()?;
    require(is_apart, "holding one bookmark holds another")?;
    commit(&*store, &["two"])?;

    held.save(&[b'x'; 1000], Durability::Flushed)?;
    held.save(b"later", Durability::Unflushed)?;
    require(rival.is_saved()?, "only its holder sees that it is saved")?;
    drop(held);
    require(rival.try_hold()?, "a dropped bookmark is still held")?;
    equal("what was saved", &rival.load()?, &b"later".to_vec())?;
    let is_shared = ledgers.create(&["one"])?.bookmark("a-1")?.is_saved()?;
    require(!is_shared, "two ledgers share a bookmark")
}
