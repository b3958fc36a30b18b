//! Requests from Python's arguments, and responses as Python's tuples.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vsl_front::outcome::ended;
use vsl_front::{denial, middleware_status};
use vsl_governor::policy::Field;
use vsl_governor::{Action, Answer, Decision, Map, TokenCode, TokenTerms, Value};

use crate::convert::{Built, Converter, Object, Setter};
use crate::failure::{Failure, duration};

/// The agent, tool, run, server, parent, call id and idempotency key, in that order.
type Names<'py> = [Object<'py>; 7];

/// The terms of a token to issue, as `vsl.TokenTerms`, and one to redeem, as `vsl.Redemption`.
type Tokens<'py> = (Option<Object<'py>>, Option<Object<'py>>);

/// A request that is ready to be submitted, once.
#[pyclass(module = "vsl._native")]
pub(crate) struct Request {
    request: Option<vsl_governor::Request>,
    /// The agent, tool and run, as far as they could be read.
    #[pyo3(get)]
    subject: (String, String, Option<String>),
}

impl Request {
    pub(crate) fn take(&mut self) -> Result<vsl_governor::Request, Failure> {
        self.request
            .take()
            .ok_or_else(|| Failure::internal("the request was already submitted"))
    }
}

/// An action, or its denial as malformed. `known_fault` is one that a front end has found,
/// and `marked` has the keys that lead to each credential that it knows of in `args`.
#[pyfunction]
pub(crate) fn action<'py>(
    names: Names<'py>,
    tokens: Tokens<'py>,
    known_fault: Option<&str>,
    args: Object<'py>,
    marked: Vec<Vec<String>>,
    context: Object<'py>,
    stand_ins: Option<Bound<'py, PyDict>>,
) -> PyResult<Built<'py, Request>> {
    Converter::run(stand_ins, |converter| {
        let (action, fault) = named(converter, &names);
        let (action, unfit) = with_tokens(action, &tokens);
        let fault = fault.or(unfit).or_else(|| known_fault.map(str::to_owned));
        let subject = (
            action.agent().to_owned(),
            action.tool().to_owned(),
            action.run().map(str::to_owned),
        );
        let mut object = |name, object: &Object<'py>| {
            if object.is_none() {
                Ok((Value::Object(Map::new()), Vec::new()))
            } else {
                converter.maskable(name, object)
            }
        };
        let request = match (fault, object("args", &args), object("context", &context)) {
            (None, Ok((args, in_args)), Ok((context, in_context))) => {
                let marked = marked
                    .into_iter()
                    .map(|keys| keys.into_iter().fold(Field::variable("args"), Field::join));
                let secrets = marked.chain(in_args).chain(in_context);
                let action = action.with_args(args).with_context(context);
                secrets.fold(action, Action::with_secret).into()
            }
            (Some(why), ..) | (_, Err(why), _) | (.., Err(why)) => {
                vsl_governor::Request::malformed(&action, &[], why)
            }
        };
        Ok(Request {
            request: Some(request),
            subject,
        })
    })
}

/// The outcome of the decision with this id.
#[pyfunction]
pub(crate) fn outcome<'py>(
    decision_id: &str,
    ok: bool,
    result: Object<'py>,
    stand_ins: Option<Bound<'py, PyDict>>,
) -> PyResult<Built<'py, Request>> {
    Converter::run(stand_ins, |converter| {
        let outcome = ended(ok, converter.field("result", &result).ok());
        Ok(vsl_governor::Request::outcome(decision_id, outcome).into())
    })
}

/// The outcome of the latest allowed action with this agent, run and call id.
#[pyfunction]
pub(crate) fn outcome_of_call<'py>(
    names: Names<'py>,
    ok: bool,
    result: Object<'py>,
    stand_ins: Option<Bound<'py, PyDict>>,
) -> PyResult<Built<'py, Request>> {
    Converter::run(stand_ins, |converter| {
        let (action, fault) = named(converter, &names);
        if let Some(why) = fault {
            return Err(Failure::Ours("OutcomeNotRecorded", why).into());
        }
        let outcome = ended(ok, converter.field("result", &result).ok());
        Ok(vsl_governor::Request::outcome_of_call(&action, outcome).into())
    })
}

/// An action with the names that could be read, and the fault of the first that could not.
fn named<'py>(converter: &mut Converter<'py>, names: &Names<'py>) -> (Action, Option<String>) {
    let mut fault = None;
    let mut read = |name, object| {
        converter.text(name, object).unwrap_or_else(|why| {
            fault.get_or_insert(why);
            None
        })
    };
    let [agent, tool, run, server, parent, call_id, key] = names;
    let (agent, tool) = (read("agent", agent), read("tool", tool));
    let has_agent = agent.is_some();
    let mut action = Action::new(agent.unwrap_or_default(), tool.unwrap_or_default());
    let optional: [(_, _, Setter<Action>); 5] = [
        ("run", run, Action::in_run),
        ("server", server, Action::on_server),
        ("parent", parent, Action::with_parent),
        ("call_id", call_id, Action::with_call_id),
        ("idempotency_key", key, Action::with_idempotency_key),
    ];
    for (name, object, set) in optional {
        if let Some(text) = read(name, object) {
            action = set(action, text);
        }
    }
    let anonymous = || "`agent` is missing; give agent=, or call inside vsl.scope".to_owned();
    (action, fault.or_else(|| (!has_agent).then(anonymous)))
}

/// The fault quotes no value, since a token may be among them.
fn with_tokens(mut action: Action, (issue, redeem): &Tokens<'_>) -> (Action, Option<String>) {
    if let Some(terms) = issue {
        let Ok((action_id, audience, seconds)) = terms.extract::<(String, String, f64)>() else {
            let fault = "`issue` must be a vsl.TokenTerms of two strings and a number";
            return (action, Some(fault.to_owned()));
        };
        // What is no duration is out of range, and the governor says so.
        let lifetime = duration("seconds", seconds).unwrap_or_default();
        action = action.with_token(TokenTerms::new(action_id, audience).lifetime(lifetime));
    }
    if let Some(redemption) = redeem {
        let Ok((token, action_id, audience)) = redemption.extract::<(String, String, String)>()
        else {
            let fault = "`redeem` must be a vsl.Redemption of three strings";
            return (action, Some(fault.to_owned()));
        };
        action = action.redeeming(&token, action_id, audience);
    }
    (action, None)
}

impl From<vsl_governor::Request> for Request {
    fn from(request: vsl_governor::Request) -> Self {
        Self {
            request: Some(request),
            subject: Default::default(),
        }
    }
}

/// A decision's fields, the id of a recorded outcome, or the reason why there is none.
pub(crate) fn answer(py: Python<'_>, answer: Answer, wants_verdict: bool) -> PyResult<Object<'_>> {
    if wants_verdict {
        return fields(py, &answer.into_decision());
    }
    let id = answer.into_recorded();
    let id = id.map_err(|error| Failure::Ours("OutcomeNotRecorded", error.for_agent()))?;
    Ok(id.into_pyobject(py)?.into_any())
}

/// What a model is told of a denial that is given as JSON, and its HTTP status.
#[pyfunction]
pub(crate) fn explain(denial: &str) -> Result<(String, u16), Failure> {
    let denial = serde_json::from_str(denial).map_err(Failure::invalid)?;
    Ok((denial::explain(&denial), middleware_status(&denial)))
}

/// In the order of `vsl.Decision`.
pub(crate) fn fields<'py>(py: Python<'py>, decision: &Decision) -> PyResult<Object<'py>> {
    let advice = decision.advice().iter();
    let advice = advice.map(|advice| (advice.rule(), advice.text()));
    let not_enforced = decision.not_enforced();
    let fields = (
        decision.verdict().as_str(),
        decision.rule(),
        decision.reason(),
        decision.id(),
        decision.approval_id(),
        decision.is_throttled(),
        decision.retry_after().map(|wait| wait.as_secs_f64()),
        advice.collect::<Vec<_>>(),
        not_enforced.map(|would| (would.verdict().as_str(), would.rule(), would.reason())),
        decision.is_repeated(),
        decision.token(),
        decision.code().map(TokenCode::as_str),
    );
    Ok(fields.into_pyobject(py)?.into_any())
}
