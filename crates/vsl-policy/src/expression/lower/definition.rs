//! A name from `[define]`.

use std::mem;

use super::{Lowered, Lowering, node};
use crate::expression::definitions::Body;
use crate::expression::tree::{Node, Op};

impl Lowering<'_> {
    pub(super) fn definition(&mut self, name: &str) -> Lowered<Option<Node>> {
        let found = self.setting.definitions.expand(name);
        let Some((name, definition)) = found.map_err(|message| self.refuse(name, message))? else {
            return Ok(None);
        };
        if self.open.contains(&name) {
            return Err(self.refuse(name, format!("`{name}` is defined by way of itself")));
        }
        self.used.insert(name, &definition.text);
        let syntax = match &definition.body {
            Body::List(list) => return node(Op::Json(list.clone()), Vec::new()).map(Some),
            Body::Expression(syntax) => syntax,
        };
        // A definition must mean the same everywhere, so local variables are hidden from it.
        let outer = (
            mem::replace(&mut self.syntax, syntax),
            mem::take(&mut self.locals),
        );
        self.open.push(name);
        let lowered = self.lower(&syntax.tree);
        self.open.pop();
        (self.syntax, self.locals) = outer;
        lowered.map(Some).map_err(|mut error| {
            error.definition.get_or_insert_with(|| name.to_owned());
            error
        })
    }
}
