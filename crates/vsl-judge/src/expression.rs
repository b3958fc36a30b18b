//! What rules compute, and the interface that a rule language implements.

use std::fmt;
use std::sync::Arc;

use vsl_ledger::json::Value;
use vsl_limits::Timestamp;

use crate::mask::Masks;
use crate::model::{Action, Field};

const MAX_LABEL_BYTES: usize = 200;

/// All that an expression may read. The judge implements it.
pub trait Environment {
    /// The action being judged, or whose outcome is being recorded.
    fn action(&self) -> &Action;

    /// The action's run: the one it names, its parent's, or its agent's standing run.
    fn run(&self) -> &str;

    /// The name of the agent's cluster; empty if it has none.
    fn cluster(&self) -> &str;

    /// The ledger's time.
    fn now(&self) -> Timestamp;

    /// What the run has remembered under `name`, or why that cannot be known, as when a full fact
    /// holds only part of it. A credential in it is masked, unless the action has the same value.
    fn fact(&self, name: &str) -> Result<&[Value], String>;

    /// The fact as it is stored, for a language that can read masks, and part of a list.
    fn stored_fact(&self, name: &str) -> Result<StoredFact<'_>, String> {
        Ok(StoredFact {
            values: self.fact(name)?,
            ..StoredFact::default()
        })
    }

    /// Reads the masks of an action that was read back from the record, if it has any.
    fn masks(&self) -> Option<Masks<'_>> {
        None
    }

    /// What the tool returned; `None` before the action has run.
    fn result(&self) -> Option<&Value>;

    /// Where a path from [`Evaluate::paths`] really leads, or why that is not known.
    fn resolved(&self, path: &str) -> Result<&str, String>;
}

/// What a run holds of a fact.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoredFact<'a> {
    /// The whole list, or with a `rest`, some of its items.
    pub values: &'a [Value],
    /// Reads their masks, if they have any.
    pub masks: Option<Masks<'a>>,
    /// The items that a full fact has not kept, which may stand anywhere in the list.
    pub rest: Option<Rest>,
}

/// What is known of the items that are missing from a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rest {
    /// There are at least so many.
    pub least: u64,
    /// There are no more than that.
    pub is_exact: bool,
    /// Each is equal to one that is there.
    pub are_repeats: bool,
}

impl Rest {
    /// The error for an answer that depends on them.
    pub const UNKNOWN: &'static str = "a fact has outgrown its limit of 10000 values or 1 MiB, and \
        the answer depends on what it did not keep; a person can empty it with `vsl end-run`";
}

/// An expression in some rule language.
pub trait Evaluate: Send + Sync {
    /// The expression without comments or spacing. Equal text must mean equal behaviour: a
    /// total carries over to a new policy on the strength of it.
    fn text(&self) -> &str;

    /// What the agent may be told of it, which spells out no definition.
    fn label(&self) -> &str {
        self.text()
    }

    /// Every field that the value may depend on. Privacy relies on this being complete.
    fn reads(&self) -> &[Field];

    /// The part of [`reads`](Self::reads) without which it cannot be evaluated again. Records depend
    /// on `reads`, which therefore cannot become sharper in a release; this can.
    fn needs(&self) -> &[Field] {
        self.reads()
    }

    /// The value. This runs while the ledger is locked, so it must be pure and quick. An error is
    /// recorded and shown to the agent: it names fields and types, and never quotes a value.
    fn evaluate(&self, environment: &dyn Environment) -> Result<Value, String>;

    /// The absolute paths that [`evaluate`](Self::evaluate) may ask to have resolved. The
    /// governor resolves them before it takes the lock, so only the action may decide them.
    fn paths(&self, _environment: &dyn Environment) -> Vec<String> {
        Vec::new()
    }

    /// False only if [`paths`](Self::paths) never gives any.
    fn may_have_paths(&self) -> bool {
        true
    }
}

/// Something that a rule computes from an action.
#[derive(Clone)]
pub struct Expression(Arc<Form>);

enum Form {
    Constant {
        text: String,
        value: Value,
    },
    Field {
        text: String,
        field: Field,
    },
    /// Compiled from a text, which is what goes on record.
    Program(Box<dyn Evaluate>),
}

impl Expression {
    /// Wraps an expression of any rule language.
    pub fn new(expression: impl Evaluate + 'static) -> Self {
        Self(Arc::new(Form::Program(Box::new(expression))))
    }

    /// Always `value`.
    pub fn constant(value: impl Into<Value>) -> Self {
        let value = value.into();
        let text = value.to_string();
        Self(Arc::new(Form::Constant { text, value }))
    }

    /// The value of one field, such as `agent` or `args.amount`; an error where it is absent.
    pub fn field(field: Field) -> Self {
        let text = field.to_string();
        Self(Arc::new(Form::Field { text, field }))
    }

    pub(crate) fn text(&self) -> &str {
        match &*self.0 {
            Form::Constant { text, .. } | Form::Field { text, .. } => text,
            Form::Program(program) => program.text(),
        }
    }

    /// How a reason names it. A long one may be a list that the agent should not learn.
    pub(crate) fn label(&self) -> String {
        let label = match &*self.0 {
            Form::Constant { text, .. } | Form::Field { text, .. } => text,
            Form::Program(program) => program.label(),
        };
        if label.len() <= MAX_LABEL_BYTES {
            format!("`{label}`")
        } else {
            "the rule's expression".to_owned()
        }
    }

    pub(crate) fn reads(&self) -> &[Field] {
        match &*self.0 {
            Form::Constant { .. } => &[],
            Form::Field { field, .. } => std::slice::from_ref(field),
            Form::Program(program) => program.reads(),
        }
    }

    /// The first of `fields` that it reads.
    pub(crate) fn reads_any<'a>(&self, fields: &'a [Field]) -> Option<&'a Field> {
        fields
            .iter()
            .find(|field| self.reads().iter().any(|read| read.overlaps(field)))
    }

    /// The first of `fields` without which it cannot be evaluated again.
    pub(crate) fn needs_any<'a>(&self, fields: &'a [Field]) -> Option<&'a Field> {
        let needs = match &*self.0 {
            Form::Constant { .. } | Form::Field { .. } => self.reads(),
            Form::Program(program) => program.needs(),
        };
        (fields.iter()).find(|field| needs.iter().any(|need| need.overlaps(field)))
    }

    pub(crate) fn reads_variable(&self, name: &str) -> bool {
        self.reads().iter().any(|field| field.root() == name)
    }

    pub(crate) fn evaluate(&self, environment: &dyn Environment) -> Result<Value, String> {
        match &*self.0 {
            Form::Constant { value, .. } => Ok(value.clone()),
            Form::Field { field, .. } => {
                read(field, environment).ok_or_else(|| format!("`{field}` is absent"))
            }
            Form::Program(program) => program.evaluate(environment),
        }
    }

    pub(crate) fn paths(&self, environment: &dyn Environment) -> Vec<String> {
        match &*self.0 {
            Form::Constant { .. } | Form::Field { .. } => Vec::new(),
            Form::Program(program) => program.paths(environment),
        }
    }

    pub(crate) fn may_have_paths(&self) -> bool {
        matches!(&*self.0, Form::Program(program) if program.may_have_paths())
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.text()).finish()
    }
}

fn read(field: &Field, environment: &dyn Environment) -> Option<Value> {
    let action = environment.action();
    let text = |text: &str| field.keys().is_empty().then(|| text.into());
    let root = match field.root() {
        "agent" => return text(action.agent()),
        "tool" => return text(action.tool()),
        "server" => return text(action.server()),
        "run" => return text(environment.run()),
        "cluster" => return text(environment.cluster()),
        "args" => action.args(),
        "context" => action.context(),
        "result" => environment.result()?,
        _ => return None,
    };
    field.find(root).cloned()
}
