//! Functions on lists.

use crate::expression::failure::ILL_FORMED;
use crate::expression::kind::Kinds;
use crate::expression::meter::Meter;
use crate::expression::value::{Computed, List, Val};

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
