//! `vsl export`

use std::fs;
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_governor::status::Page;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{Sidecar, Source as _};
use vsl_ledger::values::{Doomed, Ranges};
use vsl_ledger::{Entry, Record, Verification};

use super::Exit;
use super::absent::{Absent, Removed};
use super::copy::{self, ChainOf, Staged};
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Output, counted};
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The file to create, which appears only if the whole ledger verifies, with FILE.values,
    /// FILE.key and any seal beside it [default: the chain alone, on stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave out the values and the key, for an auditor who must not see what was said
    #[arg(long)]
    chain_only: bool,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, mut seen) = (args.ledger.target(cx)?, Seen::default());
    let chain = match &args.out {
        Some(path) if args.chain_only => chain_to_file(&target, path, &mut seen, &mut cx.out)?,
        Some(path) => to_file(&target, path, &mut cx.out)?,
        None if cx.out.is_watched() => to_terminal(&target, &mut seen, &mut cx.out)?,
        None => to_stdout(&target, &mut seen)?,
    };
    if seen.has_values && args.out.is_none() && !args.chain_only {
        output::note("this is the chain alone; `vsl export --out FILE` carries its values too");
    }
    if seen.in_clear > 0 && (args.chain_only || seen.has_values) {
        let count = counted(seen.in_clear, "record", "records");
        output::note(format_args!(
            "the chain itself holds the values of {count}, so they are in this copy"
        ));
    }
    if let Some(torn) = chain.torn() {
        output::note(format_args!(
            "left out line {}, an interrupted write",
            torn.line()
        ));
    }
    Ok(Exit::Yes)
}

/// What a copy of the chain alone leaves out, and what it cannot.
#[derive(Default)]
struct Seen {
    has_values: bool,
    /// The records of the first release, and those of a store that keeps no values apart.
    in_clear: u64,
}

impl Seen {
    fn take(&mut self, entry: &Entry) {
        let is_old = matches!(entry.record(), Some(Record::Current { version: 1, .. }));
        self.in_clear += u64::from(is_old || entry.has_values_on_chain());
        self.has_values = self.has_values || !entry.commitments().is_empty();
    }

    /// A stream has no place for a seal, without which the chain would look cut.
    fn take_unsealed(&mut self, entry: &Entry) -> Result<(), Failure> {
        self.take(entry);
        entry.seal().map_or(Ok(()), |seal| {
            let archived = counted(seal.entries(), "entry", "entries");
            Err(Failure::new(format_args!(
                "a seal stands for the first {archived}, and needs a file of its own"
            ))
            .help("give --out FILE, or --archive FOLDER for the whole history"))
        })
    }
}

fn to_file(target: &Target, path: &Path, out: &mut Output) -> Result<Verification, Failure> {
    let values_path = path.with_added_extension("values");
    [path, &values_path]
        .into_iter()
        .try_for_each(require_free)?;
    let (mut file, mut values) = (Staged::for_path(path)?, Staged::for_path(&values_path)?);
    let (mut seal, mut absent) = (None, Absent::default());
    let archived = target.seal_to_check().map_or(0, |it| it.entries());
    let mut in_archives = Ranges::default();
    let chain = copy::verified(&target.store(), target.ledger(), |entry, line| {
        seal = seal.take().or(copy::seal_before(entry, line)?);
        absent.take(entry);
        if !entry.has_values_on_chain() {
            values.write_values(entry.sequence(), entry.values())?;
            if entry.sequence() < archived && entry.values().said.is_some() {
                in_archives.insert(entry.sequence());
            }
        }
        file.write(line)
    })?;
    let removed = Removed::by(&absent.removals);
    // Under a legal hold they must stay, and may be just what is asked for.
    if let stale @ 1.. = in_archives.within(&removed.doomed.said).count()
        && target.status(&Page::first(1))?.values.legal_hold.is_none()
    {
        let stale = counted(stale, "entry", "entries");
        let why = format!("the archives still hold the values of {stale} that an order erased");
        return Err(Failure::new(why).help("run `vsl expire` with the same `--archive` first"));
    }
    let key_file = carry_key(target, path)?;
    let seal_file = carry_seal(&chain, seal, path)?;
    let values_file = (!values.is_empty()).then(|| values_path.to_string_lossy());
    if values_file.is_some() {
        values.create()?;
    }
    file.create()?;

    let (file, entries) = (path.to_string_lossy(), chain.entries() - chain.archived());
    let summary = json!({
        "ok": true, "entries": entries, "tip": chain.tip(), "file": file,
        "values_file": values_file, "seal_file": seal_file, "key_file": key_file,
    });
    out.either(&summary, |out| {
        let entries = counted(entries, "entry", "entries");
        out.say(format_args!("Wrote {entries} to {file}."));
        if let Some(values_file) = &values_file {
            out.say(format_args!(
                "Their values are in {values_file}, which no later erasure reaches."
            ));
        }
        show_seal(&chain, seal_file.as_deref(), out);
        if let Some(key_file) = &key_file {
            let warning = "`vsl import` needs that, and an auditor must not have it";
            out.say(format_args!("Its key is in {key_file}: {warning}."));
        }
    });
    let lacking = absent.unexplained(&removed).count();
    if lacking > 0 {
        output::note(format_args!(
            "the values of {} are missing, altered or closed to you, so `vsl import` will refuse this copy",
            counted(lacking, "entry", "entries")
        ));
    }
    Ok(chain)
}

fn chain_to_file(
    target: &Target,
    path: &Path,
    seen: &mut Seen,
    out: &mut Output,
) -> Result<Verification, Failure> {
    require_free(path)?;
    // With any of these beside it, the copy would pass for a ledger that has lost its values.
    for extension in ["values", "key", "tip", "snapshot", "state"] {
        require_free(&path.with_added_extension(extension))?;
    }
    let (mut file, mut seal) = (Staged::for_path(path)?, None);
    let chain = copy::verified(&ChainOf(&target.store()), target.ledger(), |entry, line| {
        seal = seal.take().or(copy::seal_before(entry, line)?);
        seen.take(entry);
        file.write(line)
    })?;
    let all = Doomed {
        said: (0..u64::MAX).into(),
        keyed: (0..u64::MAX).into(),
    };
    let seal_file = carry_seal(
        &chain,
        seal.map(|it| Seal::without(&it, &all).unwrap_or(it)),
        path,
    )?;
    file.create()?;

    let (file, entries) = (path.to_string_lossy(), chain.entries() - chain.archived());
    let summary = json!({
        "ok": true, "entries": entries, "tip": chain.tip(), "file": file,
        "values_file": null, "seal_file": seal_file, "key_file": null,
    });
    out.either(&summary, |out| {
        let entries = counted(entries, "entry", "entries");
        out.say(format_args!(
            "Wrote {entries} to {file}: the chain alone, with no values or key."
        ));
        show_seal(&chain, seal_file.as_deref(), out);
    });
    Ok(chain)
}

fn show_seal(chain: &Verification, seal_file: Option<&str>, out: &mut Output) {
    if let Some(seal_file) = seal_file {
        let archived = counted(chain.archived(), "archived entry", "archived entries");
        out.say(format_args!(
            "{seal_file} stands for the {archived} before them, and must stay beside it."
        ));
    }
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
    key.map(|key| carry(&copy.with_added_extension("key"), &key))
        .transpose()
}

fn carry_seal(
    chain: &Verification,
    seal: Option<Vec<u8>>,
    copy: &Path,
) -> Result<Option<String>, Failure> {
    let path = copy.with_added_extension(format!("seal-{}", chain.archived()));
    seal.map(|seal| carry(&path, &seal)).transpose()
}

/// An export that was interrupted may have left the same bytes there.
fn carry(path: &Path, bytes: &[u8]) -> Result<String, Failure> {
    if !fs::read(path).is_ok_and(|there| there == bytes) {
        require_free(path)?;
        Staged::for_path(path)?.holding(bytes)?.create()?;
    }
    Ok(path.to_string_lossy().into_owned())
}

/// Escapes the characters that a terminal would obey. The other copies are exact.
fn to_terminal(
    target: &Target,
    seen: &mut Seen,
    out: &mut Output,
) -> Result<Verification, Failure> {
    copy::verified(
        &ChainOf(&target.store().without_bar()),
        target.ledger(),
        |entry, line| {
            seen.take_unsealed(entry)?;
            out.json_text(String::from_utf8_lossy(line.bytes()));
            Ok(())
        },
    )
}

/// Unlike other output, a copy that its reader did not take whole is a failure.
fn to_stdout(target: &Target, seen: &mut Seen) -> Result<Verification, Failure> {
    let unwritten = |error| Failure::unwritable(Path::new("the output"), &error);
    let mut stdout = BufWriter::new(io::stdout().lock());
    let chain = copy::verified(&ChainOf(&target.store()), target.ledger(), |entry, line| {
        seen.take_unsealed(entry)?;
        copy::write_line(&mut stdout, line).map_err(unwritten)
    })?;
    stdout.flush().map_err(unwritten)?;
    Ok(chain)
}
