//! The state on disk is only a cache.

use std::fs;
use std::os::unix::fs::FileExt as _;

use serde_json::json;

use super::{RULES, STATE, act, crowded, pay};
use crate::support::{LEDGER, Site, ruling};

fn contains(site: &Site, text: &str) -> bool {
    let has =
        |name: &String| String::from_utf8_lossy(&fs::read(site.path(name)).unwrap()).contains(text);
    site.files().iter().any(has)
}

#[test]
fn no_damage_to_the_state_changes_a_verdict() {
    let site = crowded(300);
    let sound = fs::read(site.path(STATE)).unwrap();
    let mut probes: Vec<_> = (0..300).step_by(20).map(pay).collect();
    probes.push(act("tainted", "mail", json!({})));
    let mut due = vec!["deny once"; probes.len() - 1];
    due.push("escalate mail");
    // Another customer's name, in a row that is otherwise whole.
    let mut renamed = sound.clone();
    let at = renamed
        .windows(12)
        .position(|it| it == b"customer-20@")
        .unwrap();
    renamed[at + 9] = b'3';
    let zeroed = |part: usize| {
        let (mut bytes, at) = (sound.clone(), sound.len() * part / 5);
        bytes[at..at + 4096].fill(0);
        bytes
    };
    let cut = sound[..sound.len() / 2].to_vec();
    let damaged = [Vec::new(), b"noise".repeat(4000), cut, renamed]
        .into_iter()
        .chain((0..5).map(zeroed));
    for (index, bytes) in damaged.enumerate() {
        site.write(STATE, bytes);
        assert_eq!(
            site.sh("vsl status --all --json").json()["totals"]
                .as_array()
                .unwrap()
                .len(),
            300
        );
        assert_eq!(site.decide_all(&probes).rulings(), due, "{index}");
    }
    fs::remove_file(site.path(STATE)).unwrap();
    assert_eq!(site.decide_all(&probes).rulings(), due);
    site.sh("vsl replay").exits(0);
}

#[test]
fn a_running_process_outlives_damage_and_the_saves_of_others() {
    let site = crowded(300);
    let mut running = site.start("vsl decide");
    assert_eq!(ruling(&running.ask(&pay(0))), "deny once");
    site.decide_all(&(300..600).map(pay).collect::<Vec<_>>())
        .exits(0);
    for number in [77, 450, 299] {
        assert_eq!(ruling(&running.ask(&pay(number))), "deny once");
    }
    let state = fs::File::options()
        .write(true)
        .open(site.path(STATE))
        .unwrap();
    let length = usize::try_from(state.metadata().unwrap().len()).unwrap();
    state.write_all_at(&vec![7; length - 8192], 8192).unwrap();
    for number in (0..600).step_by(25) {
        assert_eq!(ruling(&running.ask(&pay(number))), "deny once");
    }
    assert_eq!(ruling(&running.ask(&pay(600))), "allow");
}

#[test]
fn a_state_that_is_ahead_of_the_ledger_is_refused_and_kept() {
    let site = crowded(100);
    let (ledger, state) = (site.read(LEDGER), fs::read(site.path(STATE)).unwrap());
    let first: String = ledger.split_inclusive('\n').take(50).collect();
    site.write(LEDGER, &first);
    fs::remove_file(site.path("vsl-ledger.jsonl.tip")).unwrap();
    for _ in 0..2 {
        let ran = site.decide_all(&[pay(99)]);
        assert!(
            ran.code != Some(0) && !ran.stdout.contains("\"allow\""),
            "{ran:?}"
        );
    }
    site.sh("vsl status").exits(2);
    site.sh("vsl verify").exits(1);
    assert_eq!(site.read(LEDGER), first);
    assert_eq!(fs::read(site.path(STATE)).unwrap(), state);
}

#[test]
fn a_ledger_whose_start_is_gone_does_not_pass_for_archived() {
    let site = crowded(100);
    let mut running = site.start("vsl decide");
    assert_eq!(ruling(&running.ask(&pay(100))), "allow");
    let rest: String = site.read(LEDGER).split_inclusive('\n').skip(50).collect();
    site.write(LEDGER, &rest);
    site.write("vsl-ledger.jsonl.seal-50", "");
    assert!(ruling(&running.ask(&pay(101))).starts_with("deny vsl:"));
    assert!(site.ask(&pay(101)).starts_with("deny vsl:"));
    site.sh("vsl status").exits(2);
    assert_eq!(site.read(LEDGER), rest);
}

#[test]
fn a_restore_that_left_the_state_is_refused_even_while_that_is_busy() {
    let site = crowded(100);
    site.sh("mkdir old; cp vsl-ledger.jsonl *.tip *.values old");
    site.decide_all(&(100..200).map(pay).collect::<Vec<_>>());
    site.sh("cp old/* .").exits(0);
    site.sh("vsl log -n 1").exits(2);
    site.write(
        "hold.py",
        "import sqlite3, sys\n\
         state = sqlite3.connect(sys.argv[1])\n\
         state.execute('BEGIN EXCLUSIVE')\n\
         print('{}', flush=True)\n\
         sys.stdin.read()",
    );
    let holder = site.start(&format!("python3 hold.py {STATE}"));
    holder.next();
    assert!(site.ask(&pay(150)).starts_with("deny vsl:"));
    assert_eq!(site.read(LEDGER), site.read("old/vsl-ledger.jsonl"));
}

#[test]
fn damage_to_the_entry_that_the_state_names_is_no_cut() {
    let site = crowded(100);
    let sound = fs::read(site.path(STATE)).unwrap();
    let named = br#"{"sequence":101,"#;
    let places = (0..sound.len()).filter(|at| sound[*at..].starts_with(named));
    assert_eq!(places.clone().count(), 2);
    for at in places {
        let mut bytes = sound.clone();
        bytes[at + 12] = b'5';
        site.write(STATE, bytes);
        site.sh("vsl verify").exits(0);
        site.sh("rm vsl-ledger.jsonl.tip").exits(0);
        assert_eq!(site.ask(&pay(1)), "deny once");
    }
}

#[test]
fn the_state_and_a_seal_are_shared_no_wider_than_the_values() {
    let site = crowded(100);
    site.sh("chmod 640 vsl-ledger.jsonl; rm *.state").exits(0);
    site.sh("vsl archive --before 0s --to archive --by dana")
        .exits(0);
    site.decide_all(&(100..200).map(pay).collect::<Vec<_>>());
    let modes = site.sh("stat -c %a *.state *.seal-* *.values").exits(0);
    assert_eq!(modes.stdout, "600\n600\n600\n");
}

#[test]
fn values_that_are_restored_reach_the_state() {
    let site = crowded(100);
    site.sh("mv vsl-ledger.jsonl.values away; rm *.state")
        .exits(0);
    assert!(site.ask(&pay(100)).starts_with("deny"));
    assert!(site.path(STATE).exists());
    site.sh("tail -n +2 vsl-ledger.jsonl.values >> away; mv away vsl-ledger.jsonl.values");
    site.sh("vsl expire").exits(0);
    assert_eq!(
        site.decide_all(&[pay(1), pay(101)]).rulings(),
        ["deny once", "allow"]
    );
}

#[test]
fn an_erasure_reaches_any_stale_block_of_the_state() {
    let site = crowded(200);
    let old = fs::read(site.path(STATE)).unwrap();
    site.decide_all(&(200..300).map(pay).collect::<Vec<_>>());
    // This frees some blocks.
    site.sh("vsl erase --containing customer-1 --reason asked --by dana")
        .exits(0);
    let (new, name) = (fs::read(site.path(STATE)).unwrap(), "customer-77@");
    let holds = |block: &&[u8]| String::from_utf8_lossy(block).contains(name);
    let block = old.chunks(4096).find(holds).unwrap();
    let copy = Site::with_rules(RULES);
    let ledger = format!("{}*", site.path(LEDGER).display());
    // In every third place, and past the end.
    for at in (0..=new.len()).rev().step_by(3 * 4096) {
        copy.sh(&format!("rm -f {LEDGER}*; cp {ledger} .")).exits(0);
        let state = fs::File::options().write(true).open(copy.path(STATE));
        state.unwrap().write_all_at(block, at as u64).unwrap();
        copy.sh(&format!(
            "vsl erase --containing {name} --reason asked --by dana"
        ))
        .exits(0);
        assert!(!contains(&copy, name), "{at}");
    }
}

#[test]
fn an_erasure_reaches_a_page_that_the_state_no_longer_uses() {
    let site = crowded(200);
    let mut running = site.start("vsl decide");
    assert_eq!(ruling(&running.ask(&pay(0))), "deny once");
    site.write(
        "stray.py",
        "import sqlite3, sys\n\
         with sqlite3.connect(sys.argv[1]) as state:\n \
         state.execute('INSERT INTO pages SELECT number + 9000, bytes FROM pages')",
    );
    site.sh(&format!("python3 stray.py {STATE}")).exits(0);
    site.sh("vsl erase --containing customer-17@ --reason asked --by dana")
        .exits(0);
    assert!(!contains(&site, "customer-17@"));
    assert_eq!(ruling(&running.ask(&pay(17))), "deny once");
}

#[test]
fn an_erasure_reaches_the_state_and_loosens_nothing() {
    let site = crowded(200);
    assert!(String::from_utf8_lossy(&fs::read(site.path(STATE)).unwrap()).contains("customer-17@"));
    site.sh("vsl erase --containing customer-17@example.com --reason asked --by dana")
        .exits(0);
    assert!(!contains(&site, "customer-17@"));
    assert!(String::from_utf8_lossy(&fs::read(site.path(STATE)).unwrap()).contains("customer-18@"));
    assert_eq!(site.ask(&pay(17)), "deny once");
}

#[test]
fn a_state_that_cannot_be_saved_is_said_once_and_changes_no_verdict() {
    let site = Site::with_rules(RULES);
    fs::create_dir(site.path(STATE)).unwrap();
    let mut actions: Vec<_> = (0..300).map(pay).collect();
    actions.push(pay(0));
    let ran = site.decide_all(&actions);
    assert_eq!(ran.rulings()[299..], ["allow", "deny once"]);
    assert_eq!(ran.stderr.matches(STATE).count(), 1, "{}", ran.stderr);
}
