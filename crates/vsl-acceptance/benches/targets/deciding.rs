//! `vsl decide`, as a whole process.

use crate::measure::{at_least, at_most, bare_flush, medians, ratio, show};
use crate::workload::Bench;

pub(crate) fn stream(bench: &Bench) {
    const ACTIONS: u32 = 100_000;
    const FLUSHES: u32 = 2000;
    let mut flush = bare_flush(bench.folder());
    let [decide, bare] = medians(
        3,
        [
            &mut || {
                bench.remove("stream");
                bench.decide("stream", ACTIONS as usize).time / ACTIONS
            },
            &mut || (0..FLUSHES).map(|_| flush()).sum::<std::time::Duration>() / FLUSHES,
        ],
    );
    show("one of 100,000 decisions, flushed", decide);
    show("a bare append and flush", bare);
    at_least("decisions for each bare flush", ratio(bare, decide), 5.0);
}

pub(crate) fn million(bench: &Bench) {
    let made = bench.million();
    show("a million decisions", made.time);
    at_most("their peak memory, MiB", made.peak_mib, 100.0);
    let [long, empty] = medians(
        101,
        [&mut || bench.decide("million", 1).time, &mut || {
            bench.remove("empty");
            bench.decide("empty", 1).time
        }],
    );
    show("a process that decides once, on a million entries", long);
    show("the same on an empty ledger", empty);
    at_most("their ratio", ratio(long, empty), 2.0);
}
