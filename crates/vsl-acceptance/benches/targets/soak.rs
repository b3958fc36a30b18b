//! A year of a support desk's traffic, on a clock that the benchmark moves.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use serde_json::json;
use vsl_governor::orders::ArchiveOrder;
use vsl_governor::policy::Policy;
use vsl_governor::{Action, Decider as _, Governor, Operator as _, Outcome, Request, Response};
use vsl_ledger::store::JsonlStore;
use vsl_policy::PolicyFile;
use vsl_store_sqlite::SqlitePages;

use crate::measure::{at_least, at_most, timed};
use crate::workload::Bench;

/// Makes this program do one chore, in a process of its own, as an operator's would be.
pub(crate) const CHORE: &str = "--chore-of-the-soak";
/// Each is done once in so many days.
const CHORES: [(&str, u64); 2] = [("expire", 12), ("archive", 36)];

const DAY: u64 = 86_400;
const DAYS: u64 = 360;
const START: u64 = 1_800_000_000;
/// Conversations that go on side by side, and that share their flushes.
const AT_ONCE: u64 = 100;
const CALLS: u64 = 5;
const DECISIONS: u64 = 10_000_000;

/// Besides the example's own rules.
const PER_CUSTOMER: &str = r#"
[[limit]]
name = "per-customer"
tools = ["send_email"]
max = 20
window = "7d"
by = ["args.to"]
"#;

pub(crate) fn year(bench: &Bench) {
    let decisions = std::env::var("VSL_SOAK").map_or(DECISIONS, |it| it.parse().unwrap());
    let example = include_str!("../../../../docs/examples/support.toml");
    let rules = example.split("[[test]]").next().unwrap();
    let text =
        rules.replacen("[specification]", "[specification]\nkeep = \"14d\"", 1) + PER_CUSTOMER;
    let (folder, clock) = (bench.folder(), Arc::new(AtomicU64::new(START)));
    fs::write(folder.join("soak.toml"), text).unwrap();
    let governor = open(&folder.join("soak"), &clock);

    let rounds = decisions / (AT_ONCE * CALLS);
    let (mut tenths, mut began, mut today, mut stopped) = (Vec::new(), cpu_time(), 0, 0);
    for round in 0..rounds {
        let elapsed = round * DAYS * DAY / rounds;
        clock.store(START + elapsed, Ordering::SeqCst);
        stopped += converse(&governor, round);
        let is_new_day = std::mem::replace(&mut today, elapsed / DAY) < today;
        for (chore, period) in CHORES {
            if is_new_day && today % period == period - 1 {
                print!("  day {today}: to {chore} took ");
                stopped += beside_chore(&governor, chore, &folder.join("soak"), START + elapsed);
            }
        }
        if (round + 1) % (rounds / 10) == 0 {
            let spent = cpu_time().saturating_sub(began);
            let (rate, memory) = (
                (decisions / 10) as f64 / spent.as_secs_f64(),
                memory_mib("VmRSS:"),
            );
            println!(
                "  day {today}: {rate:.0} decisions and their outcomes a CPU second, in {memory:.0} MiB; the peak is {:.0}",
                memory_mib("VmHWM:")
            );
            tenths.push((rate, memory));
            began = cpu_time();
        }
    }
    let (first, last) = (tenths[0], tenths[9]);
    at_least(
        "the last tenth's rate, to the first's",
        last.0 / first.0,
        1.0,
    );
    at_most(
        "the memory at the end, to that after the first tenth",
        last.1 / first.1,
        1.0,
    );
    at_most("actions that were stopped", stopped as f64, 0.0);
}

/// Has another process do a chore, and decides meanwhile. Returns how many calls were stopped.
fn beside_chore(governor: &Governor, chore: &str, ledger: &Path, now: u64) -> usize {
    let (mut command, start) = (
        Command::new(std::env::current_exe().unwrap()),
        Instant::now(),
    );
    command
        .arg(CHORE)
        .arg(chore)
        .arg(ledger)
        .arg(now.to_string());
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut longest, mut stopped) = (Duration::ZERO, 0);
    while child.try_wait().unwrap().is_none() {
        let action = Action::new("support", "lookup_order").in_run(format!("{:?}", Instant::now()));
        longest = longest.max(timed(|| {
            let answers = governor.submit_blocking(vec![action.into()]);
            stopped +=
                usize::from(!matches!(&answers[0], Response::Decided(it) if it.is_allowed()));
        }));
        thread::sleep(Duration::from_millis(100));
    }
    let (time, done) = (start.elapsed(), child.wait_with_output().unwrap());
    assert!(done.status.success());
    let memory = String::from_utf8(done.stdout).unwrap();
    println!("{time:.1?} and {memory} MiB; a decision waited {longest:.1?} at most");
    stopped
}

/// Given a chore, a ledger and the time, expires or archives what is past `keep`. It throws an archive away,
/// and prints its peak memory.
pub(crate) fn chore(words: &[String]) {
    let (ledger, now) = (Path::new(&words[2]), words[3].parse().unwrap());
    let governor = open(ledger, &Arc::new(AtomicU64::new(now)));
    if words[1] == "expire" {
        assert!(governor.expire(&[]).unwrap().suspended.is_none());
    } else {
        let (before, folder) = (at(now - 15 * DAY).into(), ledger.with_extension("archive"));
        let done = governor.carry_out(ArchiveOrder::new(before, &folder).into(), "bench".into());
        assert!(done.unwrap().tally().is_done());
        fs::remove_dir_all(folder).unwrap();
    }
    print!("{:.0}", memory_mib("VmHWM:"));
}

fn open(ledger: &Path, clock: &Arc<AtomicU64>) -> Governor {
    let policy: Policy = PolicyFile::load(ledger.with_extension("toml"))
        .unwrap()
        .policy()
        .clone();
    let (store, clock) = (
        JsonlStore::new(ledger).with_pages(SqlitePages::new),
        Arc::clone(clock),
    );
    let builder = Governor::builder(store).policy(policy).create();
    builder
        .clock(move || at(clock.load(Ordering::SeqCst)))
        .open()
        .unwrap()
}

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

/// Each conversation is a run. One in ten ends by reading the web, which its run remembers for good.
/// Returns how many calls were stopped.
fn converse(governor: &Governor, round: u64) -> usize {
    let call = |step: u64, number: u64| {
        let name = format!("{:016x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let action = |tool, args| Action::new("support", tool).in_run(&name).with_args(args);
        match step {
            3 => action("send_email", json!({ "to": format!("{name}@example.com") }))
                .with_idempotency_key(&name),
            4 if number.is_multiple_of(10) => {
                action("fetch_page", json!({ "url": "https://example.com" }))
            }
            _ => action("lookup_order", json!({ "order": format!("{name}-{step}") })),
        }
    };
    let mut stopped = 0;
    for step in 0..CALLS {
        let actions = (0..AT_ONCE).map(|it| call(step, round * AT_ONCE + it).into());
        let outcomes = governor
            .submit_blocking(actions.collect())
            .into_iter()
            .filter_map(|answer| match answer {
                Response::Decided(it) if it.is_allowed() => {
                    Some(Request::outcome(it.id()?, Outcome::success()))
                }
                _ => None,
            });
        let recorded = governor.submit_blocking(outcomes.collect());
        stopped += usize::try_from(AT_ONCE).unwrap()
            - recorded
                .iter()
                .filter(|it| matches!(it, Response::Recorded(_)))
                .count();
    }
    stopped
}

fn memory_mib(kind: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|it| it.starts_with(kind)).unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

/// What this process has spent, without its children. Linux counts it in hundredths of a second.
fn cpu_time() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let times = stat
        .rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .skip(11)
        .take(2);
    Duration::from_millis(10 * times.map(|it| it.parse::<u64>().unwrap()).sum::<u64>())
}
