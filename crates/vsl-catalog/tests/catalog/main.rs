//! The catalog, through its public API.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod builtin;
mod files;
mod originals;
mod output;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vsl_catalog::Catalog;

const CLASSES: &str = "drift_classes.json";
const PATTERNS: &str = "legion_patterns.json";

fn builtin() -> &'static Catalog {
    Catalog::builtin().unwrap()
}

fn our_data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data")
}

fn json(value: impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

/// A scratch copy of our two files, each passed through `edit` with its name.
fn edited(case: &str, edit: impl Fn(&str, String) -> String) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("catalog")
        .join(case);
    fs::create_dir_all(&folder).unwrap();
    for file in [CLASSES, PATTERNS] {
        let text = fs::read_to_string(our_data().join(file)).unwrap();
        fs::write(folder.join(file), edit(file, text)).unwrap();
    }
    folder
}

/// A scratch copy of our two files, with the first `from` in one of them replaced.
fn replaced(case: &str, file: &str, from: &str, to: &str) -> PathBuf {
    edited(case, |name, text| {
        if name != file {
            return text;
        }
        assert!(text.contains(from), "{file} has no {from}");
        text.replacen(from, to, 1)
    })
}
