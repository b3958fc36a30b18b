//! `vsl export`

use std::fs;
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_ledger::Verification;
use vsl_ledger::store::{Sidecar, Source as _};

use super::Exit;
use super::copy::{self, Staged};
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Output, counted};
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file to create, which appears only if the whole ledger verifies, with the ledger's key
    /// beside it as FILE.key [default: stdout, and no key]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let target = args.ledger.target(cx)?;
    let chain = match &args.out {
        Some(path) => to_file(&target, path, &mut cx.out)?,
        None if cx.out.is_watched() => to_terminal(&target, &mut cx.out)?,
        None => to_stdout(&target)?,
    };
    if let Some(torn) = chain.torn() {
        output::note(format_args!(
            "left out line {}, an interrupted write",
            torn.line()
        ));
    }
    Ok(Exit::Yes)
}

fn to_file(target: &Target, path: &Path, out: &mut Output) -> Result<Verification, Failure> {
    require_free(path)?;
    let mut file = Staged::for_path(path)?;
    let chain = copy::verified(&target.store(), target.ledger(), |_, line| file.write(line))?;
    let key_file = carry_key(target, path)?;
    file.create()?;

    let (file, entries) = (path.to_string_lossy(), chain.entries());
    let summary = json!({ "ok": true, "entries": entries, "tip": chain.tip(), "file": file, "key_file": key_file });
    out.either(&summary, |out| {
        let entries = counted(entries, "entry", "entries");
        out.say(format_args!("Wrote {entries} to {file}."));
if let Some(key_file) = &key_file {
out.say(format_args!("Its key is in {key_file}: `vsl import` needs that, and an auditor must not have it."));
}
    });
    Ok(chain)
}

fn require_free(path: &Path) -> Result<(), Failure> {
    if path.symlink_metadata().is_ok() {
        let taken = Failure::new(format_args!("{} already exists", path.display()));
        return Err(taken.help("an export overwrites nothing; give --out another file"));
    }
    Ok(())
}

/// Without its key, a copy can be audited and not carried on. Returns the key's file.
fn carry_key(target: &Target, copy: &Path) -> Result<Option<String>, Failure> {
    let is_denied = |error: &io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    let key = match target.store().load(Sidecar::Key) {
        // An auditor may lack permission to read the key.
        Err(error) if error.cause().downcast_ref().is_some_and(is_denied) => None,
        loaded => loaded?,
    };
    let Some(key) = key else {
        return Ok(None);
    };
    let path = copy.with_added_extension("key");
    if !fs::read(&path).is_ok_and(|there| there == key) {
        require_free(&path)?;
        Staged::for_path(&path)?.holding(&key)?.create()?;
    }
    Ok(Some(path.to_string_lossy().into_owned()))
}

/// Escapes the characters that a terminal would obey. The other copies are exact.
fn to_terminal(target: &Target, out: &mut Output) -> Result<Verification, Failure> {
    copy::verified(&target.store().without_bar(), target.ledger(), |_, line| {
        out.json_text(String::from_utf8_lossy(line.bytes()));
        Ok(())
    })
}

/// Unlike other output, a copy that its reader did not take whole is a failure.
fn to_stdout(target: &Target) -> Result<Verification, Failure> {
    let unwritten = |error| Failure::unwritable(Path::new("the output"), &error);
    let mut stdout = BufWriter::new(io::stdout().lock());
    let chain = copy::verified(&target.store(), target.ledger(), |_, line| {
        copy::write_line(&mut stdout, line).map_err(unwritten)
    })?;
    stdout.flush().map_err(unwritten)?;
    Ok(chain)
}
