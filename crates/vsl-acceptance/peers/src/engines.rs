//! Each engine, from a line of JSON to its verdict.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;

use cedar_policy::{
    Authorizer, Context, Entities, EntityId, EntityTypeName, EntityUid, PolicySet,
    RestrictedExpression,
};
use dogwood_language::{Event, Value};
use dogwood_local_engine::{DurableTemporalEngine, Outcome};
use serde_json::{Map, Value as Json};
use vsl_governor::{Decider as _, Governor, Request, Response};
use vsl_ledger::store::{Durability, JsonlStore, Sidecar, Store as _};
use vsl_ledger::values::Values;
use vsl_policy::PolicyFile;

use crate::rules::{self, Call};

/// Whether it allows the line.
pub(crate) type Engine = Box<dyn Fn(&str) -> bool + Sync>;

/// A figure means nothing unless each of the ten rules is in force.
fn checked(engine: impl Fn(&str) -> bool + Sync + 'static) -> Engine {
    assert!(engine(&rules::allowed()));
    assert!(rules::denied().all(|line| !engine(&line)));
    Box::new(engine)
}

pub(crate) fn vsl(ledger: &Path, durability: Durability, more_rules: &str) -> Engine {
    let file = PolicyFile::parse(&(rules::toml() + more_rules), Path::new(".")).unwrap();
    let store = JsonlStore::new(ledger).durability(durability);
    let governor = Governor::builder(store)
        .create()
        .policy(file.policy().clone());
    let governor = governor.open().unwrap();
    checked(move |line| {
        let answers = governor.submit_blocking(vec![Request::parse(line.as_bytes())]);
        matches!(answers.as_slice(), [Response::Decided(it)] if it.is_allowed())
    })
}

/// The store's share of a decision that is not flushed: the same calls, with bytes of the same length.
pub(crate) fn store_alone(ledger: &Path) -> Engine {
    let store = JsonlStore::new(ledger).durability(Durability::Unflushed);
    let said = Some(format!("[{}]", "0".repeat(220)));
    let (values, last) = (Values { said, keyed: None }, Mutex::new((0, 0)));
    Box::new(move |_| {
        let (sequence, position) = &mut *last.lock().unwrap();
        let mut it = store.begin().unwrap();
        it.load(Sidecar::Tip).unwrap();
        (it.read(*position, &mut |_| ControlFlow::Continue(()))).unwrap();
        it.keep_values(*sequence, &values).unwrap();
        (*sequence, *position) = (*sequence + 1, it.append(&[b'0'; 1000]).unwrap());
        it.keep(Sidecar::Tip, b"{}") && it.commit().is_ok()
    })
}

/// How a call's arguments reach Cedar.
pub(crate) type Reading = fn(Map<String, Json>) -> Context;

/// Through its own reader of JSON.
pub(crate) fn as_json(args: Map<String, Json>) -> Context {
    let context = Map::from_iter([("input".to_owned(), Json::Object(args))]);
    Context::from_json_value(Json::Object(context), None).unwrap()
}

/// As values that the caller has typed, which is faster.
pub(crate) fn as_typed(args: Map<String, Json>) -> Context {
    let typed = args.into_iter().map(|(key, value)| match value {
        Json::String(text) => (key, RestrictedExpression::new_string(text)),
        number => (
            key,
            RestrictedExpression::new_long(number.as_i64().unwrap()),
        ),
    });
    let input = RestrictedExpression::new_record(typed).unwrap();
    Context::from_pairs([("input".to_owned(), input)]).unwrap()
}

/// Cedar with no schema and no entities.
pub(crate) struct Cedar {
    policies: PolicySet,
    authorizer: Authorizer,
    entities: Entities,
    types: [EntityTypeName; 3],
}

impl Cedar {
    pub(crate) fn new() -> Self {
        Self {
            policies: rules::cedar().parse().unwrap(),
            authorizer: Authorizer::new(),
            entities: Entities::empty(),
            types: ["Shop::Agent", "Shop::Action", "Shop::Server"].map(|it| it.parse().unwrap()),
        }
    }

    pub(crate) fn read(&self, line: &str, reading: Reading) -> cedar_policy::Request {
        let call: Call = serde_json::from_str(line).unwrap();
        let context = reading(call.args);
        let uid = |kind: &EntityTypeName, id: &str| {
            EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(id))
        };
        let [agent, action, server] = &self.types;
        let (agent, action) = (uid(agent, &call.agent), uid(action, &call.tool));
        cedar_policy::Request::new(agent, action, uid(server, "shop"), context, None).unwrap()
    }

    pub(crate) fn allows(&self, request: &cedar_policy::Request) -> bool {
        let answer = (self.authorizer).is_authorized(request, &self.policies, &self.entities);
        answer.decision() == cedar_policy::Decision::Allow
    }

    pub(crate) fn engine(self, reading: Reading) -> Engine {
        checked(move |line| self.allows(&self.read(line, reading)))
    }
}

/// Threads share it behind a mutex, as its manual says. It takes no snapshots.
pub(crate) fn dogwood(store: &Path) -> Engine {
    let mut engine = DurableTemporalEngine::open(store, 0).unwrap();
    (engine.install(&rules::cedar(), &rules::cedar_schema(), None, None)).unwrap();
    let engine = Mutex::new(engine);
    checked(move |line| {
        let call: Call = serde_json::from_str(line).unwrap();
        let mut event = Event::builder(&format!("Shop::Action::{}", call.tool), "request")
            .principal(&format!("Shop::Agent::{:?}", call.agent))
            .resource("Shop::Server::\"shop\"");
        for (key, value) in &call.args {
            let text = || Value::String(value.as_str().unwrap().to_owned());
            let value = value.as_i64().map_or_else(text, Value::Int);
            event = (event.field("input", key, value.clone())).request_context("input", key, value);
        }
        let outcome = engine.lock().unwrap().submit(event).unwrap().outcome;
        matches!(outcome, Outcome::Decision(verdict) if verdict.allowed())
    })
}
