//! Who may erase: the quorum, with its keys, and nobody under a legal hold.

use serde_json::json;
use vsl_ledger::Digest;

use super::{ADA, BOB, POLICY, Shop, about};
use crate::forge::{last, record, rehash, remove};
use crate::signing::{DANA, ELI};
use crate::support::{LEDGER, Site, VALUES};

fn with_members() -> Shop {
    let site = Site::with_file(POLICY);
    site.enrol(2);
    site.vsl("activate --by dana");
    let shop = Shop {
        site,
        database: None,
    };
    for customer in [ADA, BOB] {
        shop.ask("refund", customer);
    }
    shop
}

#[test]
fn it_takes_the_quorum_and_their_keys_here_and_through_a_server() {
    for is_served in [false, true] {
        let shop = with_members();
        let server = is_served.then(|| shop.site.serve(""));
        let ledger = server.as_ref().map(|it| format!("--ledger {}", it.url));
        let erase = |person: &str| {
            let ledger = ledger.as_deref().unwrap_or_default();
            shop.sh(&format!(
                "vsl erase --containing {ADA} --reason 'For {ADA}' --json {ledger} {person}"
            ))
        };
        erase("--by dana").exits(2);
        erase("--by eli --key dana").exits(2);
        let first = erase(DANA).exits(0).json();
        assert_eq!([&first["erased"], &first["matched"]], [0, 1]);
        assert_eq!(erase(DANA).json()["erased"].as_u64().unwrap_or(0), 0);
        assert!(shop.holds(ADA));

        assert_eq!(erase(ELI).exits(0).json()["erased"], 1);
        assert!(!shop.holds(ADA) && shop.holds(BOB));
        assert_eq!(shop.is_sound(""), 1);
    }
}

#[test]
fn voters_agree_on_a_busy_ledger_and_not_on_other_records() {
    let shop = with_members();
    let erase = |whom: &str, person: &str| {
        shop.vsl(&format!(
            "erase --containing {whom} --reason asked {person}"
        ))
    };
    erase(ADA, DANA);
    erase(BOB, ELI);
    assert!(shop.holds(ADA) && shop.holds(BOB));

    shop.decide(&about("greet", ADA));
    let done = erase(ADA, ELI).prints("Erased the values of 1 record");
    assert!((done.stdout + &done.stderr).contains("erase again"));
    assert_eq!(shop.site.stored().matches(ADA).count(), 1);
}

#[test]
fn a_forged_order_destroys_nothing_and_excuses_nothing() {
    let changes: [fn(&mut serde_json::Value); 2] = [
        |order| remove(order, "signed"),
        |order| order["records"] = json!([[1, 2]]),
    ];
    for change in changes {
        let shop = with_members();
        for person in [DANA, ELI] {
            shop.vsl(&format!("erase --containing {ADA} --reason asked {person}"));
        }
        shop.site.forge(|entries| {
            let at = last(entries, "erasure");
            entries.truncate(at + 1);
            change(record(&mut entries[at]));
        });
        shop.sh("vsl expire");
        assert!(shop.site.read(VALUES).contains(BOB));
        let audit = shop.sh("vsl audit").exits(1);
        audit.prints("FAILED    values_are_intact");
    }
}

#[test]
fn one_person_holds_and_the_quorum_lifts() {
    let shop = with_members();
    let erase = |person: &str| {
        shop.sh(&format!(
            "vsl erase --containing {ADA} --reason asked {person}"
        ))
    };
    erase(DANA).exits(0);
    shop.vsl("legal-hold --by counsel --reason 'Case 17'");
    shop.vsl("status")
        .prints("counsel put the ledger under a legal hold");
    erase(ELI).refuses("legal hold");
    shop.vsl(&format!("legal-hold --lift {DANA}"));
    erase(ELI).refuses("legal hold");
    assert!(shop.holds(ADA));

    shop.vsl(&format!("legal-hold --lift {ELI}"));
    erase(ELI).exits(0);
    assert!(!shop.holds(ADA));
    shop.is_sound("");
}

#[test]
fn only_an_operators_token_erases() {
    let shop = Shop::in_a_file();
    shop.ask("refund", ADA);
    let issue = |role: &str| {
        let token = shop.vsl(&format!("token {role} --role {role} --tokens tokens.toml"));
        format!("-H 'Authorization: Bearer {}'", token.stdout.trim())
    };
    let tokens = ["executor", "auditor", "operator"].map(issue);
    let server = shop.site.serve("--tokens tokens.toml");
    let order = json!({ "containing": ADA, "reason": "asked" });
    for (token, status) in tokens.iter().zip(["403", "403", "200"]) {
        assert!(shop.holds(ADA));
        let options = format!("{token} -o /dev/null -w '%{{http_code}}' --json '{order}'");
        assert_eq!(server.curl("/v1/erase", &options).stdout, status);
    }
    assert!(!shop.holds(ADA));
}

#[test]
fn a_hold_stops_an_erasure_that_is_on_record_and_not_yet_done() {
    let shop = Shop::in_a_file();
    shop.ask("refund", ADA);
    let values = shop.site.read(VALUES);
    shop.erase(&format!("--containing {ADA}"));
    let all = values.clone() + &shop.site.read(VALUES).split_off(values.len());
    shop.site
        .forge(|entries| entries.truncate(last(entries, "destroyed")));
    shop.site.write(VALUES, all);

    shop.vsl("legal-hold --by eli --reason 'Case 17'");
    shop.ask("greet", BOB);
    shop.sh("vsl expire").exits(1);
    assert!(shop.holds(ADA));
    shop.vsl("legal-hold --lift --by dana");
    assert!(!shop.holds(ADA));
    shop.is_sound("");
}

#[test]
fn a_seal_counts_only_if_the_quorums_own_order_names_it() {
    for is_appended in [true, false] {
        let shop = with_members();
        for person in [DANA, ELI] {
            shop.vsl(&format!("archive --before 0s --to archive {person}"));
        }
        let name = shop.sh("ls *.seal-*").stdout.trim().to_owned();
        shop.site.edit(&name, "\"60\"", "\"10\"");
        let digest = Digest::of(shop.site.read(&name).lines().next().unwrap());
        let mut entries = shop.site.entries();
        let at = last(&entries, "archive");
        let mut forged = entries[at].clone();
        record(&mut forged)["seal"] = json!(digest);
        entries.truncate(if is_appended { entries.len() } else { at });
        entries.push(forged);
        rehash(&mut entries);
        shop.site.write_entries(LEDGER, &entries);
        shop.site.forget_tip();
        let answer = shop.decide(&about("refund", ADA));
        assert_eq!(answer["verdict"], "deny");
        assert!(answer["reason"].to_string().contains("seal"), "{answer}");
        assert_ne!(shop.sh("vsl audit").code, Some(0));
    }
}

#[test]
fn entries_that_a_forged_record_has_claimed_are_not_sealed() {
    let (shop, other) = (with_members(), Shop::in_a_file());
    for customer in [ADA, BOB] {
        other.ask("refund", customer);
    }
    let before = jiff::Timestamp::now();
    other.archive_all();
    let others = other.site.entries();
    let mut entries = shop.site.entries();
    entries.push(others[last(&others, "archive")].clone());
    rehash(&mut entries);
    shop.site.write_entries(LEDGER, &entries);

    let archive = |before: &str, person| {
        shop.sh(&format!(
            "vsl archive --before {before} --to archive {person}"
        ))
    };
    archive(&before.to_string(), DANA).refuses("without authority");
    for person in [DANA, ELI] {
        archive("0s", person).exits(0);
    }
    assert_eq!(shop.ask("greet", ADA), "allow");
}
