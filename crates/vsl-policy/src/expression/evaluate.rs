//! Walks the tree.

use std::path::Path;

use jiff::Timestamp;
use vsl_governor::Verdict;
use vsl_governor::policy::Environment;

use super::failure::{Cause, Failure, ILL_FORMED};
use super::functions::{Function, MAX_ARGUMENTS};
use super::kind::Kinds;
use super::masked;
use super::meter::Meter;
use super::tree::{Comprehension, Node, Op, Variable};
use super::value::{Computed, List, Object, Val};

pub(super) type Evaluated<'a, T = Val<'a>> = Result<T, Failure<'a>>;

pub(super) struct Evaluator<'a> {
    /// There is none at load, when only constants are evaluated.
    pub(super) environment: Option<&'a dyn Environment>,
    pub(super) folder: Option<&'a Path>,
    /// Only a recorded decision has one.
    pub(super) verdict: Option<Verdict>,
    pub(super) meter: Meter<'a>,
}

/// The variables of the enclosing comprehensions, the nearest first.
pub(super) type Scope<'s, 'a> = Option<&'s Binding<'s, 'a>>;

pub(super) struct Binding<'s, 'a> {
    pub(super) value: Val<'a>,
    pub(super) outer: Scope<'s, 'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn evaluate(&self, node: &'a Node, scope: Scope<'_, 'a>) -> Evaluated<'a> {
        if node.reads_facts {
            return self.part(node, scope)?.whole(node);
        }
        self.compute(node, scope)
    }

    /// Applies the node's operation to whole values.
    pub(super) fn compute(&self, node: &'a Node, scope: Scope<'_, 'a>) -> Evaluated<'a> {
        let meter = &self.meter;
        meter.charge(1).map_err(|cause| cause.at(node))?;
        let value = |operand| self.evaluate(operand, scope);
        let computed = match (&node.op, node.operands.as_slice()) {
            (Op::Scalar(scalar), _) => Ok(*scalar),
            (Op::Json(json), _) => Val::read(json, meter),
            (Op::Variable(variable), _) => self.variable(*variable),
            (Op::Local { up, .. }, _) => {
                let binding = std::iter::successors(scope, |binding| binding.outer).nth(*up);
                binding.map(|binding| binding.value).ok_or(ILL_FORMED)
            }
            (Op::Select(key), [parent]) => self.object(parent, scope)?.get(key, meter),
            (Op::Has(key), [parent]) => self.object(parent, scope)?.has(key, meter).map(Val::Bool),
            (Op::Index, [parent, index]) => self.index(parent, index, scope)?,
            (Op::List, items) => Ok(self.list(items.iter().map(value))?),
            (Op::Object, members) => self.new_object(members, scope)?,
            (Op::Logic { decisive }, terms) => Ok(decide(
                *decisive,
                terms.iter().map(|term| self.truth(term, scope)),
            )?),
            (Op::Conditional, [condition, then, otherwise]) => {
                return value(if self.truth(condition, scope)? {
                    then
                } else {
                    otherwise
                });
            }
            (Op::Compare(relation), [left, right]) => relation
                .holds(value(left)?, value(right)?, meter)
                .map(Val::Bool),
            (Op::Arithmetic(operator), [left, right]) => {
                operator.apply(value(left)?, value(right)?, meter)
            }
            (Op::Call(function), arguments) => self.call(function, arguments, value)?,
            (Op::Matches(pattern), [text]) => pattern.is_in(self.text(text, scope)?, meter),
            (Op::FindAll(pattern), [text]) => pattern.find_all(self.text(text, scope)?, meter),
            (Op::Within, [path, folder]) => return self.within(path, folder, scope),
            (Op::Resolve, [path, home @ ..]) => return self.resolve(path, home.first(), scope),
            (Op::Each(comprehension), [range, body]) => {
                return self.each(*comprehension, (range, value(range)?), body, scope);
            }
            _ => Err(ILL_FORMED),
        };
        computed.map_err(|cause| cause.at(node))
    }

    pub(super) fn text(&self, node: &'a Node, scope: Scope<'_, 'a>) -> Evaluated<'a, &'a str> {
        match self.evaluate(node, scope)? {
            Val::String(text) => Ok(text),
            other => Err(other.is_not(Kinds::STRING).at(node)),
        }
    }

    /// The items of a node's list, or the keys of its object.
    pub(super) fn range(
        &self,
        (node, value): (&'a Node, Val<'a>),
        shows_order: bool,
    ) -> Evaluated<'a, impl Iterator<Item = Evaluated<'a>> + use<'a, '_>> {
        let (list, object) = match value {
            Val::List(list) => (list, Object::Built(&[])),
            Val::Object(object) => (List::Built(&[]), object),
            other => return Err(other.is_not(Kinds::COLLECTION).at(node)),
        };
        // A mask does not sort where its true key would.
        let is_sorted = shows_order && object.keys().nth(1).is_some();
        let keys = object.keys().map(move |key| {
            self.meter.charge(1)?;
            match object.key(key, &self.meter)? {
                Val::Masked(_) if is_sorted => Err(Cause::Masked),
                key => Ok(key),
            }
        });
        Ok(list
            .items(&self.meter)
            .chain(keys)
            .map(move |item| item.map_err(|cause| cause.at(node))))
    }

    pub(super) fn environment(&self) -> Result<&'a dyn Environment, Cause<'static>> {
        self.environment.ok_or(ILL_FORMED)
    }

    /// Turns an error message from the environment into a cause.
    pub(super) fn relay(&self, reason: &str) -> Cause<'a> {
        self.meter
            .keep_text(reason)
            .map_or_else(|spent| spent, |reason| Cause::Invalid(reason))
    }

    pub(super) fn truth(&self, node: &'a Node, scope: Scope<'_, 'a>) -> Evaluated<'a, bool> {
        match self.evaluate(node, scope)? {
            Val::Bool(truth) => Ok(truth),
            other => Err(other.is_not(Kinds::BOOL).at(node)),
        }
    }

    fn object(&self, node: &'a Node, scope: Scope<'_, 'a>) -> Evaluated<'a, Object<'a>> {
        match self.evaluate(node, scope)? {
            Val::Object(object) => Ok(object),
            other => Err(other.is_not(Kinds::OBJECT).at(node)),
        }
    }

    fn variable(&self, variable: Variable) -> Computed<'a> {
        let environment = self.environment()?;
        let action = environment.action();
        match variable {
            Variable::Agent => Ok(Val::String(action.agent())),
            Variable::Run => Ok(Val::String(environment.run())),
            Variable::Cluster => Ok(Val::String(environment.cluster())),
            Variable::Server => Ok(Val::String(action.server())),
            Variable::Tool => Ok(Val::String(action.tool())),
            Variable::Args => Val::read_with(action.args(), environment.masks(), &self.meter),
            Variable::Context => Val::read_with(action.context(), environment.masks(), &self.meter),
            Variable::Result => Val::read(environment.result().ok_or(Cause::Absent)?, &self.meter),
            Variable::Verdict => Ok(Val::String(self.verdict.ok_or(Cause::Absent)?.as_str())),
            Variable::PolicyFolder => self
                .folder
                .and_then(Path::to_str)
                .map(Val::String)
                .ok_or(Cause::Absent),
            Variable::Now => Timestamp::from_microsecond(environment.now().as_micros())
                .map(Val::Timestamp)
                .or(Err(Cause::Invalid("the time is out of range"))),
        }
    }

    // In the next three functions, the outer error comes from an operand and the inner one from the
    // node itself.

    fn index(
        &self,
        parent: &'a Node,
        index: &'a Node,
        scope: Scope<'_, 'a>,
    ) -> Evaluated<'a, Computed<'a>> {
        match (self.evaluate(parent, scope)?, self.evaluate(index, scope)?) {
            (Val::Object(object), Val::String(key)) => Ok(object.get(key, &self.meter)),
            (Val::List(list), Val::Number(at)) => Ok(at
                .to_index()
                .map_or(Err(Cause::Absent), |at| list.get(at, &self.meter))),
            (other, Val::String(_)) => Err(other.is_not(Kinds::OBJECT).at(parent)),
            (other, Val::Number(_)) => Err(other.is_not(Kinds::LIST).at(parent)),
            (_, other) => Err(other.is_not(Kinds::NUMBER.or(Kinds::STRING)).at(index)),
        }
    }

    fn new_object(
        &self,
        operands: &'a [Node],
        scope: Scope<'_, 'a>,
    ) -> Evaluated<'a, Computed<'a>> {
        let mut members = Vec::new();
        for [key, value] in operands.as_chunks().0 {
            let text = self.text(key, scope)?;
            self.meter
                .charge_bytes(text.len())
                .map_err(|spent| spent.at(key))?;
            members.push((text, self.evaluate(value, scope)?));
        }
        members.sort_unstable_by_key(|(key, _)| *key);
        Ok(
            if members.is_sorted_by(|(first, _), (second, _)| first != second) {
                Ok(Val::Object(Object::Built(self.meter.keep_items(&members))))
            } else {
                Err(Cause::Invalid("an object is given the same key twice"))
            },
        )
    }

    pub(super) fn call(
        &self,
        function: &Function,
        arguments: &'a [Node],
        evaluate: impl Fn(&'a Node) -> Evaluated<'a>,
    ) -> Evaluated<'a, Computed<'a>> {
        let mut values = [Val::Null; MAX_ARGUMENTS];
        for ((value, argument), wanted) in values.iter_mut().zip(arguments).zip(function.parameters)
        {
            *value = evaluate(argument)?;
            if !wanted.meets(value.kind().only()) {
                return Err(value.is_not(*wanted).at(argument));
            }
        }
        let values = values.get(..arguments.len()).unwrap_or_default();
        if values.iter().any(|value| matches!(value, Val::Masked(_))) {
            return Ok(masked::call(function, values, &self.meter));
        }
        Ok((function.run)(values, &self.meter))
    }

    pub(super) fn each(
        &self,
        comprehension: Comprehension,
        range: (&'a Node, Val<'a>),
        body: &'a Node,
        outer: Scope<'_, 'a>,
    ) -> Evaluated<'a> {
        let shows_order = matches!(comprehension, Comprehension::Filter | Comprehension::Map);
        let items = self.range(range, shows_order)?;
        let bind = |value| Binding { value, outer };
        let test = |item: Evaluated<'a>| self.truth(body, Some(&bind(item?)));
        match comprehension {
            Comprehension::All => decide(false, items.map(test)),
            Comprehension::Exists => decide(true, items.map(test)),
            Comprehension::ExistsOne => {
                let count: Evaluated<'a, usize> =
                    items.map(|item| test(item).map(usize::from)).sum();
                Ok(Val::Bool(count? == 1))
            }
            Comprehension::Filter => self.list(items.filter_map(|item| match test(item) {
                Ok(keep) => keep.then_some(item),
                Err(failure) => Some(Err(failure)),
            })),
            Comprehension::Map => {
                self.list(items.map(|item| self.evaluate(body, Some(&bind(item?)))))
            }
        }
    }

    fn list(&self, items: impl Iterator<Item = Evaluated<'a>>) -> Evaluated<'a> {
        let items: Vec<_> = items.collect::<Result<_, _>>()?;
        Ok(Val::List(List::Built(self.meter.keep_items(&items))))
    }
}

/// One `decisive` term settles the answer, whatever the others do, unless the budget is spent.
fn decide<'a>(decisive: bool, terms: impl Iterator<Item = Evaluated<'a, bool>>) -> Evaluated<'a> {
    let mut first_failure = None;
    for term in terms {
        match term {
            Ok(truth) if truth == decisive => return Ok(Val::Bool(decisive)),
            Ok(_) => {}
            Err(failure) if failure.is_spent() => return Err(failure),
            // A masked failure comes first, because the hidden value might have decided the answer.
            Err(failure) if failure.is_masked() => first_failure = Some(failure),
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    first_failure.map_or(Ok(Val::Bool(!decisive)), Err)
}
