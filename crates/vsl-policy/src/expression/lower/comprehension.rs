//! Recovers `all`, `exists`, `exists_one`, `filter` and `map` from the folds that the parser
//! expands them into, and keeps track of their variables.

use cel::common::ast::{ComprehensionExpr, Expr, IdedExpr, operators};
use vsl_ledger::json::Value;

use super::{Lowered, Lowering, node, unsupported};
use crate::expression::arithmetic::Operator;
use crate::expression::kind::Kinds;
use crate::expression::tree::{Comprehension, Node, Op};

pub(super) struct Local<'a> {
    pub(super) name: &'a str,
    field: Option<String>,
    from_action: bool,
    is_absolute_path: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn comprehension(&mut self, fold: &'a ComprehensionExpr) -> Lowered {
        let name = fold.iter_var.as_str();
        let mut range = self.lower(&fold.iter_range)?;
        let (comprehension, body) = match call(&fold.loop_step) {
            (operators::LOGICAL_AND, [_, test]) => (Comprehension::All, Some(test)),
            (operators::LOGICAL_OR, [_, test]) => (Comprehension::Exists, Some(test)),
            (operators::CONDITIONAL, [test, step, _]) => match appended(step) {
                None => (Comprehension::ExistsOne, Some(test)),
                Some(IdedExpr {
                    expr: Expr::Ident(item),
                    ..
                }) if item == name => (Comprehension::Filter, Some(test)),
                item => {
                    range = self.each(Comprehension::Filter, name, range, test)?;
                    (Comprehension::Map, item)
                }
            },
            _ => (Comprehension::Map, appended(&fold.loop_step)),
        };
        self.each(
            comprehension,
            name,
            range,
            body.ok_or_else(|| unsupported("this macro"))?,
        )
    }

    pub(super) fn local(&self, name: &str) -> Option<Node> {
        let (up, local) = self
            .locals
            .iter()
            .rev()
            .enumerate()
            .find(|(_, local)| local.name == name)?;
        Some(Node {
            op: Op::Local {
                up,
                field: local.field.clone(),
            },
            operands: Vec::new(),
            kinds: Kinds::ANY,
            from_action: local.from_action,
            resolves_paths: false,
            reads_facts: false,
        })
    }

    /// Whether `node` is sure to start with a slash. The policy's hash depends on the answer, so
    /// it is the same on every host and must not change between releases.
    pub(super) fn is_absolute_path(&self, node: &Node) -> bool {
        match (&node.op, node.operands.as_slice()) {
            (Op::Json(path), _) => is_absolute(path),
            (Op::Local { up, .. }, _) => self
                .locals
                .iter()
                .rev()
                .nth(*up)
                .is_some_and(|local| local.is_absolute_path),
            (Op::Arithmetic(Operator::Add), [start, _]) => self.is_absolute_path(start),
            _ => false,
        }
    }

    fn each(
        &mut self,
        comprehension: Comprehension,
        name: &'a str,
        range: Node,
        body: &'a IdedExpr,
    ) -> Lowered {
        self.locals.push(Local {
            name,
            field: item_field(&range),
            from_action: range.from_action,
            is_absolute_path: matches!(&range.op, Op::Json(Value::Array(paths)) if paths.iter().all(is_absolute)),
        });
        let body = self.lower(body)?;
        self.locals.pop();
        node(Op::Each(comprehension), vec![range, body])
    }
}

fn call(tree: &IdedExpr) -> (&str, &[IdedExpr]) {
    match &tree.expr {
        Expr::Call(call) => (&call.func_name, &call.args),
        _ => ("", &[]),
    }
}

/// The `item` of `accumulator + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match call(step) {
        (
            operators::ADD,
            [
                _,
                IdedExpr {
                    expr: Expr::List(list),
                    ..
                },
            ],
        ) => list.elements.first(),
        _ => None,
    }
}

/// What a message calls an item of `range`.
fn item_field(range: &Node) -> Option<String> {
    match (&range.op, range.operands.as_slice()) {
        (Op::Each(Comprehension::Filter), [inner, _]) => item_field(inner),
        (Op::Each(Comprehension::Map), [_, body]) if body.field().is_some() => body.field(),
        _ => range.first_field().map(|field| format!("{field}[_]")),
    }
}

fn is_absolute(path: &Value) -> bool {
    path.as_str().is_some_and(|path| path.starts_with('/'))
}
