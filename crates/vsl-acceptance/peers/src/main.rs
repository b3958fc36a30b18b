//! VSL beside Cedar, Dogwood and the disk, on the same ten rules and the same JSON.

mod engines;
#[path = "../../benches/targets/measure.rs"]
#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod measure;
mod rules;

use std::path::Path;
use std::time::Duration;
use std::{env, thread};

use tempfile::TempDir;
use vsl_ledger::store::Durability::{Flushed, Unflushed};

use crate::engines::{Cedar, Engine, as_json, as_typed, dogwood, store_alone, vsl};
use crate::measure::{at_least, at_most, bare_flush, medians, ratio, show, timed};

const THREADS: u32 = 16;
const LIMIT: &str =
    "[[limit]]\nname = 'daily'\namount = 'args.amount'\nmax = 1e12\nwindow = '24h'\n";

fn main() {
    // Beside the binary, since the system's temporary folder may not be on a disk.
    let folder = TempDir::new_in(env::current_exe().unwrap().parent().unwrap()).unwrap();
    println!("\npeers");
    unflushed(folder.path());
    lone(folder.path());
    together(folder.path());
}

fn unflushed(folder: &Path) {
    const CALLS: u32 = 1000;
    let others = (0..1000).map(|n| {
        format!(
            "[[invariant]]\nname = 'r{n}'\ntools = ['tool_{n}']\nrequire = 'args.amount < {n}'\n"
        )
    });
    let ours = vsl(&folder.join("few"), Unflushed, "");
    let crowded = vsl(&folder.join("many"), Unflushed, &others.collect::<String>());
    let [theirs, typed] = [as_json, as_typed].map(|reading| Cedar::new().engine(reading));
    let files = store_alone(&folder.join("files"));
    let cedar = Cedar::new();
    let request = cedar.read(&rules::allowed(), as_json);
    let evaluation: Engine = Box::new(move |_| cedar.allows(&request));
    let [ours, crowded, theirs, typed, evaluation, files] = medians(
        41,
        [
            &mut || each(&ours, CALLS),
            &mut || each(&crowded, CALLS),
            &mut || each(&theirs, CALLS),
            &mut || each(&typed, CALLS),
            &mut || each(&evaluation, CALLS),
            &mut || each(&files, CALLS),
        ],
    );
    show("VSL, recorded and not flushed", ours);
    show("its file store alone, with nothing judged or hashed", files);
    show("Cedar, unrecorded", theirs);
    show("the same, if the caller gives it typed values", typed);
    show("its evaluation alone", evaluation);
    at_most("VSL / Cedar", ratio(ours, theirs), 0.6);
    show("VSL with 1,000 more rules, for other tools", crowded);
    at_most("with them / without", ratio(crowded, ours), 1.1);
}

fn lone(folder: &Path) {
    let (ours, theirs) = (
        vsl(&folder.join("lone"), Flushed, ""),
        dogwood(&folder.join("lone.redb")),
    );
    let [ours, theirs, bare] = medians(
        2001,
        [
            &mut || each(&ours, 1),
            &mut || each(&theirs, 1),
            &mut bare_flush(folder),
        ],
    );
    show("VSL, a lone durable decision", ours);
    show("Dogwood, the same", theirs);
    show("a bare append and flush", bare);
    at_most("VSL / the bare flush", ratio(ours, bare), 1.5);
}

fn together(folder: &Path) {
    let ours = vsl(&folder.join("threads"), Flushed, "");
    let theirs = dogwood(&folder.join("threads.redb"));
    let charged = vsl(&folder.join("charged"), Flushed, LIMIT);
    in_threads(&charged, 50_000 / THREADS);
    let mut round = 0;
    let [ours, theirs, fresh, charged] = medians(
        21,
        [
            &mut || in_threads(&ours, 200),
            &mut || in_threads(&theirs, 20),
            &mut || {
                round += 1;
                in_threads(
                    &vsl(&folder.join(format!("fresh-{round}")), Flushed, LIMIT),
                    200,
                )
            },
            &mut || in_threads(&charged, 200),
        ],
    );
    show("VSL, a durable decision of those of 16 threads", ours);
    show("Dogwood, the same", theirs);
    at_least("VSL's rate / Dogwood's", ratio(theirs, ours), 12.0);
    show("VSL with a limit, from an empty window", fresh);
    show("the same with 50,000 charges or more in it", charged);
    at_most("with them / without", ratio(charged, fresh), 1.1);
}

/// The time for one call, of `calls` in a row.
fn each(engine: &Engine, calls: u32) -> Duration {
    let line = rules::allowed();
    timed(|| (0..calls).for_each(|_| assert!(engine(&line)))) / calls
}

/// The time for one call, when each thread makes `calls`.
fn in_threads(engine: &Engine, calls: u32) -> Duration {
    let all = timed(|| {
        thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| each(engine, calls));
            }
        });
    });
    all / (THREADS * calls)
}
