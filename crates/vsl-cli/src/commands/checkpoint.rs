//! `vsl checkpoint`

use std::io::Read;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vsl_proof::{Document, Error, SignedCheckpoint};

use super::{Exit, issue};
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;

/// More than any checkpoint may have.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file of the private key that signs
    #[arg(long, value_name = "PRIVATE")]
    key: PathBuf,
}

/// What `--json` prints. It repeats nothing from the note, since no signature would cover that.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapped {
    ok: bool,
    checkpoint: String,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let store = args.ledger.target(cx)?.store();
    let issued = SignedCheckpoint::issue(&store, &keys::private(&args.key)?, |_| {});
    issue::conclude("checkpoint", issued, &mut cx.out, |out, note| {
        let wrapped = Wrapped {
            ok: true,
            checkpoint: note.to_string(),
        };
        out.either(&wrapped, |out| out.page(note));
    })
}

/// Reads what this command printed, with or without `--json`.
pub(super) fn read(from: impl Read) -> Result<SignedCheckpoint, Error> {
    let mut file = Vec::new();
    let read = from.take(MAX_FILE_BYTES).read_to_end(&mut file);
    read.map_err(|error| Error::Unreadable(Document::Checkpoint, error))?;
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file);
    if !text.trim_ascii_start().starts_with(b"{") {
        return SignedCheckpoint::read(file.as_slice());
    }
    let wrapped: Wrapped = serde_json::from_slice(text).map_err(|_| {
        let cause = "it is neither a signed note nor what `vsl checkpoint --json` prints";
        Error::Invalid(Document::Checkpoint, cause.to_owned())
    })?;
    SignedCheckpoint::read(wrapped.checkpoint.as_bytes())
}
