//! What a large state and a long ledger cost a new process.

use std::fs::{self, File};
use std::io::{BufWriter, Write as _};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{at_most, medians, ratio, run, show};
use crate::workload::{Bench, MILLION};

/// Each action starts a run, a limit's key and an idempotency key.
const POLICY: &str = r#"
[specification]
name = "crowded"
allow = ["*"]

[[limit]]
name = "per-customer"
max = 5
window = "30d"
by = ["args.customer"]

[[fact]]
name = "called"
value = "tool"
"#;

const ROUNDS: usize = 101;

pub(crate) fn all(bench: &Bench) {
    fs::write(bench.folder().join("crowded.toml"), POLICY).unwrap();
    let mut next = 0;
    let mut decide = |ledger: &str, count: usize| {
        let path = bench.folder().join("crowd");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        for _ in 0..count {
            next += 1;
            writeln!(file, "{}", action(next)).unwrap();
        }
        drop(file);
        run(bench.vsl("decide", ledger).arg(path))
    };
    bench.create("crowded", "crowded.toml");
    let made = decide("crowded", MILLION);
    show("a million runs, limit keys and idempotency keys", made.time);
    println!("  {:<64}{:>12.2}", "their peak memory, MiB", made.peak_mib);

    let (mut long, mut empty, mut peak) = (Vec::new(), Vec::new(), 0.0_f64);
    for _ in 0..4 * ROUNDS {
        let once = decide("crowded", 1);
        long.push(once.time);
        peak = peak.max(once.peak_mib);
        bench.remove("bare-ledger");
        bench.create("bare-ledger", "crowded.toml");
        empty.push(decide("bare-ledger", 1).time);
    }
    // The mean, since now and then a process saves the state.
    let [long, empty] =
        [long, empty].map(|it| it.iter().sum::<Duration>() / it.len().try_into().unwrap());
    show("a process that decides once, among them", long);
    show("the same on an empty ledger", empty);
    at_most("their ratio", ratio(long, empty), 2.0);
    at_most("its peak memory, MiB", peak, 64.0);
    finding(bench, next);
    bench.remove("crowded");
}

/// The ledger `bare-ledger` holds only the action with the number `last`.
fn finding(bench: &Bench, last: usize) {
    let key = bench.folder().join("receipt-key");
    run(Command::new("ssh-keygen")
        .args(["-q", "-t", "ed25519", "-N", "", "-f"])
        .arg(&key));
    let commands = |ledger: &str, number: usize| {
        let run = action(number)["run"].as_str().unwrap().to_owned();
        let with = |command: &str, words: &[&str]| {
            let mut command = bench.vsl(command, ledger);
            command.args(words);
            command
        };
        let found = with("log", &["--json", "-n", "1", "--run", &run])
            .output()
            .unwrap();
        let found: Value = serde_json::from_slice(&found.stdout).unwrap();
        let id = found["decision_id"].as_str().unwrap();
        [
            ("log -n 5", with("log", &["-n", "5"])),
            ("log --run", with("log", &["--run", &run])),
            ("status", with("status", &[])),
            (
                "receipt",
                with("receipt", &[id, "--key", key.to_str().unwrap()]),
            ),
        ]
    };
    let both = commands("crowded", MILLION / 3)
        .into_iter()
        .zip(commands("bare-ledger", last));
    for ((what, mut long), (_, mut empty)) in both {
        let [long, empty] = medians(
            ROUNDS,
            [&mut || run(&mut long).time, &mut || run(&mut empty).time],
        );
        show(&format!("`{what}` on a million entries"), long);
        show("the same on a ledger of one decision", empty);
        at_most("their ratio", ratio(long, empty), 3.0);
    }
}

/// Its names are in no order, as real ones are.
fn action(number: usize) -> Value {
    let name = format!(
        "{:016x}",
        (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    );
    json!({
        "agent": "support",
        "run": format!("run-{name}"),
        "tool": "lookup",
        "args": { "customer": format!("{name}@example.com") },
        "idempotency_key": name,
    })
}
