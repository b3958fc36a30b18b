//! CEL with exact numbers, strict comparisons and a step budget.
//!
//! The `cel` crate parses. Its tree is lowered once into ours, which is checked at load and
//! evaluated in place over the action's own values.

mod arithmetic;
mod compare;
mod condition;
mod definitions;
mod evaluate;
mod failure;
mod functions;
mod kind;
mod lower;
mod masked;
mod meter;
mod number;
mod partial;
mod pattern;
mod reads;
mod shortcut;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod typing;
mod value;
mod within;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use vsl_governor::policy::{Environment, Evaluate, Field, Masked};
use vsl_ledger::json::Value;

pub(crate) use self::condition::Condition;
pub(crate) use self::definitions::Definitions;
use self::evaluate::Evaluator;
pub(crate) use self::kind::Kinds;
use self::meter::{Arena, MAX_STEPS, Meter};
pub(crate) use self::number::parse_decimal;
pub(crate) use self::reads::Usage;
use self::tree::Node;

/// The policy's folder. It is looked up last, and only if some expression turns out to need it.
pub(crate) type Folder = Arc<OnceLock<PathBuf>>;

/// What an expression may use, and what it must yield.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) yields: Kinds,
    pub(crate) with_outcome: bool,
    /// It is about a recorded decision, which has variables of its own.
    pub(crate) is_condition: bool,
    pub(crate) facts: &'a BTreeSet<&'a str>,
    pub(crate) definitions: &'a Definitions<'a>,
    pub(crate) folder: &'a Folder,
}

/// Why an expression was refused, and the bytes of it that are at fault, if that is known.
pub(crate) struct CompileError {
    pub(crate) message: String,
    pub(crate) span: Option<Range<usize>>,
    /// The definition that the fault lies in, if not in the expression's own text.
    pub(crate) definition: Option<String>,
}

/// A checked expression.
pub(crate) struct Program {
    root: Node,
    /// Without comments or spacing, and followed by each definition that it uses.
    text: String,
    label: String,
    usage: Arc<Usage>,
    needs: Vec<Field>,
    folder: Option<Folder>,
}

impl Program {
    /// Parsing recurses deeply, so call this on a large stack.
    pub(crate) fn compile(source: &str, setting: Setting<'_>) -> Result<Self, CompileError> {
        lower::lower(&syntax::parse(source)?, setting)
    }

    /// Whether it reads `policy_folder`, or some `within` may be given a relative folder.
    pub(crate) fn uses_folder(&self) -> bool {
        self.folder.is_some()
    }

    pub(crate) fn usage(&self) -> Arc<Usage> {
        Arc::clone(&self.usage)
    }

    fn evaluator<'a>(
        &'a self,
        environment: &'a dyn Environment,
        arena: &'a Arena,
    ) -> Evaluator<'a> {
        Evaluator {
            environment: Some(environment),
            folder: self
                .folder
                .as_ref()
                .and_then(|folder| folder.get())
                .map(PathBuf::as_path),
            verdict: None,
            meter: Meter::new(arena, MAX_STEPS),
        }
    }
}

impl Evaluate for Program {
    fn text(&self) -> &str {
        &self.text
    }

    fn label(&self) -> &str {
        &self.label
    }

    fn reads(&self) -> &[Field] {
        &self.usage.reads
    }

    fn needs(&self) -> &[Field] {
        &self.needs
    }

    fn evaluate(&self, environment: &dyn Environment) -> Result<Value, String> {
        if environment.masks().is_none()
            && let Some(truth) = shortcut::truth(&self.root, environment.action())
        {
            return Ok(truth.into());
        }
        let arena = Arena::default();
        let evaluator = self.evaluator(environment, &arena);
        let value = evaluator.evaluate(&self.root, None);
        value
            .and_then(|value| {
                value
                    .to_json(&evaluator.meter)
                    .map_err(|why| why.at(&self.root))
            })
            .map_err(|failure| match environment.masks() {
                // Masks cost extra steps, so the true values might have stayed within the budget.
                Some(_) if failure.is_spent() => Masked::UNKNOWN.to_owned(),
                _ => failure.to_string(),
            })
    }

    fn paths(&self, environment: &dyn Environment) -> Vec<String> {
        if !self.root.resolves_paths {
            return Vec::new();
        }
        let arena = Arena::default();
        self.evaluator(environment, &arena).paths(&self.root)
    }

    fn may_have_paths(&self) -> bool {
        self.root.resolves_paths
    }
}

impl CompileError {
    pub(crate) fn at(span: Option<Range<usize>>, message: String) -> Self {
        Self {
            span,
            ..message.into()
        }
    }
}

impl From<String> for CompileError {
    fn from(message: String) -> Self {
        Self {
            message,
            span: None,
            definition: None,
        }
    }
}
