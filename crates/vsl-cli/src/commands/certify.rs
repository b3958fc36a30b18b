//! `vsl certify`

use serde_json::json;

use super::Exit;
use crate::args::AuditArgs;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    audit: AuditArgs,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    match args.audit.audit(cx)?.certify() {
        Ok(certificate) => {
            // Its hash covers all its other fields, so none is added here.
            cx.out.either(&certificate, |out| out.page(&certificate));
            Ok(Exit::Yes)
        }
        Err(refusal) => {
            let report = json!({ "ok": false, "reason": refusal.to_string() });
            let line = Line::styled(style::BAD, "No certificate");
            cx.out.either(&report, |out| {
                out.line(&line.then(format_args!(": {refusal}.")));
            });
            Ok(Exit::No)
        }
    }
}
