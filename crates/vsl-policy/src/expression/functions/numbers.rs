//! Functions on numbers and on lists.

use std::cmp::Ordering;

use crate::expression::compare::order;
use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::kind::Kinds;
use crate::expression::meter::Meter;
use crate::expression::number::Number;
use crate::expression::value::{Computed, List, Val};

pub(super) fn negate<'a>(arguments: &[Val<'a>], _: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Number(number)] => Ok(Val::Number(number.negate())),
        [Val::Duration(duration)] => duration
            .checked_neg()
            .map(Val::Duration)
            .ok_or(Cause::Invalid("the time is out of range")),
        _ => Err(ILL_FORMED),
    }
}

pub(super) fn abs<'a>(arguments: &[Val<'a>], _: &Meter<'a>) -> Computed<'a> {
    let [Val::Number(number)] = arguments else {
        return Err(ILL_FORMED);
    };
    Ok(Val::Number(Number {
        value: number.value.abs(),
        ..*number
    }))
}

pub(super) fn sum<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::List(list)] = arguments else {
        return Err(ILL_FORMED);
    };
    let total = list
        .items(meter)
        .try_fold(Number::from(0), |total, item| match item? {
            Val::Number(number) => total.add(number),
            other => Err(other.is_not(Kinds::NUMBER)),
        });
    total.map(Val::Number)
}

pub(super) fn min<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    extreme(arguments, meter, Ordering::Less)
}

pub(super) fn max<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    extreme(arguments, meter, Ordering::Greater)
}

fn extreme<'a>(arguments: &[Val<'a>], meter: &Meter<'a>, better: Ordering) -> Computed<'a> {
    let [Val::List(list)] = arguments else {
        return Err(ILL_FORMED);
    };
    if list.len() == 0 {
        return Err(Cause::Invalid(
            "an empty list has no least or greatest item",
        ));
    }
    list.items(meter)
        .try_fold(list.get(0, meter)?, |best, item| {
            let item = item?;
            Ok(if order(item, best, meter)? == better {
                item
            } else {
                best
            })
        })
}

pub(super) fn flatten<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::List(lists)] = arguments else {
        return Err(ILL_FORMED);
    };
    let mut items = Vec::new();
    for list in lists.items(meter) {
        match list? {
            Val::List(list) => list
                .items(meter)
                .try_for_each(|item| item.map(|item| items.push(item)))?,
            other => return Err(other.is_not(Kinds::LIST)),
        }
    }
    Ok(Val::List(List::Built(meter.keep_items(&items))))
}
