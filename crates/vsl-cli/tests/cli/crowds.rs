//! Many processes on one ledger.

use std::collections::HashSet;
use std::io::Write as _;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::limits::{capped, spend};
use crate::originals::check_independently;
use crate::support::{Site, call, lines, lookup, refund, text};

#[test]
fn eight_processes_killed_at_random_lose_no_acknowledged_decision() {
    let site = &Site::support();
    let acknowledged: Vec<Value> = thread::scope(|scope| {
        let lanes: Vec<_> = (0..8)
            .map(|seed| scope.spawn(move || lives(site, fastrand::Rng::with_seed(seed))))
            .collect();
        lanes
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    // The next writer mends whatever the last kill left.
    assert_eq!(site.ask(&lookup()), "allow");
    site.sh("vsl audit").exits(0);
    check_independently(site);

    let recorded = site.sh("vsl log --json").exits(0).json_lines();
    let pair = |it: &Value| (it["decision_id"].clone(), it["verdict"].clone());
    let recorded: HashSet<_> = recorded.iter().map(pair).collect();
    assert!(acknowledged.len() >= 8 * 4);
    for answer in &acknowledged {
        assert!(recorded.contains(&pair(answer)), "{answer} was lost");
    }
}

/// Starts processes in turn, keeps each busy, and kills it after some answers.
fn lives(site: &Site, mut random: fastrand::Rng) -> Vec<Value> {
    let mut heard = Vec::new();
    for _ in 0..4 {
        let mut vsl = site.start("vsl decide");
        let burst = [lookup(), refund(5000), refund(1), call("other", json!({}))];
        let burst = lines(&burst[..random.usize(1..=4)]);
        let mut stdin = vsl.child.stdin.take().unwrap();
        for _ in 0..random.usize(1..12) {
            stdin.write_all(burst.as_bytes()).unwrap();
            heard.push(vsl.next());
        }
        stdin.write_all(burst.repeat(10).as_bytes()).unwrap();
        thread::sleep(Duration::from_micros(random.u64(..20_000)));
        vsl.child.kill().unwrap();
        // A line that the kill cut short was not heard.
        heard.extend(vsl.lines.iter().filter_map(|line| line.parse().ok()));
    }
    heard
}

#[test]
fn sixteen_processes_spend_one_budget_exactly() {
    for (max, calls_each, fits) in [("1.00", 1, 10), ("10.00", 12, 100)] {
        let site = capped(&format!("max = {max}"));
        let mut racers: Vec<_> = (0..16).map(|_| site.start("vsl decide")).collect();
        let mut verdicts = Vec::new();
        for _ in 0..calls_each {
            for racer in &mut racers {
                racer.send(lines(&[spend(0.10)]));
            }
            verdicts.extend(
                racers
                    .iter()
                    .map(|it| text(&it.next(), "verdict").to_owned()),
            );
        }
        let count = |verdict| verdicts.iter().filter(|it| *it == verdict).count();
        assert_eq!(
            (count("allow"), count("deny")),
            (fits, 16 * calls_each - fits)
        );
        assert_eq!(site.used(), max.trim_end_matches(".00"));
        let log = site.sh("vsl log").exits(0).stdout;
        assert_eq!(log.matches("activated").count(), 1);
        site.sh("vsl audit").exits(0);
    }
}
