//! Compares a message with itself and with those delivered before it.
//!
//! Each claim of each message has a row of its own, so revoking one message leaves the rest:
//!
//! | Key | Value |
//! |---|---|
//! | `claim[forbidden][subject][object][number]` | the hash |
//! | `claim[obliged][subject][object][mark of run][mark of sender][number]` | the hash |
//! | `claim[predicate][subject][number, inverted][object]` | the hash; the latest sorts first |
//! | `claim[graph][from][to][number]` | nothing |

mod cycles;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vsl_cstl::Quoted;

use self::cycles::find_cycles;
use crate::envelope::Envelope;
use crate::table::{Table, key, mark, padded};

pub(crate) const CLAIM: &str = "claim";

const MAX_DETAILS: usize = 10;

const OBLIGED: &str = "obliged";
const FORBIDDEN: &str = "forbidden";

/// Why the council must see a message before it is delivered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conflicts {
    /// How many obligations and prohibitions oppose one that stands.
    pub obligations: usize,
    /// How many single-valued facts it gives a second value.
    pub contradictions: usize,
    /// How many cycles of containment or time it takes part in, or may.
    pub cycles: usize,
    /// The first few, in words.
    pub details: Vec<String>,
}

/// The conflicts found so far.
#[derive(Default)]
pub(crate) struct ConflictSearch {
    pub(crate) conflicts: Conflicts,
    /// Every conflict, in full. None names an earlier message that only agrees with another, so
    /// that repeating a claim does not void the council's votes.
    all: BTreeSet<String>,
}

/// What a message asserts that a later one can conflict with. The order of its lines is not
/// signed, and is not kept.
#[derive(Default)]
pub(crate) struct Assertions<'a> {
    /// The marks of its run and its sender.
    run: String,
    sender: String,
    /// Subjects and objects.
    obligations: BTreeSet<[&'a str; 2]>,
    /// The same, each with the agent that it binds.
    prohibitions: BTreeMap<[&'a str; 2], &'a str>,
    /// The objects for each predicate and subject.
    facts: BTreeMap<[&'a str; 2], BTreeSet<&'a str>>,
    graphs: BTreeMap<&'a str, BTreeSet<(&'a str, &'a str)>>,
}

/// A row that a delivery adds.
pub(crate) struct Row {
    pub(crate) key: String,
    pub(crate) value: String,
    pub(crate) outlives_revocation: bool,
}

impl Conflicts {
    /// Whether there is none.
    pub(crate) fn is_empty(&self) -> bool {
        self.details.is_empty()
    }

    /// CSTL's measure of a stored message, whatever confidence its sender claimed.
    pub(crate) fn sigma(&self) -> f64 {
        if self.is_empty() { 0.75 } else { 0.09 }
    }
}

impl ConflictSearch {
    pub(crate) fn add(&mut self, identity: &[&str], detail: impl std::fmt::Display) {
        self.all.insert(key("", identity));
        if self.conflicts.details.len() < MAX_DETAILS {
            self.conflicts.details.push(detail.to_string());
        }
    }

    /// The conflicts that the council accepts if it approves, one to a line.
    pub(crate) fn question(&self) -> String {
        self.all.iter().flat_map(|it| [it.as_str(), "\n"]).collect()
    }

    pub(crate) fn reason(&self) -> String {
        let details = &self.conflicts.details;
        match self.all.len().saturating_sub(details.len()) {
            0 => details.join("; "),
            more => format!("{}; and {more} more", details.join("; ")),
        }
    }
}

impl<'a> Assertions<'a> {
    pub(crate) fn of(envelope: &'a Envelope) -> Self {
        let mut claims = Self {
            run: mark(&[envelope.run().unwrap_or_default()]),
            sender: mark(&[envelope.sender()]),
            ..Self::default()
        };
        for relation in &envelope.message.relations {
            let (subject, object) = (relation.subject(), relation.object());
            if relation.forbids() {
                let bound = envelope.bound_by(relation);
                claims.prohibitions.insert([subject, object], bound);
            } else if relation.obliges() {
                claims.obligations.insert([subject, object]);
            }
            let (graph, edge) = match relation.operator() {
                _ if relation.modality().is_some() => continue,
                predicate @ ("born_in" | "died_in" | "spouse" | "capital_of") => {
                    let objects = claims.facts.entry([predicate, subject]).or_default();
                    objects.insert(object);
                    continue;
                }
                graph @ ("part_of" | "located_in") => (graph, (subject, object)),
                "BEFORE" => ("time", (subject, object)),
                "AFTER" => ("time", (object, subject)),
                _ => continue,
            };
            claims.graphs.entry(graph).or_default().insert(edge);
        }
        claims
    }

    pub(crate) fn compare(&self, table: &impl Table, mut found: ConflictSearch) -> ConflictSearch {
        let standing = |parts: &[&str]| {
            let (key, hash) = table.rows(&key(CLAIM, parts)).next()?;
            Some((key.strip_suffix(']')?.rsplit('[').next()?, hash))
        };
        self.find_opposed(table, &mut found);
        for (&[predicate, subject], objects) in &self.facts {
            let own = objects.first().map(|object| (*object, "this message"));
            let (established, source) = standing(&[predicate, subject]).or(own).unwrap_or_default();
            for object in objects.iter().filter(|object| **object != established) {
                let identity = [predicate, subject, object, established];
                let [subject, object, established] = [subject, object, established].map(Quoted);
                found.conflicts.contradictions += 1;
                found.add(
                    &identity,
                    format_args!("{subject} {predicate} {object}, but {established} in {source}"),
                );
            }
        }
        for (name, edges) in &self.graphs {
            find_cycles(name, edges, table, &mut found);
        }
        found
    }

    fn find_opposed(&self, table: &impl Table, found: &mut ConflictSearch) {
        let mut oppose = |[subject, object]: [&str; 2], [side, earlier]: [&str; 2], hash: &str| {
            let identity = [side, subject, object];
            let (subject, object) = (Quoted(subject), Quoted(object));
            found.conflicts.obligations += 1;
            found.add(
                &identity,
                format_args!("{subject} is {side} {object}, but {earlier} it in {hash}"),
            );
        };
        for &[subject, object] in &self.obligations {
            let prefix = key(CLAIM, &[FORBIDDEN, subject, object]);
            if let Some((_, hash)) = table.rows(&prefix).next() {
                oppose([subject, object], [OBLIGED, FORBIDDEN], hash);
            }
        }
        for (&[subject, object], bound) in &self.prohibitions {
            let prefix = key(CLAIM, &[OBLIGED, subject, object, &self.run]);
            // Ignore the bound agent's own obligations, or it could delay a prohibition by obliging
            // itself first.
            let own = key(&prefix, &[&mark(&[bound])]);
            if let Some((_, hash)) = table.rows(&prefix).find(|(row, _)| !row.starts_with(&own)) {
                oppose([subject, object], [FORBIDDEN, OBLIGED], hash);
            }
        }
    }

    /// The rows for delivery number `seq`.
    pub(crate) fn rows(&self, seq: u64, hash: &str) -> Vec<Row> {
        let (number, inverted) = (padded(seq), padded(!seq));
        let row = |parts: &[&str], value: &str, outlives_revocation| Row {
            key: key(CLAIM, parts),
            value: value.to_owned(),
            outlives_revocation,
        };
        let mut rows = Vec::new();
        for &[subject, object] in &self.obligations {
            let parts = [OBLIGED, subject, object, &self.run, &self.sender, &number];
            rows.push(row(&parts, hash, false));
        }
        for &[subject, object] in self.prohibitions.keys() {
            rows.push(row(&[FORBIDDEN, subject, object, &number], hash, true));
        }
        for (&[predicate, subject], objects) in &self.facts {
            let fact = |object: &&str| row(&[predicate, subject, &inverted, object], hash, false);
            rows.extend(objects.iter().map(fact));
        }
        for (graph, edges) in &self.graphs {
            let edge = |&(from, to): &(&str, &str)| row(&[graph, from, to, &number], "", false);
            rows.extend(edges.iter().map(edge));
        }
        rows
    }
}
