//! What must hold after any interruption.

use serde_json::Value;
use vsl_governor::Verdict;
use vsl_governor::history::{Event, Happening};
use vsl_ledger::Entry;

use super::scene::{ERASE, MARKER, OLD, Scene, about, files_of, history, site_with};
use crate::support::{LEDGER, Site, ruling, text, with};

/// What the interrupted command had told its caller.
#[derive(Debug, Default)]
pub(super) struct Told {
    answers: Vec<Value>,
    has_succeeded: bool,
}

impl Told {
    pub(super) fn of(stdout: &str, has_succeeded: bool) -> Self {
        let answers = stdout.lines().filter(|line| line.starts_with('{'));
        Self {
            answers: answers.map(|line| line.parse().unwrap()).collect(),
            has_succeeded,
        }
    }

    /// Without the ids and reasons.
    pub(super) fn outline(&self) -> (Vec<String>, bool) {
        let rulings = self.answers.iter().map(ruling).collect();
        (rulings, self.has_succeeded)
    }
}

impl Scene {
    /// Returns how many entries were left without their values, though nobody erased them.
    pub(super) fn check(&self, site: &Site, told: &Told) -> usize {
        assert_eq!(site.ask(&about("buy", "Di")), "allow");
        let entries = history(site);
        let status = site.vsl("status --all --json").json();
        assert_eq!(status["values"]["unfinished"], 0);
        assert_eq!(status["values"]["missing"], 0);
        let repaired = self.check_nothing_lost(&entries, told);
        check_totals(&status, &entries);

        let (is_erased, is_archived) =
            (self.has(&entries, "erasure"), self.has(&entries, "archive"));
        assert_eq!(holding_marker(site, LEDGER).is_empty(), is_erased);
        assert_eq!(start_of_live(site), status["values"]["archived"]);
        if told.has_succeeded && self.command.starts_with("erase") {
            assert!(is_erased);
            assert_eq!(holding_marker(site, ""), [""; 0]);
        }
        if told.has_succeeded && self.command.starts_with("archive") {
            assert!(is_archived);
        }
        check_record(site);
        check_restrictions(site, told);
        self.check_going_on(site);
        repaired
    }

    fn check_nothing_lost(&self, entries: &[Entry], told: &Told) -> usize {
        let is_erased = self.has(entries, "erasure");
        let is_marked = |it: &&Entry| it.values().said.iter().any(|it| it.contains(MARKER));
        let marked = self.entries.iter().filter(is_marked);
        let marked = marked.map(Entry::decision_id).collect::<Vec<_>>();
        for (index, before) in self.entries.iter().enumerate() {
            assert_eq!(entries[index].checkpoint(), before.checkpoint());
            if !is_erased || !marked.contains(&before.decision_id()) {
                assert_eq!(entries[index].values(), before.values());
            }
        }
        for answer in &told.answers {
            let Some(id) = answer["decision_id"].as_str() else {
                assert_eq!(answer["verdict"], "deny");
                continue;
            };
            let mut found = (entries.iter()).filter(|it| it.decision_id().as_deref() == Some(id));
            let entry = found.next().unwrap();
            assert_eq!(ruling_of(entry).unwrap().0.as_str(), answer["verdict"]);
            assert!(!entry.opened().lacks_any(), "{entry:?}");
        }
        let new = &entries[self.entries.len()..];
        let bare = new.iter().filter(|it| it.opened().lacks_any()).count();
        let is_named = new.iter().any(|it| it.json().contains("without_values"));
        assert_eq!(bare > 0, is_named);
        bare
    }

    /// The command succeeds when it is run again, and whatever it left behind can be erased.
    fn check_going_on(&self, site: &Site) {
        if self.command.starts_with("archive") {
            erase_everywhere(&site_with(&files_of(site)));
        }
        let again = site.sh(&format!("vsl {}", self.command));
        // One of the actions to decide is denied.
        again.exits(self.command.starts_with("decide").into());
        if self.command.starts_with("archive") {
            assert!(self.has(&history(site), "archive"));
        }
        if !self.command.starts_with("erase") {
            erase_everywhere(site);
        }
        assert_eq!(holding_marker(site, ""), [""; 0]);
        check_restrictions(site, &Told::default());
        site.vsl(&format!("audit {}", archive_option(site)));
    }

    /// Whether a record of this kind was added.
    fn has(&self, entries: &[Entry], kind: &str) -> bool {
        let mut records = entries[self.entries.len()..]
            .iter()
            .filter_map(Entry::record);
        records.any(|it| it.body_of(kind).is_some())
    }
}

/// Every allow on record is charged, with or without its values.
pub(super) fn check_totals(status: &Value, entries: &[Entry]) {
    let is_bought = |it: &(Verdict, String)| it.0 == Verdict::Allow && it.1 == "buy";
    let bought = entries.iter().filter_map(ruling_of).filter(is_bought);
    let totals = status["totals"].as_array().unwrap().iter();
    let used = totals.map(|it| text(it, "used").parse::<usize>().unwrap());
    assert_eq!(used.sum::<usize>(), bought.count());
}

pub(super) fn check_record(site: &Site) {
    let mut options = vec![String::new(), archive_option(site)];
    options.dedup();
    for option in options {
        for command in ["verify", "audit", "replay"] {
            site.vsl(&format!("{command} {option}"));
        }
    }
}

fn check_restrictions(site: &Site, told: &Told) {
    let mut probes = vec![about("buy", MARKER), about("mail", MARKER)];
    let mut expected = vec!["deny each", "deny tainted"];
    // The third action of a decision's scene taints another run.
    if (told.answers.get(2)).is_some_and(|it| it["verdict"] == "allow") {
        probes.push(with(about("mail", "Ada"), "run", "r2"));
        expected.push("deny tainted");
    }
    probes.push(about("mail", "Al"));
    expected.push("allow");
    assert_eq!(site.decide_all(&probes).rulings(), expected);
}

pub(super) fn erase_everywhere(site: &Site) {
    site.vsl(&format!("{ERASE} {}", archive_option(site)));
    assert_eq!(holding_marker(site, ""), [""; 0]);
}

fn archive_option(site: &Site) -> String {
    let option = site.path(OLD).exists().then(|| format!("--archive {OLD}"));
    option.unwrap_or_default()
}

/// The files that hold the marker, of those whose paths have this `start`. The input is not ours.
fn holding_marker(site: &Site, start: &str) -> Vec<String> {
    let mut files = files_of(site);
    files.retain(|name, bytes| {
        name.starts_with(start) && name != "in" && String::from_utf8_lossy(bytes).contains(MARKER)
    });
    files.into_keys().collect()
}

fn start_of_live(site: &Site) -> u64 {
    let first: Result<Entry, _> = site.read(LEDGER).lines().next().unwrap().parse();
    first.unwrap().sequence()
}

/// A decision's verdict and tool.
fn ruling_of(entry: &Entry) -> Option<(Verdict, String)> {
    match Event::of(entry)?.what {
        Happening::Decision(decided) => Some((decided.verdict, decided.tool)),
        _ => None,
    }
}
