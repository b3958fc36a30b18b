//! Acts under an authority that has members.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use vsl_governor::Action;

use crate::forge::{kind, record, remove};
use crate::signing::{DANA, ELI, EVIDENCE};
use crate::support::{LEDGER, Site, call, lookup, outcome, refund, text};
use crate::terminal::on_terminal;

/// Brings about the need for each act in turn, and hands its command to `perform`.
pub(crate) fn every_act(site: &Site, mut perform: impl FnMut(&str)) {
    let request = |amount: u32| text(&site.decide(&refund(amount)), "approval_id").to_owned();
    perform(&format!("approve {}", request(500)));
    assert_eq!(site.ask(&refund(500)), "allow");
    perform(&format!("reject {}", request(600)));
    assert_eq!(site.ask(&refund(600)), "deny vsl:rejected");
    site.vsl("halt support --by anyone --reason why");
    perform(&format!("re-enable support {EVIDENCE}"));
    site.decide(&outcome(&site.decide(&lookup()), false, "down"));
    perform("clear flaky-tool");
    perform("end-run --run r1");
    let early = site.writer_at(SystemTime::now() + Duration::from_hours(48));
    assert!(
        early
            .decide_blocking(Action::new("support", "lookup_order"))
            .is_ok()
    );
    perform("correct-clock");
    site.edit("vsl.toml", r#"version = "1""#, r#"version = "2""#);
    perform("activate");
    assert_eq!(site.ask(&lookup()), "allow");
}

#[test]
fn each_act_needs_a_member_and_that_members_key() {
    let site = Site::with_members(1);
    every_act(&site, |act| {
        let before = site.read(LEDGER);
        for (person, cause) in [
            ("--by dana", "give their private key with `--key`"),
            ("--by dana --key eli", "that key is not dana's"),
            ("--by mallory --key dana", "not a member"),
        ] {
            site.sh(&format!("vsl {act} {person}")).refuses(cause);
        }
        assert_eq!(site.read(LEDGER), before);
        assert_eq!(site.vsl(&format!("{act} {DANA}")).stderr, "");
    });
    site.vsl("audit").prints("ok        acts_are_authorised");
    site.vsl("certify")
        .prints("Each act's identities were checked");
    site.vsl("replay");
    // The seed lies in the key's fourth and fifth lines.
    let (key, ledger) = (site.read("dana"), site.read(LEDGER));
    assert!(!key.lines().any(|line| ledger.contains(line)));
}

#[test]
fn without_members_a_key_is_accepted_and_signs_nothing() {
    let site = Site::untested_support();
    site.keygen("dana");
    every_act(&site, |act| {
        let note = site.vsl(&format!("{act} {DANA}")).stderr;
        assert!(note.contains("nothing was signed"), "{act}: {note}");
    });
    assert!(!site.stored().contains(r#""signed""#));
}

#[test]
fn an_act_with_nothing_to_do_does_not_say_that_there_are_no_members() {
    let site = Site::with_members(1);
    site.decide(&lookup());
    site.vsl(&format!("end-run --run r1 {DANA}"));
    for act in [
        "activate",
        "end-run --run r1",
        "clear stuck",
        "correct-clock",
    ] {
        assert_eq!(site.vsl(&format!("{act} {DANA}")).stderr, "");
    }
}

#[test]
fn a_quorum_of_two_takes_two_signatures() {
    let site = Site::with_members(2);
    every_act(&site, |act| {
        let first = site.vsl(&format!("{act} {DANA} --json")).json();
        if ["reject", "clear", "end-run"]
            .iter()
            .any(|it| act.starts_with(it))
        {
            return assert_eq!(first["changed"], true);
        }
        assert_eq!(
            (&first["done"], &first["votes"]),
            (&json!(false), &json!(1))
        );
        assert_eq!(kind(site.entries().last().unwrap()), "ballot");
        let again = site.sh(&format!("vsl {act} --by DANA --key dana"));
        if act.starts_with("correct-clock") {
            // It replaces her first vote, whose clock may have been wrong.
            again.exits(0).prints("1 of 2");
        } else {
            again.refuses("already voted");
        }
        site.sh(&format!("vsl {act} --by eli --key dana"))
            .refuses("not eli's");
        assert_eq!(
            site.vsl(&format!("{act} {ELI} --json")).json()["done"],
            true
        );
    });
    site.vsl("audit");
    site.vsl("replay");
}

#[test]
fn status_names_the_members_and_offered_commands_have_a_place_for_the_key() {
    let site = Site::with_members(1);
    let paste = |offer: String| site.sh(&offer.replace("PRIVATE", "dana")).exits(0);
    site.write("large", refund(500).to_string());
    let shown = on_terminal(&site, "NO_COLOR=1 vsl decide large");
    paste(shown.lines().last().unwrap().replace("NAME", "dana")).prints("Approved");
    site.vsl("halt --all --by anyone --reason why");
    let status = site
        .vsl("status")
        .prints(&format!("eli   {}", site.fingerprint("eli")));
    paste(status.offered("vsl reject"));
    paste(status.offered("vsl re-enable"));
    site.edit("vsl.toml", "max = 2000", "max = 3000");
    paste(site.sh("vsl decide").offered("vsl activate")).prints("is active");
}

#[test]
fn going_back_to_an_earlier_policy_must_be_asked_for() {
    let site = Site::with_members(1);
    site.decide(&refund(50));
    site.edit("vsl.toml", "daily-refunds", "renamed");
    site.vsl(&format!("activate {DANA} --reset daily-refunds"));
    site.decide(&refund(60));
    site.edit("vsl.toml", "renamed", "daily-refunds");
    let before = site.read(LEDGER);
    let mut ran = site.sh(&format!("vsl activate {DANA}"));
    for cause in ["--roll-back", "--reset renamed --roll-back"] {
        assert_eq!(site.read(LEDGER), before);
        ran = site.sh(&ran
            .refuses(cause)
            .offered("vsl activate")
            .replace("PRIVATE", "dana"));
    }
    ran.exits(0).prints("is active");
    assert_eq!(site.ask(&lookup()), "allow");
}

/// Leaves what `act` writes on the ledger, with its signature removed.
fn append_unsigned(site: &Site, act: &str) {
    let at = site.entries().len();
    site.vsl(&format!("{act} {DANA}"));
    site.forge(|entries| remove(record(&mut entries[at]), "signed"));
}

fn assert_ignored(site: &Site, claim: &str, entries: usize) {
    let audit = site.sh("vsl audit --json").exits(1).json();
    let violations = &audit["checks"]["acts_are_authorised"]["violations"];
    assert_eq!(violations.as_array().map(Vec::len), Some(entries));
    site.sh("vsl certify")
        .exits(1)
        .prints("acts_are_authorised");
    site.sh("vsl replay").exits(1).prints("it lacks authority");
    assert_eq!(site.vsl("status --json").json()["unauthorised"], entries);
    site.vsl("status").prints("ignored for lack of authority");
    let log = site.vsl("log").prints("had no effect: it is not signed");
    assert!(!log.stdout.contains(claim), "{log:?}");
    assert!(!site.vsl("log --run r1").stdout.contains(claim));
    let is_ignored = |event: &&Value| event["event"] == "unauthorised";
    assert_eq!(
        site.vsl("log --json")
            .json_lines()
            .iter()
            .filter(is_ignored)
            .count(),
        entries
    );
    let export = site.sh("vsl signatures --out out").exits(1);
    assert!(!export.stdout.contains("ssh-keygen"));
}

#[test]
fn an_unsigned_re_enablement_lifts_nothing() {
    let site = Site::with_members(1);
    site.decide(&call("write_file", json!({ "path": "/srv/prod/x" })));
    append_unsigned(&site, &format!("re-enable support {EVIDENCE}"));
    assert_eq!(site.ask(&lookup()), "halt vsl:halted");
    assert_ignored(&site, "re-enabled", 2);
}

#[test]
fn an_unsigned_approval_lets_nothing_through() {
    let site = Site::with_members(1);
    let request = site.decide(&refund(500));
    append_unsigned(&site, &format!("approve {}", text(&request, "approval_id")));
    assert_eq!(site.ask(&refund(500)), "escalate large-refund");
    assert_eq!(site.used(), Value::Null);
    assert_ignored(&site, "approved", 1);
}

#[test]
fn an_unsigned_activation_changes_no_rule() {
    let site = Site::with_members(1);
    site.decide(&lookup());
    site.write(
        "lax.toml",
        "[specification]\nname = 'support'\nversion = 'lax'\nallow = ['*']",
    );
    append_unsigned(&site, "activate --policy lax.toml");
    assert_eq!(site.ask(&refund(5000)), "deny refund-cap");
    assert_ignored(&site, "version lax", 1);
}
