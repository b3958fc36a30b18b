//! `vsl erase` on a million entries, while a writer goes on.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::measure::{Run, at_most, medians, ratio, run, show, timed};
use crate::workload::{Bench, CONTEXT, refund};

pub(crate) fn all(bench: &Bench) {
    bench.million();
    let (mut people, mut peak_mib, mut longest) = (4242.., 0f64, Duration::ZERO);
    let [verify, erase] = medians(
        3,
        [
            &mut || run(&mut bench.vsl("verify", "million")).time,
            &mut || {
                // It starts the ids of 111 orders, which lie far apart.
                let person = format!("A{}", people.next().unwrap());
                let mut erase = bench.vsl("erase", "million");
                erase.args([
                    "--by",
                    "bench",
                    "--reason",
                    "asked",
                    "--containing",
                    &person,
                ]);
                let (erased, wait) = beside_a_writer(bench, &mut erase);
                (peak_mib, longest) = (peak_mib.max(erased.peak_mib), longest.max(wait));
                erased.time
            },
        ],
    );
    show("verify", verify);
    show("erase one person", erase);
    at_most("erase / verify", ratio(erase, verify), 2.0);
    at_most("its peak memory, MiB", peak_mib, 200.0);
    at_most("a writer's longest wait, s", longest.as_secs_f64(), 1.0);
}

/// Runs `command`, and gives the longest that one of a writer's decisions took meanwhile.
fn beside_a_writer(bench: &Bench, command: &mut Command) -> (Run, Duration) {
    let mut writer = bench.vsl("decide", "million");
    let writer = writer.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut writer = writer.spawn().unwrap();
    let mut requests = writer.stdin.take().unwrap();
    let mut answers = BufReader::new(writer.stdout.take().unwrap()).lines();
    let args = refund(0);
    let mut decide = move || {
        writeln!(requests, r#"{{"agent":"support","run":"r","tool":"send_refund","args":{args},"context":{CONTEXT}}}"#).unwrap();
        assert!(answers.next().unwrap().unwrap().contains(r#""allow""#));
    };
    decide();
    let measured = thread::scope(move |scope| {
        let (running, mut longest) = (scope.spawn(|| run(command)), Duration::ZERO);
        while !running.is_finished() {
            longest = longest.max(timed(&mut decide));
            thread::sleep(Duration::from_millis(5));
        }
        (running.join().unwrap(), longest)
    });
    writer.wait().unwrap();
    measured
}
