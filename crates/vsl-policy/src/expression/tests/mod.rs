//! Expressions against a made-up environment.

mod analysis;
mod budget;
mod full_facts;
mod language;
mod library;
mod numbers;

use std::collections::BTreeSet;

use vsl_governor::Action;
use vsl_governor::policy::{Environment, Evaluate as _, Rest, StoredFact};
use vsl_ledger::json::Value;
use vsl_limits::Timestamp;

use super::{Definitions, Folder, Kinds, Program, Setting};

struct World {
    action: Action,
    seen: Vec<Value>,
    rest: Option<Rest>,
    resolved: Vec<(String, String)>,
}

impl World {
    fn new(args: &str) -> Self {
        Self::with(args.parse().unwrap())
    }

    fn with(args: Value) -> Self {
        let context: Value = r#"{"cwd": "/home/ann"}"#.parse().unwrap();
        let action = Action::new("ann", "pay")
            .with_args(args)
            .with_context(context);
        Self {
            action,
            seen: vec!["a".into(), "b".into()],
            rest: None,
            resolved: Vec::new(),
        }
    }

    /// Does as the governor does, on a disk where `/policy/work/link` leads to `/prod`.
    fn evaluate(&mut self, source: &str) -> Result<Value, String> {
        let program = compile(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        let resolve = |path: String| (path.clone(), path.replace("/policy/work/link", "/prod"));
        self.resolved = program.paths(self).into_iter().map(resolve).collect();
        program.evaluate(self)
    }

    #[track_caller]
    fn holds(&mut self, sources: &[&str]) {
        for source in sources {
            assert_eq!(self.evaluate(source), Ok(true.into()), "{source}");
        }
    }

    #[track_caller]
    fn fails(&mut self, cases: &[(&str, &str)]) {
        for (source, message) in cases {
            let outcome = self.evaluate(source);
            assert!(
                outcome.as_ref().is_err_and(|error| error.contains(message)),
                "{source}: {outcome:?}"
            );
        }
    }
}

impl Environment for World {
    fn action(&self) -> &Action {
        &self.action
    }

    fn run(&self) -> &'static str {
        "r1"
    }

    fn cluster(&self) -> &'static str {
        "desk"
    }

    /// Sunday 31 May 2026, 23:30:15 UTC.
    fn now(&self) -> Timestamp {
        Timestamp::from_micros(1_780_270_215_000_000)
    }

    fn fact(&self, name: &str) -> Result<&[Value], String> {
        if name == "seen" {
            Ok(&self.seen)
        } else {
            Err("it could not be computed".to_owned())
        }
    }

    fn stored_fact(&self, name: &str) -> Result<StoredFact<'_>, String> {
        Ok(StoredFact {
            values: self.fact(name)?,
            masks: None,
            rest: self.rest,
        })
    }

    fn result(&self) -> Option<&Value> {
        None
    }

    fn resolved(&self, path: &str) -> Result<&str, String> {
        let found = self.resolved.iter().find(|(asked, _)| asked == path);
        found
            .map(|(_, real)| real.as_str())
            .ok_or_else(|| "it was not listed".to_owned())
    }
}

fn compile(source: &str) -> Result<Program, String> {
    let facts = BTreeSet::from(["seen", "was-lost"]);
    let folder = Folder::new(std::path::PathBuf::from("/policy").into());
    let setting = Setting {
        yields: Kinds::DATA,
        with_outcome: false,
        is_condition: false,
        facts: &facts,
        definitions: &Definitions::default(),
        folder: &folder,
    };
    if let Some((_, problem)) = crate::lints::in_expression(source) {
        return Err(problem);
    }
    Program::compile(source, setting).map_err(|error| error.message)
}

#[track_caller]
fn refused(cases: &[(&str, &str)]) {
    for (source, message) in cases {
        let error = compile(source).err();
        assert!(
            error.as_ref().is_some_and(|error| error.contains(message)),
            "{source}: {error:?}"
        );
    }
}
