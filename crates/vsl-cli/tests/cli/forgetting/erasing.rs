//! `vsl erase`: what it reaches, and what still restricts afterwards.

use serde_json::{Value, json};

use super::{ADA, BOB, Shop, about, for_each_store};
use crate::support::{LEDGER, call, lines, outcome, ruling, text, with};

#[test]
fn one_person_is_in_no_file_and_no_table_and_nothing_is_loosened() {
    for_each_store(|shop| {
        let waiting = [ADA, BOB].map(|it| shop.serve(it)["approval_id"].clone());
        shop.decide(&with(call("greet", json!({})), "agent", "other"));
        shop.vsl(&format!("halt other --by dana --reason 'Wrote to {ADA}'"));
        // Enough for a snapshot.
        shop.feed("vsl decide", &lines(&vec![about("greet", ADA); 300]));
        assert!(shop.holds(ADA));

        let dry = shop.vsl("erase --containing ADA@Example.com --reason asked --dry-run --json");
        assert!(shop.holds(ADA));
        let done = shop
            .vsl(&format!(
                "erase --containing {ADA} --reason '{ADA} asked' --by dana --json"
            ))
            .json();
        assert_eq!(done["erased"], 311);
        assert_eq!(
            [&done["erased"], &done["kept"]],
            [&dry.json()["erased"], &dry.json()["kept"]]
        );
        for rule in ["per-customer", "bouncing", "read", "nagging", "reject"] {
            assert!(done["kept"].to_string().contains(rule), "{rule}: {done}");
        }
        assert!(!shop.holds(ADA) && shop.holds(BOB));

        for customer in [ADA, BOB] {
            shop.remembers(customer);
        }
        assert_eq!(shop.ask("refund", "cy@example.com"), "allow");
        let other = with(about("greet", BOB), "agent", "other");
        assert_eq!(ruling(&shop.decide(&other)), "halt vsl:halted");
        let approve = |id: &Value| shop.sh(&format!("vsl approve {id} --by dana"));
        approve(&waiting[0]).refuses("erased");
        approve(&waiting[1]).exits(0);
        shop.vsl("re-enable other --by dana --root-cause why --proposal how");
        assert_eq!(shop.is_sound(""), 309);
    });
}

#[test]
fn a_running_writer_drops_what_another_process_erased() {
    for_each_store(|shop| {
        let waiting = shop.serve(ADA);
        let server = shop.site.serve_with(&shop.place(), "");
        assert!(server.curl("/v1/status", "").stdout.contains(ADA));
        shop.erase(&format!("--containing {ADA}"));
        for path in ["/v1/status", "/v1/entries?values=true"] {
            assert!(!server.curl(path, "").stdout.contains(ADA), "{path}");
        }
        let again = server.decide(&call("close", json!({ "account": ADA })));
        assert_ne!(again["approval_id"], waiting["approval_id"]);
        assert_eq!(
            ruling(&server.decide(&about("refund", ADA))),
            "deny per-customer"
        );
    });
}

#[test]
fn a_torn_tail_goes_too() {
    let shop = Shop::in_a_file();
    shop.ask("greet", BOB);
    let before = shop.site.read(LEDGER);
    shop.ask("greet", ADA);
    shop.site.write(LEDGER, before + r#"{"caused_by": nu"#);
    shop.site.forget_tip();
    shop.ask("greet", BOB);
    assert!(shop.site.read("vsl-ledger.jsonl.torn").contains(ADA));
    shop.erase(&format!("--containing {ADA}"));
    assert!(!shop.holds(ADA) && shop.holds(BOB));
}

#[test]
fn records_are_chosen_by_text_condition_run_or_time() {
    let zoe = "Zoë \"Z\" O\\Neil";
    for (selection, left) in [
        (r#"--containing 'ZOË "z" o\neil'"#, [false, true, true]),
        ("--where 'args.n >= 2'", [true, false, false]),
        ("--where 'args.absent > 0'", [true; 3]),
        ("--run second", [true, false, true]),
        ("--before 0s", [false; 3]),
        ("--before 1h", [true; 3]),
    ] {
        let shop = Shop::in_a_file();
        let notes = ["mark-one", "mark-two", "mark-three"];
        shop.decide(&call("t", json!({ "name": zoe, "n": 1, "note": notes[0] })));
        let second = call("t", json!({ "n": 2, "note": notes[1] }));
        shop.decide(&with(second, "run", "second"));
        shop.decide(&call("t", json!({ "n": 3, "note": notes[2] })));
        let count = left.iter().filter(|it| !**it).count();
        assert_eq!(shop.erase(selection)["erased"], count, "{selection}");
        assert_eq!(notes.map(|it| shop.holds(it)), left, "{selection}");
        assert_eq!(shop.is_sound(""), count as u64);
    }
}

#[test]
fn an_order_that_is_not_clear_erases_nothing() {
    let shop = Shop::in_a_file();
    shop.ask("greet", ADA);
    let before = shop.site.stored();
    for (options, cause) in [
        ("--containing '' --reason asked", "empty"),
        ("--containing ' ' --reason asked", "empty"),
        ("--containing ada --reason ' '", "reason"),
        ("--where 'args.' --reason asked", "condition"),
        ("--containing ada --run r1 --reason asked", "cannot be used"),
        ("--reason asked", "required"),
        ("--containing ada --reason asked --archive absent", "absent"),
    ] {
        shop.sh(&format!("vsl erase {options} --by dana"))
            .refuses(cause);
    }
    assert_eq!(shop.site.stored(), before);
}

#[test]
fn a_name_on_the_chain_is_reported_as_kept() {
    let shop = Shop::in_a_file();
    shop.decide(&with(call("t", json!({})), "run", ADA));
    let done = shop.erase(&format!("--containing {ADA}"));
    assert_eq!(done["erased"], 0);
    assert!(text(&done["kept"][0], "reason").contains("names of agents"));
}

#[test]
fn a_digest_goes_once_nothing_needs_it() {
    let shop = Shop::in_a_file();
    shop.run(&call("read", json!({})), true, json!({ "email": ADA }));
    shop.erase(&format!("--containing {ADA}"));
    assert!(shop.site.stored().contains(" keyed ["));
    assert_eq!(shop.ask("post", ADA), "deny not-read");
    assert_eq!(shop.ask("post", BOB), "allow");

    shop.erase("--run r1");
    shop.vsl("end-run --run r1 --by dana");
    shop.vsl("expire");
    assert!(!shop.site.stored().contains(" keyed ["));
    shop.is_sound("");
}

#[test]
fn an_erased_fact_answers_nothing_but_equality() {
    let shop = Shop::in_a_file();
    let rule = "!facts.read.exists(it, it.endsWith('.com'))";
    shop.site
        .edit("vsl.toml", "!(args.customer in facts.read)", rule);
    shop.vsl("activate --by dana");
    shop.run(&call("read", json!({})), true, json!({ "email": ADA }));
    shop.erase(&format!("--containing {ADA}"));
    assert_eq!(shop.ask("post", BOB), "deny not-read");
}

#[test]
fn what_was_granted_for_erased_arguments_is_void() {
    let shop = Shop::in_a_file();
    let approved = &shop.decide(&about("close", ADA))["approval_id"];
    shop.vsl(&format!("approve {approved} --by dana"));
    let terms = json!({ "action_id": "a1", "audience": "bank" });
    let token = shop.decide(&with(about("greet", ADA), "token", terms.clone()))["token"].clone();
    let once = with(about("refund", ADA), "idempotency_key", "k1");
    let unreported = shop.decide(&once);
    shop.erase(&format!("--containing {ADA}"));

    assert_eq!(shop.ask("close", ADA), "escalate ask");
    let redemption = with(about("greet", ADA), "redeem", with(terms, "token", token));
    for request in [redemption, once] {
        assert_eq!(shop.decide(&request)["verdict"], "deny");
    }
    shop.feed("vsl decide", &outcome(&unreported, true, 1).to_string())
        .exits(0);
    assert_eq!(shop.ask("refund", ADA), "deny per-customer");
    shop.is_sound("");
}

#[test]
fn checkpoints_and_receipts_hold() {
    let shop = Shop::in_a_file();
    shop.site.keygen("key");
    let id = shop.decide(&about("refund", ADA))["decision_id"].clone();
    shop.vsl(&format!(
        "checkpoint --key key > note; vsl receipt {id} --key key > earlier"
    ));
    shop.erase(&format!("--containing {ADA}"));
    shop.vsl("verify --checkpoint note --key key.pub");
    shop.vsl("verify --receipt earlier --key key.pub")
        .prints(ADA);
    shop.vsl(&format!("receipt {id} --key key > later; rm earlier"));
    shop.vsl("verify --receipt later --key key.pub");
    assert!(!shop.holds(ADA));
}

#[test]
fn so_are_a_policys_text_and_an_amount() {
    let shop = Shop::with_rules(&format!(
        "[[invariant]]\nname = 'banned'\nrequire = \"args.customer != '{ADA}'\"\n\
         [[limit]]\nname = 'total'\namount = 'args.n'\nmax = 1e9"
    ));
    shop.decide(&call("t", json!({ "customer": BOB, "n": 73_914_655 })));
    for text in [ADA, "73914655"] {
        let done = shop.erase(&format!("--containing {text}"));
        assert_eq!(done["kept"][0]["records"], 1, "{done}");
    }
}

#[test]
fn a_condition_finds_a_call_that_ran_in_anothers_place() {
    let shop = Shop::in_a_file();
    let ran = json!({ "tool": "greet", "args": { "customer": ADA } });
    shop.decide(&with(
        outcome(&shop.decide(&about("greet", BOB)), true, 1),
        "ran",
        ran,
    ));
    assert!(shop.holds(ADA));
    shop.erase(&format!("--where 'args.customer == \"{ADA}\"'"));
    assert!(!shop.holds(ADA) && shop.holds(BOB));
}
