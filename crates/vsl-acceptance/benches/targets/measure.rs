//! Timing, and how figures are printed.

use std::fs::File;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4 as _;

pub(crate) struct Run {
    pub(crate) time: Duration,
    pub(crate) peak_mib: f64,
}

/// Runs a command that must succeed, throwing its output away.
pub(crate) fn run(command: &mut Command) -> Run {
    let start = Instant::now();
    let used = command
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
        .wait4()
        .unwrap();
    let time = start.elapsed();
    assert!(used.status.success(), "{command:?} failed");
    Run {
        time,
        peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

pub(crate) fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The median of each. They take turns, so that a slow moment falls on all alike.
pub(crate) fn medians<const N: usize>(
    rounds: usize,
    mut each: [&mut dyn FnMut() -> Duration; N],
) -> [Duration; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (times, measure) in times.iter_mut().zip(&mut each) {
            times.push(measure());
        }
    }
    times.map(|mut times| {
        times.sort();
        times[rounds / 2]
    })
}

/// The machine's own limit: appends a line of an entry's size and flushes it.
pub(crate) fn bare_flush(folder: &Path) -> impl FnMut() -> Duration + use<> {
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(folder.join("bare"))
        .unwrap();
    move || {
        timed(|| {
            file.write_all(&[b'x'; 1024]).unwrap();
            file.sync_data().unwrap();
        })
    }
}

pub(crate) fn show(what: &str, time: Duration) {
    println!("  {what:<64}{time:>12.2?}");
}

pub(crate) fn ratio(time: Duration, baseline: Duration) -> f64 {
    time.as_secs_f64() / baseline.as_secs_f64()
}

pub(crate) fn at_most(what: &str, figure: f64, target: f64) {
    judge(what, figure, &format!("at most {target}"), figure <= target);
}

pub(crate) fn at_least(what: &str, figure: f64, target: f64) {
    judge(
        what,
        figure,
        &format!("at least {target}"),
        figure >= target,
    );
}

fn judge(what: &str, figure: f64, target: &str, is_met: bool) {
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("  {what:<64}{figure:>12.2}  {verdict}: {target}");
}
