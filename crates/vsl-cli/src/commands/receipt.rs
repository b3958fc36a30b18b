//! `vsl receipt`

use std::path::PathBuf;

use vsl_proof::{Error, Receipt};

use super::{Exit, issue};
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The decision, as `vsl decide` and `vsl log --json` give it
    decision_id: String,
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file of the private key that signs
    #[arg(long, value_name = "PRIVATE")]
    key: PathBuf,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (store, key) = (args.ledger.target(cx)?.store(), keys::private(&args.key)?);
    let issue = |id: &str| Receipt::issue(id, &store, &key, |_| {});
    // The governor's ids are in lower case. Another writer's may be anything.
    let tidied = args.decision_id.trim().to_ascii_lowercase();
    let issued = match issue(&args.decision_id) {
        Err(Error::NoSuchDecision(given)) if given != tidied => issue(&tidied),
        issued => issued,
    };
    issue::conclude("receipt", issued, &mut cx.out, Output::json_text)
}
