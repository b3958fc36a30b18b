//! `keep`, `vsl expire`, and a clock that cannot be trusted.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use vsl_governor::orders::ArchiveOrder;
use vsl_governor::{Action, Decider as _, Operator as _, Timestamp};

use super::{ADA, BOB, POLICY, Shop};
use crate::forge::{last, record};
use crate::support::{LEDGER, PATIENCE, Site};

fn keeping(keep: &str) -> Shop {
    let keep = format!("keep = '{keep}'\n[authority]");
    Shop {
        site: Site::with_file(&POLICY.replace("[authority]", &keep)),
        database: None,
    }
}

impl Shop {
    fn refund_at(&self, time: SystemTime, customer: &str) {
        let action = Action::new("support", "refund");
        let action = action.with_args(json!({ "customer": customer, "amount": 60 }));
        drop(self.site.writer_at(time).decide_blocking(action).unwrap());
    }
}

fn hours_ago(hours: u64) -> SystemTime {
    SystemTime::now() - Duration::from_hours(hours)
}

#[test]
fn what_is_older_than_keep_goes_and_still_counts() {
    let shop = keeping("1d");
    shop.refund_at(hours_ago(25), ADA);
    shop.refund_at(hours_ago(23), BOB);
    assert_eq!(shop.vsl("expire --json").json()["expired"], 2);
    assert!(!shop.holds(ADA) && shop.holds(BOB));
    assert_eq!(shop.is_sound(""), 1);
    shop.vsl("expire").prints("Nothing more");
    assert_eq!(shop.ask("refund", ADA), "deny per-customer");
}

#[test]
fn a_backlog_expires_in_steps() {
    let shop = keeping("1d");
    shop.refund_at(hours_ago(26), BOB);
    let greeting = Action::new("support", "greet").with_args(json!({ "customer": BOB }));
    let greetings = vec![greeting; 16_500].into_iter().map(Into::into);
    drop((shop.site.writer_at(hours_ago(25))).submit_blocking(greetings.collect()));
    shop.refund_at(hours_ago(25), ADA);
    assert_eq!(shop.vsl("expire --json").json()["expired"], 16_503);
    assert_eq!(shop.site.read(LEDGER).matches("\"expiry\"").count(), 2);
    assert!(!shop.holds(ADA) && !shop.holds(BOB));
    let rulings = [ADA, BOB].map(|it| shop.ask("refund", it));
    assert_eq!(rulings, ["deny per-customer"; 2]);
    shop.vsl("audit");
}

#[test]
fn a_stuck_reader_of_the_state_keeps_no_value_there() {
    let shop = keeping("1d");
    shop.refund_at(hours_ago(25), ADA);
    for number in 0..70 {
        shop.refund_at(hours_ago(25), &number.to_string());
    }
    shop.ask("greet", BOB);
    shop.sh(&format!("grep -q {ADA} {LEDGER}.state")).exits(0);
    shop.site.write(
        "hold.py",
        "import sqlite3, sys\n\
         state = sqlite3.connect(sys.argv[1])\n\
         state.executescript('BEGIN; SELECT * FROM pages')\n\
         print('{}', flush=True)\n\
         sys.stdin.read()",
    );
    let holder = shop.site.start(&format!("python3 hold.py {LEDGER}.state"));
    holder.next();
    shop.vsl("expire");
    assert!(!shop.holds(ADA));
    assert_eq!(shop.ask("refund", ADA), "deny per-customer");
}

#[test]
fn without_keep_nothing_expires() {
    let shop = Shop {
        site: Site::with_file(POLICY),
        database: None,
    };
    shop.refund_at(hours_ago(40), ADA);
    shop.vsl("expire").prints("no `keep`");
    assert!(shop.holds(ADA));
}

#[test]
fn a_writer_that_stays_up_expires_unasked() {
    let shop = keeping("1s");
    shop.vsl("activate --by dana");
    shop.ask("greet", ADA);
    let (_server, start) = (shop.site.serve(""), Instant::now());
    while shop.holds(ADA) {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(shop.is_sound(""), 1);
}

#[test]
fn a_legal_hold_suspends_it() {
    let shop = keeping("1d");
    shop.refund_at(hours_ago(25), ADA);
    shop.vsl("legal-hold --by eli --reason 'Case 17'");
    shop.sh("vsl expire").exits(1).prints("legal hold");
    assert!(shop.holds(ADA));
    shop.vsl("legal-hold --lift --by dana");
    shop.vsl("expire");
    assert!(!shop.holds(ADA));
}

#[test]
fn after_a_jump_nothing_expires_until_a_person_confirms_the_time() {
    let shop = keeping("30d");
    shop.refund_at(hours_ago(24 * 400), ADA);
    shop.sh("vsl expire").exits(1).prints("confirm-time");
    // Further entries do not make the time true.
    shop.ask("greet", BOB);
    shop.sh("vsl expire").exits(1);
    shop.vsl("status").prints("confirm-time");
    assert!(shop.holds(ADA));

    shop.vsl("confirm-time --by dana");
    shop.vsl("expire");
    assert!(!shop.holds(ADA) && shop.holds(BOB));
    shop.is_sound("");
}

#[test]
fn a_clock_that_ran_ahead_destroys_nothing_even_once_it_is_corrected() {
    let shop = keeping("30d");
    shop.refund_at(hours_ago(1), ADA);
    let ahead = SystemTime::now() + Duration::from_hours(24 * 400);
    shop.refund_at(ahead, BOB);
    let expired = shop.site.writer_at(ahead).expire(&[]).unwrap();
    assert!(expired.suspended.is_some());
    shop.sh("vsl expire");
    shop.vsl("correct-clock --by dana");
    shop.vsl("expire");
    assert!(shop.holds(ADA) && shop.holds(BOB));
}

#[test]
fn an_expiry_that_took_more_than_keep_allows_fails_the_audit() {
    let shop = keeping("1d");
    shop.refund_at(hours_ago(25), ADA);
    shop.refund_at(hours_ago(23), BOB);
    shop.vsl("expire");
    shop.site.forge(|entries| {
        let at = last(entries, "expiry");
        entries.truncate(at + 1);
        record(&mut entries[at])["entries"] = 3.into();
    });
    shop.sh("vsl audit").exits(1).prints("FAILED");
}

#[test]
fn nor_does_it_destroy_a_digest_that_a_total_needs_without_keep() {
    let shop = Shop::with_policy(&POLICY.replace("max = 100", "max = 100\nwindow = '30d'"));
    shop.ask("refund", ADA);
    shop.erase(&format!("--containing {ADA}"));
    let ahead = SystemTime::now() + Duration::from_hours(24 * 400);
    shop.refund_at(ahead, BOB);
    let expired = shop.site.writer_at(ahead).expire(&[]).unwrap();
    assert!(expired.suspended.is_some());
    shop.vsl("correct-clock --by dana");
    let rulings = [ADA, "cy@example.com"].map(|it| shop.ask("refund", it));
    assert_eq!(rulings, ["deny per-customer", "allow"]);
}

#[test]
fn nor_is_its_time_sealed() {
    let shop = Shop::in_a_file();
    shop.ask("refund", ADA);
    let ahead = SystemTime::now() + Duration::from_hours(24 * 400);
    shop.refund_at(ahead, BOB);
    let order = ArchiveOrder::new(Timestamp::from_micros(i64::MAX), shop.site.path("archive"));
    let done = shop
        .site
        .writer_at(ahead)
        .carry_out(order.into(), "dana".into())
        .unwrap();
    assert_eq!(done.archived(), Some(2));
    assert!(done.notice().unwrap().contains("confirm-time"));
    shop.vsl("correct-clock --by dana");
    assert_eq!(shop.ask("greet", ADA), "allow");
}

#[test]
fn a_keep_that_may_mean_months_is_refused() {
    keeping("18m")
        .sh("vsl activate --by dana")
        .refuses("minutes or months");
    keeping("18min").vsl("activate --by dana");
}
