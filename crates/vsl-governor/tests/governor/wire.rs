//! Requests and answers as JSON, and what their sender settles.

use std::time::Duration;

use serde_json::json;
use vsl_governor::policy::{Approval, Environment, Expression, Requirement, Rule, Tools};
use vsl_governor::{
    Action, Digest, Error, ErrorKind, Map, Outcome, Principal, Request, Response, Status,
    TokenTerms, rules,
};

use crate::support::*;

fn decided(response: Response) -> vsl_governor::Decision {
    match response {
        Response::Decided(decision) => decision,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_request_reads_back_as_itself() {
    let full = pay(1)
        .with_args(exactly(r#"{"n":0.10000000000000000001,"s":"\n"}"#))
        .in_run("r")
        .on_server("s")
        .with_parent("p")
        .with_call_id("c")
        .with_idempotency_key("k")
        .with_definition(Digest::of(""))
        .with_context(json!({ "cwd": "/" }));
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for request in [
        pay(1).untimed().into(),
        full.clone().with_token(TokenTerms::new("a", "b")).into(),
        full.clone().redeeming(&"a".repeat(64), "a", "b").into(),
        pay(1).with_args(json!([])).into(),
        Request::malformed(&full, b"{", "why"),
        Request::outcome("id", Outcome::failure().with_result(json!({ "a": 1 }))),
        Request::outcome("id", Outcome::success().with_result(deep)),
        Request::outcome_of_call(&full, Outcome::success()),
        Request::outcome_of_call(&pay(1), Outcome::success()),
        Request::handover("id", "billing", "because"),
        Request::resume("id"),
        Request::delegate("a", "b", ["pay"], Duration::from_secs(5)),
    ] {
        let read = Request::parse(request.to_json().as_bytes());
        assert_eq!(format!("{read:?}"), format!("{request:?}"));
    }
}

#[test]
fn answers_and_the_status_read_back_and_an_unsound_allow_does_not() {
    let world = World::default();
    let ask = Rule::approval("ask", Approval::new()).tools(Tools::named(["order"]));
    let limit = Rule::limit("budget", budget(5)).tools(Tools::named(["pay"]));
    let governor = world.open(&policy([ask, limit]));
    for request in [
        pay(5).with_token(TokenTerms::new("a", "b")).into(),
        pay(5).into(),
        Action::new("support", "order").into(),
        Request::outcome_of_call(&pay(1).with_call_id("c"), Outcome::success()),
        Request::resume("none"),
    ] {
        let answer = submit(&governor, request);
        let read: Response = serde_json::from_value(json!(answer)).unwrap();
        assert_eq!(format!("{read:?}"), format!("{answer:?}"));
    }
    let status = governor.status().unwrap();
    let text = serde_json::to_string(&status).unwrap();
    assert_eq!(serde_json::from_str::<Status>(&text).unwrap(), status);

    for unsound in [
        json!({ "verdict": "allow", "reason": "" }),
        json!({ "verdict": "allow", "reason": "", "decision_id": "d", "rule": "cap" }),
        json!({ "verdict": "ALLOW", "reason": "", "decision_id": "d" }),
        json!({}),
    ] {
        assert!(serde_json::from_value::<Response>(unsound).is_err());
    }
}

#[test]
fn an_agent_chooses_only_its_call() {
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("budget", budget(5))]));
    let context: Map = [("team".to_owned(), "eu".into())].into();
    let agent = Principal::agent("support").with_context(context);
    let ask = |line: serde_json::Value| {
        submit(
            &governor,
            Request::parse_as(line.to_string().as_bytes(), &agent),
        )
    };
    let redeem = json!({ "token": "a".repeat(64), "action_id": "a", "audience": "b" });
    for (key, value) in [
        ("agent", json!("billing")),
        ("run", json!("fresh")),
        ("parent", json!("p")),
        ("context", json!({ "team": "us" })),
        ("context", json!({ "is_admin": true })),
        ("tool", json!("vsl:model")),
        ("call_id", json!("c")),
        ("redeem", redeem),
    ] {
        let mut line = json!({ "tool": "pay", "args": { "amount": 1 } });
        line[key] = value;
        assert_eq!(decided(ask(line)).rule(), Some(rules::MALFORMED), "{key}");
    }
    assert!(governor.status().unwrap().totals.is_empty());
    assert!(!world.text().contains("\"identity_key\": \"billing\""));

    let allow = decided(ask(json!({ "tool": "pay", "args": { "amount": 5 } })));
    let id = allow.id().unwrap();
    assert!(json!(governor.decision(id).unwrap())["context"]["team"] == "eu");
    for line in [
        json!({ "outcome": id, "ok": false }),
        json!({ "resume": id }),
        json!({ "delegate": { "agent": "boss", "to": "support", "tools": ["*"], "seconds": 1 } }),
    ] {
        assert!(
            matches!(ask(line), Response::Failed(error) if error.kind() == ErrorKind::Forbidden)
        );
    }
    assert!(!world.text().contains("\"outcome\""));
}

#[test]
fn a_bound_executor_reports_only_on_its_own_decisions() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let permit = governor.allows(pay(1).in_run("r1"));
    let line = json!({ "outcome": permit.id(), "ok": true }).to_string();
    let report = |by: Principal| submit(&governor, Request::parse_as(line.as_bytes(), &by));
    for stranger in [
        Principal::executor().acting_as("billing"),
        Principal::executor().in_run("r2"),
    ] {
        assert!(matches!(
            report(stranger),
            Response::Failed(Error::Refused(_))
        ));
    }
    let own = Principal::executor().acting_as("support").in_run("r1");
    assert!(matches!(report(own), Response::Recorded(_)));
}

#[test]
fn only_an_executor_with_no_fixed_run_sheds_the_deadline() {
    let world = World::default();
    let hour = std::time::Duration::from_hours(1);
    let governor = world.open(&draft([]).run_deadline(hour).build().unwrap());
    governor.passes(pay(1));
    governor.passes(pay(1).in_run("r1"));
    world.wait(HOUR);
    let line = br#"{"agent":"support","tool":"pay","untimed":true}"#;
    for (principal, rule) in [
        (Principal::agent("support"), Some(rules::DEADLINE)),
        (Principal::executor().in_run("r1"), Some(rules::DEADLINE)),
        (Principal::executor(), None),
    ] {
        let answer = submit(&governor, Request::parse_as(line, &principal));
        assert_eq!(decided(answer).rule(), rule);
    }
}

/// Holds unless `args.path` leads into `/prod`.
struct OutsideProduction(Vec<vsl_governor::policy::Field>);

impl vsl_governor::policy::Evaluate for OutsideProduction {
    fn text(&self) -> &'static str {
        "outside production"
    }

    fn reads(&self) -> &[vsl_governor::policy::Field] {
        &self.0
    }

    fn evaluate(&self, scene: &dyn Environment) -> Result<vsl_governor::Value, String> {
        Ok((!scene
            .resolved(&self.paths(scene).concat())?
            .starts_with("/prod"))
        .into())
    }

    fn paths(&self, scene: &dyn Environment) -> Vec<String> {
        vec![
            scene
                .action()
                .args()
                .get("path")
                .unwrap()
                .as_str()
                .unwrap()
                .to_owned(),
        ]
    }
}

#[test]
fn a_senders_paths_are_resolved_on_its_own_host_or_not_at_all() {
    let world = World::default();
    let outside = Requirement::new(Expression::new(OutsideProduction(vec![path("args.path")])));
    let policy = replayable(draft([Rule::require("outside", outside)]));
    let governor = world.open(&policy);
    let write = |paths: Option<serde_json::Value>, by: &Principal| {
        let mut line = json!({ "agent": "a", "tool": "write", "args": { "path": "/work/x" } });
        line.as_object_mut()
            .unwrap()
            .extend(paths.map(|it| ("paths".to_owned(), it)));
        Request::parse_as(line.to_string().as_bytes(), by)
    };
    let (executor, agent) = (Principal::executor(), Principal::agent("a"));
    let leads_to = |real| Some(json!({ "/work/x": { "leads_to": real } }));

    let before = world.lines().len();
    let batch = vec![
        write(Some(json!({})), &executor),
        write(leads_to("/work/x"), &executor),
    ];
    let answers = json!(vsl_governor::Decider::submit_blocking(&governor, batch));
    assert_eq!(
        answers,
        json!([{ "resolve": ["/work/x"] }, { "resolve": [] }])
    );
    assert_eq!(world.lines().len(), before);

    for (request, rule) in [
        (write(None, &executor), Some("outside")),
        (write(leads_to("/prod/x"), &executor), Some("outside")),
        (write(leads_to("x"), &executor), Some("outside")),
        (write(Some(json!({})), &agent), Some("outside")),
        (write(leads_to("/work/x"), &agent), Some(rules::MALFORMED)),
        (write(leads_to("/work/x"), &executor), None),
        (
            vsl_governor::resolve_here(write(None, &executor), &["/work/x".to_owned()]),
            None,
        ),
    ] {
        assert_eq!(decided(submit(&governor, request)).rule(), rule);
    }
    assert_sound(world.builder(), &policy);
}
