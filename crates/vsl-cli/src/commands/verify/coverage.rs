//! Checks a ledger against a checkpoint or a signed certificate.

use std::fs::File;

use serde::Serialize;
use vsl_governor::Value;
use vsl_ledger::Break;
use vsl_proof::{Coverage, Error, PublicKey, SignedCertificate};

use super::not_verified::NotVerified;
use super::with_completeness;
use crate::commands::{Exit, proofs};
use crate::failure::Failure;
use crate::output::{Line, Output, counted, style};
use crate::progress::ProgressStore;

#[derive(Serialize)]
struct Refused {
    #[serde(flatten)]
    refusal: NotVerified,
    entries: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
}

pub(super) fn of_checkpoint(
    file: File,
    key: &PublicKey,
    store: &ProgressStore,
    out: &mut Output,
) -> Result<Exit, Failure> {
    let mut entries = 0;
    let checked = proofs::read_checkpoint(file)
        .and_then(|signed| signed.verify(key)?.check(store, |_| entries += 1));
    let coverage = match checked {
        Ok(coverage) => coverage,
        Err(error) => return refuse(&error, entries, store, out),
    };
    out.either(&report(&coverage, &coverage), |out| {
        show("checkpoint", &coverage, key, out);
    });
    Ok(Exit::Yes)
}

pub(super) fn of_certificate(
    file: File,
    key: &PublicKey,
    store: &ProgressStore,
    out: &mut Output,
) -> Result<Exit, Failure> {
    let mut entries = 0;
    let checked = SignedCertificate::read(file)
        .and_then(|signed| signed.verify(key, store, |_| entries += 1));
    let certificate = match checked {
        Ok(certificate) => certificate,
        Err(error) => return refuse(&error, entries, store, out),
    };
    out.either(&report(&certificate, certificate.coverage()), |out| {
        show("certificate", certificate.coverage(), key, out);
        show_claims(certificate.claims(), out);
    });
    Ok(Exit::Yes)
}

fn report(found: impl Serialize, coverage: &Coverage) -> impl Serialize {
    with_completeness(found, Some(coverage.checkpoint().head().size))
}

fn show(document: &str, coverage: &Coverage, key: &PublicKey, out: &mut Output) {
    super::show(coverage.chain(), out);
    let covered = counted(coverage.checkpoint().head().size, "entry", "entries");
    let holds = Line::styled(style::GOOD, format_args!("The {document} holds"));
    out.line(&holds.then(format_args!(
        ": the ledger starts with the {covered} that {} signed.",
        key.fingerprint()
    )));
    out.say(format_args!(
        "Completeness is proven that far, and not for what was written later: {} here.",
        counted(coverage.later_entries(), "entry", "entries")
    ));
}

fn show_claims(claims: &Value, out: &mut Output) {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    out.heading("The signer's audit, which was not run again");
    let rows = [
        ("Passed", "checks_passed"),
        ("Not run", "checks_not_run"),
        ("Maximum gap, seconds", "max_gap_seconds"),
        ("Not enforced", "observe_mode"),
        ("Interrupted write", "interrupted_write"),
    ];
    out.table(rows.into_iter().flat_map(|(label, claim)| {
        let values = match claims.get(claim) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(values)) => values.as_slice(),
            Some(value) => std::slice::from_ref(value),
        };
        (values.iter()).map(move |value| [Line::new(label), Line::new(plain(value))])
    }));
    let acts = |kind| claims.get("identities")?.get(kind).map(plain);
    if let [Some(signed), Some(by_token), Some(unchecked)] =
        ["signed", "by_token", "unchecked"].map(acts)
    {
        out.say(format_args!("  Identities in people's acts: {signed} checked by signature, {by_token} by a server's tokens, {unchecked} not at all."));
    }
    if let Some(caveat) = claims.get("caveat") {
        out.say("");
        out.say(plain(caveat));
    }
}

/// `entries` verified before `error` was found, if the check got as far as the ledger.
fn refuse(
    error: &Error,
    entries: u64,
    store: &ProgressStore,
    out: &mut Output,
) -> Result<Exit, Failure> {
    let refusal = NotVerified::of(error)?;
    let (entries, line) = match error {
        Error::Broken(at) => (entries, Some(at.line())),
        _ if store.was_read() => (entries, None),
        _ => {
            let chain = vsl_ledger::verify(store)?;
            (chain.entries(), chain.broken().map(Break::line))
        }
    };
    let refused = Refused {
        refusal,
        entries,
        line,
    };
    out.either(&with_completeness(&refused, None), |out| {
        out.line(&refused.refusal.line());
    });
    Ok(Exit::No)
}
