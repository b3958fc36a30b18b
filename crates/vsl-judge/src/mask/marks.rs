//! The fields that an executor has marked as credentials.

use std::collections::BTreeMap;

use vsl_ledger::json::Value;

use super::read::{MARKED_NUMBER, masks_in};
use crate::model::{Action, Field};

/// The kind of the mask of a marked string.
pub(crate) const MARKED: &str = "secret-field";

/// How long the names of an action's marked fields may be in all. Past that, all of it counts as marked.
const MAX_MARKED_BYTES: usize = 1 << 20;

/// The marked fields at or beneath one place.
#[derive(Default)]
pub(crate) struct Marks<'a> {
    pub(crate) is_marked: bool,
    beneath: BTreeMap<&'a str, Self>,
}

impl<'a> Marks<'a> {
    pub(crate) fn of(fields: &'a [Field], root: &str) -> Self {
        let mut marks = Self::default();
        for field in fields
            .iter()
            .filter(|it| it.root() == root && it.keys().len() <= Value::MAX_DEPTH)
        {
            let place = field.keys().iter().fold(&mut marks, |place, key| {
                place.beneath.entry(key).or_default()
            });
            place.is_marked = true;
        }
        marks
    }

    pub(crate) fn under(&self, key: &str) -> Option<&Self> {
        if self.is_marked {
            Some(self)
        } else {
            self.beneath.get(key)
        }
    }
}

/// The fields that were marked in a `stored` action. A later request about it need not mark them again.
pub(crate) fn marked_in(stored: &Action) -> Vec<Field> {
    let mut fields = Vec::new();
    for (root, value) in [("args", &stored.args), ("context", &stored.context)] {
        let mut left = MAX_MARKED_BYTES;
        if gather(value, &mut vec![root], &mut fields, &mut left).is_none() {
            fields.push(Field::variable(root));
        }
    }
    fields
}

fn gather<'a>(
    value: &'a Value,
    path: &mut Vec<&'a str>,
    found: &mut Vec<Field>,
    left: &mut usize,
) -> Option<()> {
    match value {
        Value::String(text)
            if masks_in(text).any(|mask| [MARKED, MARKED_NUMBER].contains(&mask.kind)) =>
        {
            *left = left.checked_sub(path.iter().map(|key| key.len() + 1).sum())?;
            let (root, keys) = path.split_first()?;
            // A key that is masked itself would match nothing, so the object around it is marked.
            let keys = keys.iter().take_while(|key| masks_in(key).next().is_none());
            found.push(keys.fold(Field::variable(*root), |field, key| field.join(*key)));
        }
        Value::Array(items) => {
            for item in items {
                gather(item, path, found, left)?;
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                path.push(key);
                gather(member, path, found, left)?;
                path.pop();
            }
        }
        _ => {}
    }
    Some(())
}
