//! An expression over a recorded decision, by which people search a ledger.

use std::collections::BTreeSet;

use vsl_governor::policy::Environment;
use vsl_governor::{Action, Timestamp, Verdict};
use vsl_ledger::json::Value;

use super::evaluate::Evaluator;
use super::meter::Arena;
use super::value::Val;
use super::{CompileError, Definitions, Folder, Kinds, Program, Setting};

const NOT_ON_RECORD: &str = "a recorded decision does not have it";

pub(crate) struct Condition(Program);

impl Condition {
    /// Parsing recurses deeply, so call this on a large stack.
    pub(crate) fn compile(source: &str) -> Result<Self, CompileError> {
        let setting = Setting {
            yields: Kinds::BOOL,
            with_outcome: false,
            is_condition: true,
            facts: &BTreeSet::new(),
            definitions: &Definitions::default(),
            folder: &Folder::default(),
        };
        let program = Program::compile(source, setting)?;
        if program.root.resolves_paths {
            let why = "`within` and `resolve` need the files as they were; try `startsWith`";
            return Err(why.to_owned().into());
        }
        Ok(Self(program))
    }

    /// An error counts as false.
    pub(crate) fn holds(&self, action: &Action, verdict: Verdict) -> bool {
        let (recorded, arena) = (Recorded(action), Arena::default());
        let evaluator = Evaluator {
            verdict: Some(verdict),
            ..self.0.evaluator(&recorded, &arena)
        };
        matches!(evaluator.evaluate(&self.0.root, None), Ok(Val::Bool(true)))
    }
}

/// A condition that compiles reads only the action and its run.
struct Recorded<'a>(&'a Action);

impl Environment for Recorded<'_> {
    fn action(&self) -> &Action {
        self.0
    }

    fn run(&self) -> &str {
        self.0.run().unwrap_or_default()
    }

    fn cluster(&self) -> &'static str {
        ""
    }

    fn now(&self) -> Timestamp {
        Timestamp::default()
    }

    fn fact(&self, _: &str) -> Result<&[Value], String> {
        Err(NOT_ON_RECORD.to_owned())
    }

    fn result(&self) -> Option<&Value> {
        None
    }

    fn resolved(&self, _: &str) -> Result<&str, String> {
        Err(NOT_ON_RECORD.to_owned())
    }
}
