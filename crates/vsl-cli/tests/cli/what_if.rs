//! `vsl replay --with`.

use serde_json::{Value, json};

use crate::support::{LEDGER, Site, lookup, refund, ruling};

/// The fourth payment passes the total, the fifth halts, and the sixth meets that halt.
fn payments() -> Site {
    let site = Site::with_rules(
        "[[limit]]\nname = 'total'\namount = 'args.amount'\nmax = 100\n\
         [[invariant]]\nname = 'cap'\nrequire = 'args.amount <= 90'\non_violation = 'greedy'\n\
         [[terminal_state]]\nname = 'greedy'",
    );
    site.decide_all(&[10, 40, 40, 40, 95, 1].map(refund));
    site.write("other.toml", site.read("vsl.toml"));
    site
}

/// The new verdicts that differ, the total, and how many halts would be open.
fn what_if(site: &Site) -> Value {
    let before = site.read(LEDGER);
    let replay = site
        .sh("vsl replay --with other.toml --json")
        .exits(1)
        .json();
    assert_eq!(site.read(LEDGER), before);
    let findings = replay["findings"].as_array().unwrap().iter();
    let rulings: Vec<_> = findings.map(|it| ruling(&it["recomputed"])).collect();
    json!([
        rulings,
        replay["totals"][0]["used"],
        replay["halts"].as_array().unwrap().len()
    ])
}

#[test]
fn under_lower_caps_totals_fall_and_the_halt_comes_sooner() {
    let site = payments();
    site.vsl("replay --with other.toml")
        .prints("would have decided the same: 6 confirmed");
    site.edit("other.toml", "max = 100", "max = 60");
    assert_eq!(what_if(&site), json!([["deny total"], "50", 1]));
    site.edit("other.toml", "<= 90", "<= 30");
    assert_eq!(
        what_if(&site),
        json!([["halt cap", "halt vsl:halted", "halt vsl:halted"], "10", 1])
    );
    site.sh("vsl replay --with other.toml --accept-unverifiable")
        .exits(1)
        .prints("allow -> halt (cap)")
        .prints("total  support  10 of 60")
        .prints("Would be halted\n  agent support");
}

#[test]
fn under_higher_caps_totals_rise_and_the_halt_never_comes() {
    let site = payments();
    site.edit("other.toml", "max = 100", "max = 200");
    assert_eq!(what_if(&site), json!([["allow"], "130", 1]));
    site.edit("other.toml", "<= 90", "<= 100");
    assert_eq!(
        what_if(&site),
        json!([["allow", "deny total", "allow"], "131", 0])
    );
    site.edit("other.toml", "max =", "most =");
    site.sh("vsl replay --with other.toml").refuses("most");
}

#[test]
fn a_long_list_of_changes_says_what_it_leaves_out() {
    let site = payments();
    site.decide_all(&vec![lookup(); 60]);
    site.write(
        "other.toml",
        "[specification]\nname = 'test'\nallow = ['*']",
    );
    site.sh("vsl replay --with other.toml")
        .exits(1)
        .prints("63 changed")
        .prints("and 13 more");
}
