//! Whatever is done to a signed ledger is caught, unless it could have happened honestly.

mod changes;
mod oracle;

use std::collections::BTreeMap;
use std::env;

use fastrand::Rng;
use serde_json::{Value, json};

use self::oracle::Oracle;
use crate::forge::rehash;
use crate::signing::{DANA, ELI, EVIDENCE};
use crate::support::{Site, outcome, text};

/// `VSL_TAMPER_CASES` asks for more.
const CASES: u64 = 80;
const CHECKS: [&str; 3] = ["verify --checkpoint note --key dana.pub", "audit", "replay"];

#[test]
fn every_change_is_caught_or_is_an_honest_extension() {
    let (site, covered) = history();
    let honest = site.entries();
    let oracle = Oracle::new(&honest, covered);
    assert_eq!(
        (catcher(&site, &honest), oracle.judge(&honest)),
        (None, Ok(()))
    );
    let cases = env::var("VSL_TAMPER_CASES").map_or(CASES, |it| it.parse().unwrap());
    let (mut results, mut missed) = (BTreeMap::<_, u64>::new(), Vec::new());
    for seed in 0..cases {
        let (mut entries, mut rng) = (honest.clone(), Rng::with_seed(seed));
        let changes: Vec<_> = (0..rng.usize(1..=2))
            .map(|_| changes::make(&mut entries, covered, &mut rng))
            .collect();
        rehash(&mut entries);
        let (caught_by, honesty) = (catcher(&site, &entries), oracle.judge(&entries));
        if let (None, Err(why)) = (caught_by, &honesty) {
            missed.push(format!("seed {seed}, {changes:?}: {why}"));
        }
        *results.entry((caught_by, honesty.is_ok())).or_default() += 1;
    }
    eprintln!("{results:?}");
    assert!(missed.is_empty(), "\n{}", missed.join("\n"));
    // Each check has caught something dishonest that those before it passed.
    assert!(
        CHECKS
            .iter()
            .all(|check| results.contains_key(&(Some(*check), false)))
    );
    assert!(results.contains_key(&(None, true)));
}

/// The first check that says no.
fn catcher(site: &Site, entries: &[Value]) -> Option<&'static str> {
    site.write_entries("changed", entries);
    CHECKS.into_iter().find(|check| {
        let ran = site.sh(&format!("exec vsl {check} changed"));
        assert!(!ran.stdout.contains("chain is broken"), "{ran:?}");
        assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
        ran.code == Some(1)
    })
}

/// A ledger whose later part, like its earlier, has signed acts; and how much the checkpoint covers.
fn history() -> (Site, usize) {
    let site = Site::with_policy(oracle::POLICY);
    site.enrol(2);
    let pay = |agent, amount: u32| {
        site.decide(&json!({ "agent": agent, "tool": "pay", "args": { "amount": amount } }))
    };
    let by_both = |act: &str| [DANA, ELI].map(|person| site.vsl(&format!("{act} {person}")));
    let approved = |agent, amount| {
        by_both(&format!(
            "approve {}",
            text(&pay(agent, amount), "approval_id")
        ));
        site.decide(&outcome(&pay(agent, amount), true, 1));
    };
    approved("ann", 80);
    pay("bob", 500);
    site.vsl("checkpoint --key dana > note");
    let covered = site.entries().len();

    pay("ann", 40);
    pay("ann", 45);
    pay("bob", 0);
    pay("bob", 10);
    by_both(&format!("re-enable bob {EVIDENCE}"));
    site.edit("vsl.toml", "max = 150", "max = 200");
    by_both("activate");
    approved("bob", 90);
    for (agent, amount) in [
        ("ann", 45),
        ("ann", 50),
        ("bob", 70),
        ("bob", 500),
        ("bob", 30),
    ] {
        pay(agent, amount);
    }
    (site, covered)
}
