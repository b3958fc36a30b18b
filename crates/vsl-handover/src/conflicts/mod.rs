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
mod earlier;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vsl_cstl::Quoted;
use vsl_governor::extension::Table;

use self::cycles::find_cycles;
use self::earlier::Earlier;
pub(crate) use self::earlier::blind_key;
use crate::envelope::Envelope;
use crate::table::{key, mark, padded, parts};

const CLAIM: &str = "claim";

const MAX_DETAILS: usize = 10;

const OBLIGED: &str = "obliged";
const FORBIDDEN: &str = "forbidden";
const SINGLE_VALUED: [&str; 4] = ["born_in", "died_in", "spouse", "capital_of"];

const ERASED: &str = "[erased]";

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
    has_relations: bool,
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

/// A subject or an object of an earlier claim.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Word<'a> {
    Clear(&'a str),
    Twin(&'a str),
}

impl<'a> Word<'a> {
    fn of(clear: Option<&'a str>, spelt: &'a str) -> Self {
        clear.map_or(Self::Twin(spelt), Self::Clear)
    }

    fn text(self) -> &'a str {
        let (Self::Clear(text) | Self::Twin(text)) = self;
        text
    }
}

impl std::fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Clear(word) => Quoted(word).fmt(f),
            Self::Twin(_) => f.write_str(ERASED),
        }
    }
}

impl Conflicts {
    pub(crate) fn forget_words(&mut self) {
        self.details.fill(ERASED.to_owned());
    }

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
            has_relations: !envelope.message.relations.is_empty(),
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
                predicate if SINGLE_VALUED.contains(&predicate) => {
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

    pub(crate) fn compare(&self, table: &Table<'_>, mut found: ConflictSearch) -> ConflictSearch {
        let earlier = Earlier::of(table);
        if self.has_relations && !earlier.is_whole() {
            let why = "it cannot be compared with erased messages without the key that the ledger had then";
            found.add(&["erased"], why);
        }
        self.find_opposed(earlier, &mut found);
        self.find_contradicted(earlier, &mut found);
        for (name, edges) in &self.graphs {
            find_cycles(name, edges, earlier, &mut found);
        }
        found
    }

    fn find_contradicted(&self, earlier: Earlier<'_>, found: &mut ConflictSearch) {
        let last = |key| parts(key).last().unwrap_or_default();
        for (&[predicate, subject], objects) in &self.facts {
            let prefix = earlier.prefix(&[predicate, &earlier.spell(subject)]);
            let own = objects.first().copied().unwrap_or_default();
            let (spelt, clear, source) = match earlier.under(&prefix).next() {
                Some(it) => (last(it.spelt).into(), it.clear.map(last), it.hash),
                None => (earlier.spell(own), Some(own), "this message"),
            };
            let established = Word::of(clear, &spelt);
            for object in objects.iter().filter(|it| earlier.spell(it) != spelt) {
                let identity = [predicate, subject, object, established.text()];
                let [subject, object] = [subject, object].map(Quoted);
                found.conflicts.contradictions += 1;
                found.add(
                    &identity,
                    format_args!("{subject} {predicate} {object}, but {established} in {source}"),
                );
            }
        }
    }

    fn find_opposed(&self, earlier: Earlier<'_>, found: &mut ConflictSearch) {
        let prefix = |side, subject, object| {
            earlier.prefix(&[side, &earlier.spell(subject), &earlier.spell(object)])
        };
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
            if let Some(claim) = earlier.under(&prefix(FORBIDDEN, subject, object)).next() {
                oppose([subject, object], [OBLIGED, FORBIDDEN], claim.hash);
            }
        }
        for (&[subject, object], bound) in &self.prohibitions {
            let prefix = key(&prefix(OBLIGED, subject, object), &[&self.run]);
            // Ignore the bound agent's own obligations, or it could delay a prohibition by obliging
            // itself first.
            let own = key(&prefix, &[&mark(&[bound])]);
            if let Some(claim) = earlier
                .under(&prefix)
                .find(|it| !it.spelt.starts_with(&own))
            {
                oppose([subject, object], [FORBIDDEN, OBLIGED], claim.hash);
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
