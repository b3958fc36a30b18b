//! The page on the ledger format, against the ledger. The library guide runs as doctests.

use vsl_governor::Governor;
use vsl_ledger::CheckName;
use vsl_ledger::store::{JsonlStore, MemoryStore};

const FORMAT: &str = include_str!("../../../../docs/reference/ledger-format.md");

#[test]
fn the_example_entry_is_a_sound_ledger() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, blocks(FORMAT, "json")).unwrap();
    let chain = vsl_ledger::verify(&JsonlStore::new(&file)).unwrap();
    assert_eq!((chain.is_intact(), chain.entries()), (true, 1));
}

#[test]
fn every_check_of_the_audit_has_its_row() {
    let audit = Governor::builder(MemoryStore::new())
        .read_only()
        .audit(None)
        .unwrap();
    let run: Vec<_> = audit
        .checks()
        .iter()
        .map(|check| check.name().as_str())
        .chain([CheckName::SealIsTrue.as_str()])
        .collect();
    let rows = FORMAT
        .lines()
        .skip_while(|line| *line != "| Check | Requires |")
        .skip(2);
    let listed: Vec<_> = rows.map_while(|row| row.split('`').nth(1)).collect();
    assert_eq!(listed, run);
}

/// The page's fenced blocks in this language, joined in order.
pub(crate) fn blocks(page: &str, language: &str) -> String {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .collect()
}
