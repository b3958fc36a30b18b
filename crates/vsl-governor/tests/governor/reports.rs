//! Outcomes that cannot be read, and those of another call than was allowed.

use serde_json::json;
use vsl_governor::policy::{Fact, Field, Requirement, Rule, Tools};
use vsl_governor::{
    Action, Error, Governor, MAX_REQUEST_BYTES, Outcome, Request, Response, Secret, Value,
    parse_lenient,
};
use vsl_ledger::CheckName;

use crate::shorthand::computed;
use crate::support::*;

/// A budget that an outcome may lower, and no mail to a payee.
fn rules() -> [Rule; 3] {
    let read = Field::variable("facts").join("paid");
    let unpaid = computed("unpaid", [read], |it| {
        Ok(it.fact("paid")?.is_empty().into())
    });
    let limit = budget(100)
        .actual(field("result.cost"))
        .release_on_failure();
    [
        Rule::limit("budget", limit).tools(Tools::named(["pay"])),
        Rule::fact("paid", Fact::on_success(field("result.to"))).tools(Tools::named(["pay"])),
        Rule::require("no-mail", Requirement::new(unpaid)).tools(Tools::named(["mail"])),
    ]
}

fn used(governor: &Governor) -> String {
    governor.status().unwrap().totals[0].used.to_string()
}

fn mail() -> Action {
    Action::new("support", "mail")
}

#[test]
fn an_unreadable_result_restricts_and_keeps_its_reservation() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let long = format!(r#""{}""#, "}".repeat(MAX_REQUEST_BYTES));
    let odd: [&[u8]; 9] = [
        b"NaN",
        b"-Infinity",
        br#""\ud83d""#,
        br#"{"\ud83d": "\"}"}"#,
        b"\"\xe2\"",
        br#"{"k":1,"k":2}"#,
        br#"1},"result":{"cost":0"#,
        deep.as_bytes(),
        long.as_bytes(),
    ];
    let policy = replayable(draft(rules()));
    for (index, odd) in odd.into_iter().enumerate() {
        for (is_by_call, ok) in [(true, true), (false, true), (true, false)] {
            if odd.len() > MAX_REQUEST_BYTES && !(is_by_call && ok) {
                continue;
            }
            let world = World::default();
            let governor = world.open(&policy);
            let permit = governor.allows(pay(40).with_call_id("c"));
            let subject = if is_by_call {
                r#""outcome_of":{"agent":"support","call_id":"c"}"#.to_owned()
            } else {
                format!(r#""outcome":"{}""#, permit.id())
            };
            let end = format!(r#"}}, "ok": {ok}, {subject}}}"#);
            let start = br#"{"result":{"cost":0,"to":[],"odd":"#;
            let line = [start, odd, end.as_bytes()].concat();
            let answer = submit(&governor, Request::parse(&line));
            assert!(
                matches!(answer, Response::Recorded(_)),
                "{index}: {answer:?}"
            );
            assert_eq!(used(&governor), "40");
            assert_eq!(governor.decide_blocking(mail()).is_err(), ok);
            assert_sound(world.builder(), &policy);
        }
    }
}

#[test]
fn only_one_whole_object_is_skimmed() {
    let members =
        |text: &str| parse_lenient(text.as_bytes()).map(|it| Value::Object(it).to_string());
    let read = members("\u{feff} { \"a\" : [\"],\\\\\"] , \"b\":1, \"b\":1, \"c\":NaN }\r\n");
    assert_eq!(read.unwrap(), r#"{"a":["],\\"],"b":null,"c":null}"#);
    assert_eq!(members("{}").unwrap(), "{}");
    for text in [
        "",
        "[]",
        r#"{"a":1"#,
        r#"{"a":1}{"b":2}"#,
        r#"{"a"}"#,
        "{a:1}",
    ] {
        assert_eq!(members(text), None, "{text}");
    }
}

#[test]
fn another_call_than_was_allowed_fails_the_audit_and_lowers_no_charge() {
    let policy = replayable(draft(rules()));
    let nested = (0..200).fold(json!(1), |inner, _| json!({ "a": inner }));
    for (ran, charged) in [
        (pay(5), "40"),
        (pay(70), "70"),
        (pay(40).on_server("other"), "40"),
        (
            Action::new("support", "wire").with_args(json!({ "amount": 40 })),
            "40",
        ),
        (pay(40).with_args(Value::Null), "40"),
        (pay(40).with_args(nested), "40"),
    ] {
        let world = World::default();
        let governor = world.open(&policy);
        let call = pay(40).with_call_id("c");
        governor.passes(call.clone());
        let outcome = Outcome::success().with_result(json!({ "cost": 0, "to": "ann" }));
        let line = Request::outcome_of_call(&call, outcome.of(ran)).to_json();
        let report = || submit(&governor, Request::parse(line.as_bytes()));
        assert!(matches!(report(), Response::Failed(Error::OtherCallRan)));
        assert!(matches!(report(), Response::Failed(Error::NoSuchCall)));

        let governor = world.open(&policy);
        assert_eq!(used(&governor), charged);
        governor.denies(mail(), "no-mail");
        assert_eq!(world.failed_checks(), [CheckName::ActionHasEarlierAllow]);
        let reader = world.builder().compiler(Always(policy.clone())).read_only();
        let replay = reader.replay().unwrap();
        assert!(replay.confirms_all(), "{:#?}", replay.findings);
    }
}

#[test]
fn a_call_is_compared_in_its_private_and_long_arguments_too() {
    let call = |card, fill: &str| {
        let args = json!({ "amount": 1, "card": card, "memo": fill.repeat(9000) });
        pay(1).with_args(args).with_call_id("c")
    };
    let (public, private) = (draft([]), draft([]).private(path("args.card")));
    for policy in [replayable(public), replayable(private)] {
        let world = World::default();
        let builder = world.builder().secret(Secret::new([7; 16]));
        let governor = builder.policy(policy).open().unwrap();
        let report = |ran| {
            let permit = governor.allows(call("card-one", "a").with_context(json!({ "cwd": "/" })));
            permit.report_blocking(Outcome::success().of(ran))
        };
        report(call("card-one", "a")).unwrap();
        assert_eq!(world.failed_checks(), []);
        for other in [call("card-two", "a"), call("card-one", "b")] {
            assert!(matches!(report(other), Err(Error::OtherCallRan)));
        }
        let text = world.text();
        assert_eq!(text.contains("card-two"), text.contains("card-one"));
    }
}
