//! Makes nodes, refusing at load what could only ever fail and working out what is constant.

use vsl_ledger::json::Value;

use super::compare::Relation;
use super::evaluate::Evaluator;
use super::failure::{ILL_FORMED, about};
use super::kind::Kinds;
use super::meter::{Arena, Meter};
use super::tree::{Comprehension, Node, Op, Variable, fields_of};
use super::value::Val;

/// A constant that costs more is left to be worked out with each action.
const MAX_FOLDING_STEPS: usize = 20_000;

pub(super) fn node(op: Op, operands: Vec<Node>) -> Result<Node, String> {
    let kinds = kinds(&op, &operands)?;
    let from_action = match op {
        Op::Variable(variable) => matches!(
            variable,
            Variable::Args | Variable::Context | Variable::PolicyFolder
        ),
        Op::Fact(_) | Op::Within | Op::Resolve => false,
        _ => operands.iter().all(|operand| operand.from_action),
    };
    let resolves_paths = matches!(op, Op::Within | Op::Resolve)
        || operands.iter().any(|operand| operand.resolves_paths);
    let reads_facts = matches!(op, Op::Fact(_)) || operands.iter().any(|it| it.reads_facts);
    let node = Node {
        op,
        operands,
        kinds,
        from_action,
        resolves_paths,
        reads_facts,
    };
    match fold(&node)? {
        Some(constant) => self::node(constant, Vec::new()),
        None => Ok(node),
    }
}

pub(super) fn expect(node: &Node, wanted: Kinds) -> Result<(), String> {
    if node.kinds.meets(wanted) {
        return Ok(());
    }
    Err(about(
        node.fields(),
        format_args!("found {} where {wanted} is needed", node.kinds),
    ))
}

fn kinds(op: &Op, operands: &[Node]) -> Result<Kinds, String> {
    let all = |wanted, yields| {
        operands
            .iter()
            .try_for_each(|operand| expect(operand, wanted))
            .map(|()| yields)
    };
    match (op, operands) {
        (Op::Scalar(scalar), _) => Ok(scalar.kind().only()),
        (Op::Json(json), _) => Ok(kind_of(json)),
        (Op::Variable(Variable::Args | Variable::Context), _) => Ok(Kinds::OBJECT),
        (Op::Variable(Variable::Now), _) => Ok(Kinds::TIMESTAMP),
        (Op::Variable(Variable::Result) | Op::Local { .. }, _) => Ok(Kinds::ANY),
        (Op::Variable(_), _) => Ok(Kinds::STRING),
        (Op::Fact(_) | Op::List, _) => Ok(Kinds::LIST),
        (Op::Select(_), _) => all(Kinds::OBJECT, Kinds::ANY),
        (Op::Has(_), _) => all(Kinds::OBJECT, Kinds::BOOL),
        (Op::Index, [parent, index]) => {
            expect(index, Kinds::NUMBER.or(Kinds::STRING))?;
            let wanted = if index.kinds == Kinds::NUMBER {
                Kinds::LIST
            } else {
                Kinds::COLLECTION
            };
            expect(parent, wanted).map(|()| Kinds::ANY)
        }
        (Op::Object, _) => operands
            .iter()
            .step_by(2)
            .try_for_each(|key| expect(key, Kinds::STRING))
            .map(|()| Kinds::OBJECT),
        (Op::Logic { .. }, _) => all(Kinds::BOOL, Kinds::BOOL),
        (Op::Conditional, [condition, then, otherwise]) => {
            expect(condition, Kinds::BOOL).map(|()| then.kinds.or(otherwise.kinds))
        }
        (Op::Compare(relation), [left, right]) => {
            let checked = comparison(*relation, left, right);
            checked
                .map(|()| Kinds::BOOL)
                .map_err(|message| about(fields_of(operands), message))
        }
        (Op::Arithmetic(operator), [left, right]) => match operator.yields(left.kinds, right.kinds)
        {
            Kinds::NONE => {
                let (symbol, left, right) = (operator.symbol(), left.kinds, right.kinds);
                Err(about(
                    fields_of(operands),
                    format_args!("`{symbol}` does not apply to {left} and {right}"),
                ))
            }
            kinds => Ok(kinds),
        },
        (Op::Call(function), _) => {
            let mut pairs = operands.iter().zip(function.parameters);
            pairs
                .try_for_each(|(operand, wanted)| expect(operand, *wanted))
                .map(|()| function.yields)
        }
        (Op::Matches(_) | Op::Within, _) => all(Kinds::STRING, Kinds::BOOL),
        (Op::Resolve, _) => all(Kinds::STRING, Kinds::STRING),
        (Op::FindAll(_), _) => all(Kinds::STRING, Kinds::LIST),
        (Op::Each(comprehension), [range, body]) => {
            expect(range, Kinds::COLLECTION)?;
            match comprehension {
                Comprehension::Map => Ok(Kinds::LIST),
                Comprehension::Filter => expect(body, Kinds::BOOL).map(|()| Kinds::LIST),
                _ => expect(body, Kinds::BOOL).map(|()| Kinds::BOOL),
            }
        }
        _ => Err(ILL_FORMED.to_string()),
    }
}

fn comparison(relation: Relation, left: &Node, right: &Node) -> Result<(), String> {
    let clash = |left: Kinds, right: Kinds| format!("cannot compare {left} with {right}");
    match (relation, left.kinds, right.kinds) {
        (Relation::Order(_), left, right) if left.and(right).meets(Kinds::ORDERED) => Ok(()),
        (Relation::In, needle, collection) => {
            if !collection.meets(Kinds::COLLECTION) {
                return Err(format!(
                    "`in` looks in a list or an object, not in {collection}"
                ));
            }
            let Op::Json(Value::Array(items)) = &right.op else {
                return Ok(());
            };
            // The needle has to be comparable with every item.
            let mut items = items
                .iter()
                .map(kind_of)
                .filter(|item| *item != Kinds::NULL && needle != Kinds::NULL);
            let narrow = |so_far: Kinds, item| {
                so_far
                    .meets(item)
                    .then_some(item)
                    .ok_or_else(|| clash(so_far, item))
            };
            items.try_fold(needle, narrow).map(drop)
        }
        (_, Kinds::TYPE, Kinds::NULL) | (_, Kinds::NULL, Kinds::TYPE) => {
            Err("a type is never `null`; the type of `null` is `null_type`".to_owned())
        }
        (Relation::Equal | Relation::Unequal, left, right)
            if left.meets(right) || left.or(right).meets(Kinds::NULL) =>
        {
            Ok(())
        }
        (_, left, right) => Err(clash(left, right)),
    }
}

fn kind_of(json: &Value) -> Kinds {
    match json {
        Value::Null => Kinds::NULL,
        Value::Bool(_) => Kinds::BOOL,
        Value::Number(_) => Kinds::NUMBER,
        Value::String(_) => Kinds::STRING,
        Value::Array(_) => Kinds::LIST,
        Value::Object(_) => Kinds::OBJECT,
    }
}

/// The constant that `node` comes to, if it is one.
fn fold(node: &Node) -> Result<Option<Op>, String> {
    let has_operands = !node.operands.is_empty() || matches!(node.op, Op::List | Op::Object);
    if !has_operands || node.resolves_paths || !node.operands.iter().all(Node::is_constant) {
        return Ok(None);
    }
    let arena = Arena::default();
    let meter = Meter::new(&arena, MAX_FOLDING_STEPS);
    let evaluator = Evaluator {
        environment: None,
        folder: None,
        verdict: None,
        meter,
    };
    let value = match evaluator.evaluate(node, None) {
        Ok(value) => value,
        Err(failure) if failure.is_spent() => return Ok(None),
        Err(failure) => return Err(failure.to_string()),
    };
    let is_json = |operand: &Node| match operand.op {
        Op::Scalar(Val::Number(number)) => !number.divided,
        _ => !operand.kinds.meets(Kinds::TIME.or(Kinds::TYPE)),
    };
    Ok(match value {
        Val::Null => Some(Op::Scalar(Val::Null)),
        Val::Bool(truth) => Some(Op::Scalar(Val::Bool(truth))),
        Val::Number(number) => Some(Op::Scalar(Val::Number(number))),
        Val::Timestamp(time) => Some(Op::Scalar(Val::Timestamp(time))),
        Val::Duration(duration) => Some(Op::Scalar(Val::Duration(duration))),
        Val::Type(of) => Some(Op::Scalar(Val::Type(of))),
        Val::List(_) | Val::Object(_) if !node.operands.iter().all(is_json) => None,
        Val::String(_) | Val::Masked(_) | Val::List(_) | Val::Object(_) => {
            value.to_json(&evaluator.meter).ok().map(Op::Json)
        }
    })
}
