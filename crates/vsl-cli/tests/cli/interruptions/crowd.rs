//! Writers that go on while another process erases and archives.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use serde_json::Value;

use super::after::{check_record, check_totals, erase_everywhere};
use super::scene::{ERASE, MARKER, OLD, Scene, about, archive_all_so_far, history, site_with};
use crate::support::{Site, outcome, ruling, text};

const ROUNDS: usize = 4;

#[test]
fn writers_lose_nothing_and_are_never_wrongly_denied() {
    let site = &site_with(&Scene::decision().files);
    let bought: Vec<_> = thread::scope(|scope| {
        let upkeep = Arc::new(scope.spawn(|| erase_and_archive(site)));
        let writers = ["stays", "stays too", "restarts"].map(|name| {
            let upkeep = upkeep.clone();
            scope.spawn(move || write(site, name, || upkeep.is_finished()))
        });
        let bought = writers.into_iter().flat_map(|it| it.join().unwrap());
        bought.collect()
    });

    erase_everywhere(site);
    let entries = history(site);
    let whole = entries.iter().filter(|it| it.opened().json.said.is_some());
    let whole = whole
        .filter_map(vsl_ledger::Entry::decision_id)
        .collect::<BTreeSet<_>>();
    for id in &bought {
        assert!(whole.contains(id.as_str()), "{id} is lost");
    }
    let status = site.vsl("status --all --json").json();
    assert_eq!(status["values"]["missing"], 0);
    assert_ne!(status["values"]["archived"], 0);
    check_totals(&status, &entries);
    check_record(site);
}

fn erase_and_archive(site: &Site) {
    for _ in 0..ROUNDS {
        let erasures = [ERASE.to_owned(), format!("{ERASE} --archive {OLD}")];
        for command in [archive_all_so_far()].into_iter().chain(erasures) {
            let ran = site.sh(&format!("vsl {command}"));
            // On a slow machine a writer may take up a job, and overtake the next order.
            assert!(
                ran.code == Some(0) || ran.stderr.contains("try again"),
                "{ran:?}"
            );
        }
    }
}

/// Returns the ids of its allows. Each reports a round late, so that some are archived by then.
fn write(site: &Site, name: &str, is_over: impl Fn() -> bool) -> Vec<String> {
    let mut running = name.starts_with("stays").then(|| site.start("vsl decide"));
    let mut ask = |request: &Value| match &mut running {
        Some(running) => running.ask(request),
        None => site.decide(request),
    };
    let (mut ids, mut open) = (Vec::new(), None);
    while ids.is_empty() || !is_over() {
        let bought = ask(&about("buy", &format!("{name} {}", ids.len())));
        assert_eq!(ruling(&bought), "allow", "{bought}");
        ids.push(text(&bought, "decision_id").to_owned());
        assert_eq!(ruling(&ask(&about("buy", MARKER))), "deny each");
        assert_eq!(ruling(&ask(&about("mail", MARKER))), "deny tainted");
        if let Some(earlier) = open.replace(bought) {
            let answer = ask(&outcome(&earlier, true, 1));
            assert_eq!(answer["recorded"], earlier["decision_id"], "{answer}");
        }
    }
    ids
}
