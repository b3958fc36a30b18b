//! A quicker way to the answer of the commonest rules: fields compared with literals.
//!
//! It gives up on anything else, errors included, and the evaluator then starts afresh. Its work
//! is bounded by the length of the expression, so it needs no budget.

use vsl_governor::Action;
use vsl_ledger::json::Value;

use super::compare::Relation;
use super::tree::{Node, Op, Variable};
use super::value::Val;

pub(super) fn truth(node: &Node, action: &Action) -> Option<bool> {
    match (&node.op, node.operands.as_slice()) {
        (Op::Logic { decisive }, terms) => {
            for term in terms {
                if truth(term, action)? == *decisive {
                    return Some(*decisive);
                }
            }
            Some(!decisive)
        }
        (Op::Compare(relation), [left, right]) => {
            let ordering = match &right.op {
                Op::Scalar(Val::Number(bound)) => {
                    field(left, action)?.as_decimal()?.cmp(&bound.value)
                }
                Op::Json(Value::String(text)) => field(left, action)?.as_str()?.cmp(text),
                _ => return None,
            };
            match relation {
                Relation::Equal => Some(ordering.is_eq()),
                Relation::Unequal => Some(ordering.is_ne()),
                Relation::Order(wanted) => Some(wanted.accepts(ordering)),
                Relation::In => None,
            }
        }
        _ => None,
    }
}

fn field<'a>(node: &Node, action: &'a Action) -> Option<&'a Value> {
    match (&node.op, node.operands.as_slice()) {
        (Op::Variable(Variable::Args), _) => Some(action.args()),
        (Op::Variable(Variable::Context), _) => Some(action.context()),
        (Op::Select(key), [parent]) => field(parent, action)?.get(key),
        _ => None,
    }
}
