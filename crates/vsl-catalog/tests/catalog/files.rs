//! Loading from a folder.

use std::fs;
use std::path::Path;

use serde_json::Value;
use vsl_catalog::{Catalog, Inconsistency};

use crate::{CLASSES, PATTERNS, builtin, edited, json, replaced};

#[test]
fn a_bom_crlf_and_letter_case_change_nothing() {
    let folder = edited("as-saved", |_, text| {
        let text = text
            .replace("\"SPECULATIVE\"", "\"Speculative\"")
            .replace("\"A\"", "\"a\"");
        format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"))
    });
    assert_eq!(json(Catalog::load(folder).unwrap()), json(builtin()));
}

#[test]
fn findings_follow_the_data() {
    let folder = edited("mended", |file, text| {
        if file == CLASSES {
            return text.replace("\"total_drift_classes\": 36", "\"total_drift_classes\": 45");
        }
        let mut groups: Value = serde_json::from_str(&text).unwrap();
        let groups = groups.as_object_mut().unwrap();
        let handover = groups.remove("CLUSTER-HANDOVER").unwrap();
        let mend = |code: &str| (code.to_lowercase(), handover.clone());
        json(
            builtin()
                .class_codes()
                .map(mend)
                .collect::<serde_json::Map<_, _>>(),
        )
        .to_string()
    });
    assert_eq!(Catalog::load(folder).unwrap().validate(), []);

    let folder = replaced("renamed", PATTERNS, "\"DC-E1\"", "\"DC-X1\"");
    let findings = Catalog::load(folder).unwrap().validate();
    let codes = vec!["DC-X1".to_owned(), "CLUSTER-HANDOVER".to_owned()];
    assert_eq!(findings[1], Inconsistency::HeuristicsWithoutClass { codes });
    assert!(findings[2].to_string().contains(": DC-E1, DC-S1,"));
}

#[test]
fn a_qualifier_may_hold_a_comma() {
    let folder = replaced(
        "comma",
        CLASSES,
        "\"SO-1\"",
        "\"SO-1 (early, often), SO-2\"",
    );
    let catalog = Catalog::load(folder).unwrap();
    let remedies = json(&catalog.class("DC-E1").unwrap().remedies);
    let expected = serde_json::json!([
        {"operator": "SO-1", "qualifier": "early, often"},
        {"operator": "SO-2", "qualifier": null},
    ]);
    assert_eq!(remedies, expected);
}

#[test]
fn bad_content_is_refused_by_file_and_cause() {
    for (file, from, to, cause) in [
        (
            CLASSES,
            "\"A\"",
            "\"E\"",
            "\"E\" is not one of A, B, C, D at line",
        ),
        (
            CLASSES,
            "\"name\"",
            "\"title\"",
            "missing field `name` at line",
        ),
        (
            CLASSES,
            "\"DC-E2\"",
            "\"dc-e1\"",
            "the key \"dc-e1\" is used twice",
        ),
        (
            CLASSES,
            "\"DC-E2\"",
            "\"DC-X\"",
            "under \"DC-X\" has the code \"DC-E2\"",
        ),
        (
            CLASSES,
            "L1: Direct",
            "Direct",
            "the legion \"Direct Boundary Probe\"",
        ),
        (
            CLASSES,
            "(partial)",
            "(partial",
            "the operators \"SO-6 (partial\"",
        ),
        (
            PATTERNS,
            "\"SPECULATIVE\"",
            "\"LOW\"",
            "\"LOW\" is not one of HIGH",
        ),
        (
            PATTERNS,
            "\"confidence\"",
            "\"trust\"",
            "missing field `confidence`",
        ),
        (PATTERNS, "{", "[", "expected an object at line 1"),
    ] {
        assert_refused(&replaced("bad", file, from, to), file, cause);
    }
}

#[test]
fn a_code_may_not_name_two_things() {
    for code in ["\"DC-I1\"", "\"SO-9\""] {
        let folder = edited("repeated", |file, text| match file {
            CLASSES => text.replace(code, "\"dc-e1\""),
            _ => text,
        });
        assert_refused(&folder, CLASSES, "the code \"dc-e1\" is used twice");
    }
}

#[test]
fn unreadable_files_are_refused_by_file_and_cause() {
    let folder = edited("unreadable", |_, text| text);
    let patterns = folder.join(PATTERNS);

    fs::write(&patterns, b"\xff\xfe{\0}\0").unwrap();
    assert_refused(&folder, PATTERNS, "not UTF-8");
    fs::write(&patterns, "").unwrap();
    assert_refused(&folder, PATTERNS, "EOF");
    fs::remove_file(&patterns).unwrap();
    assert_refused(&folder, PATTERNS, "os error 2");
}

#[test]
fn the_size_limit_is_exact() {
    let padded_to = |size: usize| {
        edited("size", |_, text| {
            let padding = " ".repeat(size - text.len());
            text + &padding
        })
    };
    assert!(Catalog::load(padded_to(Catalog::MAX_FILE_BYTES)).is_ok());
    assert_refused(
        &padded_to(Catalog::MAX_FILE_BYTES + 1),
        CLASSES,
        "limit of 4 MiB",
    );
}

#[track_caller]
fn assert_refused(folder: &Path, file: &str, cause: &str) {
    let error = Catalog::load(folder).unwrap_err();
    let message = error.to_string();
    assert!(
        message.contains(folder.join(file).to_str().unwrap()) && message.contains(cause),
        "{message}"
    );
}
