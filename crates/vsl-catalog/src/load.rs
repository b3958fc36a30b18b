//! From the two files to a catalog.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;

use crate::error::Cause;
use crate::format::{ClassRecord, ClassesFile, PatternsFile};
use crate::text::key;
use crate::{Catalog, DriftClass, Heuristic, Legion, LoadError, Remedy};

const CLASSES_FILE: &str = "drift_classes.json";
const PATTERNS_FILE: &str = "legion_patterns.json";

impl Catalog {
    /// The size of the largest file that [`Catalog::load`] reads: 4 MiB.
    pub const MAX_FILE_BYTES: usize = 4 << 20;

    /// The catalog embedded in this crate, parsed on first use.
    ///
    /// It fails only if the crate was built from damaged data.
    pub fn builtin() -> Result<&'static Self, &'static LoadError> {
        static BUILTIN: LazyLock<Result<Catalog, LoadError>> = LazyLock::new(|| {
            Catalog::parse(
                Path::new(""),
                include_bytes!("../data/drift_classes.json"),
                include_bytes!("../data/legion_patterns.json"),
            )
        });
        BUILTIN.as_ref()
    }

    /// Reads `drift_classes.json` and `legion_patterns.json`, ours or VSL-Core's, from a folder.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        let folder = folder.as_ref();
        let classes = read(&folder.join(CLASSES_FILE)).map_err(blame(folder, CLASSES_FILE))?;
        let patterns = read(&folder.join(PATTERNS_FILE)).map_err(blame(folder, PATTERNS_FILE))?;
        Self::parse(folder, &classes, &patterns)
    }

    fn parse(folder: &Path, classes: &[u8], patterns: &[u8]) -> Result<Self, LoadError> {
        let heuristics = heuristics(json(patterns).map_err(blame(folder, PATTERNS_FILE))?);
        json(classes)
            .and_then(|file| assemble(file, heuristics))
            .map_err(blame(folder, CLASSES_FILE))
    }
}

fn blame(folder: &Path, file: &str) -> impl FnOnce(Cause) -> LoadError {
    let file = folder.join(file);
    |cause| LoadError { file, cause }
}

fn read(path: &Path) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(Catalog::MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > Catalog::MAX_FILE_BYTES {
        return Err(Cause::TooLarge);
    }
    Ok(bytes)
}

fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Cause> {
    let text = str::from_utf8(bytes)?.trim_start_matches('\u{feff}');
    Ok(serde_json::from_str(text)?)
}

fn assemble(file: ClassesFile, heuristics: Vec<Heuristic>) -> Result<Catalog, Cause> {
    // Classes and operators share one set of codes, so that a code never names two things.
    let mut codes = HashSet::new();
    let mut claim = |filed_under: String, code: &str| {
        if !filed_under.eq_ignore_ascii_case(code) {
            Err(Cause::Misfiled {
                key: filed_under,
                code: code.to_owned(),
            })
        } else if !codes.insert(key(code)) {
            Err(Cause::RepeatedCode(filed_under))
        } else {
            Ok(())
        }
    };

    let mut classes = Vec::new();
    for (filed_under, record) in file
        .drift_classes
        .0
        .into_iter()
        .flat_map(|(_, table)| table.0)
    {
        claim(filed_under, &record.code)?;
        classes.push(class(record)?);
    }
    let mut operators = Vec::new();
    for (filed_under, record) in file.stabilisation_operators.0 {
        claim(filed_under, &record.code)?;
        operators.push(record);
    }
    let keys = classes.iter().map(|class| key(class.code()));
    Ok(Catalog {
        class_positions: keys.zip(0..).collect(),
        classes,
        operators,
        heuristics,
        stated_class_count: file.metadata.total_drift_classes,
    })
}

fn class(record: ClassRecord) -> Result<DriftClass, Cause> {
    let legions = record.primary_legions.into_iter().map(legion);
    Ok(DriftClass {
        code: record.code,
        name: record.name,
        category: record.category,
        tier: record.tier,
        description: record.operational_definition,
        legions: legions.collect::<Result<_, _>>()?,
        remedies: remedies(&record.primary_so).ok_or(Cause::Remedies(record.primary_so))?,
        warning: record.contraindications,
    })
}

/// Reads `L1: Name`.
fn legion(text: String) -> Result<Legion, Cause> {
    match text.split_once(':') {
        Some((code, name)) => Ok(Legion {
            code: code.trim().into(),
            name: name.trim().into(),
        }),
        None => Err(Cause::Legion(text)),
    }
}

/// Reads `SO-1, SO-2 (remark)`.
fn remedies(text: &str) -> Option<Vec<Remedy>> {
    let mut in_remark = false;
    let ends_item = move |c| {
        in_remark = c == '(' || (in_remark && c != ')');
        c == ',' && !in_remark
    };
    let items = text.split(ends_item).map(str::trim);
    items
        .filter(|item| !item.is_empty())
        .map(|item| {
            let (operator, qualifier) = match item.split_once('(') {
                Some((operator, rest)) => (operator.trim_end(), Some(rest.strip_suffix(')')?)),
                None => (item, None),
            };
            Some(Remedy {
                operator: operator.to_owned(),
                qualifier: qualifier.map(str::to_owned),
            })
        })
        .collect()
}

fn heuristics(file: PatternsFile) -> Vec<Heuristic> {
    let mut heuristics = Vec::new();
    for (class, group) in file.0 {
        let class = Arc::from(class);
        for (code, record) in group.legions.0 {
            let legion = Legion {
                code: code.into(),
                name: record.name.into(),
            };
            heuristics.extend(record.heuristics.into_iter().map(|record| Heuristic {
                class: Arc::clone(&class),
                legion: legion.clone(),
                confidence: record.confidence,
                kind: record.pattern_type,
                patterns: record.patterns,
                description: record.description,
            }));
        }
    }
    heuristics
}
