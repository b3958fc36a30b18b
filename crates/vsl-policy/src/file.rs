//! Loads a policy from a file, from its text, or from its text on record.

use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::{io, thread};

use vsl_governor::policy::{Compiler, Policy, PolicyError, Source};
use vsl_governor::{Action, Verdict};
use vsl_ledger::Digest;

use crate::check::CheckReport;
use crate::document::{self, Document, LANGUAGE, Prices};
use crate::error::{Fault, LoadError};
use crate::expression::Condition;
use crate::server::{self, FieldLookup, ServerReport};

const MAX_BYTES: usize = 1 << 20;
/// The parser recurses once for each link of a chain. Only the pages that it touches are used.
const STACK_BYTES: usize = 64 << 20;
/// What errors call text that came from no file.
const UNNAMED: &str = "policy";

/// A policy file that has been read and found sound.
#[derive(Debug)]
pub struct PolicyFile {
    document: Document,
    /// The document's policy, but activated only if its tests pass.
    policy: Policy,
}

impl PolicyFile {
    /// A JSON Schema of the file, for editors. Loading checks more: expressions, names, and which
    /// keys go together.
    pub const SCHEMA: &str = include_str!("../policy.schema.json");

    /// Reads the file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        Self::new(&path.to_string_lossy(), &read(path)?, folder_of(path))
    }

    /// Reads `text` as a file in `folder`, which has to exist only if an expression reads
    /// `policy_folder` or may give `within` a relative `dir`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, LoadError> {
        Self::new(UNNAMED, text, folder)
    }

    /// The rules, for a governor to enforce. They take effect only if they pass [`check`](Self::check).
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Runs the file's `[[test]]` cases, and looks for rules that match no allowed tool.
    pub fn check(&self) -> CheckReport {
        CheckReport::of(&self.document)
    }

    /// Compares the policy with one server's `tools`, each given by its name and the digest of its
    /// definition.
    ///
    /// `lookup` is given a tool's name and the keys beneath `args`, and says whether that tool's
    /// schema has the field. Lists are transparent: `["cards", "number"]` is a key of each item
    /// of `cards`. It is asked about a field only after it has said that the parent is present.
    pub fn check_server<'a>(
        &self,
        tools: impl IntoIterator<Item = (&'a str, Digest)>,
        lookup: impl Fn(&str, &[String]) -> FieldLookup,
    ) -> ServerReport {
        server::compare(&self.document, &tools.into_iter().collect(), &lookup)
    }

    fn new(file: &str, text: &str, folder: &Path) -> Result<Self, LoadError> {
        let document = interpret(file, text, |clean| {
            document::compile(clean, text, true, || canonical(folder))
        })?;
        Ok(Self {
            policy: document.policy.vetted_by(vet),
            document,
        })
    }
}

/// The ledger that the file at `path` names, joined to the file's folder unless it is a URL.
///
/// Nothing else is checked, so that an operator can halt an agent while the rest of the file is
/// wrong. Broken TOML is an error only where it leaves the ledger in doubt.
pub fn ledger_of(path: impl AsRef<Path>) -> Result<Option<PathBuf>, LoadError> {
    let path = path.as_ref();
    let ledger = interpret(&path.to_string_lossy(), &read(path)?, document::ledger)?;
    Ok(ledger.map(|ledger| locate(&ledger, folder_of(path))))
}

/// Compiles a policy file's text from the ledger, without reading the file system. Lints and tests
/// run only if the policy is to be activated again.
#[derive(Clone, Copy, Debug, Default)]
pub struct TomlCompiler;

impl Compiler for TomlCompiler {
    fn compile(&self, source: &Source) -> Result<Policy, PolicyError> {
        Ok(compile_recorded(source, false)?.policy.vetted_by(vet))
    }

    fn condition(
        &self,
        text: &str,
    ) -> Result<Box<dyn Fn(&Action, Verdict) -> bool + Send + Sync>, PolicyError> {
        let condition = interpret(UNNAMED, text, |clean| {
            Condition::compile(clean).map_err(|error| Fault::new(error.span, error.message))
        })
        .map_err(|error| PolicyError::new(error.message()))?;
        Ok(Box::new(move |action, verdict| {
            condition.holds(action, verdict)
        }))
    }
}

fn compile_recorded(source: &Source, lints: bool) -> Result<Document, PolicyError> {
    let folder = || {
        source
            .folder()
            .map(str::to_owned)
            .ok_or_else(|| "it is not on record".to_owned())
    };
    recorded(source, |clean| {
        document::compile(clean, source.text(), lints, folder)
    })
}

/// Runs every check of `vsl check` on a policy's text.
fn vet(source: &Source) -> Result<(), PolicyError> {
    let report = CheckReport::of(&compile_recorded(source, true)?);
    report.summary().map_or(Ok(()), |faults| {
        Err(PolicyError::new(format!("it fails `vsl check`: {faults}")))
    })
}

impl Prices {
    /// Reads the `[[price]]` entries of a policy's text, and compiles none of its rules.
    pub fn of(source: &Source) -> Result<Self, PolicyError> {
        recorded(source, document::prices)
    }
}

/// Runs `reader` on a policy's text from the ledger.
fn recorded<T: Send>(
    source: &Source,
    reader: impl FnOnce(&str) -> Result<T, Fault> + Send,
) -> Result<T, PolicyError> {
    let language = source.language();
    if language != LANGUAGE {
        return Err(PolicyError::new(format!(
            "the policy is written in {language:?}, and this version reads only {LANGUAGE:?}"
        )));
    }
    interpret(UNNAMED, source.text(), reader).map_err(|error| {
        let line = error
            .line()
            .map(|line| format!("line {line}: "))
            .unwrap_or_default();
        PolicyError::new(line + error.message())
    })
}

fn read(path: &Path) -> Result<String, LoadError> {
    let refuse = |cause: String| LoadError::of_file(&path.to_string_lossy(), cause);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot read the policy: {error}")))?;
    if bytes.len() > MAX_BYTES {
        return Err(refuse(too_large()));
    }
    String::from_utf8(bytes)
        .map_err(|_| refuse("the policy is not UTF-8 text; save it as UTF-8".to_owned()))
}

/// Runs `reader` on `text` without its BOM and carriage returns, on a stack large enough for the
/// parsers, and where a panic of theirs becomes an error.
fn interpret<T: Send>(
    file: &str,
    text: &str,
    reader: impl FnOnce(&str) -> Result<T, Fault> + Send,
) -> Result<T, LoadError> {
    if text.len() > MAX_BYTES {
        return Err(LoadError::of_file(file, too_large()));
    }
    let clean = vsl_ledger::without_bom(text).replace("\r\n", "\n");
    let ran = thread::scope(|scope| {
        let parser = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || reader(&clean))?;
        parser.join().map_err(|_| io::Error::other("it panicked"))
    });
    ran.map_err(|error| {
        LoadError::of_file(file, format_args!("the parser could not run: {error}"))
    })?
    .map_err(|fault| LoadError::new(file, &clean, &fault))
}

fn too_large() -> String {
    format!(
        "the policy is larger than the limit of {} MiB",
        MAX_BYTES >> 20
    )
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

fn canonical(folder: &Path) -> Result<String, String> {
    let folder = Path::new(".")
        .join(folder)
        .canonicalize()
        .map_err(|error| error.to_string())?;
    folder
        .into_os_string()
        .into_string()
        .map_err(|_| "its name is not UTF-8".to_owned())
}

fn locate(ledger: &str, folder: &Path) -> PathBuf {
    if ledger.contains("://") {
        ledger.into()
    } else {
        folder.join(ledger)
    }
}
