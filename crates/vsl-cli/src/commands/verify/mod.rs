//! `vsl verify`

mod coverage;
mod not_verified;
mod receipt;

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Serialize;
use vsl_ledger::{Spelling, Verification};

use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::{Line, Output, counted, style};
use crate::progress::ProgressStore;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("document").requires("key"))]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// Also check that the ledger still starts with what this checkpoint covers
    #[arg(long, value_name = "FILE", group = "document")]
    checkpoint: Option<PathBuf>,
    /// Also check this signed certificate against the ledger
    #[arg(long, value_name = "FILE", group = "document")]
    certificate: Option<PathBuf>,
    /// Check this receipt instead; no ledger is read
    #[arg(long, value_name = "FILE", group = "document", conflicts_with = "file")]
    receipt: Option<PathBuf>,
    /// The file of the public key that signed it
    #[arg(long, value_name = "PUBLIC", requires = "document")]
    key: Option<PathBuf>,
}

/// What was found, and how much of the ledger is shown to be neither cut nor rewritten.
#[derive(Serialize)]
struct WithCompleteness<T> {
    #[serde(flatten)]
    found: T,
    completeness: &'static str,
    proven_entries: u64,
}

/// `proven` is the size of the checkpoint that holds, if one does.
fn with_completeness<T>(found: T, proven: Option<u64>) -> WithCompleteness<T> {
    WithCompleteness {
        found,
        completeness: proven.map_or("unproven", |_| "up_to_checkpoint"),
        proven_entries: proven.unwrap_or(0),
    }
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let key = args.key.as_deref().map(keys::public).transpose()?;
    if let Some((path, key)) = args.receipt.as_deref().zip(key.as_ref()) {
        return receipt::check(open(path)?, key, &mut cx.out);
    }
    let (store, out) = (args.ledger.target(cx)?.store(), &mut cx.out);
    match (&args.checkpoint, &args.certificate, &key) {
        (Some(path), _, Some(key)) => coverage::of_checkpoint(open(path)?, key, &store, out),
        (_, Some(path), Some(key)) => coverage::of_certificate(open(path)?, key, &store, out),
        _ => chain_alone(&store, out),
    }
}

fn open(path: &Path) -> Result<File, Failure> {
    File::open(path).map_err(|error| Failure::unreadable(path, &error))
}

fn chain_alone(store: &ProgressStore, out: &mut Output) -> Result<Exit, Failure> {
    let chain = vsl_ledger::verify(store)?;
    out.either(&with_completeness(&chain, None), |out| {
        show(&chain, out);
        if chain.is_intact() {
            out.say("Completeness is unproven: only a checkpoint kept elsewhere shows a ledger that was cut short or written anew.");
        }
    });
    store.locate(&chain);
    Ok(chain.is_intact().into())
}

pub(super) fn show(chain: &Verification, out: &mut Output) {
    let entries = counted(chain.entries(), "entry", "entries");
    if let Some(at) = chain.broken() {
        out.line(&Line::styled(style::BAD, "The chain is broken").then(format_args!(" at {at}.")));
        return out.say(format_args!("Before that line, {entries} verified."));
    }
    out.line(&Line::styled(style::GOOD, "The chain is intact").then(format_args!(": {entries}.")));
    if let Some(tip) = chain.tip() {
        let (sequence, hash) = (tip.sequence(), tip.entry_hash());
        out.say(format_args!("Its tip is entry {sequence}, {hash}."));
    }
    remark_on(chain, out);
}

/// Says what is unusual about a chain, though no break.
pub(super) fn remark_on(chain: &Verification, out: &mut Output) {
    if let archived @ 1.. = chain.archived() {
        out.say(format_args!("A seal stands for the first {archived}, which are archived and were not read; --archive reads them too."));
    }
    if let Some(torn) = chain.torn() {
        let what = format!("Line {} is an interrupted write", torn.line());
        out.line(&Line::styled(style::WARN, what).then(
            ", not tampering. The next writer keeps its bytes aside and records the repair.",
        ));
    }
    if chain.spelling() != Spelling::Python {
        out.say(format_args!(
            "The ledger is in {}, which can be read but not extended.",
            chain.spelling()
        ));
    }
}
