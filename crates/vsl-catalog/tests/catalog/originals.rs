//! Our data against VSL-Core's, where a copy of that is at hand.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vsl_catalog::Catalog;

use crate::{CLASSES, PATTERNS, builtin, json, our_data};

/// The keys that hold sentences, which we rewrote or left out.
const PROSE: [&str; 6] = [
    "description",
    "operational_definition",
    "proposed_function",
    "contraindications",
    "notes",
    "references",
];

#[test]
fn the_originals_load_to_the_same_facts() {
    let Some(folder) = originals() else { return };
    let original = Catalog::load(folder).unwrap();
    assert_eq!(facts(json(&original)), facts(json(builtin())));
    assert_eq!(original.validate(), builtin().validate());
}

/// Reads the files without the loader, so that a fact which it drops is still compared.
#[test]
fn our_files_hold_the_same_facts() {
    let Some(folder) = originals() else { return };
    for (file, part) in [
        (CLASSES, "/metadata/version"),
        (CLASSES, "/metadata/total_drift_classes"),
        (CLASSES, "/drift_classes"),
        (CLASSES, "/stabilisation_operators"),
        (PATTERNS, ""),
    ] {
        let facts_in = |folder: &Path| facts(read(folder, file).pointer(part).unwrap().clone());
        assert_eq!(facts_in(&our_data()), facts_in(&folder), "{file} {part}");
    }
}

#[test]
fn our_advice_names_the_same_operators_and_failures() {
    let Some(folder) = originals() else { return };
    let original = read(&folder, CLASSES);
    let records = original["critical_contraindications"].as_object().unwrap();
    assert_eq!(records.len(), builtin().contraindications().count());

    for record in records.values() {
        let words = record["prohibition"].as_str().unwrap().split([' ', '.']);
        let operators: Vec<_> = words
            .clone()
            .filter(|word| word.starts_with("SO-"))
            .collect();
        let class = words.clone().find(|word| word.starts_with("DC-")).unwrap();
        let warning = builtin().contraindication(operators[0], class).unwrap();
        let advice = warning.advice.unwrap();
        assert!(
            operators.iter().all(|code| advice.contains(code)),
            "{advice}"
        );
        assert!(advice.contains(record["predicted_failure_state"].as_str().unwrap()));
    }
}

fn originals() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/vsl-catalog");
    if !folder.is_dir() {
        eprintln!("skipped: VSL-Core's files are not in {}", folder.display());
        return None;
    }
    Some(folder)
}

fn read(folder: &Path, file: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.join(file)).unwrap()).unwrap()
}

fn facts(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, _)| !PROSE.contains(&key.as_str()))
            .map(|(key, value)| (key, facts(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(facts).collect(),
        scalar => scalar,
    }
}
