//! An outcome that comes after an erasure restricts no less than it would have.

use serde_json::{Value, json};

use super::{ADA, BOB, Shop, about};
use crate::forge::{flip_to_allow, last, record};
use crate::support::{LEDGER, VALUES, call, outcome, ruling, with};

const TAINT: &str = r#"[[fact]]
    name = "secret"
    tools = ["read"]
    on = "success"
    when = "args.path.startsWith('/secret')"
    value = "true"
    [[invariant]]
    name = "untainted"
    tools = ["send"]
    require = "size(facts.secret) == 0""#;

const PRICE: &str = "[[fact]]\nname = 'price'\ntools = ['quote']\nvalue = 'args.amount'\n";

impl Shop {
    fn erase_ada(&self) -> Value {
        self.erase(&format!("--containing {ADA}"))
    }

    /// Has `allowed` decided and erased, and then reports that the call `ran` with those arguments.
    fn report_late(&self, allowed: &Value, ran: &Value) {
        let allow = self.decide(allowed);
        self.erase_ada();
        let ran = json!({ "tool": allowed["tool"], "args": ran });
        let ended = with(outcome(&allow, true, 1), "ran", ran);
        self.feed("vsl decide", &ended.to_string()).exits(0);
    }
}

#[test]
fn a_call_that_may_have_run_in_the_erased_ones_place_is_charged() {
    for (amount, next) in [(10, "allow"), (1000, "deny total")] {
        let shop = Shop::with_rules("[[limit]]\nname = 'total'\namount = 'args.amount'\nmax = 100");
        let args = |amount| json!({ "customer": ADA, "amount": amount });
        shop.report_late(&call("pay", args(10)), &args(amount));
        assert!(!shop.holds(ADA));
        assert_eq!(shop.ask("pay", BOB), next);
        shop.is_sound("");
    }
}

#[test]
fn and_taints() {
    for (path, next) in [("/public/a", "allow"), ("/secret/a", "deny untainted")] {
        let shop = Shop::with_rules(TAINT);
        let allowed = call("read", json!({ "path": "/public/a", "for": ADA }));
        shop.report_late(&allowed, &json!({ "path": path, "for": ADA }));
        assert_eq!(shop.ask("send", BOB), next);
    }
}

#[test]
fn a_cost_that_needs_an_erased_value_uses_up_the_limit() {
    for (actual, max) in [
        ("result * facts.price[0]", "100"),
        ("facts.price[0] * 100", "100"),
        ("result * args.amount", "context.cap"),
    ] {
        let limit = format!(
            "[[limit]]\nname = 'total'\ntools = ['buy']\nactual = '{actual}'\nmax = '{max}'"
        );
        let shop = Shop::with_rules(&[PRICE, &limit].concat());
        let buy = |cap: u32| with(about("buy", ADA), "context", json!({ "cap": cap }));
        shop.ask("quote", ADA);
        let allow = shop.decide(&buy(100));
        shop.erase_ada();
        shop.feed("vsl decide", &outcome(&allow, true, 100).to_string())
            .exits(0);
        assert_eq!(ruling(&shop.decide(&buy(1000))), "deny total", "{actual}");
    }
}

#[test]
fn a_round_that_needs_an_erased_fact_is_not_taken_for_a_new_one() {
    let shop = Shop::with_rules(
        "[[fact]]\nname = 'who'\ntools = ['quote']\nvalue = 'args.customer'\n\
         [[loop]]\nname = 'again'\ntools = ['say']\ntext = 'facts.who[0]'",
    );
    shop.ask("quote", ADA);
    for round in 0..3 {
        if round == 2 {
            shop.erase_ada();
        }
        shop.run(&about("say", BOB), true, Value::Null);
    }
    assert_eq!(shop.ask("say", BOB), "deny again");
}

#[test]
fn a_fact_whose_outcome_can_no_longer_find_its_call_denies() {
    for lose in [
        format!(": > {VALUES}"),
        format!("sed -i.old '/ said /d' {VALUES}; rm {LEDGER}.key"),
        format!(
            "vsl archive --before 0s --to archive --by dana; sed -i.old '/^1 /d' {LEDGER}.seal-2"
        ),
        format!(": > {VALUES}; vsl erase --before 0s --reason lost --by dana"),
        format!("vsl erase --containing {ADA} --reason asked --by dana; rm {LEDGER}.key"),
    ] {
        let shop = Shop::with_rules(TAINT);
        let read = call("read", json!({ "path": "/secret/a", "for": ADA }));
        shop.decide(&with(read, "call_id", "c1"));
        shop.sh(&format!("{lose}; rm -f {LEDGER}.snapshot"))
            .exits(0);
        for _ in 0..2 {
            assert_eq!(shop.ask("send", BOB), "deny untainted", "{lose}");
        }
    }
}

#[test]
fn a_failure_counts_though_the_key_of_its_twin_is_lost() {
    let shop = Shop::in_a_file();
    let allow = shop.decide(&about("call", ADA));
    shop.erase_ada();
    shop.sh(&format!("rm {LEDGER}.key"));
    shop.feed("vsl decide", &outcome(&allow, false, 1).to_string())
        .exits(0);
    assert_eq!(shop.ask("call", ADA), "deny bouncing");
}

#[test]
fn an_erasure_says_so_if_it_has_no_digest_to_keep() {
    let shop = Shop::in_a_file();
    shop.run(&about("refund", ADA), true, Value::Null);
    shop.sh(&format!("rm {LEDGER}.key"));
    shop.ask("greet", BOB);
    let done = shop.erase_ada();
    assert!(
        done["notice"].to_string().contains("--reset per-customer"),
        "{done}"
    );
    assert_eq!(done["kept"], json!([]));
    assert_eq!(shop.ask("refund", ADA), "deny per-customer");
}

#[test]
fn an_erased_key_excuses_no_other_in_a_replay() {
    let shop = Shop::in_a_file();
    for customer in [ADA, BOB] {
        shop.ask("refund", customer);
    }
    shop.erase_ada();
    assert_eq!(shop.ask("refund", BOB), "deny per-customer");
    shop.site.forge(|entries| {
        let at = last(entries, "decision");
        entries.truncate(at + 1);
        flip_to_allow(&mut entries[at]);
    });
    assert_eq!(shop.sh("vsl replay --json").exits(1).json()["changed"], 1);
}

#[test]
fn nor_does_an_erased_allow_excuse_a_refund_of_its_charge() {
    let shop = Shop::in_a_file();
    shop.run(&about("refund", ADA), true, Value::Null);
    shop.erase_ada();
    shop.site.forge(|entries| {
        let at = last(entries, "outcome");
        let refund = json!({ "actual": "0", "key": { "alias": 1 }, "reserved": "60", "rule": "per-customer" });
        record(&mut entries[at])["settled"] = json!([refund]);
    });
    assert_eq!(shop.sh("vsl replay --json").exits(1).json()["faults"], 1);
}

#[test]
fn an_erased_fact_gives_no_false_order_and_no_false_absence() {
    for (rule, customer) in [
        ("facts.seen[0].map(key, key)[0] != 'a'", "a"),
        ("!args.customer.contains(facts.seen[0].a)", ""),
    ] {
        let shop = Shop::with_rules(&format!(
            "[[fact]]\nname = 'seen'\ntools = ['see']\nvalue = '[args]'\n\
             [[invariant]]\nname = 'rule'\ntools = ['post']\nrequire = \"{rule}\""
        ));
        let mut seen = json!({ "a": "", "b": ADA });
        (0..40).for_each(|n| seen[format!("k{n}")] = n.into());
        shop.decide(&call("see", seen));
        assert_eq!(shop.ask("post", customer), "deny rule");
        shop.erase_ada();
        assert_eq!(shop.ask("post", customer), "deny rule");
    }
}
