//! What a shell command would run and name, as far as its text says.
//!
//! `rable` gives the grammar. Its reading of nested expansions has no bound on its time, and does
//! not say which letters were quoted, so it is shown only an outline and the words are read here.
//! Any doubt makes the script unknown.

mod folders;
mod here_document;
mod options;
mod outline;
mod paths;
mod programs;
mod reader;
mod record;
mod scan;
#[cfg(test)]
mod tests;
mod walk;
mod word;
mod wrappers;

use std::{io, thread};

use vsl_ledger::json::Value;

use self::reader::Reader;

const MAX_BYTES: usize = 64 << 10;
/// The parser needs more stack than a caller may have. Only the pages that it touches are used.
const STACK_BYTES: usize = 64 << 20;

/// The value of `shell(text)`, and what it cost.
pub(crate) struct Reading {
    pub(crate) value: Value,
    pub(crate) steps: usize,
}

/// Fails only if no thread can be started.
pub(crate) fn read(text: &str) -> io::Result<Reading> {
    let script = if text.is_empty() {
        Script::default()
    } else if text.len() > MAX_BYTES || text.contains('\0') {
        Script::unknown(0)
    } else {
        thread::scope(|scope| {
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            let reading = thread.spawn_scoped(scope, || Reader::read(text))?;
            io::Result::Ok(
                reading
                    .join()
                    .unwrap_or_else(|_| Script::unknown(reader::MAX_STEPS)),
            )
        })?
    };
    Ok(Reading {
        steps: script.steps,
        value: script.into(),
    })
}

#[derive(Default)]
struct Script {
    commands: Vec<Command>,
    redirects: Vec<Redirect>,
    is_unknown: bool,
    steps: usize,
}

impl Script {
    fn unknown(steps: usize) -> Self {
        Self {
            is_unknown: true,
            steps,
            ..Self::default()
        }
    }
}

struct Command {
    /// Empty if the command only assigns.
    program: String,
    args: Vec<String>,
    operands: Vec<String>,
    assignments: Vec<(String, String)>,
    paths: Vec<String>,
    expands: bool,
}

struct Redirect {
    operator: &'static str,
    target: String,
    paths: Vec<String>,
    expands: bool,
}

/// The text does not say what would run, or says it past a limit.
struct Unknown;

type Known<T = ()> = Result<T, Unknown>;

/// Fails with [`Unknown`] unless `holds`.
fn require(holds: bool) -> Known {
    holds.then_some(()).ok_or(Unknown)
}

impl From<Script> for Value {
    fn from(script: Script) -> Self {
        object([
            ("parsed", (!script.is_unknown).into()),
            ("commands", list(script.commands)),
            ("redirects", list(script.redirects)),
        ])
    }
}

impl From<Command> for Value {
    fn from(command: Command) -> Self {
        let assignments = command
            .assignments
            .into_iter()
            .map(|(name, value)| (name, value.into()));
        object([
            ("program", command.program.into()),
            ("args", list(command.args)),
            ("operands", list(command.operands)),
            ("assignments", Self::Object(assignments.collect())),
            ("paths", list(command.paths)),
            ("expands", command.expands.into()),
        ])
    }
}

impl From<Redirect> for Value {
    fn from(redirect: Redirect) -> Self {
        object([
            ("operator", redirect.operator.into()),
            ("target", redirect.target.into()),
            ("writes", redirect.operator.contains('>').into()),
            ("paths", list(redirect.paths)),
            ("expands", redirect.expands.into()),
        ])
    }
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Object(members.map(|(key, value)| (key.to_owned(), value)).into())
}

fn list(items: Vec<impl Into<Value>>) -> Value {
    Value::Array(items.into_iter().map(Into::into).collect())
}
