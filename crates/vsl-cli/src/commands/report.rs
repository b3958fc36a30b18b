//! `vsl report`

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_report::{Conclusion, Report};

use super::{Exit, proofs};
use crate::args::AuditArgs;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::{Line, counted, style};
use crate::private_file::write_private;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    audit: AuditArgs,
    /// The HTML file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Also check that the ledger still starts with what this checkpoint covers
    #[arg(long, value_name = "FILE", requires = "key")]
    checkpoint: Option<PathBuf>,
    /// The file of the public key that signed it
    #[arg(long, value_name = "PUBLIC", requires = "checkpoint")]
    key: Option<PathBuf>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let target = args.audit.ledger.target(cx)?;
    let mut evidence = target.files();
    evidence.extend(args.checkpoint.iter().chain(&args.key).cloned());
    refuse_overwriting(&args.out, &evidence)?;

    let name = match target.ledger().file().and_then(Path::file_name) {
        Some(name) => name.display().to_string(),
        None => target.ledger().to_string(),
    };
    let mut report = Report::builder(target.store())
        .name(name)
        .seal(target.seal_to_check())
        .max_gap(args.audit.max_gap);
    if let Some((path, key)) = args.checkpoint.as_ref().zip(args.key.as_ref()) {
        let file = File::open(path).map_err(|error| Failure::unreadable(path, &error))?;
        let signed = proofs::read_checkpoint(file).map_err(Failure::new)?;
        report = report.checkpoint(signed, keys::public(key)?);
    }
    let report = report.build(|it| target.equip(it)).map_err(Failure::new)?;
    write_private(&args.out, report.html())?;

    let (conclusion, style, words) = match report.conclusion() {
        Conclusion::Passed => ("passed", style::GOOD, "Every check that was run passed."),
        Conclusion::Unconfirmed => (
            "unconfirmed",
            style::WARN,
            "Some decisions cannot be recomputed.",
        ),
        Conclusion::Empty => ("empty", style::WARN, "There is nothing to check."),
        _ => ("failed", style::BAD, "A check failed."),
    };
    let (file, entries) = (args.out.to_string_lossy(), report.chain().entries());
    let summary = json!({ "ok": report.passed(), "conclusion": conclusion, "entries": entries, "file": file });
    cx.out.either(&summary, |out| {
        let wrote = format!(
            "Wrote {file}, on {}. ",
            counted(entries, "entry", "entries")
        );
        out.line(&Line::new(wrote).then_styled(style, words));
    });
    Ok(report.passed().into())
}

fn refuse_overwriting(out: &Path, evidence: &[PathBuf]) -> Result<(), Failure> {
    // Only regular files are opened to be compared, since opening a pipe may wait for ever.
    let is_out = |file: &&PathBuf| {
        out.is_file() && file.is_file() && same_file::is_same_file(file, out).unwrap_or(false)
    };
    evidence.iter().find(is_out).map_or(Ok(()), |file| {
        let clash = format!("the report would overwrite {}", file.display());
        Err(Failure::new(clash).help("give --out another file, such as report.html"))
    })
}
