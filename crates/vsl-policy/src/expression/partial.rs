//! What can be computed from a full fact, which holds only part of its list. Each answer is the one
//! that the whole list gives; where that cannot be told, the evaluation fails.

use std::cmp::Ordering;

use rust_decimal::Decimal;
use vsl_governor::policy::{Rest, StoredFact};

use super::arithmetic::Operator;
use super::compare::Relation;
use super::evaluate::{Evaluated, Evaluator, Scope};
use super::failure::Cause;
use super::functions::Function;
use super::tree::{Comprehension, Node, Op};
use super::value::{List, Val};

const UNKNOWN: Cause<'_> = Cause::Invalid(Rest::UNKNOWN);

/// With a `rest`, the value is some of a list's items in no order, or the least that a number can be.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    value: Val<'a>,
    rest: Option<Rest>,
}

impl<'a> Part<'a> {
    pub(super) fn whole(self, node: &'a Node) -> Evaluated<'a> {
        self.rest.map_or(Ok(self.value), |_| Err(UNKNOWN.at(node)))
    }

    fn of(value: Val<'a>) -> Self {
        Self { value, rest: None }
    }

    /// The number, or the size of the list, or the least that it can be.
    fn least(self) -> Option<Decimal> {
        match self.value {
            Val::Number(number) => Some(number.value),
            Val::List(list) => {
                let more = self.rest.map_or(0, |it| it.least);
                Some(more.saturating_add(list.len() as u64).into())
            }
            _ => None,
        }
    }
}

impl<'a> Evaluator<'a> {
    /// Only the operations here are ever given part of a value. Any other gets a failure.
    pub(super) fn part(&self, node: &'a Node, scope: Scope<'_, 'a>) -> Evaluated<'a, Part<'a>> {
        let (meter, at) = (&self.meter, |cause: Cause<'a>| cause.at(node));
        let step = || meter.charge(1).map_err(at);
        let part = |operand| self.part(operand, scope);
        match (&node.op, node.operands.as_slice()) {
            (Op::Fact(name), _) => step().and_then(|()| self.fact(name).map_err(at)),
            (Op::Conditional, [condition, then, otherwise]) => {
                step()?;
                let holds = self.truth(condition, scope)?;
                part(if holds { then } else { otherwise })
            }
            (Op::Compare(relation), [left, right]) => {
                step()?;
                let holds = self.compare(*relation, part(left)?, part(right)?);
                holds.map(|it| Part::of(Val::Bool(it))).map_err(at)
            }
            (Op::Arithmetic(Operator::Add), [left, right]) => {
                step()?;
                let (left, right) = (part(left)?, part(right)?);
                let value = Operator::Add.apply(left.value, right.value, meter);
                let rest = [left.rest, right.rest].into_iter().flatten().reduce(both);
                value.map(|value| Part { value, rest }).map_err(at)
            }
            (Op::Call(function), [list]) if ["size", "min", "max"].contains(&function.name) => {
                step()?;
                self.summary(function, part(list)?, node)
            }
            (Op::Each(comprehension), [range, body]) => {
                step()?;
                let Part { value, rest } = part(range)?;
                let each = |it| self.each(it, (range, value), body, scope);
                match rest {
                    None => each(*comprehension).map(Part::of),
                    Some(rest) => each_of_part(*comprehension, each, rest)?.ok_or(at(UNKNOWN)),
                }
            }
            _ => self.compute(node, scope).map(Part::of),
        }
    }

    fn fact(&self, name: &str) -> Result<Part<'a>, Cause<'a>> {
        let StoredFact {
            values,
            masks,
            rest,
        } = (self.environment()?.stored_fact(name)).map_err(|reason| self.relay(&reason))?;
        let list = masks.map_or(List::Json(values), |masks| List::Stored(values, masks));
        let value = Val::List(list);
        Ok(Part { value, rest })
    }

    fn compare(
        &self,
        relation: Relation,
        left: Part<'a>,
        right: Part<'a>,
    ) -> Result<bool, Cause<'static>> {
        let holds = || relation.holds(left.value, right.value, &self.meter);
        let (part, whole, upwards) = match (relation, left.rest, right.rest) {
            (_, None, None) => return holds(),
            (Relation::In, None, Some(rest)) => {
                let is_found = holds()?;
                let is_certain = is_found || rest.are_repeats;
                return is_certain.then_some(is_found).ok_or(UNKNOWN);
            }
            (Relation::In, ..) | (_, Some(_), Some(_)) => return Err(UNKNOWN),
            (_, Some(_), None) => (left, right, Ordering::Greater),
            (_, None, Some(_)) => (right, left, Ordering::Less),
        };
        let (least, bound) = (part.least(), whole.least());
        let answer = match (part.value, whole.value, relation) {
            (_, Val::Null, _) => return holds(),
            (Val::Number(_), Val::Number(_), Relation::Order(wanted)) => {
                let above = wanted.accepts(upwards);
                let is_alike = wanted.accepts(Ordering::Equal) == above;
                (least > bound || (least == bound && is_alike)).then_some(above)
            }
            (_, _, Relation::Order(_)) => None,
            (Val::Number(_), Val::Number(_), _) | (Val::List(_), Val::List(_), _) => {
                (least > bound).then_some(matches!(relation, Relation::Unequal))
            }
            _ => None,
        };
        answer.ok_or(UNKNOWN)
    }

    /// `size`, `min` or `max`.
    fn summary(
        &self,
        function: &Function,
        list: Part<'a>,
        node: &'a Node,
    ) -> Evaluated<'a, Part<'a>> {
        let value = self.call(function, &node.operands, |_| Ok(list.value))?;
        match (list.rest, list.least()) {
            (Some(rest), Some(least)) if function.name == "size" => Ok(Part {
                value: Val::number(least),
                rest: Some(rest).filter(|it| !it.is_exact),
            }),
            (Some(rest), _) if !rest.are_repeats => Err(UNKNOWN.at(node)),
            _ => value.map(Part::of).map_err(|cause| cause.at(node)),
        }
    }
}

/// `each` runs a comprehension over the items that are there. `None` if the `rest` would decide.
fn each_of_part<'a>(
    comprehension: Comprehension,
    each: impl Fn(Comprehension) -> Evaluated<'a>,
    rest: Rest,
) -> Evaluated<'a, Option<Part<'a>>> {
    let value = each(match comprehension {
        Comprehension::ExistsOne => Comprehension::Filter,
        other => other,
    })?;
    let part = |rest| Some(Part { value, rest });
    Ok(match (comprehension, value) {
        (Comprehension::Map, _) => part(Some(rest)),
        (Comprehension::All, Val::Bool(false)) | (Comprehension::Exists, Val::Bool(true)) => {
            part(None)
        }
        (Comprehension::All | Comprehension::Exists, _) => part(None).filter(|_| rest.are_repeats),
        (Comprehension::Filter, Val::List(list)) if list.len() == 0 && rest.are_repeats => {
            part(None)
        }
        (Comprehension::Filter, _) => part(Some(Rest {
            least: 0,
            is_exact: false,
            ..rest
        })),
        (Comprehension::ExistsOne, Val::List(list))
            if list.len() > 1 || (list.len() == 0 && rest.are_repeats) =>
        {
            Some(Part::of(Val::Bool(false)))
        }
        (Comprehension::ExistsOne, _) => None,
    })
}

fn both(one: Rest, other: Rest) -> Rest {
    Rest {
        least: one.least.saturating_add(other.least),
        is_exact: one.is_exact && other.is_exact,
        are_repeats: one.are_repeats && other.are_repeats,
    }
}
