//! The commands that sign a document about a ledger. Their stdout is that document's file.

use std::fmt::Display;
use std::io::Read;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;
use vsl_proof::{Document, Error, Receipt, SignedCertificate, SignedCheckpoint};

use super::Exit;
use crate::args::{AuditArgs, LedgerArg};
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::{self, Line, Output, style};

/// More than any checkpoint may have.
const MAX_CHECKPOINT_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct SigningArgs {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file of the private key that signs
    #[arg(long, value_name = "PRIVATE")]
    key: PathBuf,
}

/// What `vsl checkpoint --json` prints. It repeats nothing from the note, since no signature would
/// cover that.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapped {
    ok: bool,
    checkpoint: String,
}

pub(super) fn checkpoint(args: &SigningArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let store = args.ledger.target(cx)?.store();
    let issued = SignedCheckpoint::issue(&store, &keys::private(&args.key)?, |_| {});
    conclude("checkpoint", issued, &mut cx.out, |out, note| {
        let wrapped = Wrapped {
            ok: true,
            checkpoint: note.to_string(),
        };
        out.either(&wrapped, |out| out.page(note));
    })
}

/// Reads what `vsl checkpoint` printed, with or without `--json`.
pub(super) fn read_checkpoint(from: impl Read) -> Result<SignedCheckpoint, Error> {
    let mut file = Vec::new();
    let read = from.take(MAX_CHECKPOINT_BYTES).read_to_end(&mut file);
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

#[derive(clap::Args)]
pub(crate) struct ReceiptArgs {
    /// The decision, as `vsl decide` and `vsl log --json` give it
    decision_id: String,
    #[command(flatten)]
    signing: SigningArgs,
}

pub(super) fn receipt(args: &ReceiptArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let SigningArgs { ledger, key } = &args.signing;
    let (target, key) = (ledger.target(cx)?, keys::private(key)?);
    let store = target.store();
    let issue = |id: &str| Receipt::issue(id, &store, &key, |_| {});
    // The governor's ids are in lower case. Another writer's may be anything.
    let tidied = args.decision_id.trim().to_ascii_lowercase();
    // What keeps the index from answering is found, and told, by reading the ledger.
    let index = target.reader().index().ok().flatten();
    let issued = match index.and_then(|mut it| it.excerpt(&tidied).ok()?) {
        Some(excerpt) => Receipt::of_excerpt(&tidied, &excerpt, &store, &key),
        None => match issue(&args.decision_id) {
            Err(Error::NoSuchDecision(given)) if given != tidied => issue(&tidied),
            issued => issued,
        },
    };
    conclude("receipt", issued, &mut cx.out, Output::json_text)
}

#[derive(clap::Args)]
pub(crate) struct CertifyArgs {
    #[command(flatten)]
    audit: AuditArgs,
    /// Sign it with the private key in this file, and print it as JSON
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
}

pub(super) fn certify(args: &CertifyArgs, cx: &mut Context) -> Result<Exit, Failure> {
    const DOCUMENT: &str = "certificate";
    let (target, out) = (args.audit.ledger.target(cx)?, &mut cx.out);
    let key = args.key.as_deref().map(keys::private).transpose()?;
    match (target.reader().audit(args.audit.max_gap)?.certify(), key) {
        (Ok(certificate), Some(key)) => {
            let signed = SignedCertificate::issue(&certificate, &target.store(), &key, |_| {});
            conclude(DOCUMENT, signed, out, Output::json_text)
        }
        (Ok(certificate), None) => {
            // No `ok` is added, since the certificate's hash must cover every other field.
            out.either(&certificate, |out| out.page(&certificate));
            Ok(Exit::Yes)
        }
        (Err(reason), Some(_)) => Ok(withhold(DOCUMENT, reason, out)),
        (Err(reason), None) => {
            let report = json!({ "ok": false, "reason": reason.to_string() });
            out.either(&report, |out| out.line(&refusal(DOCUMENT, reason)));
            Ok(Exit::No)
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct VerifierKeyArgs {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file of the public key
    #[arg(long, value_name = "PUBLIC")]
    key: PathBuf,
}

pub(super) fn verifier_key(args: &VerifierKeyArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let store = args.ledger.target(cx)?.store();
    let named = keys::public(&args.key)?.verifier_key(&store);
    conclude("verifier key", named, &mut cx.out, |out, key| {
        let report = json!({ "ok": true, "verifier_key": key });
        out.either(&report, |out| out.say(&key));
    })
}

/// Prints the `document`, or why the ledger gets none.
fn conclude<T>(
    document: &str,
    issued: Result<T, Error>,
    out: &mut Output,
    print: impl FnOnce(&mut Output, T),
) -> Result<Exit, Failure> {
    match issued {
        Ok(issued) => {
            print(out, issued);
            Ok(Exit::Yes)
        }
        Err(error @ Error::NoSuchDecision(_)) => {
            Err(Failure::new(error).help("`vsl log --json` gives each decision_id"))
        }
        Err(error) if error.is_refusal() => Ok(withhold(document, error, out)),
        Err(error) => Err(Failure::new(error)),
    }
}

/// Tells people on stderr, where `> FILE` does not hide it.
fn withhold(document: &str, reason: impl Display, out: &mut Output) -> Exit {
    if out.is_json() {
        out.json(&json!({ "ok": false, "reason": reason.to_string() }));
    }
    output::aside(&refusal(document, reason));
    Exit::No
}

fn refusal(document: &str, reason: impl Display) -> Line {
    Line::styled(style::BAD, format_args!("No {document}")).then(format_args!(": {reason}."))
}
