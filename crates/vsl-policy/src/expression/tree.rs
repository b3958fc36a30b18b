//! The tree that is evaluated.

use vsl_ledger::json::Value;

use super::arithmetic::Operator;
use super::compare::Relation;
use super::functions::Function;
use super::kind::Kinds;
use super::pattern::MeteredRegex;
use super::value::Val;

pub(super) struct Node {
    pub(super) op: Op,
    pub(super) operands: Vec<Node>,
    /// The types that the value may have.
    pub(super) kinds: Kinds,
    /// Only `args`, `context` and constants decide the value.
    pub(super) from_action: bool,
    /// This is a `within` or a `resolve`, or holds one.
    pub(super) resolves_paths: bool,
    /// This is a fact, or holds one.
    pub(super) reads_facts: bool,
}

pub(super) enum Op {
    Scalar(Val<'static>),
    Json(Value),
    Variable(Variable),
    Fact(String),
    /// A comprehension's variable. `up` is 0 for the nearest comprehension, 1 for the next, and so
    /// on.
    Local {
        up: usize,
        field: Option<String>,
    },
    Select(String),
    Has(String),
    Index,
    List,
    /// Its operands are keys and values in turn.
    Object,
    /// `&&`, which `false` decides, or `||`, which `true` does.
    Logic {
        decisive: bool,
    },
    Conditional,
    Compare(Relation),
    Arithmetic(Operator),
    Call(&'static Function),
    Matches(Box<MeteredRegex>),
    FindAll(Box<MeteredRegex>),
    Within,
    /// Its operands are the path and, if there is one, the home folder.
    Resolve,
    /// Its operands are the range and the body.
    Each(Comprehension),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comprehension {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Variable {
    Agent,
    Run,
    Cluster,
    Server,
    Tool,
    Args,
    Context,
    Now,
    Result,
    PolicyFolder,
    Verdict,
}

impl Variable {
    /// Those of a policy.
    pub(super) const ALL: [Self; 10] = [
        Self::Agent,
        Self::Run,
        Self::Cluster,
        Self::Server,
        Self::Tool,
        Self::Args,
        Self::Context,
        Self::Now,
        Self::Result,
        Self::PolicyFolder,
    ];

    /// Those of a condition on a recorded decision.
    pub(super) const RECORDED: [Self; 7] = [
        Self::Args,
        Self::Context,
        Self::Agent,
        Self::Run,
        Self::Server,
        Self::Tool,
        Self::Verdict,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Run => "run",
            Self::Cluster => "cluster",
            Self::Server => "server",
            Self::Tool => "tool",
            Self::Args => "args",
            Self::Context => "context",
            Self::Now => "now",
            Self::Result => "result",
            Self::PolicyFolder => "policy_folder",
            Self::Verdict => "verdict",
        }
    }
}

impl Node {
    pub(super) fn is_constant(&self) -> bool {
        matches!(self.op, Op::Scalar(_) | Op::Json(_))
    }

    pub(super) fn constant_text(&self) -> Option<&str> {
        if let Op::Json(value) = &self.op {
            value.as_str()
        } else {
            None
        }
    }

    /// The field that this node is, for a message. An index that is computed shows as `[_]`.
    pub(super) fn field(&self) -> Option<String> {
        match (&self.op, self.operands.as_slice()) {
            (Op::Variable(variable), _) => Some(variable.name().to_owned()),
            (Op::Fact(name), _) => Some(member("facts", name)),
            (Op::Local { field, .. }, _) => field.clone(),
            (Op::Select(key), [parent]) => Some(member(&parent.field()?, key)),
            (Op::Index, [parent, index]) => Some(match &index.op {
                Op::Scalar(Val::Number(at)) => format!("{}[{}]", parent.field()?, at.value),
                _ => format!("{}[_]", parent.field()?),
            }),
            _ => None,
        }
    }

    pub(super) fn first_field(&self) -> Option<String> {
        self.field()
            .or_else(|| self.operands.iter().find_map(Self::first_field))
    }

    /// The distinct fields in this node, from left to right.
    pub(super) fn fields(&self) -> Vec<String> {
        if let Some(field) = self.field() {
            return vec![field];
        }
        fields_of(&self.operands)
    }
}

pub(super) fn fields_of(nodes: &[Node]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    nodes
        .iter()
        .flat_map(Node::fields)
        .filter(|field| seen.insert(field.clone()))
        .collect()
}

fn member(parent: &str, key: &str) -> String {
    if !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        format!("{parent}.{key}")
    } else {
        format!("{parent}['{}']", key.escape_debug())
    }
}
