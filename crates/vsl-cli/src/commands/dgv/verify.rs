//! `vsl dgv verify`

use std::path::PathBuf;

use vsl_dgv::{Badge, BadgeReport, Checker};
use vsl_ledger::Digest;

use super::Cards;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::keys;
use crate::output::{Line, Output, counted, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A claims registry, or one evidence package
    file: PathBuf,
    /// The file of the public key that must have signed the evidence
    #[arg(long, value_name = "PUBLIC")]
    key: PathBuf,
    #[command(flatten)]
    cards: Cards,
    /// The folder of a registry's evidence [default: the registry's]
    #[arg(long, value_name = "FOLDER")]
    evidence: Option<PathBuf>,
    /// Take evidence only from the binary with this checksum; may be repeated
    #[arg(long, value_name = "SHA256")]
    binary: Vec<Digest>,
}

pub(super) fn run(args: &Args, out: &mut Output) -> Result<Exit, Failure> {
    let (deck, key) = (args.cards.load()?, keys::public(&args.key)?);
    let checker = Checker::new(&deck, &key).binaries(&args.binary);
    let report = checker.check(&args.file, args.evidence.as_deref())?;
    out.either(&report, |out| show(&report, out));
    Ok(report.ok.into())
}

fn show(report: &BadgeReport, out: &mut Output) {
    for error in &report.errors {
        out.line(&Line::styled(style::BAD, "invalid: ").then(error));
    }
    for claim in &report.claims {
        out.say(format_args!("{}  {}", claim.card, claim.badge));
        for error in &claim.errors {
            out.line(&Line::styled(style::BAD, "  error: ").then(error));
        }
        for warning in &claim.warnings {
            out.line(&Line::styled(style::WARN, "  warning: ").then(warning));
        }
    }
    if report.errors.is_empty() {
        let badged = report
            .claims
            .iter()
            .filter(|claim| claim.badge != Badge::Unverified);
        let claims = counted(report.claims.len(), "claim", "claims");
        out.say(format_args!("{} of {claims} verified.", badged.count()));
    }
}
