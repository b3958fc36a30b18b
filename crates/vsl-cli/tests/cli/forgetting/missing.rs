//! Values that are missing, altered or swapped, with no order on record.

use serde_json::json;

use super::{ADA, BOB, Shop, about};
use crate::forge::{record, remove};
use crate::support::{LEDGER, VALUES, call, outcome, with};

/// Exchanges the texts of the two people's lines, part for part.
fn swapped(values: &str) -> String {
    let lines: Vec<Vec<_>> = values
        .lines()
        .map(|it| it.splitn(3, ' ').collect())
        .collect();
    let others = lines.iter().cycle().skip(lines.len() / 2);
    let swap = |(own, other): (&Vec<_>, &Vec<_>)| [own[0], own[1], other[2]].join(" ") + "\n";
    lines.iter().zip(others).map(swap).collect()
}

#[test]
fn they_fail_the_audit_and_deny_whatever_needs_them() {
    let spoilers: [fn(&str) -> String; 4] = [
        |_| String::new(),
        |values| values.replace("[\"", "[\"0"),
        swapped,
        |values| values.replace(ADA, "eve@example.com"),
    ];
    for spoil in spoilers {
        let shop = Shop::in_a_file();
        let waiting = shop.serve(ADA);
        shop.serve(BOB);
        shop.site.write(VALUES, spoil(&shop.site.read(VALUES)));
        shop.sh(&format!("rm -f {LEDGER}.snapshot"));

        shop.vsl("verify");
        let audit = shop.sh("vsl audit").exits(1);
        audit.prints("FAILED    values_are_intact");
        shop.sh("vsl replay").exits(1);
        assert!(!shop.vsl("log").stdout.contains("eve@"));
        for tool in ["refund", "call", "post", "close"] {
            assert!(shop.ask(tool, ADA).starts_with("deny"), "{tool}");
        }
        let approve = format!("vsl approve {} --by dana", waiting["approval_id"]);
        shop.sh(&approve).exits(2);
        assert_eq!(shop.ask("greet", ADA), "allow");
    }
}

#[test]
fn a_loss_is_mended_by_a_backup_or_put_on_record() {
    let shop = Shop::in_a_file();
    shop.ask("refund", ADA);
    let values = shop.site.read(VALUES);
    shop.sh(&format!("rm {VALUES}; vsl audit")).exits(1);
    shop.vsl("status").prints("1 entry lacks its values");
    assert_eq!(shop.ask("refund", BOB), "deny per-customer");
    shop.site.write(VALUES, values + &shop.site.read(VALUES));
    shop.is_sound("");

    shop.sh(&format!("rm {VALUES}"));
    shop.erase("--before 0s");
    assert_eq!(shop.is_sound(""), 2);
    assert_eq!(shop.ask("refund", ADA), "deny per-customer");
    shop.is_sound("");
}

#[test]
fn values_that_an_editor_saved_read_extend_and_erase_like_clean_ones() {
    let shop = Shop::in_a_file();
    shop.serve(ADA);
    shop.serve(BOB);
    let saved = shop.site.read(VALUES).trim_end().replace('\n', "\r\n\r\n");
    shop.site.write(VALUES, format!("\u{feff}{saved}"));
    shop.decide(&call("greet", json!({})));
    shop.is_sound("");
    shop.erase(&format!("--containing {ADA}"));
    assert!(!shop.holds(ADA));
    assert_eq!(shop.is_sound(""), 9);
    shop.remembers(BOB);
}

#[test]
fn only_the_last_transaction_can_be_repaired_and_its_charge_counts_for_any_new_key() {
    for is_last in [true, false] {
        let shop = Shop::in_a_file();
        shop.ask("refund", BOB);
        shop.sh(&format!("mkdir old; cp {VALUES} {LEDGER}.tip old"));
        shop.ask("refund", ADA);
        if !is_last {
            shop.ask("greet", BOB);
        }
        shop.sh("mv old/* .");
        assert_eq!(shop.ask("refund", ADA), "deny per-customer");
        let small = call("refund", json!({ "customer": ADA, "amount": 30 }));
        let rulings = [0; 2].map(|_| shop.decide(&small)["verdict"] == "allow");
        assert_eq!(rulings, [is_last, false]);
        shop.sh("vsl audit").exits((!is_last).into());
    }
}

#[test]
fn erased_values_that_a_backup_brings_back_fail_the_audit_until_they_go_again() {
    let shop = Shop::in_a_file();
    shop.ask("refund", ADA);
    let backup = shop.site.read(VALUES);
    shop.erase(&format!("--containing {ADA}"));
    let later = shop.site.read(VALUES).split_off(backup.len());
    shop.site.write(VALUES, backup.clone() + &later);
    shop.sh("vsl audit").exits(1).prints("vsl expire");
    shop.vsl("expire");
    assert!(!shop.holds(ADA));
    shop.is_sound("");
    assert_eq!(shop.ask("refund", BOB), "allow");

    shop.archive_all();
    shop.site.write(VALUES, backup + &shop.site.read(VALUES));
    shop.vsl("expire");
    assert!(!shop.holds(ADA));
}

impl Shop {
    /// Runs `act`, and then leaves of its values' lines what a power cut might.
    fn cut_power_in(&self, act: impl FnOnce(), lost_part: &str) {
        let (tip, before) = (format!("{LEDGER}.tip"), self.site.read(VALUES));
        let old_tip = self.site.read(&tip);
        act();
        let written = self.site.read(VALUES).split_off(before.len());
        let left = written
            .split_inclusive('\n')
            .filter(|it| !it.contains(lost_part));
        self.site.write(VALUES, before + &left.collect::<String>());
        self.site.write(&tip, old_tip);
    }
}

#[test]
fn half_of_a_transactions_values_loosen_nothing_and_fail_no_check() {
    for lost_part in [" said ", " keyed "] {
        let shop = Shop::in_a_file();
        let calls = [0; 2].map(|_| shop.decide(&about("call", ADA)));
        shop.decide(&outcome(&calls[0], false, 1));
        shop.cut_power_in(
            || drop(shop.decide(&outcome(&calls[1], false, 1))),
            lost_part,
        );
        assert_eq!(shop.ask("call", ADA), "deny bouncing", "{lost_part}");

        shop.ask("refund", ADA);
        let small = call("refund", json!({ "customer": ADA, "amount": 5 }));
        shop.cut_power_in(|| drop(shop.decide(&small)), lost_part);
        assert_eq!(shop.ask("refund", BOB), "allow", "{lost_part}");
        for _ in 0..2 {
            shop.is_sound("");
            assert_eq!(shop.ask("refund", ADA), "deny per-customer");
            shop.vsl("expire");
        }
    }
}

#[test]
fn an_outcome_that_was_settled_without_them_replays_once_they_are_back() {
    let shop = Shop::with_rules(
        "[[fact]]\nname = 'seen'\nvalue = 'args.customer'\n\
         [[limit]]\nname = 'total'\nactual = 'args.amount * 20'\nmax = 100",
    );
    let action = about("pay", ADA);
    let (allow, values) = (shop.decide(&action), shop.site.read(VALUES));
    shop.site.write(VALUES, "");
    let ran = json!({ "tool": "pay", "args": action["args"] });
    shop.decide(&with(outcome(&allow, true, 1), "ran", ran));
    shop.site.write(VALUES, values + &shop.site.read(VALUES));
    shop.is_sound("");

    shop.site
        .forge(|entries| remove(record(entries.last_mut().unwrap()), "settled"));
    shop.sh("vsl replay").exits(1);
}

#[test]
fn a_record_cannot_plead_missing_values_to_lower_a_charge_or_hide_a_halt() {
    let shop = Shop::with_rules("[[limit]]\nname = 'total'\nactual = 'args.n'\nmax = 'args.most'");
    shop.run(
        &call("pay", json!({ "n": 5000, "most": 100 })),
        true,
        json!(1),
    );
    shop.site.forge(|entries| {
        let outcome = record(entries.last_mut().unwrap());
        outcome["settled"][0]["actual"] = "100".into();
        outcome["without_values"] = true.into();
    });
    assert_eq!(shop.sh("vsl replay --json").exits(1).json()["faults"], 1);

    let shop = Shop::with_rules(
        "[[fact]]\nname = 'seen'\ntools = ['see']\nvalue = 'args.customer'\n[[terminal_state]]\nname = 'stop'\n\
         [[invariant]]\nname = 'blind'\ntools = ['post']\nrequire = 'size(facts.seen) == 0'\non_violation = 'stop'",
    );
    shop.ask("see", ADA);
    let values = shop.site.read(VALUES);
    shop.site.write(VALUES, "");
    assert_eq!(shop.ask("post", BOB), "deny blind");
    shop.site.write(VALUES, values + &shop.site.read(VALUES));
    assert_eq!(shop.sh("vsl replay --json").exits(1).json()["changed"], 1);
}
