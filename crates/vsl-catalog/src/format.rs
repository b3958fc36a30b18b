//! The layout of the two files, which ours share with VSL-Core's. Other keys are passed over.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::text::key;
use crate::{Category, Confidence, StabilisationOperator, Tier};

#[derive(Deserialize)]
#[serde(expecting = "an object of drift classes and operators")]
pub(crate) struct ClassesFile {
    pub(crate) metadata: Metadata,
    /// By category, then by code.
    pub(crate) drift_classes: Table<Table<ClassRecord>>,
    pub(crate) stabilisation_operators: Table<StabilisationOperator>,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub(crate) total_drift_classes: usize,
}

#[derive(Deserialize)]
pub(crate) struct ClassRecord {
    pub(crate) code: String,
    pub(crate) name: String,
    pub(crate) category: Category,
    pub(crate) tier: Tier,
    pub(crate) operational_definition: String,
    pub(crate) primary_legions: Vec<String>,
    pub(crate) primary_so: String,
    pub(crate) contraindications: Option<String>,
}

pub(crate) type PatternsFile = Table<PatternGroup>;

#[derive(Deserialize)]
pub(crate) struct PatternGroup {
    pub(crate) legions: Table<LegionRecord>,
}

#[derive(Deserialize)]
pub(crate) struct LegionRecord {
    pub(crate) name: String,
    pub(crate) heuristics: Vec<HeuristicRecord>,
}

#[derive(Deserialize)]
pub(crate) struct HeuristicRecord {
    pub(crate) pattern_type: String,
    pub(crate) patterns: Vec<String>,
    pub(crate) confidence: Confidence,
    pub(crate) description: Option<String>,
}

/// A JSON object in file order. A map would sort `DC-E10` before `DC-E2`, and drop a repeated key unseen.
pub(crate) struct Table<T>(pub(crate) Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor(PhantomData))
    }
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for TableVisitor<T> {
    type Value = Table<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Table<T>, A::Error> {
        let mut seen = HashSet::new();
        let mut rows = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            if !seen.insert(key(&name)) {
                return Err(Error::custom(format_args!(
                    "the key {name:?} is used twice"
                )));
            }
            rows.push((name, map.next_value()?));
        }
        Ok(Table(rows))
    }
}
