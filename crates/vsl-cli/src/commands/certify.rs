//! `vsl certify`

use std::path::PathBuf;

use serde_json::json;
use vsl_proof::SignedCertificate;

use super::{Exit, issue};
use crate::args::AuditArgs;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::Output;

const DOCUMENT: &str = "certificate";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    audit: AuditArgs,
    /// Sign it with the private key in this file, and print it as JSON
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, out) = (args.audit.ledger.target(cx)?, &mut cx.out);
    let key = args.key.as_deref().map(keys::private).transpose()?;
    match (target.reader().audit(args.audit.max_gap)?.certify(), key) {
        (Ok(certificate), Some(key)) => {
            let signed = SignedCertificate::issue(&certificate, &target.store(), &key, |_| {});
            issue::conclude(DOCUMENT, signed, out, Output::json_text)
        }
        (Ok(certificate), None) => {
            // Its hash covers all its other fields, so none is added here.
            out.either(&certificate, |out| out.page(&certificate));
            Ok(Exit::Yes)
        }
        (Err(reason), Some(_)) => Ok(issue::withhold(DOCUMENT, reason, out)),
        (Err(reason), None) => {
            let report = json!({ "ok": false, "reason": reason.to_string() });
            out.either(&report, |out| out.line(&issue::refusal(DOCUMENT, reason)));
            Ok(Exit::No)
        }
    }
}
