//! Who may answer a request, and approvals that are remembered.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use vsl_governor::orders::ApproveOrder;
use vsl_governor::{Action, Done, Error, SignIn, SignedOrder};

use crate::forge::{last, record};
use crate::support::{LEDGER, Ran, Site, lines, outcome, text, with};

const PEOPLE: [&str; 5] = ["dana", "eli", "fay", "gus", "hal"];
const GROUPS: &str = r#"groups = { leads = ["dana", "eli"], finance = ["fay", "gus", "hal"] }"#;
const FINANCE: &str = "approvers = ['finance']\n";
const REMEMBER: &str = "remember = ['args.customer']\n";
const HELD: &str = "escalate large";

fn policy(authority: &str, terms: &str) -> String {
    format!(
        "[specification]\nname = 'p'\nallow = ['*']\n[authority]\n{authority}\n\
         [[limit]]\nname = 'paid'\namount = 'args.amount'\nmax = 100000\n\
         [[approval]]\nname = 'large'\nwhen = 'args.amount > 1000'\n{terms}\n"
    )
}

fn site(terms: &str) -> Site {
    Site::with_policy(&policy(GROUPS, terms))
}

/// Everyone is a member, and their key is the file of their name.
fn signing(terms: &str) -> Site {
    let site = site(terms);
    let keys = PEOPLE.map(|name| format!("{name} = {}", site.new_member(name)));
    let members = format!("[authority]\nmembers = {{ {} }}", keys.join(", "));
    site.edit("vsl.toml", "[authority]", &members);
    site
}

fn pay(customer: &str, amount: u32) -> Value {
    json!({
        "agent": "a", "run": "r", "tool": "pay",
        "args": { "customer": customer, "amount": amount }, "context": { "user": "hal" },
    })
}

fn changed(mut action: Value, pointer: &str, value: impl Into<Value>) -> Value {
    *action.pointer_mut(pointer).unwrap() = value.into();
    action
}

fn start(id: &str, length: usize) -> &str {
    id.get(..length).unwrap()
}

impl Site {
    fn held(&self, action: &Value) -> String {
        text(&self.decide(action), "approval_id").to_owned()
    }

    fn sign(&self, command: &str, name: &str) -> Ran {
        self.sh(&format!("vsl {command} --by {name} --key {name}"))
    }

    fn remember(&self, action: &Value) -> String {
        let id = self.held(action);
        self.vsl(&format!("approve {id} --by fay --remember"));
        id
    }

    fn remembered(&self) -> Value {
        self.vsl("status --json").json()["remembered"].take()
    }

    fn is_sound(&self) {
        self.vsl("audit");
        let replay = self.sh("vsl replay --json").json();
        assert_eq!([&replay["changed"], &replay["faults"]], [0, 0], "{replay}");
        let is_private = self.read("vsl.toml").contains("private");
        assert!(is_private || replay["unverifiable"] == 0, "{replay}");
    }
}

#[test]
fn only_the_rules_people_may_approve_or_reject() {
    let site = site(&format!("{FINANCE}not_by = 'context.user'"));
    let id = site.held(&pay("adalbert", 1500));
    let before = site.read(LEDGER);
    for verb in ["approve", "reject"] {
        for (name, cause) in [
            ("dana", "takes 1 of fay, gus for large"),
            ("finance", "may not answer"),
            ("f.a.y", "may not answer"),
            ("hal", "`not_by`"),
            ("HAL", "`not_by`"),
        ] {
            site.sh(&format!("vsl {verb} {id} --by {name}"))
                .refuses(cause);
        }
    }
    assert_eq!(site.read(LEDGER), before);
    assert_eq!(site.ask(&pay("adalbert", 1500)), HELD);
    site.vsl(&format!("approve {id} --by Fay"));
    assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
    site.is_sound();
}

#[test]
fn a_call_that_two_rules_hold_needs_both_sets_of_people() {
    let site = signing(&format!(
        "{FINANCE}quorum = 2\n[[approval]]\nname = 'any'\napprovers = ['leads']"
    ));
    let approve = format!("approve {}", site.held(&pay("adalbert", 1500)));
    site.sign(&approve, "dana")
        .prints("1 of 3")
        .prints("2 of fay, gus, hal for large");
    site.sign(&approve, "eli").prints("2 of 4");
    site.sign(&approve, "fay")
        .prints("It still needs 1 of gus, hal for large.");
    site.sign(&approve, "fay").refuses("already voted");
    assert_eq!(site.ask(&pay("adalbert", 1500)), HELD);
    assert_eq!(site.used(), json!(null));
    site.sign(&approve, "gus").prints("Approved");
    assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
    site.is_sound();
}

#[test]
fn a_rules_quorum_may_be_lower_than_the_authoritys() {
    let site = Site::with_policy(&policy("quorum = 2", "quorum = 1"));
    site.vsl(&format!(
        "approve {} --by fay",
        site.held(&pay("adalbert", 1500))
    ));
    assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
}

#[test]
fn a_not_by_that_names_nobody_denies() {
    let site = site("not_by = 'context.user'");
    let key = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    for user in [
        json!(null),
        json!(" "),
        json!(true),
        json!({}),
        json!([[]]),
        json!(key),
    ] {
        let action = changed(pay("adalbert", 1500), "/context/user", user);
        assert_eq!(site.ask(&action), "deny large", "{action}");
    }
    assert_eq!(
        site.ask(&changed(pay("adalbert", 1500), "/context", json!({}))),
        "deny large"
    );
    assert!(!site.stored().contains(&key));
    assert_eq!(site.used(), json!(null));
    site.is_sound();
}

#[test]
fn not_by_takes_lists_numbers_and_groups() {
    let site = site("not_by = 'context.user'");
    let id = site.held(&changed(
        pay("adalbert", 1500),
        "/context/user",
        json!(["leads", 42]),
    ));
    for name in ["eli", "42"] {
        site.sh(&format!("vsl approve {id} --by {name}"))
            .refuses("`not_by`");
    }
    site.vsl(&format!("approve {id} --by hal"));
}

#[test]
fn no_approval_serves_a_call_that_its_approver_asked_for() {
    let site = site(&format!(
        "{REMEMBER}not_by = 'context.user'\nignore = ['context']"
    ));
    site.remember(&pay("adalbert", 1500));
    assert_eq!(
        site.ask(&changed(pay("adalbert", 1500), "/context/user", "fay")),
        HELD
    );
    assert_eq!(site.used(), json!(null));
}

#[test]
fn the_status_says_when_too_few_are_left_to_answer() {
    let site = site(&format!("{FINANCE}quorum = 3\nnot_by = 'context.user'"));
    site.held(&pay("adalbert", 1500));
    site.vsl("status").prints("leaves too few people");
}

#[test]
fn check_refuses_strangers_and_quorums_that_cannot_be_met() {
    for (authority, terms, cause) in [
        (
            GROUPS,
            "approvers = ['finanse']",
            r#"the nearest name is "finance""#,
        ),
        (GROUPS, "approvers = []", "nothing could ever be approved"),
        (
            GROUPS,
            "approvers = ['leads', 'dana']\nquorum = 3",
            "the quorum is 3",
        ),
        (
            "quorum = 2",
            "approvers = ['dana', 'Dana']",
            "the quorum is 2",
        ),
        ("", "approvers = ['claim:x']", "into a group"),
        ("groups = { a = ['b'], b = ['c'] }", "", "holds only people"),
        ("groups = { a = ['b, c'] }", "", "as several names"),
        ("", "remember = ['result.x']", "not in args or context"),
        ("", "not_by = 'true'", "not_by"),
        (GROUPS, "not_by = \"'finanse'\"", "is no group"),
        (
            GROUPS,
            "approvers = ['leads']\nnot_by = \"['dana', 'eli']\"",
            "nothing could ever be approved",
        ),
    ] {
        let ran = Site::with_file(&policy(authority, terms)).sh("vsl check");
        assert_ne!(ran.code, Some(0), "{terms}");
        assert!(
            (ran.stdout + &ran.stderr).contains(cause),
            "{authority} {terms}"
        );
    }
    for (from, to, cause) in [
        ("\"eli\"]", "\"elli\"]", "not among the `members`"),
        ("\"eli\"]", "\"claim:x\"]", "could not be checked offline"),
        ("quorum = 1", "quorum = 6", "the quorum is 6"),
    ] {
        let site = signing("quorum = 1").without_ledger();
        site.edit("vsl.toml", from, to);
        let ran = site.sh("vsl check");
        assert!((ran.stdout + &ran.stderr).contains(cause), "{to}");
    }
}

#[test]
fn a_forged_answer_by_someone_else_allows_nothing_and_fails_the_audit() {
    for name in ["dana", "hal"] {
        let site = site(&format!("{FINANCE}not_by = 'context.user'"));
        site.vsl(&format!(
            "approve {} --by fay",
            site.held(&pay("adalbert", 1500))
        ));
        site.forge(|entries| {
            let at = last(entries, "answer");
            entries[at]["payload"]["authorised_by"] = name.into();
            record(&mut entries[at])["by"][0]["name"] = name.into();
        });
        site.sh("vsl audit").exits(1).prints("acts_are_authorised");
        site.vsl("log").prints("may not answer");
        assert_eq!(site.ask(&pay("adalbert", 1500)), HELD);
    }
}

#[test]
fn a_forged_answer_cannot_be_remembered_unasked() {
    let site = site(REMEMBER);
    site.vsl(&format!(
        "approve {} --by fay",
        site.held(&pay("adalbert", 1500))
    ));
    site.forge(|entries| {
        let at = last(entries, "answer");
        record(&mut entries[at])["remembered"] = json!(["large"]);
    });
    site.sh("vsl audit").exits(1);
    assert_eq!(site.ask(&pay("adalbert", 9000)), HELD);
}

#[test]
fn a_sign_in_counts_by_its_claims_and_once_for_each_account() {
    let groups = "groups = { finance = ['claim:Finance'] }";
    let site = Site::with_policy(&policy(groups, &format!("{FINANCE}quorum = 2")));
    let (id, server) = (
        site.held(&pay("adalbert", 1500)),
        site.writer_at(SystemTime::now()),
    );
    let approve = |name: &str, subject: &str, claim: &str| -> Result<Done, Error> {
        let order = ApproveOrder {
            approval_id: id.clone(),
            ..ApproveOrder::default()
        };
        server.execute(SignedOrder::new(order.into(), name).signed_in(SignIn {
            claims: vec![claim.to_owned(), "Choir".to_owned()],
            issuer: "https://id.example".to_owned(),
            subject: subject.to_owned(),
        }))
    };
    assert!(approve("dana", "0", "Sales").is_err());
    site.sh(&format!("vsl approve {id} --by claim:Finance"))
        .refuses("may not answer");
    assert!(!approve("fay", "1", "Finance").unwrap().tally().is_done());
    assert!(approve("fay-renamed", "1", "Finance").is_err());
    assert_eq!(site.ask(&pay("adalbert", 1500)), HELD);
    assert!(approve("gus", "2", "Finance").unwrap().tally().is_done());
    assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
    assert!(!site.stored().contains("Choir"));
    site.vsl("log --json")
        .prints(r#"{"name":"gus","identified":"sign_in"}"#);
    assert_eq!(
        site.vsl("certify --json").json()["identities"]["by_sign_in"],
        1
    );
    site.vsl("report --out r.html");
    assert!(site.read("r.html").contains("by sign-in"));
    site.is_sound();
}

#[test]
fn comments_are_masked_shown_and_erased_with_their_request() {
    let site = signing("quorum = 2");
    let (id, key) = (
        site.held(&pay("adalbert", 1500)),
        ["ghp", "_", &"a1B2c3".repeat(6)].concat(),
    );
    site.sign(
        &format!("approve {id} --comment 'rang Zelda, {key}'"),
        "fay",
    )
    .exits(0);
    site.sign(&format!("approve {id} --comment 'so did Yorick'"), "gus")
        .exits(0);
    site.vsl("log").prints("rang Zelda").prints("so did Yorick");
    site.vsl("report --out r.html");
    for word in ["Zelda", "Yorick"] {
        assert!(site.read("r.html").contains(word) && !site.read(LEDGER).contains(word));
    }
    assert!(!site.stored().contains(&key));
    site.sign("erase --containing adalbert --reason asked", "dana")
        .exits(0);
    for word in ["Zelda", "Yorick"] {
        assert!(!site.stored().contains(word));
    }
    site.is_sound();
}

#[test]
fn an_id_may_be_cut_short_while_it_is_not_ambiguous() {
    let site = site("");
    let calls: Vec<_> = (0..17).map(|it| pay("adalbert", 2000 + it)).collect();
    let held = site.feed("vsl decide", lines(&calls)).json_lines();
    let ids: Vec<_> = held.iter().map(|it| text(it, "approval_id")).collect();
    let is_shared = |id: &&&str| ids.iter().filter(|it| start(it, 1) == start(id, 1)).count() > 1;
    let shared = start(ids.iter().find(is_shared).unwrap(), 1);
    site.sh(&format!("vsl approve {shared} --by fay"))
        .refuses("give more of it");
    site.sh("vsl approve '' --by fay").refuses("no request");
    site.vsl(&format!(
        "reject {} --by fay",
        start(ids[0], 8).to_uppercase()
    ));
    assert_eq!(site.ask(&calls[0]), "deny vsl:rejected");
    site.vsl(&format!("approve {} --by fay", start(ids[0], 8)));
    assert_eq!(site.decide_all(&calls[..2]).rulings(), ["allow", HELD]);
}

#[test]
fn a_remembered_approval_covers_only_the_same_values_agent_user_run_and_tool() {
    let site = site(REMEMBER);
    let overtaken = site.held(&pay("adalbert", 1700));
    let id = site.remember(&pay("adalbert", 1500));
    assert_eq!(site.vsl("status --json").json()["pending"], json!([]));
    site.sh(&format!(
        "vsl revoke --grant {} --by eli --reason no",
        start(&id, 8)
    ))
    .refuses("no live grant");
    let same = [
        pay("adalbert", 1500),
        pay("adalbert", 1500),
        pay("adalbert", 1700),
    ];
    assert_eq!(site.decide_all(&same).rulings(), ["allow"; 3]);
    site.sh(&format!("vsl approve {overtaken} --by fay"))
        .refuses("no longer open");
    for (pointer, other) in [
        ("/args/customer", json!("bob")),
        ("/args/customer", json!(["adalbert"])),
        ("/args", json!({ "amount": 1500 })),
        ("/agent", json!("b")),
        ("/context/user", json!("eve")),
        ("/context", json!({})),
        ("/run", json!("r2")),
        ("/tool", json!("refund")),
    ] {
        assert_eq!(
            site.ask(&changed(pay("adalbert", 1500), pointer, other)),
            HELD
        );
    }
    assert_eq!(site.ask(&pay("adalbert", 99_000)), "deny paid");
    assert_eq!(site.used(), "4700");
    let shown = &site.remembered()[0];
    assert_eq!(
        (&shown["approval_id"], &shown["values"]),
        (&json!(id), &json!({ "args.customer": "adalbert" }))
    );
    site.vsl("log --json --verdict allow -n 1")
        .prints(r#""approved_by":["fay"]"#);
    site.is_sound();
}

#[test]
fn a_remembered_approval_ends() {
    for end in [
        "vsl revoke --approval $ID --by eli --reason enough",
        "vsl revoke a --by eli --reason enough",
        "vsl end-run --run r --by eli",
        "vsl erase --containing adalbert --by eli --reason asked",
        "echo 'expires = \"2h\"' >> vsl.toml && vsl activate --by eli",
    ] {
        let site = site(REMEMBER);
        let id = site.remember(&pay("adalbert", 1500));
        assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
        site.sh(&end.replace("$ID", start(&id, 8))).exits(0);
        assert_eq!(site.remembered(), json!([]), "{end}");
        assert_eq!(site.ask(&pay("adalbert", 1600)), HELD, "{end}");
        site.is_sound();
    }
}

#[test]
fn revoking_or_rejecting_takes_the_unused_approval_too() {
    for (end, ruling) in [
        ("revoke --reason no --approval", HELD),
        ("reject", "deny vsl:rejected"),
    ] {
        let site = site(REMEMBER);
        site.vsl(&format!(
            "{end} {} --by eli",
            site.remember(&pay("adalbert", 1500))
        ));
        let rulings = site
            .decide_all(&[pay("adalbert", 1500), pay("adalbert", 1600)])
            .rulings();
        assert_eq!(rulings, [ruling, HELD]);
        assert_eq!(site.used(), json!(null));
    }
}

#[test]
fn a_remembered_approval_ends_with_an_idle_run_even_if_its_facts_stay() {
    let site = site(&format!(
        "{REMEMBER}[[fact]]\nname = 'seen'\nvalue = 'args.customer'\non = 'allow'"
    ));
    site.remember(&pay("adalbert", 1500));
    assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
    let later = site.writer_at(SystemTime::now() + Duration::from_hours(31 * 24));
    for amount in [1600, 1700] {
        let action = Action::new("a", "pay")
            .in_run("r")
            .with_args(json!({ "customer": "adalbert", "amount": amount }));
        assert!(
            later
                .decide_blocking(action)
                .unwrap_err()
                .approval_id()
                .is_some()
        );
    }
}

#[test]
fn it_takes_the_rules_whole_quorum_to_remember() {
    let site = signing(&format!("{REMEMBER}quorum = 2"));
    let approve = format!("approve {}", site.held(&pay("adalbert", 1500)));
    site.sign(&approve, "fay").exits(0);
    site.sign(&format!("{approve} --remember"), "gus")
        .prints("for one call")
        .prints("still held by large");
    assert_eq!(
        site.decide_all(&[pay("adalbert", 1500), pay("adalbert", 1600)])
            .rulings(),
        ["allow", HELD]
    );
    let approve = format!("approve --remember {}", site.held(&pay("adalbert", 1600)));
    site.sign(&approve, "fay").prints("1 of 2");
    assert_eq!(site.ask(&pay("adalbert", 1700)), HELD);
    site.sign(&approve, "gus").prints("remembered");
    assert_eq!(site.ask(&pay("adalbert", 1800)), "allow");
    site.is_sound();
}

#[test]
fn a_rule_without_remember_goes_on_asking() {
    let site = site(&format!("{REMEMBER}[[approval]]\nname = 'any'"));
    site.remember(&pay("adalbert", 1500));
    assert_eq!(site.ask(&pay("adalbert", 1500)), "allow");
    let id = site.held(&pay("adalbert", 1600));
    assert_eq!(
        site.vsl("status --json").json()["pending"][0]["rules"],
        json!(["large", "any"])
    );
    let small = site.held(&pay("adalbert", 5));
    site.sh(&format!("vsl approve {small} --by fay --remember"))
        .refuses("cannot be remembered");
    site.vsl(&format!("approve {id} --by fay"));
    assert_eq!(
        site.decide_all(&[pay("adalbert", 1600), pay("adalbert", 1600)])
            .rulings(),
        ["allow", HELD]
    );
    site.is_sound();
}

#[test]
fn remembering_holds_for_private_long_and_masked_values_and_past_an_archive() {
    let key = |seed: &str| ["ghp", "_", &seed.repeat(6)].concat();
    for (private, one, other) in [
        (
            "private = ['args.customer']",
            "adalbert".to_owned(),
            "bob".to_owned(),
        ),
        ("private = ['context']", "ada".to_owned(), "bob".to_owned()),
        ("", "x".repeat(5000), "x".repeat(5001)),
        ("", key("a1B2c3"), key("d4E5f6")),
    ] {
        let site = site(REMEMBER);
        site.edit(
            "vsl.toml",
            "allow = ['*']",
            &format!("allow = ['*']\n{private}"),
        );
        site.remember(&pay(&one, 1500));
        let calls = [pay(&one, 1600), pay(&other, 1600)];
        assert_eq!(site.decide_all(&calls).rulings(), ["allow", HELD]);
        site.is_sound();
        site.vsl("archive --before 0s --to old --by eli");
        assert_eq!(site.decide_all(&calls).rulings(), ["allow", HELD]);
        assert_eq!(site.remembered()[0]["by"], json!(["fay"]));
        site.vsl("audit --archive old");
        site.is_sound();
    }
}

#[test]
fn the_record_notes_a_total_that_nears_its_cap_and_a_breaker_that_opens() {
    let site = Site::with_rules(
        "[[limit]]\nname = 'cost'\namount = 'args.amount'\nactual = 'result.cost'\nmax = 100\nby = ['args.customer']\n\
         [[breaker]]\nname = 'flaky'\nfailures = 2\ncooldown = '1h'",
    );
    for (customer, amount, ok, cost) in [
        ("adalbert", 79, true, 79),
        ("adalbert", 1, true, 1),
        ("adalbert", 1, true, 1),
        ("bob", 1, true, 90),
        ("cy", 1, false, 1),
        ("cy", 1, false, 1),
    ] {
        let allow = site.decide(&pay(customer, amount));
        site.decide(&outcome(&allow, ok, json!({ "cost": cost })));
    }
    let events = site.vsl("log --json").json_lines();
    let alerts = events.iter().filter_map(|it| it["alerts"].get(0));
    let alerts: Vec<_> = alerts
        .map(|it| json!([it["kind"], it["rule"], it["used"]]))
        .collect();
    assert_eq!(
        json!(alerts),
        json!([
            ["near_cap", "cost", "80"],
            ["near_cap", "cost", "90"],
            ["breaker_open", "flaky", null]
        ])
    );
    assert!(!site.read(LEDGER).contains("bob"));
    site.is_sound();
}

#[test]
fn a_token_or_a_retry_ends_with_the_remembered_approval_that_it_rests_on() {
    let site = site(REMEMBER);
    let id = site.remember(&pay("adalbert", 1500));
    let terms = json!({ "action_id": "1", "audience": "bank" });
    let issued = site.decide(&with(pay("adalbert", 9000), "token", terms.clone()));
    let retry = with(pay("adalbert", 8000), "idempotency_key", "k");
    assert_eq!(
        site.decide_all(&[retry.clone(), retry.clone()]).rulings(),
        ["allow"; 2]
    );
    site.vsl(&format!("revoke --approval {id} --by eli --reason enough"));
    let redeem = with(
        pay("adalbert", 9000),
        "redeem",
        with(terms, "token", text(&issued, "token")),
    );
    assert_eq!(site.decide(&redeem)["code"], "AUTHORITY_REVOKED");
    assert_eq!(site.ask(&retry), "deny vsl:repeated");
    site.is_sound();
}

#[test]
fn a_limit_that_asks_takes_the_remembered_rules_people_too() {
    let site = site(&format!("{FINANCE}{REMEMBER}not_by = 'context.user'"));
    site.edit("vsl.toml", "max = 100000", "max = 5000\nover = 'escalate'");
    site.remember(&pay("adalbert", 1500));
    site.vsl(&format!(
        "approve {} --by hal",
        site.held(&pay("adalbert", 9000))
    ));
    assert_eq!(site.decide(&pay("adalbert", 9000))["verdict"], "escalate");
    assert_eq!(site.used(), json!(null));
}

#[test]
fn nobody_answers_while_the_names_of_not_by_are_missing() {
    let site = site("not_by = 'context.user'");
    let id = site.held(&pay("adalbert", 1500));
    site.sh(&format!("mv {LEDGER}.values away")).exits(0);
    for verb in ["approve", "reject"] {
        site.sh(&format!("vsl {verb} {id} --by hal"))
            .refuses("missing");
    }
    site.sh(&format!("mv away {LEDGER}.values")).exits(0);
    site.is_sound();
}

#[test]
fn a_private_user_is_not_given_away_by_their_subject() {
    let site = site("");
    site.edit(
        "vsl.toml",
        "[authority]",
        "private = ['context.user']\n[authority]",
    );
    let context = json!({ "user": "hal", "user_sub": "id-of-hal" });
    let calls = [500, 1500].map(|it| changed(pay("ada", it), "/context", context.clone()));
    assert_eq!(site.decide_all(&calls).rulings(), ["allow", HELD]);
    site.sh(&format!("grep -l id-of-hal {LEDGER}*")).exits(1);
    site.vsl("log --json").prints(r#""user_sub":"[private]""#);
    site.is_sound();
}
