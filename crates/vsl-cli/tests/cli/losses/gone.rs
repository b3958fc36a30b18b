//! A ledger that was moved or misnamed is never replaced unasked.

use serde_json::json;

use super::{Kept, for_each_store};
use crate::mcp::SERVER;
use crate::support::{LEDGER, Site, lookup, ruling};

/// Every command that takes a ledger, but those that create one.
const COMMANDS: [&str; 33] = [
    "decide",
    "decide --policy vsl.toml",
    "hook --agent support",
    "mcp --agent support -- python3 server.py",
    "serve --no-tokens --listen 127.0.0.1:0",
    "cstl register planner --key key",
    "cstl listen --listen 127.0.0.1:0",
    "cstl release",
    "cstl fetch worker",
    "cstl agents",
    "halt --all --by dana --reason why",
    "re-enable support --by dana --root-cause why --proposal how",
    "approve 1 --by dana",
    "reject 1 --by dana",
    "grant support --tools pay --for 1h --by dana",
    "delegate support helper --tools pay --for 1h",
    "revoke support --by dana --reason why",
    "end-run support --by dana",
    "clear stuck --by dana",
    "correct-clock --by dana",
    "status",
    "log",
    "verify",
    "audit",
    "certify",
    "replay",
    "report --out report.html",
    "signatures --out signatures",
    "checkpoint --key key",
    "receipt 1 --key key",
    "verifier-key --key key.pub",
    "export",
    "export --out copy.jsonl",
];

impl Kept {
    fn move_away(&self) {
        self.either(
            &format!("mv {LEDGER} away"),
            "UPDATE vsl.entries SET ledger = 'away'; UPDATE vsl.ledgers SET name = 'away'",
        );
    }

    fn put_back(&self) {
        self.either(
            &format!("mv away {LEDGER}"),
            "UPDATE vsl.entries SET ledger = 'shop'; UPDATE vsl.ledgers SET name = 'shop'",
        );
    }

    /// Every command refuses and changes nothing, and what they offer starts a new ledger.
    fn refuses_everything(&self, setting: &str, name: &str) {
        let before = self.contents();
        let run = |command: &str| {
            let event = crate::hook::event("look", json!({})).to_string();
            self.site.feed(&format!("{setting}; vsl {command}"), event)
        };
        for command in COMMANDS {
            let ran = run(command)
                .refuses("there is no ledger at")
                .refuses("vsl activate");
            assert!(
                ran.stderr.contains(name) || command.starts_with("hook"),
                "{ran:?}"
            );
        }
        assert_eq!(self.contents(), before);

        let offer = run("decide").offered("vsl activate");
        let started = self.site.sh(&format!("{setting}; {offer}")).exits(0);
        assert!(started.stderr.contains("created the ledger"), "{started:?}");
        let decide = format!("{setting}; vsl decide");
        self.site.feed(&decide, lookup().to_string()).exits(0);
    }
}

#[test]
fn it_is_moved_away() {
    for_each_store(|kept| {
        kept.halt();
        // Enough for a snapshot, which stays behind as the tip does.
        kept.site.decide_all(&vec![lookup(); 300]).exits(1);
        kept.move_away();
        kept.refuses_everything("true", &kept.ledger);
    });
}

#[test]
fn its_name_is_mistyped_or_the_policy_is_edited_to_name_another() {
    for_each_store(|kept| {
        kept.halt();
        let [mistyped, other] = ["2", "3"].map(|end| format!("{}{end}", kept.ledger));
        kept.refuses_everything(&format!("export VSL_LEDGER='{mistyped}'"), &mistyped);
        assert_eq!(kept.ruling(), "halt vsl:halted");
        kept.site.edit("vsl.toml", &kept.ledger, &other);
        kept.refuses_everything("true", &other);
    });
}

#[test]
fn the_policy_is_copied_to_another_folder() {
    let kept = Kept::new(None);
    kept.halt();
    kept.site
        .sh("mkdir copy && cp vsl.toml key* server.py copy")
        .exits(0);
    kept.refuses_everything("cd copy", LEDGER);
}

#[test]
fn an_empty_file_is_no_ledger() {
    let site = Site::support().without_ledger();
    site.write(LEDGER, "");
    for command in ["decide", "halt --all --by dana --reason why"] {
        site.feed(&format!("vsl {command}"), lookup().to_string())
            .refuses("vsl activate");
    }
    assert_eq!(site.read(LEDGER), "");
}

#[test]
fn running_processes_deny_until_it_is_put_back() {
    for_each_store(|kept| {
        let site = &kept.site;
        let (mut stream, mut server) = (site.start("vsl decide"), site.serve(""));
        let mut proxy = site.start(&format!("vsl mcp --agent support -- {SERVER}"));
        let mut rulings = || {
            let (streamed, posted) = (stream.ask(&lookup()), server.decide(&lookup()));
            [
                ruling(&streamed),
                ruling(&posted),
                proxy.call_tool("look", json!({})),
            ]
        };
        assert_eq!(rulings(), ["allow", "allow", "done"]);
        kept.halt();
        kept.move_away();

        let before = kept.contents();
        assert_eq!(rulings(), ["deny vsl:store"; 3]);

        site.sh(&format!(
            "vsl halt --all --by dana --reason why --ledger {}",
            server.url
        ))
        .refuses("there is no ledger");
        assert_eq!(kept.contents(), before);

        kept.put_back();
        assert_eq!(rulings(), ["halt vsl:halted"; 3]);
        assert_eq!(site.tools_run(), ["look"]);
        assert!(
            server
                .hear("every action is denied")
                .contains("vsl activate")
        );
    });
}

#[test]
fn an_older_copy_does_not_pass_for_it_after_a_replacement_has_failed() {
    let lose_and_restore = |kept: &Kept, activation: &str| {
        kept.site.vsl("export --out early.jsonl");
        kept.either("true", "CREATE TABLE early AS SELECT * FROM vsl.entries");
        kept.either("true", "CREATE TABLE names AS SELECT * FROM vsl.ledgers");
        kept.halt();
        kept.either(&format!("rm {LEDGER}"), "TRUNCATE vsl.entries, vsl.ledgers");

        let failed = kept.site.sh(activation).exits(2);
        assert!(!failed.stderr.contains("created"), "{failed:?}");
        let has_stub = activation.contains("ulimit");
        assert_eq!(failed.stderr.contains("remove it"), has_stub, "{failed:?}");
        kept.either(
            &format!("cp early.jsonl {LEDGER}"),
            "TRUNCATE vsl.entries, vsl.ledgers; INSERT INTO vsl.ledgers TABLE names;
             INSERT INTO vsl.entries TABLE early",
        );
        assert_eq!(kept.ruling(), "deny vsl:store");
    };
    for_each_store(|kept| lose_and_restore(kept, "vsl activate --by dana --reset nothing"));
    let short_write = "trap '' XFSZ; ulimit -f 1; vsl activate --by dana";
    lose_and_restore(&Kept::new(None), short_write);
}

#[test]
fn a_replacement_works_at_once_where_the_ledger_is_a_link() {
    let kept = Kept::new(None);
    kept.halt();
    let link = format!("mkdir elsewhere; rm {LEDGER}; ln -s elsewhere/ledger {LEDGER}");
    kept.site.sh(&link).exits(0);
    let activated = kept.site.sh("vsl activate --by dana").exits(0);
    assert!(
        activated.stderr.contains("was here before"),
        "{activated:?}"
    );
    assert_eq!(kept.ruling(), "allow");
}
