//! Facts, totals and loops recognise what is masked, and their digests are keyed.

use std::fs;

use serde_json::{Value, json};
use vsl_ledger::Digest;

use super::{PASSWORD, github_token};
use crate::support::{LEDGER, Site, call, outcome};

const KEY: &str = "vsl-ledger.jsonl.key";

const ONCE_EACH: &str = "[[limit]]\nname = 'once'\nmax = 1\nby = ['args.password']";

fn login(password: &str) -> Value {
    call("login", json!({ "password": password }))
}

#[test]
fn a_fact_knows_a_credential_again_wherever_it_turns_up() {
    let site = Site::with_rules(
        r#"[[fact]]
        name = "secrets"
        tools = ["vault"]
        on = "success"
        value = "[result.password, result.password.upperAscii(), result.owner]"
        [[invariant]]
        name = "not-whole"
        tools = ["post"]
        require = "!(args.text in facts.secrets)"
        [[invariant]]
        name = "not-inside"
        tools = ["mail"]
        require = "!facts.secrets.exists(s, args.text.contains(s))""#,
    );
    let read = site.decide(&call("vault", json!({})));
    site.decide(&outcome(
        &read,
        true,
        json!({ "password": PASSWORD, "owner": "dana" }),
    ));
    site.keeps_out(PASSWORD);
    site.keeps_out(&PASSWORD.to_uppercase());
    assert!(site.stored().contains("\"dana\""));

    let ask = |tool, text: &str| site.ask(&call(tool, json!({ "text": text })));
    assert_eq!(ask("post", PASSWORD), "deny not-whole");
    assert_eq!(ask("post", &PASSWORD.to_uppercase()), "deny not-whole");
    assert_eq!(ask("post", "hello"), "allow");
    assert_eq!(
        ask("mail", &format!("é, here: {PASSWORD}.")),
        "deny not-inside"
    );
    assert_eq!(ask("mail", "Zq7-marmalade-Xv3 is another"), "allow");
    assert_eq!(site.replays(), (6, 0));
}

#[test]
fn a_fact_of_an_argument_is_taken_from_its_true_value() {
    let site = Site::with_rules(
        r#"[[fact]]
        name = "seen"
        on = "success"
        tools = ["fetch"]
        value = "[args.url.split('@')[1], args.url]"
        [[invariant]]
        name = "seen-before"
        tools = ["open"]
        require = "args.place in facts.seen""#,
    );
    let url = format!("https://app:{PASSWORD}@db.test/a");
    let fetched = site.decide(&call("fetch", json!({ "url": url })));
    site.decide(&outcome(&fetched, true, Value::Null));
    let open = |place: &str| site.ask(&call("open", json!({ "place": place })));
    assert_eq!([open("db.test/a"), open(&url)], ["allow", "allow"]);
    assert_eq!(open(&url.replace("Xv2", "Xv3")), "deny seen-before");
    site.keeps_out("marmalade");
    assert_eq!(site.replays(), (3, 1));
}

#[test]
fn what_cannot_be_told_of_a_masked_fact_denies() {
    let site = Site::with_rules(
        r#"[[fact]]
        name = "ran"
        tools = ["sh"]
        value = "args.command"
        [[invariant]]
        name = "tidy"
        tools = ["push"]
        require = "!facts.ran.exists(c, c.matches('marma'))""#,
    );
    site.decide(&call(
        "sh",
        json!({ "command": format!("PGPASSWORD={PASSWORD} psql") }),
    ));
    assert_eq!(site.ask(&call("push", json!({}))), "deny tidy");
}

#[test]
fn a_total_is_kept_for_each_credential() {
    let site = Site::with_rules(ONCE_EACH);
    let rulings = [PASSWORD, &github_token('c'), PASSWORD].map(|it| site.ask(&login(it)));
    assert_eq!(rulings, ["allow", "allow", "deny once"]);
    site.keeps_out(PASSWORD);
    site.keeps_out(&format!("{:.16}", Digest::of(PASSWORD)));
    assert_eq!(site.replays(), (0, 3));
}

#[test]
fn no_digest_is_the_same_on_two_ledgers() {
    let digests = || {
        let rules = "[[loop]]\nname = 'calls'\n[[loop]]\nname = 'words'\ntext = 'string(result)'\n\
                     [[limit]]\nname = 'each'\nmax = 9\nby = ['args.text']";
        let site = Site::with_rules(rules);
        let long = "long ".repeat(500);
        let allow = site.decide(&call("t", json!({ "text": long, "unread": long })));
        site.decide(&outcome(&allow, true, 73_194));
        let entries = site.entries();
        let decision = &entries[1]["payload"]["vsl"]["decision"];
        let loops = &entries.last().unwrap()["payload"]["vsl"]["outcome"]["loops"];
        [
            &decision["action"]["args"]["unread"],
            &decision["effects"]["call"],
            &decision["effects"]["charges"][0]["key"],
            &loops[0]["step"]["call"]["result"],
            &loops[1]["step"]["words"],
        ]
        .map(Value::clone)
    };
    for (one, other) in digests().into_iter().zip(digests()) {
        assert_ne!(one, other);
    }
}

#[test]
fn a_lost_key_is_replaced_only_if_nothing_lapses_with_it() {
    let site = Site::with_rules(ONCE_EACH);
    assert_eq!(site.ask(&login("")), "allow");
    fs::remove_file(site.path(KEY)).unwrap();
    assert_eq!(site.ask(&login(PASSWORD)), "allow");

    let (key, entries) = (site.read(KEY), site.entries().len());
    for lose in [
        format!("rm {KEY}"),
        format!("echo another-key-of-some-length > {KEY}"),
    ] {
        site.sh(&lose).exits(0);
        let ran = site.feed("vsl decide", login(PASSWORD).to_string());
        ran.refuses("FILE.key").refuses("vsl activate --reset once");
        assert_eq!(site.entries().len(), entries);
    }
    site.write(KEY, key);
    assert_eq!(site.ask(&login(PASSWORD)), "deny once");

    site.sh(&format!("rm {KEY}; vsl activate --reset once --by dana"))
        .exits(0);
    assert_eq!(site.ask(&login(PASSWORD)), "allow");
    assert_eq!(site.ask(&login(PASSWORD)), "deny once");
}

#[test]
fn a_rejection_covers_no_more_and_no_less_once_private_fields_are_dropped() {
    let private = "private = ['args.card']\n";
    let site = Site::with_policy(&format!(
        "[specification]\nname = 't'\nallow = ['*']\n{private}[[approval]]\nname = 'ask'\nwhen = 'args.amount > 9'"
    ));
    let pay = |amount: u32| call("pay", json!({ "amount": amount }));
    let id = site.decide(&pay(10))["approval_id"].clone();
    site.sh(&format!("vsl reject {id} --by dana")).exits(0);
    site.edit("vsl.toml", private, "");
    site.sh("vsl activate --by dana").exits(0);
    assert_eq!(
        [site.ask(&pay(10)), site.ask(&pay(1))],
        ["deny vsl:rejected", "allow"]
    );
}

#[test]
fn a_lost_secret_takes_its_rejections_only_if_told_to() {
    let site = Site::with_policy(
        "[specification]\nname = 't'\nallow = ['*']\nprivate = ['args.card']\n[[approval]]\nname = 'ask'",
    );
    let id = site.decide(&call("pay", json!({ "card": 1 })))["approval_id"].clone();
    site.sh(&format!("vsl reject {id} --by dana; rm {LEDGER}.secret"))
        .exits(0);
    site.sh("vsl activate --by dana")
        .refuses("--reset vsl:rejected");
    site.sh("vsl activate --by dana --reset vsl:rejected")
        .exits(0);
    assert_eq!(site.ask(&call("pay", json!({ "card": 2 }))), "escalate ask");
}

#[test]
fn a_credential_lowers_no_charge_and_hides_no_loop() {
    let site = Site::with_rules(
        "[[limit]]\nname = 'size'\ntools = ['send']\nmax = 99\nactual = 'size(args.text)'\n[[loop]]\nname = 'words'\ntools = ['say']\ntext = 'args.text.lowerAscii()'",
    );
    let text = |words: &str| json!({ "text": format!("TOKEN={PASSWORD} {words}") });
    assert_eq!(site.ask(&call("send", text("hello"))), "deny size");
    let say = |words: &str| {
        let answer = site.decide(&call("say", text(words)));
        site.decide(&outcome(&answer, true, Value::Null));
        answer["verdict"] == "allow"
    };
    assert!(["a b c", "d e f", "g h i", "j k l"].into_iter().all(say));
    assert_eq!(
        [0; 4].map(|_| say("over and over")),
        [true, true, true, false]
    );
    assert_eq!(site.replays().1, 1);
}

#[test]
fn a_number_that_is_made_of_a_credential_is_masked() {
    let site = Site::with_rules(
        "[[fact]]\nname = 'codes'\ntools = ['login']\nvalue = 'int(args.password)'\n[[invariant]]\nname = 'new'\ntools = ['t']\nrequire = '!(args.n in facts.codes)'",
    );
    site.decide(&login("73914628"));
    site.keeps_out("73914628");
    assert_eq!(
        [73_914_628, 7].map(|n| site.ask(&call("t", json!({ "n": n })))),
        ["deny new", "allow"]
    );
}

#[test]
fn a_key_is_not_replaced_while_an_outcome_needs_it() {
    let site = Site::with_rules("[[fact]]\nname = 'used'\non = 'success'\nvalue = 'args.password'");
    let allow = site.decide(&login(PASSWORD));
    fs::remove_file(site.path(KEY)).unwrap();
    site.decide_all(&[outcome(&allow, true, Value::Null)])
        .refuses("--reset used");
    site.sh("vsl activate --reset used --by dana").exits(0);
    assert_eq!(site.ask(&login(PASSWORD)), "allow");
}

#[test]
fn a_result_that_repeats_a_password_is_masked_in_a_fact() {
    let site = Site::with_rules("[[fact]]\nname = 'said'\non = 'success'\nvalue = 'result'");
    let allow = site.decide(&call(
        "login",
        json!({ "password": PASSWORD, "passcode": 48_213_975 }),
    ));
    site.decide(&outcome(
        &allow,
        true,
        json!([format!("logged in with {PASSWORD}!"), { PASSWORD: 1 }, "pin 48213975", format!("me%3A{PASSWORD}"), format!("\u{1b}[31m{PASSWORD}"), 48_213_975, "welcome ".repeat(30_000)]),
    ));
    site.keeps_out(PASSWORD);
    site.keeps_out("48213975");
    assert!(site.stored().contains("welcome"));
    assert_eq!(site.replays(), (1, 0));
}

#[test]
fn a_key_that_was_masked_is_not_taken_for_an_absent_one() {
    let site = Site::with_rules(
        r#"[[fact]]
        name = "read"
        tools = ["login"]
        on = "success"
        value = "result"
        [[invariant]]
        name = "public"
        tools = ["send"]
        require = "!facts.read.exists(r, has(r.confidential))"
        [[invariant]]
        name = "other"
        tools = ["note"]
        require = "!facts.read.exists(r, has(r.urgent))""#,
    );
    let allow = site.decide(&login("confidential"));
    site.decide(&outcome(&allow, true, json!({ "confidential": true })));
    assert_eq!(
        ["send", "note"].map(|tool| site.ask(&call(tool, json!({})))),
        ["deny public", "allow"]
    );
}

#[test]
fn what_looks_like_a_mask_in_a_record_of_version_1_is_text() {
    let site = Site::with_rules(
        "[[fact]]\nname = 'seen'\nvalue = 'args.text'\n[[invariant]]\nname = 'new'\nrequire = '!(args.text in facts.seen)'",
    );
    let text = format!("[masked:token:{}]", "0".repeat(20));
    site.decide(&call("t", json!({ "text": "plain" })));
    site.forge(|entries| {
        let record = &mut entries[1]["payload"]["vsl"];
        record["v"] = 1.into();
        record["decision"]["effects"]["facts"][0]["add"] = json!([text]);
    });
    assert_eq!(site.ask(&call("t", json!({ "text": text }))), "deny new");
    assert_eq!(
        site.ask(&call(
            "t",
            json!({ "text": format!("PASSWORD={PASSWORD}") })
        )),
        "allow"
    );
    assert_eq!(site.ask(&call("t", json!({ "text": text }))), "deny new");
}
