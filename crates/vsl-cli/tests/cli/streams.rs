//! How `vsl decide` reads, and when it answers.

use std::io;

use serde_json::json;
use vsl_governor::MAX_REQUEST_BYTES;

use crate::support::{LEDGER, Ran, Site, call, lines, lookup, outcome, refund, ruling, text};

#[test]
fn a_caller_that_waits_is_answered_once_it_is_on_record() {
    let site = Site::support();
    let mut vsl = site.start("vsl decide");
    let decision = vsl.ask(&refund(50));
    assert!(site.stored().contains(text(&decision, "decision_id")));
    let recorded = vsl.ask(&outcome(&decision, true, 1));
    assert_eq!(recorded["recorded"], decision["decision_id"]);

    // Neither a blank line nor half of the next one holds an answer back.
    vsl.send(format!("{}\n\r\n{{\"agent\":\"support\",", refund(5000)));
    assert_eq!(ruling(&vsl.next()), "deny refund-cap");
    vsl.send("\"tool\":\"lookup_order\"}\n");
    assert_eq!(ruling(&vsl.next()), "allow");
    assert_eq!(vsl.finish(), Some(1));
}

#[test]
fn lines_that_have_arrived_share_a_transaction_and_keep_their_order() {
    let site = Site::support();
    let ran = site.decide_all(&vec![refund(2); 1100]);
    let rulings = ran.exits(1).rulings();
    assert_eq!(rulings[..1000], ["allow"; 1000]);
    assert_eq!(rulings[1000..], ["deny daily-refunds"; 100]);

    // A transaction has one time.
    let ledger = site.read(LEDGER);
    let mut times: Vec<_> = ledger.lines().map(|line| line.rsplit(' ').next()).collect();
    times.dedup();
    assert!(times.len() < 10, "{}", times.len());
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (one, two) = (refund(50), refund(5000));
    for saved in [
        format!("\u{feff}{one}\r\n{two}\r\n"),
        format!("\u{feff}\n\n{one}\n \t\r\n\n{two}\n\n"),
        format!("{one}\n{two}"),
        format!("{one}\n\u{feff}{two}\n  "),
    ] {
        let ran = Site::support().feed("vsl decide", &saved);
        assert_eq!(ran.rulings(), ["allow", "deny refund-cap"], "{saved:?}");
    }
}

#[test]
fn the_longest_line_is_judged_and_one_byte_more_is_not() {
    let site = Site::support();
    let padded = |length: usize| {
        let line = lookup().to_string();
        format!(
            "{{{}{}",
            " ".repeat(length - line.len()),
            line.trim_start_matches('{')
        )
    };
    let (longest, longer) = (padded(MAX_REQUEST_BYTES), padded(MAX_REQUEST_BYTES + 1));
    let ran = site.feed("vsl decide", format!("\u{feff}{longest}\r\n{longer}\n"));
    assert_eq!(ran.rulings(), ["allow", "deny vsl:malformed"]);
}

#[test]
fn an_outcome_in_the_same_file_as_its_action_counts_before_the_next() {
    let site = Site::with_rules("[[limit]]\nname = 'spend'\nmax = 10\nactual = 'result.cost'");
    let file = [
        r#"{"agent":"a","tool":"ask","call_id":"c"}"#,
        r#"{"outcome_of":{"agent":"a","call_id":"c"},"ok":true,"result":{"cost":50}}"#,
        r#"{"agent":"a","tool":"ask"}"#,
    ];
    site.write("file", file.join("\n") + "\n");
    let answers = site.sh("vsl decide file").json_lines();
    assert_eq!(answers[1]["recorded"], answers[0]["decision_id"]);
    assert_eq!(ruling(&answers[2]), "deny spend");
}

#[test]
fn an_outcome_that_is_too_long_still_counts() {
    let site = Site::support();
    let mut call = lookup();
    call["call_id"] = "c".into();
    let of = serde_json::json!({ "agent": call["agent"], "run": call["run"], "call_id": "c" });
    let result = "x".repeat(MAX_REQUEST_BYTES + 500_000);
    let outcome = format!(r#"{{"result":"{result}","ok":true,"outcome_of":{of}}}"#);
    let mut vsl = site.start("vsl decide");
    let allow = vsl.ask(&call);
    vsl.send(format!("{outcome}\n"));
    assert_eq!(text(&vsl.next(), "recorded"), text(&allow, "decision_id"));
    assert_eq!(ruling(&vsl.ask(&refund(5000))), "deny refund-cap");
}

#[test]
fn an_endless_line_is_denied_at_once_and_not_held() {
    let site = Site::support();
    let mut vsl = site.start("vsl decide");
    let spaces = vec![b' '; MAX_REQUEST_BYTES + 100];
    vsl.send(&spaces);
    let denial = vsl.next();
    assert_eq!(ruling(&denial), "deny vsl:malformed");
    assert!(text(&denial, "reason").contains("limit of 20 MiB"));
    for _ in 0..10 {
        vsl.send(&spaces);
    }
    // The end of that line is no action of its own.
    vsl.send(lines(&[refund(50)]));
    assert_eq!(ruling(&vsl.ask(&refund(5000))), "deny refund-cap");

    if cfg!(target_os = "linux") {
        let status = site.read(&format!("/proc/{}/status", vsl.child.id()));
        let mut words = status
            .split_whitespace()
            .skip_while(|word| *word != "VmHWM:");
        let peak_kib: usize = words.nth(1).unwrap().parse().unwrap();
        assert!(peak_kib << 10 < 5 * MAX_REQUEST_BYTES, "{peak_kib} KiB");
    }
}

#[test]
fn a_reader_that_has_left_stops_the_deciding_and_nothing_panics() {
    let site = Site::support();
    site.write("actions", lines(&vec![call("fetch_page", json!({})); 1100]));
    for (command, code) in [
        ("decide actions", 2),
        ("log -f", 0),
        ("audit", 0),
        ("--help", 0),
    ] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = site
            .shell(&format!("vsl {command}"))
            .stdout(writer)
            .output();
        let ran = Ran::from(output.unwrap()).exits(code);
        assert!(
            !ran.stderr.contains("panicked") && !ran.stderr.contains("error"),
            "{ran:?}"
        );
    }
    assert!(site.read(LEDGER).lines().count() < 1100);
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let site = Site::support();
    site.sh("vsl check > /dev/full")
        .refuses("cannot write the output");
}

#[test]
fn a_running_process_follows_an_activation() {
    let site = Site::untested_support();
    let mut vsl = site.start("vsl decide");
    assert_eq!(ruling(&vsl.ask(&refund(150))), "allow");
    site.edit("vsl.toml", "<= 1000", "<= 100");
    assert_eq!(ruling(&vsl.ask(&refund(150))), "allow");
    site.sh("vsl activate --by dana").exits(0);
    assert_eq!(ruling(&vsl.ask(&refund(150))), "deny refund-cap");
}

#[test]
fn the_ledger_is_refused_as_a_file_of_actions() {
    let site = Site::support();
    site.decide(&lookup());
    let before = site.read(LEDGER);
    // Should the refusal fail, the limit ends the loop.
    site.sh("ulimit -f 2000; vsl decide ./vsl-ledger.jsonl")
        .refuses("the ledger itself");
    site.sh("ulimit -f 2000; vsl decide < vsl-ledger.jsonl")
        .refuses("the ledger itself");
    assert_eq!(site.read(LEDGER), before);
}
