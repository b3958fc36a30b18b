//! `vsl verifier-key`

use std::path::PathBuf;

use serde_json::json;

use super::{Exit, issue};
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file of the public key
    #[arg(long, value_name = "PUBLIC")]
    key: PathBuf,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let store = args.ledger.target(cx)?.store();
    let named = keys::public(&args.key)?.verifier_key(&store);
    issue::conclude("verifier key", named, &mut cx.out, |out, key| {
        out.either(&json!({ "ok": true, "verifier_key": key }), |out| {
            out.say(&key);
        });
    })
}
