//! Operators and functions. `x.f(y)` and `f(x, y)` are the same call.

use cel::common::ast::{CallExpr, operators};

use super::{Lowered, Lowering, node};
use crate::expression::arithmetic::Operator;
use crate::expression::compare::{Inequality, Relation};
use crate::expression::functions::{self, FUNCTIONS};
use crate::expression::pattern::MeteredRegex;
use crate::expression::tree::{Node, Op};
use crate::expression::within;
use crate::suggest::unknown;

/// Calls that are not in the table of functions, and how each is written.
const SPECIAL_FORMS: [(&str, &str); 10] = [
    ("has", "has(args.field)"),
    ("all", "list.all(item, test)"),
    ("exists", "list.exists(item, test)"),
    ("exists_one", "list.exists_one(item, test)"),
    ("filter", "list.filter(item, test)"),
    ("map", "list.map(item, value)"),
    ("matches", "text.matches(pattern)"),
    ("find_all", "find_all(text, pattern)"),
    ("within", "within(path, dir)"),
    ("resolve", "resolve(path, home)"),
];

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, call: &'a CallExpr) -> Lowered {
        let name = call.func_name.as_str();
        let arguments: Vec<_> = call
            .target
            .as_deref()
            .into_iter()
            .chain(&call.args)
            .collect();
        if let Some(op) = operator(name) {
            return node(op, self.lower_all(arguments)?);
        }
        match (name, arguments.as_slice()) {
            (operators::INDEX, [parent, index]) => self.index(parent, index),
            ("matches" | "find_all", [text, pattern]) => {
                let (text, pattern) = (self.lower(text)?, self.lower(pattern)?);
                let pattern = compile(&pattern).map_err(|message| self.refuse(name, message))?;
                node(
                    if name == "matches" {
                        Op::Matches(pattern)
                    } else {
                        Op::FindAll(pattern)
                    },
                    vec![text],
                )
            }
            ("within", [path, folder]) => {
                let operands = vec![self.lower(path)?, self.lower(folder)?];
                self.check_paths(name, &operands)
                    .and_then(|()| check_literals(&operands))
                    .map_err(|message| self.refuse(name, message))?;
                self.uses_folder |= !operands
                    .last()
                    .is_some_and(|folder| self.is_absolute_path(folder));
                node(Op::Within, operands)
            }
            ("resolve", [_] | [_, _]) => {
                let operands = self.lower_all(arguments)?;
                self.check_paths(name, &operands)
                    .map_err(|message| self.refuse(name, message))?;
                node(Op::Resolve, operands)
            }
            _ => {
                let function = FUNCTIONS.iter().find(|function| function.name == name);
                let function = function.ok_or_else(|| self.refuse(name, no_function(name)))?;
                let mut operands = self.lower_all(arguments)?;
                if matches!(name, "min" | "max") && operands.len() > 1 {
                    operands = vec![node(Op::List, operands)?];
                }
                functions::check_call(function, &operands)
                    .map_err(|message| self.refuse(name, message))?;
                node(Op::Call(function), operands)
            }
        }
    }

    fn check_paths(&self, name: &str, operands: &[Node]) -> Result<(), String> {
        if self.setting.with_outcome {
            return Err(format!(
                "this is judged with the outcome, when `{name}` cannot be used"
            ));
        }
        if !operands.iter().all(|operand| operand.from_action) {
            return Err(format!(
                "the arguments of `{name}` may read only `args`, `context`, `policy_folder` and literals"
            ));
        }
        Ok(())
    }
}

fn check_literals(paths: &[Node]) -> Result<(), String> {
    let mut literals = paths.iter().filter_map(Node::constant_text);
    Ok(literals.try_for_each(within::check)?)
}

fn operator(name: &str) -> Option<Op> {
    Some(match name {
        operators::LOGICAL_AND => Op::Logic { decisive: false },
        operators::LOGICAL_OR => Op::Logic { decisive: true },
        operators::CONDITIONAL => Op::Conditional,
        operators::EQUALS => Op::Compare(Relation::Equal),
        operators::NOT_EQUALS => Op::Compare(Relation::Unequal),
        operators::LESS => Op::Compare(Relation::Order(Inequality::Less)),
        operators::LESS_EQUALS => Op::Compare(Relation::Order(Inequality::AtMost)),
        operators::GREATER => Op::Compare(Relation::Order(Inequality::Greater)),
        operators::GREATER_EQUALS => Op::Compare(Relation::Order(Inequality::AtLeast)),
        operators::IN => Op::Compare(Relation::In),
        operators::ADD => Op::Arithmetic(Operator::Add),
        operators::SUBSTRACT => Op::Arithmetic(Operator::Subtract),
        operators::MULTIPLY => Op::Arithmetic(Operator::Multiply),
        operators::DIVIDE => Op::Arithmetic(Operator::Divide),
        operators::MODULO => Op::Arithmetic(Operator::Remainder),
        operators::LOGICAL_NOT => Op::Call(&functions::NOT),
        operators::NEGATE => Op::Call(&functions::NEGATE),
        _ => return None,
    })
}

/// A pattern must be a literal: the cost of compiling one is unknown, so an action may not choose
/// it.
fn compile(pattern: &Node) -> Result<Box<MeteredRegex>, String> {
    let text = pattern
        .constant_text()
        .ok_or("a pattern must be a string literal; join several with `|`")?;
    MeteredRegex::new(text).map(Box::new)
}

fn no_function(name: &str) -> String {
    if let Some((_, usage)) = SPECIAL_FORMS.iter().find(|(special, _)| *special == name) {
        return format!("`{name}` is written as `{usage}`");
    }
    let special = SPECIAL_FORMS.iter().map(|(name, _)| *name);
    unknown(
        "function",
        name,
        FUNCTIONS
            .iter()
            .map(|function| function.name)
            .chain(special),
    )
}
