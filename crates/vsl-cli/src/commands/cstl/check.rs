//! `vsl cstl check`

use serde_json::json;
use vsl_cstl::{Diagnostic, MAX_BYTES, MAX_PER_CODE, Message, Mode, check, digest, to_hex};

use super::{Exit, Input};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, style};

const MAX_SHOWN_CHARS: usize = 160;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: Input,
    /// Refuse what would be dropped or could be read in two ways, as a handover does
    #[arg(long)]
    strict: bool,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let bytes = args.input.read()?;
    let report = check(
        &bytes,
        if args.strict {
            Mode::Strict
        } else {
            Mode::Lenient
        },
    );
    let kinds = [
        ("error", style::BAD, report.errors()),
        ("warning", style::WARN, report.warnings()),
        ("notice", style::STRONG, report.notices()),
    ];
    let findings = || {
        let each = kinds.iter();
        each.flat_map(|(severity, style, findings)| {
            findings.iter().map(move |it| (severity, *style, it))
        })
    };
    let codes = |findings: &[Diagnostic]| findings.iter().map(Diagnostic::code).collect::<Vec<_>>();
    let diagnostics = findings().map(|(severity, _, it)| {
        json!({ "severity": severity, "code": it.code(), "line": it.line(), "detail": it.detail() })
    });
    let hash = report.message().map(Message::canonical_hash);
    let signer = report.signer().map(|key| to_hex(key.as_bytes()));
    let whole = json!({
        "valid": report.is_valid(),
        "errors": codes(report.errors()),
        "warnings": codes(report.warnings()),
        "canonical_hash": hash,
        "digest": (bytes.len() <= MAX_BYTES).then(|| digest(&bytes)),
        "signed_by": signer,
        "diagnostics": diagnostics.collect::<Vec<_>>(),
        "truncated": report.is_truncated(),
    });
    cx.out.either(&whole, |out| {
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = vsl_ledger::without_bom(&text)
            .lines()
            .map(str::trim)
            .collect();
        for (severity, style, finding) in findings() {
            let (file, line) = (args.input.file.display(), finding.line());
            let label = format_args!("{severity} {}: ", finding.code());
            let target = Line::new(format_args!("{file}:{line}: "));
            out.line(&target.then_styled(style, label).then(finding.detail()));
            let source = lines.get(line.saturating_sub(1)).unwrap_or(&"");
            out.line(&Line::styled(
                style::FAINT,
                format_args!("    {source:.MAX_SHOWN_CHARS$}"),
            ));
        }
        if report.is_truncated() {
            out.say(format_args!(
                "Only the first {MAX_PER_CODE} of each code are listed."
            ));
        }
        out.line(&match hash.filter(|_| report.is_valid()) {
            Some(hash) => Line::styled(style::GOOD, "Valid").then(format_args!(": {hash}")),
            None => Line::styled(style::BAD, "Not valid."),
        });
        if let Some(signer) = signer {
            out.say(format_args!("Signed by the key {signer}"));
        }
    });
    Ok(report.is_valid().into())
}
