//! Which fields an expression depends on.

use std::collections::BTreeSet;

use vsl_governor::policy::Field;
use vsl_ledger::json::Value;

use super::arithmetic::Operator;
use super::compare::Relation;
use super::kind::Kinds;
use super::tree::{Comprehension, Node, Op};

/// Stands for the shape of a field: which keys or how many items it has, but none of their
/// values. No policy can name an empty key, so it overlaps the field and nothing inside it.
const SHAPE: &str = "";

/// The fields in one expression.
#[derive(Debug)]
pub(crate) struct Usage {
    /// All that the value may depend on.
    pub(crate) reads: Vec<Field>,
    /// Those that `has` or `in` asks about.
    pub(crate) tested: BTreeSet<Field>,
    selected: BTreeSet<Field>,
}

impl Usage {
    /// The fields that are spelt out.
    pub(crate) fn named(&self) -> impl Iterator<Item = &Field> {
        self.selected.union(&self.tested)
    }
}

pub(super) fn of(root: &Node) -> Usage {
    usage(Reader::default(), root)
}

/// The fields that the value depends on, where `k in args` asks only for a key, and `args[k]` reads
/// only the members that a constant list names.
pub(super) fn needed_by(root: &Node) -> Vec<Field> {
    let reader = Reader {
        follows_keys: true,
        ..Reader::default()
    };
    usage(reader, root).reads
}

fn usage(mut reader: Reader, root: &Node) -> Usage {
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
    Usage {
        reads: fields,
        tested: reader.tested,
        selected: reader.selected,
    }
}

#[derive(Default)]
struct Reader {
    whole: BTreeSet<Field>,
    shapes: BTreeSet<Field>,
    tested: BTreeSet<Field>,
    selected: BTreeSet<Field>,
    follows_keys: bool,
    /// Each comprehension's variable, the nearest last.
    locals: Vec<Local>,
}

struct Local {
    /// The field that it stands for.
    field: Option<Field>,
    /// The texts that it may be, if it can be nothing else.
    texts: Option<Vec<String>>,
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

    /// The keys that `node` may be, if it is a variable that can be nothing else.
    fn keys_in(&self, node: &Node) -> Option<Vec<String>> {
        let Op::Local { up, .. } = &node.op else {
            return None;
        };
        self.locals.iter().rev().nth(*up)?.texts.clone()
    }

    /// The field whose value `node` yields unchanged, if any. Any other that it uses is noted as
    /// read.
    fn follow(&mut self, node: &Node) -> Option<Field> {
        match (&node.op, node.operands.as_slice()) {
            (Op::Variable(variable), _) => Some(Field::variable(variable.name())),
            (Op::Fact(name), _) => Some(Field::variable("facts").join(name)),
            (Op::Local { up, .. }, _) => self.locals.iter().rev().nth(*up)?.field.clone(),
            (Op::Select(key), [parent]) => {
                let field = self.follow(parent)?.join(key);
                self.selected.insert(field.clone());
                Some(field)
            }
            (Op::Index, [list, index]) if index.kinds == Kinds::NUMBER => {
                self.read(index);
                self.follow(list)
            }
            (Op::Index, [object, key]) if let Some(keys) = self.keys_in(key) => {
                let object = self.read_shape(object)?;
                (self.whole).extend(keys.into_iter().map(|key| object.clone().join(key)));
                None
            }
            (Op::Compare(Relation::In), [key, object])
                if self.follows_keys && object.kinds == Kinds::OBJECT =>
            {
                self.read(key);
                self.read_shape(object).and(None)
            }
            (Op::Has(key), [parent]) => {
                let field = self.read_shape(parent)?.join(key);
                self.tested.insert(field);
                None
            }
            // Beneath `args`, the collection may be a list, whose items are values and not keys.
            (Op::Compare(Relation::In), [key, object])
                if object.kinds == Kinds::OBJECT
                    && let Some(key) = key.constant_text() =>
            {
                let object = self.follow(object)?;
                self.tested.insert(object.clone().join(key));
                self.whole.insert(object);
                None
            }
            (Op::Call(function), [list])
                if function.name == "size" && matches!(list.op, Op::Each(_)) =>
            {
                self.read_shape(list).and(None)
            }
            (Op::Each(comprehension), [range, body]) => {
                let items = self.read_shape(range);
                self.locals.push(Local {
                    field: items.clone(),
                    texts: self.follows_keys.then(|| texts_in(range)).flatten(),
                });
                let yielded = self.follow(body);
                self.locals.pop();
                if *comprehension == Comprehension::Map {
                    return yielded;
                }
                self.whole.extend(yielded);
                items.filter(|_| *comprehension == Comprehension::Filter)
            }
            (op, operands) => {
                if matches!(op, Op::Within | Op::Resolve) {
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

/// Every item that `list` may have, if all are constant texts.
fn texts_in(list: &Node) -> Option<Vec<String>> {
    let own = |text: Option<&str>| text.map(str::to_owned);
    match (&list.op, list.operands.as_slice()) {
        (Op::Json(Value::Array(items)), _) => items.iter().map(|it| own(it.as_str())).collect(),
        (Op::List, items) => items.iter().map(|it| own(it.constant_text())).collect(),
        (Op::Each(Comprehension::Filter), [range, _]) => texts_in(range),
        (Op::Arithmetic(Operator::Add), [one, other]) | (Op::Conditional, [_, one, other]) => {
            Some([texts_in(one)?, texts_in(other)?].concat())
        }
        _ => None,
    }
}

fn contains(outer: &Field, inner: &Field) -> bool {
    outer.root() == inner.root() && inner.keys().starts_with(outer.keys())
}
