//! Which fields an expression depends on.

use std::collections::BTreeSet;

use vsl_governor::policy::Field;

use super::kind::Kinds;
use super::tree::{Comprehension, Node, Op};

/// Stands for the shape of a field: which keys or how many items it has, but none of their
/// values. No policy can name an empty key, so it overlaps the field and nothing inside it.
const SHAPE: &str = "";

pub(super) fn of(root: &Node) -> Vec<Field> {
    let mut reader = Reader::default();
    reader.read(root);
    let shapes: Vec<Field> = reader.shapes.iter().rev().cloned().collect();
    let mut fields = reader.whole;
    for field in shapes {
        // Reading something inside a field already depends on its shape.
        if !fields
            .range(&field..)
            .next()
            .is_some_and(|next| contains(&field, next))
        {
            fields.insert(field.join(SHAPE));
        }
    }
    let mut fields: Vec<Field> = fields.into_iter().collect();
    fields.dedup_by(|later, earlier| contains(earlier, later));
    fields
}

#[derive(Default)]
struct Reader {
    whole: BTreeSet<Field>,
    shapes: BTreeSet<Field>,
    /// The field that each comprehension's variable stands for, the nearest last.
    locals: Vec<Option<Field>>,
}

impl Reader {
    fn read(&mut self, node: &Node) {
        let field = self.follow(node);
        self.whole.extend(field);
    }

    fn read_shape(&mut self, node: &Node) -> Option<Field> {
        let field = self.follow(node);
        self.shapes.extend(field.clone());
        field
    }

    /// The field that `node` hands on unread, if any. All else that it uses is noted as read.
    fn follow(&mut self, node: &Node) -> Option<Field> {
        match (&node.op, node.operands.as_slice()) {
            (Op::Variable(variable), _) => Some(Field::variable(variable.name())),
            (Op::Fact(name), _) => Some(Field::variable("facts").join(name)),
            (Op::Local { up, .. }, _) => self.locals.iter().rev().nth(*up)?.clone(),
            (Op::Select(key), [parent]) => Some(self.follow(parent)?.join(key)),
            (Op::Index, [list, index]) if index.kinds == Kinds::NUMBER => {
                self.read(index);
                self.follow(list)
            }
            (Op::Has(_), [parent]) => self.read_shape(parent).and(None),
            (Op::Call(function), [list])
                if function.name == "size" && matches!(list.op, Op::Each(_)) =>
            {
                self.read_shape(list).and(None)
            }
            (Op::Each(comprehension), [range, body]) => {
                let items = self.read_shape(range);
                self.locals.push(items.clone());
                let yielded = self.follow(body);
                self.locals.pop();
                if *comprehension == Comprehension::Map {
                    return yielded;
                }
                self.whole.extend(yielded);
                items.filter(|_| *comprehension == Comprehension::Filter)
            }
            (op, operands) => {
                if matches!(op, Op::Within) {
                    self.whole.insert(Field::variable("context").join("cwd"));
                }
                for operand in operands {
                    self.read(operand);
                }
                None
            }
        }
    }
}

fn contains(outer: &Field, inner: &Field) -> bool {
    outer.root() == inner.root() && inner.keys().starts_with(outer.keys())
}
