//! Held calls that wait for their answer.

use std::os::unix::fs::symlink;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use vsl_testkit::Postgres;

use crate::mcp::SERVER;
use crate::support::{PATIENCE, Running, Site, call, lines, ruling, with};

const RULES: &str = "[[approval]]
    name = 'ask'
    tools = ['pay', 'write']
    [[limit]]
    name = 'two-calls'
    tools = ['pay', 'look']
    max = 2";

fn pay() -> Value {
    call("pay", json!({ "amount": 5 }))
}

impl Site {
    fn until_told(&self, file: &str, words: &str) -> String {
        let began = Instant::now();
        loop {
            let told = std::fs::read_to_string(self.path(file)).unwrap_or_default();
            if let Some(line) = told.lines().find(|line| line.contains(words)) {
                return line.trim().to_owned();
            }
            assert!(began.elapsed() < PATIENCE, "no {words:?} in {told}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Starts `vsl decide --wait` on `requests`, and returns once one is held, with its request's id.
    fn start_waiting(&self, variables: &str, requests: &[Value]) -> (Running, String) {
        self.write("told", "");
        let mut decide = self.start(&format!("env {variables} vsl decide --wait 1h 2> told"));
        decide.send(lines(requests));
        let command = self.until_told("told", "vsl approve");
        let id = command
            .split(' ')
            .find(|word| word.len() == 36 && !word.contains('/'));
        (decide, id.unwrap().to_owned())
    }
}

#[test]
fn later_lines_wait_their_turn_and_earlier_ones_are_answered() {
    let site = Site::with_rules(RULES);
    let look = call("look", json!({}));
    let (mut decide, id) = site.start_waiting(
        "VSL_PAGE=https://vsl.example.com",
        &[look.clone(), pay(), look],
    );
    assert_eq!(ruling(&decide.next()), "allow");
    assert_eq!(
        site.until_told("told", "https"),
        format!("https://vsl.example.com/#request={id}")
    );
    site.sh(&site
        .until_told("told", "vsl approve")
        .replace("NAME", "dana"))
        .exits(0);
    assert_eq!(
        [(); 2].map(|()| ruling(&decide.next())),
        ["allow", "deny two-calls"]
    );
    assert_eq!(decide.finish(), Some(1));
    site.sh("vsl audit && vsl replay").exits(0);
}

#[test]
fn when_time_runs_out_the_answer_is_the_escalation() {
    let site = Site::with_rules(RULES);
    let ran = site.feed(
        "vsl decide --wait 1s",
        lines(&[pay(), call("look", json!({}))]),
    );
    assert_eq!(ran.exits(1).rulings(), ["escalate ask", "allow"]);
    site.sh("vsl decide --wait soon").refuses("--wait");
}

#[test]
fn a_person_who_is_notified_frees_the_call_which_wrote_nothing_meanwhile() {
    let site = Site::with_rules(RULES).with_shop();
    let notify = "--notify 'cat > heard'";
    let mut proxy = site.start(&format!("vsl mcp --agent a --wait 1h {notify} -- {SERVER}"));
    thread::scope(|scope| {
        scope.spawn(|| {
            site.until_told("heard", "escalation");
            thread::sleep(Duration::from_millis(600));
            let id = &site.sh("vsl status --json").json()["pending"][0]["approval_id"];
            site.sh(&format!("vsl approve {id} --by dana")).exits(0);
        });
        assert_eq!(proxy.call_tool("pay", json!({ "amount": 5 })), "done");
    });
    assert_eq!(site.tools_run(), ["pay"]);
    let events = site.sh("vsl log --json").json_lines();
    assert_eq!(
        events.iter().filter(|it| it["event"] == "decision").count(),
        2
    );
}

#[test]
fn it_waits_on_postgres_through_an_outage() {
    let (site, mut database) = (Site::with_rules(RULES), Postgres::start().unwrap());
    let ledger = format!("VSL_LEDGER='{}'", database.url());
    site.sh(&format!("{ledger} vsl activate --by dana"))
        .exits(0);
    let (decide, id) = site.start_waiting(&ledger, &[pay()]);
    database.stop_now().unwrap();
    thread::sleep(Duration::from_millis(300));
    database.restart().unwrap();
    assert!(decide.lines.try_recv().is_err());
    site.sh(&format!("{ledger} vsl approve {id} --by dana"))
        .exits(0);
    assert_eq!(ruling(&decide.next()), "allow");
}

#[test]
fn an_agents_token_is_enough_and_an_executors_paths_are_resolved_again() {
    let site = Site::with_rules(RULES);
    let (inside, link) = (site.path("inside"), site.path("link"));
    site.write("inside/file", "");
    let inside = inside.canonicalize().unwrap();
    let rule = format!(
        "\n[[invariant]]\nname = 'inside'\ntools = ['write']\nrequire = \"within(args.path, '{}')\"",
        inside.display()
    );
    site.write("vsl.toml", site.read("vsl.toml") + &rule);
    let [agent, executor] =
        ["support --role agent --run r1", "runner --role executor"].map(|who| {
            let token = site.sh(&format!("vsl token {who} --tokens tokens.toml"));
            format!("VSL_TOKEN={}", token.exits(0).stdout.trim())
        });
    let server = site.serve("--tokens tokens.toml");
    let remote = |token| format!("VSL_LEDGER={} {token}", server.url);

    let (decide, id) = site.start_waiting(&remote(agent), &[pay()]);
    site.sh(&format!("vsl approve {id} --by dana")).exits(0);
    assert_eq!(ruling(&decide.next()), "allow");

    symlink(&inside, &link).unwrap();
    let (decide, id) = site.start_waiting(
        &remote(executor),
        &[call("write", json!({ "path": link.join("file") }))],
    );
    std::fs::remove_file(&link).unwrap();
    symlink(site.path("outside"), &link).unwrap();
    site.sh(&format!("vsl approve {id} --by dana")).exits(0);
    assert_eq!(ruling(&decide.next()), "deny inside");
}

#[test]
fn a_call_does_not_run_because_its_run_has_forgotten_why_it_was_held() {
    let rules = "[[fact]]\nname = 'seen'\ntools = ['look']\nvalue = 'true'
        [[approval]]\nname = 'ask'\ntools = ['pay']\nwhen = 'size(facts.seen) > 0'\nremember = []";
    let requests = [call("look", json!({})), pay()].map(|it| with(it, "run", "r"));
    for (ended, order, verdict) in [
        ("r", "erase --run r --reason asked", "escalate ask"),
        // Every identical call that waits would run.
        ("r", "approve ID", "escalate ask"),
        ("other", "approve ID", "allow"),
        ("r", "approve ID --remember", "allow"),
        ("r", "reject ID", "deny vsl:rejected"),
    ] {
        for is_served in [false, true] {
            let site = Site::with_rules(rules);
            let server = is_served.then(|| site.serve(""));
            let ledger = server.as_ref().map(|it| format!("VSL_LEDGER={}", it.url));
            let (decide, id) = site.start_waiting(&ledger.unwrap_or_default(), &requests);
            site.sh(&format!("vsl end-run --run {ended} --by dana"));
            site.vsl(&format!("{} --by dana", order.replace("ID", &id)));
            assert_eq!(
                [(); 2].map(|()| ruling(&decide.next())),
                ["allow", verdict],
                "{order}"
            );
        }
    }
}
