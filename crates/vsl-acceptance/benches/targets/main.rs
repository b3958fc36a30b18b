//! The benchmarks, each beside its baseline in the same run. Run them with `cargo xtask bench`.
//!
//! They print figures and fail only when a command does: a missed target is a result.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::cast_precision_loss
)]

mod cstl;
mod deciding;
mod erasing;
mod fleet;
mod front_ends;
mod library;
mod long_haul;
mod measure;
mod reading;
mod soak;
mod waiting;
mod workload;

use std::env;

use crate::workload::Bench;

type Group = fn(&Bench);

const GROUPS: [(&str, Group); 14] = [
    ("gate", library::gate),
    ("governor", library::governor),
    ("masking", library::masking),
    ("decide", deciding::stream),
    ("million", deciding::million),
    ("read", reading::all),
    ("erase", erasing::all),
    ("mcp", front_ends::proxy),
    ("hook", front_ends::hook),
    ("cstl", cstl::messages),
    ("fleet", fleet::all),
    ("waiting", waiting::all),
    ("long", long_haul::all),
    ("soak", soak::year),
];

fn main() {
    let words: Vec<String> = env::args().skip(1).collect();
    if words.iter().any(|word| word == front_ends::SERVE) {
        return front_ends::serve();
    }
    if words.first().is_some_and(|word| word == soak::CHORE) {
        return soak::chore(&words);
    }
    let Some(binary) = env::var_os("VSL_BIN") else {
        return println!("run the benchmarks with `cargo xtask bench`");
    };
    let filter = words.iter().find(|word| !word.starts_with('-'));
    let bench = Bench::new(binary.into());
    for (name, group) in GROUPS {
        if filter.is_none_or(|filter| name.contains(filter)) {
            println!("\n{name}");
            group(&bench);
        }
    }
}
