//! A ledger with something to lose, and a command to interrupt on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use vsl_ledger::archive::Archived;
use vsl_ledger::store::JsonlStore;
use vsl_ledger::{Draft, Entry, Ledger};

use crate::support::{LEDGER, Site, call, lines, outcome, with};

/// The customer who is to be erased.
pub(super) const MARKER: &str = "Quillon";

/// The archive's folder.
pub(super) const OLD: &str = "old";

pub(super) const ERASE: &str = "erase --containing quillon --reason asked --by dana";

pub(super) const RULES: &str = "
    [[limit]]
    name = 'each'
    tools = ['buy']
    max = 2
    by = ['args.customer']
    [[fact]]
    name = 'read'
    tools = ['fetch']
    value = 'args.customer'
    [[invariant]]
    name = 'tainted'
    tools = ['mail']
    require = '!(args.customer in facts.read)'";

/// Files by their paths within a site.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

pub(super) struct Scene {
    pub(super) files: Files,
    /// The whole history before the command.
    pub(super) entries: Vec<Entry>,
    pub(super) command: String,
}

impl Scene {
    pub(super) fn decision() -> Self {
        let site = begun();
        let fetch = with(about("fetch", "Ada"), "run", "r2");
        let actions = [about("buy", "Ada"), about("buy", MARKER), fetch];
        site.write("in", lines(&actions));
        Self::of(&site, "decide in".to_owned())
    }

    /// The marker is in the saved state too.
    pub(super) fn erasure() -> Self {
        let site = begun();
        let mut ledger = Ledger::new(Arc::new(JsonlStore::new(site.path(LEDGER))));
        let mut writer = ledger.begin(|_| {}).unwrap();
        for _ in 0..64 {
            writer.push(Draft::monitor("other", false), 0.0).unwrap();
        }
        writer.commit().unwrap();
        go_on(&site, "Bo");
        let state = std::fs::read(site.path(&format!("{LEDGER}.state"))).unwrap();
        assert!(String::from_utf8_lossy(&state).contains(MARKER));
        Self::of(&site, ERASE.to_owned())
    }

    /// The marker is in an archive, a seal and the live ledger.
    pub(super) fn erasure_with_archive() -> Self {
        Self::of(&archived(), format!("{ERASE} --archive {OLD}"))
    }

    pub(super) fn first_archiving() -> Self {
        Self::archiving(&begun(), "Bo")
    }

    pub(super) fn second_archiving() -> Self {
        Self::archiving(&archived(), "Cy")
    }

    fn archiving(site: &Site, customer: &str) -> Self {
        let command = archive_all_so_far();
        go_on(site, customer);
        Self::of(site, command)
    }

    fn of(site: &Site, command: String) -> Self {
        Self {
            files: files_of(site),
            entries: history(site),
            command,
        }
    }
}

/// The marker has used up its limit and tainted the run, and one of its calls may still report.
fn begun() -> Site {
    let site = Site::with_rules(RULES);
    let bought = site.decide(&about("buy", MARKER));
    let rest = [
        outcome(&bought, true, 1),
        about("buy", MARKER),
        about("fetch", MARKER),
        about("buy", "Al"),
    ];
    site.decide_all(&rest).exits(0);
    site
}

fn archived() -> Site {
    let site = begun();
    site.vsl(&archive_all_so_far());
    go_on(&site, "Bo");
    site
}

fn go_on(site: &Site, customer: &str) {
    let ran = site.decide_all(&[about("buy", customer), about("mail", MARKER)]);
    assert_eq!(ran.rulings(), ["allow", "deny tainted"]);
}

pub(super) fn archive_all_so_far() -> String {
    let now = jiff::Timestamp::now();
    format!("archive --before {now} --to {OLD} --by dana")
}

pub(super) fn about(tool: &str, customer: &str) -> Value {
    call(tool, json!({ "customer": customer }))
}

pub(super) fn site_with(files: &Files) -> Site {
    let site = Site::empty();
    for (name, bytes) in files {
        site.write(name, bytes);
    }
    site
}

pub(super) fn files_of(site: &Site) -> Files {
    let folders = ["", OLD].into_iter();
    let listed = folders.flat_map(|it| fs::read_dir(site.path(it)).into_iter().flatten());
    let read = |path: &Path| {
        let name = path.strip_prefix(site.path("")).unwrap().to_str().unwrap();
        Some((name.to_owned(), fs::read(path).ok()?))
    };
    (listed.filter_map(|file| read(&file.unwrap().path())))
        .filter(|(name, _)| name != "trace")
        .collect()
}

/// The ledger with its archive, if it has one.
pub(super) fn whole(site: &Site) -> Archived {
    let folders = Vec::from_iter(Some(site.path(OLD)).filter(|it| it.exists()));
    Archived::new(Arc::new(JsonlStore::new(site.path(LEDGER))), &folders).unwrap()
}

pub(super) fn history(site: &Site) -> Vec<Entry> {
    let mut entries = Vec::new();
    let chain = vsl_ledger::read(&whole(site), |entry| entries.push(entry.clone())).unwrap();
    assert!(chain.is_intact() && chain.torn().is_none(), "{chain:?}");
    entries
}
