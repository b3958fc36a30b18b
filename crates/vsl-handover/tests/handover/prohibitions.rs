//! Whom a prohibition binds, where, and to what.

use vsl_cstl::Record;
use vsl_governor::Operator as _;
use vsl_governor::orders::EndRunOrder;
use vsl_governor::{Action, standing_run};

use crate::office::{Office, person, saying, says, says_with, signed, with};

const BAN: &str = "[MUST_NOT] worker PERFORM wipe_db";

#[test]
fn a_prohibition_binds_the_receiver_in_the_run_and_nothing_lifts_it() {
    let office = Office::new();
    let wipe = |agent, run| office.may(Action::new(agent, "wipe_db").in_run(run));
    let in_run = |items| signed(with(saying("ann", items), &[("run", "r1")]), "ann");
    assert!(wipe("bob", "r1"));
    office.deliver(&in_run(BAN));
    office.deliver(&in_run(
        "[MAY] worker PERFORM wipe_db; [MUST] bob PERFORM launch",
    ));
    assert_eq!(
        [wipe("bob", "r1"), wipe("bob", "r2"), wipe("ann", "r1")],
        [false, true, true]
    );
    assert!(office.may(Action::new("bob", "pay").in_run("r1")));
    assert!(!office.may(Action::new("bob", "launch").in_run("r1")));
}

#[test]
fn without_a_run_it_binds_every_run_until_a_person_ends_it_and_to_the_server_its_subject() {
    let office = Office::new();
    let wipe = |agent| office.may(Action::new(agent, "wipe_db").in_run("r1"));
    office.deliver(&says("ann", "[FORBID] cy PERFORM wipe_db [unless=asked]"));
    assert_eq!([wipe("ann"), wipe("bob"), wipe("cy")], [true, false, true]);
    assert!(!office.may(Action::new("bob", "wipe_db")));
    let ended = office.governor.carry_out(
        EndRunOrder {
            run: standing_run("bob"),
        }
        .into(),
        person("dana"),
    );
    assert!(!ended.unwrap().was_needless() && wipe("bob"));
    let to_server = |items| signed(with(saying("ann", items), &[("receiver", "server")]), "ann");
    office.deliver(&to_server("[FORBID] cy PERFORM wipe_db"));
    assert_eq!([wipe("ann"), wipe("cy")], [true, false]);
    assert!(
        office
            .refusal(&to_server(BAN))
            .contains("`worker`, who is not registered")
    );
}

#[test]
fn a_prohibition_that_would_stop_nothing_is_refused() {
    let office = Office::new();
    let tools = [
        "wipe_*",
        "(wipe_db)",
        "wipe_db=now",
        "`wipe_db`",
        "wipe db",
        "wipe_db\u{a0}",
        "wipe_db.",
        "mcp__db",
        "mcp__db__",
        "db/",
        "vsl:cstl.register",
        "a/vsl:cstl.revoke",
    ];
    let operators = ["PERFROM", "`PERFORM`", "CALL"].map(|it| (it, "wipe_db"));
    for (operator, tool) in tools.map(|it| ("PERFORM", it)).into_iter().chain(operators) {
        let mut message = saying("ann", "");
        let ban = [
            ("type", operator),
            ("subject", "bob"),
            ("object", tool),
            ("modality", "FORBID"),
        ];
        message.relations.push(Record::from_iter(ban));
        let refusal = office.refusal(&signed(message, "ann"));
        assert_eq!(refusal, "unenforceable_prohibition", "{operator} {tool}");
    }
    let run_on = says_with("ann", BAN, &[("run", "r1 sigma=1")]);
    assert_eq!(office.refusal(&run_on), "invalid_name");
    let mistyped =
        says("ann", "").replace("---END", "CONSTRAINTS [\n(MUSTNOT) b PERFORM x\n]\n---END");
    assert_eq!(office.refusal(&mistyped), "dropped_line");
    let astray = signed(with(saying("ann", BAN), &[("receiver", "bobb")]), "ann");
    assert!(
        office
            .refusal(&astray)
            .contains("`bobb`, who is not registered")
    );
    assert_eq!(office.inbox("bob"), []);
}

#[test]
fn a_tool_that_is_named_with_its_server_is_bound() {
    let office = Office::new();
    for tool in [
        "mcp__db__wipe_db",
        "MCP__db__wipe_db",
        "db/wipe_db",
        "a/db/wipe_db",
    ] {
        let call = Action::new("bob", "wipe_db").on_server("db").in_run(tool);
        assert!(office.may(call.clone()));
        office.deliver(&says_with(
            "ann",
            &BAN.replace("wipe_db", tool),
            &[("run", tool)],
        ));
        let denial = office.governor.decide_blocking(call).unwrap_err();
        assert_eq!(denial.rule(), Some("vsl:forbidden"));
    }
}

#[test]
fn only_anothers_obligation_in_the_same_run_holds_a_prohibition() {
    let office = Office::new();
    let duty = "[MUST] worker PERFORM wipe_db";
    let in_run = |sender, items, run| says_with(sender, items, &[("run", run)]);
    office.deliver(&in_run("bob", duty, "r1"));
    office.deliver(&in_run("bob", duty, "r2"));
    office.deliver(&in_run("cy", duty, "r2"));
    office.hold(&in_run("ann", BAN, "r2"), "but obliged");
    office.deliver(&in_run("ann", BAN, "r1"));
    assert!(!office.may(Action::new("bob", "wipe_db").in_run("r1")));
    office.hold(&in_run("cy", duty, "r1"), "but forbidden");
}

#[test]
fn a_prohibition_binds_while_its_message_waits_for_the_council_and_not_for_a_rule() {
    let office = Office::with_rules(
        "[[approval]]\nname = 'from-cy'\ntools = ['vsl:cstl.handover']\nwhen = 'agent == \"cy\"'",
    );
    let wipe = || office.may(Action::new("bob", "wipe_db").in_run("r1"));
    office.deliver(&says("bob", "(ada) born_in paris"));
    let beside_a_fact = |sender| says(sender, &format!("(ada) born_in london; {BAN}"));
    office.hold(&beside_a_fact("cy"), "born_in");
    assert!(wipe());
    let id = office.hold(&beside_a_fact("ann"), "born_in");
    assert!(!wipe());
    assert_eq!(office.inbox("bob").len(), 1);
    office.approve(&id, &["dana", "eli"]);
    assert_eq!(office.inbox("bob").len(), 2);
    assert!(!wipe());
}
