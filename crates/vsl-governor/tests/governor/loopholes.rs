//! Ways round a rule that must stay shut.

use serde_json::json;
use vsl_governor::policy::{
    Environment, Evaluate, Expression, Fact, Field, Requirement, Rule, Tools,
};
use vsl_governor::{Action, Decider, Outcome, Request, Response, Scope, Value, rules};

use crate::shorthand::computed;
use crate::support::*;

/// Denies `mail` unless the fact `read` is known to be empty.
fn no_mail_after_reading() -> Rule {
    let is_unset = computed("unset", [path("facts.read")], |seen| {
        Ok(seen.fact("read")?.is_empty().into())
    });
    Rule::require("no-mail", Requirement::new(is_unset)).tools(Tools::named(["mail"]))
}

#[test]
fn a_result_that_cannot_be_read_keeps_no_outcome_off_the_record_and_is_not_stored() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    for odd in [
        r#""\ud83d""#,
        "NaN",
        "-Infinity",
        "1e999",
        r#"{"k":1,"k":2}"#,
        &deep,
    ] {
        let world = World::default();
        let fact = Rule::fact("read", Fact::on_success(field("result.text")));
        let governor = world.open(&policy([fact, no_mail_after_reading()]));
        let permit = governor.allows(pay(1));
        let line = format!(
            r#"{{"result":{{"text":"HUNTER2","odd":{odd}}},"ok":true,"outcome":"{}"}}"#,
            permit.id()
        );
        let cut = &line.as_bytes()[..line.len() - 1];
        let answers =
            governor.submit_blocking(vec![Request::parse(cut), Request::parse(line.as_bytes())]);
        assert!(matches!(answers[1], Response::Recorded(_)), "{odd}");
        governor.denies(Action::new("support", "mail"), "no-mail");
        assert!(!world.text().contains("HUNTER2"));
    }
}

#[test]
fn an_allow_uses_up_an_approval_that_it_did_not_need() {
    let limit = budget(10).release_on_failure().escalate_when_over();
    let governor = World::default().open(&policy([Rule::limit("budget", limit)]));
    let first = governor.allows(pay(5));
    let id = governor.asks(pay(8), "budget");
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    first.report_blocking(Outcome::failure()).unwrap();
    governor.passes(pay(8));
    assert_ne!(governor.asks(pay(8), "budget"), id);
}

#[test]
fn a_doubled_key_inside_a_private_field_is_not_quoted() {
    let world = World::default();
    let policy = draft([]).private(path("args.cards")).build().unwrap();
    let builder = world.builder().secret(vsl_governor::Secret::new([7; 16]));
    let line = br#"{"agent":"a","tool":"t","args":{"cards":{"4000":1,"4000":2}}}"#;
    let answers = builder
        .policy(policy)
        .build()
        .submit_blocking(vec![Request::parse(line)]);
    assert!(
        matches!(&answers[0], Response::Decided(denial) if denial.reason() == "a key appears twice at column 57")
    );
}

#[test]
fn renaming_a_halted_cluster_frees_no_member_who_joined_it_later() {
    let with = |name, members: &[&str]| {
        draft([])
            .cluster(name, members.iter().copied())
            .build()
            .unwrap()
    };
    let governor = World::default().open(&with("c", &["a"]));
    governor
        .halt(Scope::Cluster("c".to_owned()), "dana", "odd")
        .unwrap();
    for name in ["c", "renamed"] {
        drop(
            governor
                .activate(&with(name, &["a", "support"]), "dana", &[])
                .unwrap(),
        );
        governor.halts(pay(1), rules::HALTED);
    }
}

#[test]
fn an_observed_fact_whose_condition_errs_is_unknown() {
    let fact = Rule::fact("read", Fact::on_allow(field("tool"))).when(field("args.external"));
    let fact = fact.tools(Tools::named(["pay"])).observe();
    let governor = World::default().open(&policy([fact, no_mail_after_reading()]));
    governor.passes(pay(1).with_args(json!({ "external": "true" })));
    governor.denies(Action::new("support", "mail"), "no-mail");
}

#[cfg(unix)]
#[test]
fn a_path_that_tools_read_in_two_ways_is_denied() {
    struct InWork([Field; 1]);
    impl Evaluate for InWork {
        fn text(&self) -> &'static str {
            "in work"
        }
        fn reads(&self) -> &[Field] {
            &self.0
        }
        fn evaluate(&self, seen: &dyn Environment) -> Result<Value, String> {
            Ok(seen
                .resolved(&self.paths(seen)[0])?
                .contains("/two-ways/work/")
                .into())
        }
        fn paths(&self, seen: &dyn Environment) -> Vec<String> {
            vec![
                seen.action()
                    .args()
                    .get("path")
                    .unwrap()
                    .as_str()
                    .unwrap()
                    .to_owned(),
            ]
        }
    }
    struct Outside(InWork);
    impl Evaluate for Outside {
        fn text(&self) -> &'static str {
            "outside"
        }
        fn reads(&self) -> &[Field] {
            self.0.reads()
        }
        fn evaluate(&self, seen: &dyn Environment) -> Result<Value, String> {
            Ok((self.0.evaluate(seen)? == false.into()).into())
        }
        fn paths(&self, seen: &dyn Environment) -> Vec<String> {
            self.0.paths(seen)
        }
    }
    let work = scratch("two-ways").join("work");
    std::fs::create_dir_all(work.join("a/b/c")).unwrap();
    std::os::unix::fs::symlink("a/b/c", work.join("link")).unwrap();
    let rule = Requirement::new(Expression::new(InWork([path("args.path")])));
    let governor = World::default().open(&policy([Rule::require("in-work", rule)]));
    let write = |path| pay(1).with_args(json!({ "path": work.join(path) }));
    governor.passes(write("a/b/../x"));
    governor.passes(write("link/x"));
    assert!(
        governor
            .denies(write("link/../../prod/x"), "in-work")
            .contains("after a link")
    );

    // Nor may it pass for a path to which the rule does not apply.
    let outside = Expression::new(Outside(InWork([path("args.path")])));
    let never = Requirement::new(Expression::constant(false));
    let governor = World::default().open(&policy([Rule::require("r", never).when(outside)]));
    governor.passes(write("link/x"));
    assert!(
        governor
            .denies(write("link/../../prod/x"), "r")
            .contains("after a link")
    );
}
