//! The state on disk, the index, the pages of a status, and the caps that remain.

use std::fs;
use std::os::unix::fs::FileExt as _;
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use vsl_governor::Action;

use crate::support::{LEDGER, Site, lines, outcome, ruling, text, with};

const STATE: &str = "vsl-ledger.jsonl.state";

const RULES: &str = r#"
[[limit]]
name = "once"
tools = ["pay"]
max = 1
by = ["args.customer"]

[[fact]]
name = "untrusted"
tools = ["fetch"]
value = "tool"

[[approval]]
name = "mail"
tools = ["mail"]
when = "size(facts.untrusted) > 0"

[[approval]]
name = "asks"
tools = ["ask"]
"#;

const LOOP: &str = r#"
[[loop]]
name = "stuck"
tools = ["look"]
repeats = 3
"#;

fn act(run: &str, tool: &str, args: impl Into<Value>) -> Value {
    json!({ "agent": "support", "run": run, "tool": tool, "args": args.into() })
}

fn pay(number: usize) -> Value {
    let customer = format!("customer-{number}@example.com");
    act(
        &format!("r{number}"),
        "pay",
        json!({ "customer": customer }),
    )
}

fn ask(number: usize) -> Value {
    act("asking", "ask", json!({ "number": number }))
}

/// So many customers have been paid, each in a run of its own.
fn crowded(customers: usize) -> Site {
    let site = Site::with_rules(RULES);
    let mut actions = vec![act("tainted", "fetch", json!({}))];
    actions.extend((0..customers).map(pay));
    site.decide_all(&actions).exits(0);
    assert!(site.path(STATE).exists());
    site
}

fn contains(site: &Site, text: &str) -> bool {
    let has =
        |name: &String| String::from_utf8_lossy(&fs::read(site.path(name)).unwrap()).contains(text);
    site.files().iter().any(has)
}

#[test]
fn no_damage_to_the_state_changes_a_verdict() {
    let site = crowded(300);
    let sound = fs::read(site.path(STATE)).unwrap();
    let mut probes: Vec<_> = (0..300).step_by(20).map(pay).collect();
    probes.push(act("tainted", "mail", json!({})));
    let mut due = vec!["deny once"; probes.len() - 1];
    due.push("escalate mail");
    // Another customer's name, in a row that is otherwise whole.
    let mut renamed = sound.clone();
    let at = renamed
        .windows(12)
        .position(|it| it == b"customer-20@")
        .unwrap();
    renamed[at + 9] = b'3';
    let zeroed = |part: usize| {
        let (mut bytes, at) = (sound.clone(), sound.len() * part / 5);
        bytes[at..at + 4096].fill(0);
        bytes
    };
    let cut = sound[..sound.len() / 2].to_vec();
    let damaged = [Vec::new(), b"noise".repeat(4000), cut, renamed]
        .into_iter()
        .chain((0..5).map(zeroed));
    for (index, bytes) in damaged.enumerate() {
        site.write(STATE, bytes);
        assert_eq!(
            site.sh("vsl status --all --json").json()["totals"]
                .as_array()
                .unwrap()
                .len(),
            300
        );
        assert_eq!(site.decide_all(&probes).rulings(), due, "{index}");
    }
    fs::remove_file(site.path(STATE)).unwrap();
    assert_eq!(site.decide_all(&probes).rulings(), due);
    site.sh("vsl replay").exits(0);
}

#[test]
fn a_running_process_outlives_damage_and_the_saves_of_others() {
    let site = crowded(300);
    let mut running = site.start("vsl decide");
    assert_eq!(ruling(&running.ask(&pay(0))), "deny once");
    site.decide_all(&(300..600).map(pay).collect::<Vec<_>>())
        .exits(0);
    for number in [77, 450, 299] {
        assert_eq!(ruling(&running.ask(&pay(number))), "deny once");
    }
    let state = fs::File::options()
        .write(true)
        .open(site.path(STATE))
        .unwrap();
    let length = usize::try_from(state.metadata().unwrap().len()).unwrap();
    state.write_all_at(&vec![7; length - 8192], 8192).unwrap();
    for number in (0..600).step_by(25) {
        assert_eq!(ruling(&running.ask(&pay(number))), "deny once");
    }
    assert_eq!(ruling(&running.ask(&pay(600))), "allow");
}

#[test]
fn a_state_that_is_ahead_of_the_ledger_is_refused_and_kept() {
    let site = crowded(100);
    let (ledger, state) = (site.read(LEDGER), fs::read(site.path(STATE)).unwrap());
    let first: String = ledger.split_inclusive('\n').take(50).collect();
    site.write(LEDGER, &first);
    fs::remove_file(site.path("vsl-ledger.jsonl.tip")).unwrap();
    for _ in 0..2 {
        let ran = site.decide_all(&[pay(99)]);
        assert!(
            ran.code != Some(0) && !ran.stdout.contains("\"allow\""),
            "{ran:?}"
        );
    }
    site.sh("vsl status").exits(2);
    site.sh("vsl verify").exits(1);
    assert_eq!(site.read(LEDGER), first);
    assert_eq!(fs::read(site.path(STATE)).unwrap(), state);
}

#[test]
fn a_restore_that_left_the_state_is_refused_even_while_that_is_busy() {
    let site = crowded(100);
    site.sh("mkdir old; cp vsl-ledger.jsonl *.tip *.values old");
    site.decide_all(&(100..200).map(pay).collect::<Vec<_>>());
    site.sh("cp old/* .").exits(0);
    site.sh("vsl log -n 1").exits(2);
    site.write(
        "hold.py",
        "import sqlite3, sys\n\
         state = sqlite3.connect(sys.argv[1])\n\
         state.execute('BEGIN EXCLUSIVE')\n\
         print('{}', flush=True)\n\
         sys.stdin.read()",
    );
    let holder = site.start(&format!("python3 hold.py {STATE}"));
    holder.next();
    assert!(site.ask(&pay(150)).starts_with("deny vsl:"));
    assert_eq!(site.read(LEDGER), site.read("old/vsl-ledger.jsonl"));
}

#[test]
fn damage_to_the_entry_that_the_state_names_is_no_cut() {
    let site = crowded(100);
    let sound = fs::read(site.path(STATE)).unwrap();
    let named = br#"{"sequence":101,"#;
    let places = (0..sound.len()).filter(|at| sound[*at..].starts_with(named));
    assert_eq!(places.clone().count(), 2);
    for at in places {
        let mut bytes = sound.clone();
        bytes[at + 12] = b'5';
        site.write(STATE, bytes);
        site.sh("vsl verify").exits(0);
        site.sh("rm vsl-ledger.jsonl.tip").exits(0);
        assert_eq!(site.ask(&pay(1)), "deny once");
    }
}

#[test]
fn the_state_and_a_seal_are_shared_no_wider_than_the_values() {
    let site = crowded(100);
    site.sh("chmod 640 vsl-ledger.jsonl; rm *.state").exits(0);
    site.sh("vsl archive --before 0s --to archive --by dana")
        .exits(0);
    site.decide_all(&(100..200).map(pay).collect::<Vec<_>>());
    let modes = site.sh("stat -c %a *.state *.seal-* *.values").exits(0);
    assert_eq!(modes.stdout, "600\n600\n600\n");
}

#[test]
fn values_that_are_restored_reach_the_state() {
    let site = crowded(100);
    site.sh("mv vsl-ledger.jsonl.values away; rm *.state")
        .exits(0);
    assert!(site.ask(&pay(100)).starts_with("deny"));
    assert!(site.path(STATE).exists());
    site.sh("tail -n +2 vsl-ledger.jsonl.values >> away; mv away vsl-ledger.jsonl.values");
    site.sh("vsl expire").exits(0);
    assert_eq!(
        site.decide_all(&[pay(1), pay(101)]).rulings(),
        ["deny once", "allow"]
    );
}

#[test]
fn an_erasure_reaches_a_stale_block_of_the_state() {
    let site = crowded(200);
    let old = fs::read(site.path(STATE)).unwrap();
    site.decide_all(&(200..900).map(pay).collect::<Vec<_>>());
    let new = fs::read(site.path(STATE)).unwrap();
    // A block that once held a customer, whose row is now in another.
    let holds = |block: &[u8], name: &str| String::from_utf8_lossy(block).contains(name);
    let blocks = old.chunks(4096).zip(new.chunks(4096)).enumerate();
    let mut stale = blocks.filter_map(|(index, (old, new))| {
        let mut names = (0..200).map(|it| format!("customer-{it}@"));
        let name = names.find(|it| holds(old, it) && !holds(new, it))?;
        Some((index as u64 * 4096, old, name))
    });
    let (at, block, name) = stale.next().unwrap();
    let state = fs::File::options().write(true).open(site.path(STATE));
    state.unwrap().write_all_at(block, at).unwrap();
    site.sh(&format!(
        "vsl erase --containing {name} --reason asked --by dana"
    ))
    .exits(0);
    assert!(!contains(&site, &name));
}

#[test]
fn a_seal_holds_what_has_lapsed_and_is_not_yet_swept() {
    let site = Site::with_rules(&format!("[run]\nidle = '1s'\n{RULES}{LOOP}"));
    let mut running = site.start("vsl decide");
    let request = running.ask(&ask(0));
    let id = text(&request, "decision_id");
    site.sh(&format!("vsl reject {id} --by dana --reason no"))
        .exits(0);
    let mut rounds = || {
        for _ in 0..2 {
            let answer = running.ask(&act("asking", "look", json!({})));
            running.ask(&outcome(&answer, true, "same"));
        }
    };
    rounds();
    thread::sleep(Duration::from_millis(1100));
    site.ask(&pay(0));
    site.sh("vsl archive --before 0s --to archive --by dana")
        .exits(0);
    rounds();
    site.sh("vsl replay && vsl replay --archive archive")
        .exits(0);
}

#[test]
fn a_loop_that_an_activation_trips_outlasts_idleness() {
    let site = Site::with_rules(&LOOP.replace("repeats = 3", "repeats = 5"));
    let (mut running, look) = (site.start("vsl decide"), act("r", "look", json!({})));
    for _ in 0..3 {
        let answer = running.ask(&look);
        running.ask(&outcome(&answer, true, "same"));
    }
    site.edit("vsl.toml", "repeats = 5", "repeats = 3");
    site.sh("vsl activate --by dana").exits(0);
    let later = site.writer_at(SystemTime::now() + Duration::from_hours(24 * 40));
    let denial = later.decide_blocking(Action::new("support", "look").in_run("r"));
    assert_eq!(denial.unwrap_err().rule(), Some("stuck"));
}

#[test]
fn requests_that_have_expired_leave_room_at_once() {
    let site = Site::with_rules(&format!("[capacity]\nrequests = 2\n{RULES}"));
    let earlier = site.writer_at(SystemTime::now());
    site.decide_all(&[ask(0), ask(1)]);
    assert_eq!(earlier.status().unwrap().capacity.len(), 1);
    let later = site.writer_at(SystemTime::now() + Duration::from_hours(24 * 20));
    assert_eq!(later.status().unwrap().capacity, []);
    let answer = later.decide_blocking(Action::new("support", "ask"));
    assert_eq!(answer.unwrap_err().rule(), Some("asks"));
}

#[test]
fn the_agents_near_a_cap_come_in_pages_and_the_fullest_first() {
    let site = Site::with_rules(&format!("[capacity]\nrequests = 5\n{RULES}"));
    for (agent, count) in [("a", 4), ("b", 5), ("c", 4)] {
        let asks = (0..count).map(|it| with(ask(it), "agent", agent));
        site.decide_all(&asks.collect::<Vec<_>>());
    }
    let first = site.sh("vsl status --json --limit 2").json();
    let after = text(&first, "next");
    let second = site.sh(&format!("vsl status --json --limit 2 --after {after}"));
    let rows = [&first, &second.json()].map(|it| it["capacity"].as_array().unwrap().clone());
    let agents: Vec<_> = rows.iter().flatten().map(|it| text(it, "agent")).collect();
    assert_eq!(agents, ["b", "a", "c"]);
}

#[test]
fn an_activation_says_that_restrictions_will_lapse() {
    let site = Site::with_rules(&format!("[run]\n{RULES}"));
    site.edit("vsl.toml", "[run]", "[run]\nidle = '30d'");
    site.sh("vsl activate --by dana")
        .prints("what restricts an idle run");
}

#[test]
fn an_erasure_reaches_the_state_and_loosens_nothing() {
    let site = crowded(200);
    assert!(String::from_utf8_lossy(&fs::read(site.path(STATE)).unwrap()).contains("customer-17@"));
    site.sh("vsl erase --containing customer-17@example.com --reason asked --by dana")
        .exits(0);
    assert!(!contains(&site, "customer-17@"));
    assert!(String::from_utf8_lossy(&fs::read(site.path(STATE)).unwrap()).contains("customer-18@"));
    assert_eq!(site.ask(&pay(17)), "deny once");
}

#[test]
fn a_state_that_cannot_be_saved_is_said_once_and_changes_no_verdict() {
    let site = Site::with_rules(RULES);
    fs::create_dir(site.path(STATE)).unwrap();
    let mut actions: Vec<_> = (0..300).map(pay).collect();
    actions.push(pay(0));
    let ran = site.decide_all(&actions);
    assert_eq!(ran.rulings()[299..], ["allow", "deny once"]);
    assert_eq!(ran.stderr.matches(STATE).count(), 1, "{}", ran.stderr);
}

#[test]
fn the_index_gives_what_reading_the_ledger_does() {
    let site = Site::with_rules(RULES);
    site.sh("ssh-keygen -q -t ed25519 -N '' -f key").exits(0);
    let early = site.decide(&with(
        act("long", "look", json!({})),
        "idempotency_key",
        "k",
    ));
    let held = site.decide(&act("long", "ask", json!({})));
    let id = held["approval_id"].as_str().unwrap();
    site.sh(&format!("vsl approve {id} --by dana")).exits(0);
    site.decide_all(&(0..2100).map(pay).collect::<Vec<_>>())
        .exits(0);
    let retry = with(act("long", "look", json!({})), "idempotency_key", "k");
    site.decide_all(&[
        retry,
        outcome(&early, true, 1),
        act("long", "ask", json!({})),
        pay(5),
    ]);
    site.sh("vsl halt --run long --by dana --reason enough")
        .exits(0);

    let early = early["decision_id"].as_str().unwrap();
    let commands = [
        "log -n 5".to_owned(),
        "log -n 5 --json".to_owned(),
        "log -n 3 --verdict allow --csv".to_owned(),
        "log -n 2 --verdict escalate --json".to_owned(),
        "log -n 0".to_owned(),
        "log --run long".to_owned(),
        "log --run long --json".to_owned(),
        "log --run r5 --tool pay --json".to_owned(),
        "log --run nobody".to_owned(),
        format!("receipt {early} --key key"),
        format!("receipt {id} --key key"),
    ];
    let answers = || {
        commands
            .each_ref()
            .map(|it| site.sh(&format!("vsl {it}")).exits(0).stdout)
    };
    let indexed = answers();
    assert!(
        indexed[1].contains(r#""approved_by":["dana"]"#),
        "{}",
        indexed[1]
    );

    // It reads no other entry, so it does not meet one that is broken. `verify` does.
    let ledger = site.read(LEDGER);
    site.edit(LEDGER, r#""r1000""#, r#""r1OOO""#);
    for at in [0, 5, 9] {
        assert_eq!(
            site.sh(&format!("vsl {}", commands[at])).exits(0).stdout,
            indexed[at]
        );
    }
    site.sh("vsl verify").exits(1);

    site.write(LEDGER, ledger);
    fs::remove_file(site.path(STATE)).unwrap();
    assert_eq!(indexed, answers());
    site.write("receipt.json", &indexed[9]);
    site.sh("vsl verify --receipt receipt.json --key key.pub")
        .exits(0);
}

#[test]
fn a_status_comes_in_pages_that_miss_nothing() {
    let site = crowded(130);
    site.decide_all(&(0..105).map(ask).collect::<Vec<_>>());
    let first = site.sh("vsl status --json").exits(0).json();
    let length = |status: &Value, list: &str| status[list].as_array().unwrap().len();
    assert_eq!(
        [length(&first, "pending"), length(&first, "totals")],
        [100, 100]
    );
    let next = site.sh("vsl status").offered("vsl status --after");
    site.sh(&next).exits(0).prints(r#"{"number":104}"#);

    let (mut pending, mut totals, mut after) = (Vec::new(), Vec::new(), String::new());
    loop {
        let page = site
            .sh(&format!("vsl status --json --limit 40 {after}"))
            .exits(0)
            .json();
        pending.extend(page["pending"].as_array().unwrap().clone());
        totals.extend(page["totals"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else {
            break;
        };
        after = format!("--after {next}");
    }
    totals.sort_by_key(|it| it["key"].as_str().unwrap().to_owned());
    let whole = site.sh("vsl status --json --all").json();
    assert_eq!((pending.len(), totals.len()), (105, 130));
    assert_eq!(
        [&whole["pending"], &whole["totals"]],
        [&json!(pending), &json!(totals)]
    );
    site.sh("vsl status --after 7b")
        .refuses("not the `next` of a status");
}

#[test]
fn an_agent_at_its_cap_stops_no_other_and_status_warns_first() {
    let site = Site::with_rules(&format!("[capacity]\nrequests = 5\n{RULES}"));
    let near = || site.sh("vsl status --json").json()["capacity"].clone();
    site.feed("vsl decide", lines(&(0..3).map(ask).collect::<Vec<_>>()));
    assert_eq!(near(), json!([]));
    assert_eq!(site.ask(&ask(3)), "escalate asks");
    assert_eq!(
        near(),
        json!([{ "cap": "requests", "agent": "support", "used": 4, "max": 5 }])
    );
    site.sh("vsl status")
        .prints("agent support, capacity.requests: 4 of 5");
    assert_eq!(site.ask(&ask(4)), "escalate asks");
    let denial = site.decide(&ask(5));
    assert_eq!(ruling(&denial), "deny vsl:capacity");
    assert!(
        denial["reason"]
            .as_str()
            .unwrap()
            .contains("capacity.requests")
    );
    assert_eq!(site.ask(&with(ask(5), "agent", "other")), "escalate asks");
    assert_eq!(site.ask(&pay(1)), "allow");

    site.edit("vsl.toml", "requests = 5", "requests = 50");
    site.sh("vsl activate --by dana")
        .exits(0)
        .prints("requests 50");
    site.sh("vsl replay").exits(0);
}

#[test]
fn what_restricts_a_run_outlasts_idleness_unless_the_policy_asks() {
    let step = |run: &str, tool: &str, expect: &str| {
        format!(
            "{{ action = {{ agent = 'a', run = '{run}', tool = '{tool}' }}, expect = '{expect}' }}"
        )
    };
    for (setting, tainted) in [
        ("", "escalate"),
        ("idle = '30d'", "allow"),
        ("idle = '2d'", "allow"),
    ] {
        let steps = [
            step("tainted", "fetch", "allow"),
            step("rejected", "fetch", "allow"),
            step("rejected", "mail", "escalate"),
            "{ reject = 'dana' }, { wait = '400d' }".to_owned(),
            step("other", "look", "allow").replace(" expect", " repeat = 40, expect"),
            step("rejected", "mail", "deny"),
            step("tainted", "mail", tainted),
        ];
        let test = format!("[[test]]\nname = 'idle'\nsteps = [{}]", steps.join(", "));
        Site::with_rules(&format!("[run]\n{setting}\n{RULES}\n{test}"))
            .sh("vsl check")
            .exits(0);
    }
}
