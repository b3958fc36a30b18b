//! From the `cel` crate's tree to ours, with every name resolved.

mod call;
mod comprehension;

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, MapExpr, SelectExpr};

use self::comprehension::Local;
use super::definitions::Body;
use super::kind::ValueKind;
use super::syntax::{MAX_DEPTH, Syntax, too_deep};
use super::tree::{Node, Op, Variable};
use super::value::{Type, Val};
use super::{CompileError, Program, Setting, reads, typing};
use crate::suggest::unknown;

type Lowered<T = Node> = Result<T, CompileError>;

const TYPE_NAMES: [(&str, Type); 8] = [
    ("null_type", Type::Of(ValueKind::Null)),
    ("bool", Type::Of(ValueKind::Bool)),
    ("number", Type::Of(ValueKind::Number)),
    ("double", Type::Of(ValueKind::Number)),
    ("int", Type::Int),
    ("string", Type::Of(ValueKind::String)),
    ("list", Type::Of(ValueKind::List)),
    ("map", Type::Of(ValueKind::Object)),
];

const OTHER_NAMES: [&str; 4] = ["facts", "true", "false", "null"];

pub(super) fn lower(syntax: &Syntax<'_>, setting: Setting<'_>) -> Lowered<Program> {
    let mut lowering = Lowering {
        syntax,
        setting,
        locals: Vec::new(),
        open: Vec::new(),
        used: BTreeMap::new(),
        depth: 0,
        uses_folder: false,
    };
    let root = lowering.lower(&syntax.tree)?;
    typing::expect(&root, setting.yields)?;
    let used = lowering
        .used
        .iter()
        .map(|(name, text)| format!("{name}={text}"));
    let texts: Vec<String> = [syntax.text()].into_iter().chain(used).collect();
    let usage = Arc::new(reads::of(&root));
    // All that an outcome reads is stored, and one on record that lacked any of it has erred.
    let needs = if setting.with_outcome {
        usage.reads.clone()
    } else {
        reads::needed_by(&root)
    };
    Ok(Program {
        usage,
        needs,
        root,
        text: texts.join("; "),
        label: syntax.text(),
        folder: lowering.uses_folder.then(|| Arc::clone(setting.folder)),
    })
}

pub(super) fn is_built_in(name: &str) -> bool {
    OTHER_NAMES.contains(&name)
        || TYPE_NAMES.iter().any(|(known, _)| *known == name)
        || Variable::ALL.map(Variable::name).contains(&name)
}

struct Lowering<'a> {
    syntax: &'a Syntax<'a>,
    setting: Setting<'a>,
    /// The variables of the enclosing comprehensions, the nearest last.
    locals: Vec<Local<'a>>,
    /// The definitions that are being lowered.
    open: Vec<&'a str>,
    /// The text of each definition that has been used.
    used: BTreeMap<&'a str, &'a str>,
    depth: u16,
    uses_folder: bool,
}

impl<'a> Lowering<'a> {
    fn lower(&mut self, tree: &'a IdedExpr) -> Lowered {
        if self.depth == MAX_DEPTH {
            return Err(too_deep().into());
        }
        self.depth += 1;
        let node = match &tree.expr {
            Expr::Literal(literal) => self.literal(literal),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => self.select(select),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => node(Op::List, self.lower_all(&list.elements)?),
            Expr::Map(map) => self.object(map),
            Expr::Struct(_) | Expr::Unspecified => Err(unsupported("a message literal")),
        };
        self.depth -= 1;
        node
    }

    fn lower_all(&mut self, trees: impl IntoIterator<Item = &'a IdedExpr>) -> Lowered<Vec<Node>> {
        trees.into_iter().map(|tree| self.lower(tree)).collect()
    }

    fn literal(&self, literal: &LiteralValue) -> Lowered {
        let op = match literal {
            LiteralValue::Null => Some(Op::Scalar(Val::Null)),
            LiteralValue::Boolean(truth) => Some(Op::Scalar(Val::Bool(**truth))),
            LiteralValue::String(text) => Some(Op::Json(text.inner().into())),
            LiteralValue::UInt(index) => {
                let number = usize::try_from(**index)
                    .ok()
                    .and_then(|at| self.syntax.numbers.get(at));
                number.map(|number| Op::Scalar(Val::number(*number)))
            }
            _ => None,
        };
        node(
            op.ok_or_else(|| unsupported("a bytes literal"))?,
            Vec::new(),
        )
    }

    fn name(&mut self, name: &str) -> Lowered {
        if let Some(local) = self.local(name) {
            return Ok(local);
        }
        if let Some(defined) = self.definition(name)? {
            return Ok(defined);
        }
        if let Some((_, of)) = TYPE_NAMES.iter().find(|(known, _)| *known == name) {
            return node(Op::Scalar(Val::Type(*of)), Vec::new());
        }
        let variables: &[Variable] = if self.setting.is_condition {
            &Variable::RECORDED
        } else {
            &Variable::ALL
        };
        let message = match variables.iter().copied().find(|it| it.name() == name) {
            Some(Variable::Result) if !self.setting.with_outcome => {
                "this is judged before the action runs, so it cannot read `result`".to_owned()
            }
            Some(variable) => {
                self.uses_folder |= variable == Variable::PolicyFolder;
                return node(Op::Variable(variable), Vec::new());
            }
            None if self.setting.is_condition => {
                let locals = self.locals.iter().map(|local| local.name);
                let known = locals.chain(variables.iter().map(|it| it.name()));
                unknown("variable", name, known)
            }
            None if name == "facts" => {
                "name a fact, as in `facts.NAME` or `facts['NAME']`".to_owned()
            }
            None if matches!(name, "None" | "nil") => format!("write `null` for `{name}`"),
            None => {
                let locals = self.locals.iter().map(|local| local.name);
                let globals = Variable::ALL
                    .map(Variable::name)
                    .into_iter()
                    .chain(OTHER_NAMES)
                    .chain(self.setting.definitions.names());
                unknown("variable", name, locals.chain(globals))
            }
        };
        Err(self.refuse(name, message))
    }

    /// A name from `[define]`.
    fn definition(&mut self, name: &str) -> Lowered<Option<Node>> {
        let found = self.setting.definitions.expand(name);
        let Some((name, definition)) = found.map_err(|message| self.refuse(name, message))? else {
            return Ok(None);
        };
        if self.open.contains(&name) {
            return Err(self.refuse(name, format!("`{name}` is defined by way of itself")));
        }
        self.used.insert(name, &definition.text);
        let syntax = match &definition.body {
            Body::List(list) => return node(Op::Json(list.clone()), Vec::new()).map(Some),
            Body::Expression(syntax) => syntax,
        };
        // A definition must mean the same everywhere, so local variables are hidden from it.
        let outer = (
            mem::replace(&mut self.syntax, syntax),
            mem::take(&mut self.locals),
        );
        self.open.push(name);
        let lowered = self.lower(&syntax.tree);
        self.open.pop();
        (self.syntax, self.locals) = outer;
        lowered.map(Some).map_err(|mut error| {
            error.definition.get_or_insert_with(|| name.to_owned());
            error
        })
    }

    fn select(&mut self, select: &'a SelectExpr) -> Lowered {
        let key = select.field.clone();
        match (self.is_facts(&select.operand), select.test) {
            (true, true) => {
                let message =
                    format!("a fact is always there, as a list; write `size(facts.{key}) > 0`");
                Err(self.refuse("has", message))
            }
            (true, false) => self.fact(&key),
            (false, true) => node(Op::Has(key), vec![self.lower(&select.operand)?]),
            (false, false) => node(Op::Select(key), vec![self.lower(&select.operand)?]),
        }
    }

    fn index(&mut self, parent: &'a IdedExpr, index: &'a IdedExpr) -> Lowered {
        let index = self.lower(index)?;
        match index.constant_text() {
            Some(name) if self.is_facts(parent) => self.fact(name),
            Some(key) => node(Op::Select(key.to_owned()), vec![self.lower(parent)?]),
            None => node(Op::Index, vec![self.lower(parent)?, index]),
        }
    }

    fn is_facts(&self, tree: &IdedExpr) -> bool {
        !self.setting.is_condition
            && matches!(&tree.expr, Expr::Ident(name) if name == "facts" && self.local(name).is_none())
    }

    fn fact(&self, name: &str) -> Lowered {
        let known = self.setting.facts;
        if known.contains(name) {
            return node(Op::Fact(name.to_owned()), Vec::new());
        }
        // `facts.read-mail` parses as a subtraction, so look for a name with a hyphen.
        let message = match known.iter().find(|fact| {
            fact.strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('-'))
        }) {
            Some(fact) => {
                format!("unknown fact `{name}`; write `facts['{fact}']` for a name with a hyphen")
            }
            None => unknown("fact", name, known.iter().copied()),
        };
        Err(self.refuse(name, message))
    }

    fn object(&mut self, map: &'a MapExpr) -> Lowered {
        let mut operands = Vec::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else {
                return Err(unsupported("a message literal"));
            };
            operands.extend(self.lower_all([&entry.key, &entry.value])?);
        }
        node(Op::Object, operands)
    }

    fn refuse(&self, word: &str, message: String) -> CompileError {
        CompileError::at(self.syntax.find(word), message)
    }
}

fn node(op: Op, operands: Vec<Node>) -> Lowered {
    Ok(typing::node(op, operands)?)
}

fn unsupported(what: &str) -> CompileError {
    format!("{what} is not supported").into()
}
