//! `vsl dgv run`

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_dgv::{CardRun, Publisher, Runner};

use super::Cards;
use crate::context::Context;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::keys;
use crate::output::{Line, Output, counted, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    cards: Cards,
    /// Write each card's evidence, and the claims registry, into this folder
    #[arg(long, value_name = "FOLDER", requires = "key")]
    out: Option<PathBuf>,
    /// The file of the private key that signs the evidence
    #[arg(long, value_name = "PRIVATE", requires = "out")]
    key: Option<PathBuf>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (deck, binary) = (args.cards.load()?, own_binary(&cx.program));
    let publisher = match &args.key {
        Some(_) if binary.is_none() => {
            let why = "evidence names the checksum of the vsl binary, and this vsl runs inside another program";
            return Err(Failure::new(why).help("use the binary that cargo builds"));
        }
        Some(key) => Some(Publisher::new(keys::private(key)?)?),
        None => None,
    };
    let runner = binary.map_or_else(Runner::new, Runner::with_processes);
    let mut runs = Vec::new();
    for card in deck.cards() {
        let run = card.run(&runner);
        if !cx.out.is_json() {
            show(&run, &mut cx.out);
        }
        runs.push(run);
    }
    let registry = publisher.zip(args.out.as_ref());
    let registry = registry.map(|(publisher, folder)| publisher.publish(&runs, folder));
    Ok(conclude(&runs, registry.transpose()?.as_deref(), &mut cx.out).into())
}

/// `None` where the command is embedded, as in Python: the running program is then not `vsl`.
fn own_binary(program: &OsStr) -> Option<PathBuf> {
    let (typed, running) = (which::which(program).ok()?, env::current_exe().ok()?);
    same_file::is_same_file(typed, &running)
        .ok()?
        .then_some(running)
}

fn show(run: &CardRun<'_>, out: &mut Output) {
    let card = run.card();
    let status = match run.failure() {
        None => Line::styled(style::GOOD, "passed"),
        Some(_) => Line::styled(style::BAD, "failed"),
    };
    let narrowed = card.excluded_scope().map_or("", |_| " (narrowed)");
    out.line(&status.then(format_args!("  {}  {}{narrowed}", card.id(), card.claim())));
    if let Some(failure) = run.failure() {
        out.say(format_args!("        {failure}"));
    }
    if let Some(lapse) = run.lapse() {
        out.line(&Line::styled(style::WARN, "        earns no badge: ").then(lapse));
    }
    out.flush();
}

fn conclude(runs: &[CardRun<'_>], registry: Option<&Path>, out: &mut Output) -> bool {
    let passed = runs.iter().filter(|run| run.failure().is_none()).count();
    let summary = |run: &CardRun<'_>| {
        json!({
            "id": run.card().id(),
            "claim_name": run.card().claim(),
            "excluded_scope": run.card().excluded_scope(),
            "passed": run.failure().is_none(),
            "failure": run.failure(),
            "lapse": run.lapse(),
            "results": run.cases(),
        })
    };
    let report = json!({
        "ok": passed == runs.len(),
        "cards": runs.iter().map(summary).collect::<Vec<_>>(),
        "registry": registry.map(Path::to_string_lossy),
    });
    out.either(&report, |out| {
        out.say(format_args!(
            "{passed} of {} passed.",
            counted(runs.len(), "card", "cards")
        ));
        if let Some(registry) = registry {
            out.say(format_args!(
                "The evidence is beside {}",
                registry.display()
            ));
        }
    });
    passed == runs.len()
}
