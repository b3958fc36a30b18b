//! A writer that fails, or is killed, at each of its file system calls in turn. `strace` does both.

use std::collections::BTreeMap;
use std::fs;

use vsl_governor::history::{Event, Happening};
use vsl_governor::{Action, Governor, Verdict};
use vsl_ledger::CheckName;
use vsl_ledger::store::JsonlStore;
use vsl_policy::{PolicyFile, TomlCompiler};

use crate::support::{LEDGER, Ran, Site, VALUES, call, lines, refund, ruling, with};

const RULES: &str = "
    [[limit]]
    name = 'cap'
    tools = ['buy']
    max = 1000
    [[invariant]]
    name = 'never'
    tools = ['wipe']
    require = 'false'
    on_violation = 'wiped'
    [[terminal_state]]
    name = 'wiped'
    [[invariant]]
    name = 'not-now'
    tools = ['sell']
    require = 'false'";

const TRACE: &str = "strace -qq -y -s0 -o trace -e trace=%file,%desc";

const TIP: &str = "vsl-ledger.jsonl.tip";
const DECIDE: &str = "decide in";

fn buy() -> serde_json::Value {
    call("buy", serde_json::json!({}))
}

fn other(tool: &str) -> serde_json::Value {
    with(buy(), "tool", tool)
}

#[test]
fn in_the_first_decision() {
    let site = Site::with_rules(RULES);
    site.vsl("activate --by dana");
    let calls = break_each_call(&site, DECIDE, |_| true);
    assert!(calls.contains_key("fdatasync"), "{calls:?}");
}

#[test]
fn in_the_first_activation() {
    let site = Site::with_rules(RULES);
    let calls = break_each_call(&site, "activate --by dana --json", |_| true);
    assert!(
        calls.contains_key("fsync"),
        "the new file's name: {calls:?}"
    );
}

#[test]
fn on_a_ledger_that_was_cut() {
    let site = Site::with_rules(RULES);
    site.decide(&buy());
    let older = site.read(LEDGER);
    site.vsl("halt support --by dana --reason why");
    site.write(LEDGER, &older);
    site.write("in", lines(&[buy()]));
    for command in [DECIDE, "verify", "certify"] {
        let calls = for_each_fault(
            |_| true,
            |fault| {
                let ran = site.sh(&format!("exec {TRACE} {fault} vsl {command}"));
                assert_ne!(ran.code, Some(0), "{fault}: {ran:?}");
                assert_eq!(site.read(LEDGER), older, "{fault}");
                (site.read("trace"), ran)
            },
        );
        assert!(calls.contains_key("read"), "{calls:?}");
    }
}

#[test]
fn in_a_later_decision() {
    let site = Site::with_rules(RULES);
    site.decide(&buy());
    let calls = break_each_call(&site, DECIDE, |_| true);
    assert!(calls.contains_key("flock") && calls.contains_key("fdatasync"));
}

#[test]
fn in_a_repair() {
    let site = Site::with_rules(RULES);
    site.decide(&buy());
    let tip = site.read(TIP);
    site.decide(&other("sell"));
    // A crash comes before the tip is moved.
    site.write(TIP, tip);
    // The denial loses one of its followers, and the end of the other.
    let ledger = site.read(LEDGER);
    let (kept, _) = ledger.trim_end().rsplit_once('\n').unwrap();
    site.write(LEDGER, &kept.as_bytes()[..kept.len() - 100]);
    let calls = break_each_call(&site, DECIDE, |_| true);
    assert!(calls.contains_key("ftruncate"), "{calls:?}");
}

#[test]
fn in_the_first_save_of_the_state() {
    let calls = break_a_save(0, 60);
    assert!(calls.keys().any(|it| it.starts_with("rename")), "{calls:?}");
}

#[test]
fn in_a_later_save_of_the_state() {
    let calls = break_a_save(100, 12);
    assert!(calls.keys().any(|it| it.starts_with("unlink")), "{calls:?}");
}

/// On a ledger whose state was last saved after so many decisions. Those `since` leave it just short
/// of the next save.
fn break_a_save(saved: usize, since: usize) -> BTreeMap<String, usize> {
    let site = Site::with_rules(RULES);
    site.decide_all(&vec![buy(); saved]).exits(0);
    site.decide_all(&vec![buy(); since]).exits(0);
    break_each_call(&site, DECIDE, |line| {
        (line.contains(".state") && !line.contains("stat(") && !line.contains("statx("))
            || line.contains("sync(")
    })
}

/// Runs `command` under each fault, on a fresh copy of `original`.
fn break_each_call(
    original: &Site,
    command: &str,
    wanted: impl Fn(&str) -> bool,
) -> BTreeMap<String, usize> {
    for_each_fault(wanted, |options| {
        let site = Site::empty();
        for file in original.files() {
            site.write(&file, fs::read(original.path(&file)).unwrap());
        }
        let rogue = with(other("wipe"), "agent", "rogue");
        site.write("in", lines(&[buy(), other("sell"), buy(), rogue]));
        let ran = site.sh(&format!("exec {TRACE} {options} vsl {command}"));
        check(original, &site, &ran, options);
        if options.is_empty() && command == DECIDE {
            assert_eq!(
                ran.rulings(),
                ["allow", "deny not-now", "allow", "halt never"]
            );
            assert_eq!(ran.code, Some(1));
        }
        (site.read("trace"), ran)
    })
}

/// Has `run` break each `wanted` call that touches the ledger or its folder. Returns how many calls
/// of each name that was.
fn for_each_fault(
    wanted: impl Fn(&str) -> bool,
    run: impl Fn(&str) -> (String, Ran),
) -> BTreeMap<String, usize> {
    let (trace, _) = run("");
    let (mut seen, mut broken) = (BTreeMap::new(), BTreeMap::new());
    for line in trace.lines() {
        let (name, _) = line.split_once('(').unwrap();
        let nth = seen
            .entry(name)
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if !(line.contains(LEDGER) || name == "fsync") || !wanted(line) {
            continue;
        }
        *broken.entry(name.to_owned()).or_default() += 1;
        let (failed, _) = run(&format!("-e inject={name}:error=EIO:when={nth}"));
        assert!(failed.contains("(INJECTED)"), "{line}");
        let (_, killed) = run(&format!("-e inject={name}:signal=KILL:when={nth}"));
        assert_eq!(killed.code, None, "{line}");
    }
    println!("broke {broken:?}");
    broken
}

fn check(original: &Site, site: &Site, ran: &Ran, fault: &str) {
    let trace = site.read("trace");
    // Shown only if an assertion fails.
    println!("{fault}: {ran:?}");
    assert!(!ran.stderr.contains("panicked"));
    if ran.stdout.contains(r#""allow""#) {
        let (before_answer, _) = trace.split_once("\nwrite(1<").unwrap();
        let calls = || before_answer.lines().rev();
        let to_ledger = format!("{LEDGER}>");
        let last_write = calls().position(|it| it.starts_with("write(") && it.contains(&to_ledger));
        let last_flush = calls().position(|it| {
            it.starts_with("fdatasync(") && it.contains(&to_ledger) && it.ends_with("= 0")
        });
        assert!(last_flush.unwrap() < last_write.unwrap(), "{trace}");
    }

    // The next writer finds what survived, mends it, and goes on.
    let store = JsonlStore::new(site.path(LEDGER));
    let policy = PolicyFile::load(site.path("vsl.toml")).unwrap();
    let builder = || {
        Governor::builder(store.clone())
            .create()
            .policy(policy.policy().clone())
    };
    let governor = builder().open().unwrap();
    drop(
        governor
            .decide_blocking(Action::new("support", "buy"))
            .unwrap(),
    );
    let status = governor.status().unwrap();

    let mut verdicts = BTreeMap::new();
    let chain = vsl_ledger::read(&store, |entry| {
        if let Some(Event {
            what: Happening::Decision(decided),
            decision_id,
            ..
        }) = Event::of(entry)
        {
            verdicts.insert(decision_id.unwrap(), decided.verdict);
        }
    });
    assert!(chain.is_ok_and(|chain| chain.is_intact() && chain.torn().is_none()));
    let is_decision = |answer: &serde_json::Value| answer["ok"].is_null();
    for answer in ran.json_lines().into_iter().filter(is_decision) {
        let recorded = answer["decision_id"].as_str().map(|id| verdicts[id]);
        assert_eq!(
            answer["verdict"],
            recorded.unwrap_or(Verdict::Deny).as_str()
        );
    }
    let count = |verdict| verdicts.values().filter(|it| **it == verdict).count();
    let used = serde_json::to_value(&status.totals).unwrap();
    assert_eq!(used[0]["used"], count(Verdict::Allow).to_string());
    assert_eq!(status.halts.len(), count(Verdict::Halt));

    let before = fs::read_to_string(original.path(LEDGER)).unwrap_or_default();
    let (whole, torn) = before.rsplit_once('\n').unwrap_or_default();
    assert!(site.read(LEDGER).starts_with(whole));
    if !torn.is_empty() {
        assert!(site.read(&format!("{LEDGER}.torn")).contains(torn));
        assert!(site.stored().contains(r#""kept_in""#));
    }

    let reader = builder().compiler(TomlCompiler).read_only();
    let audit = reader.audit(None).unwrap();
    for check in audit.checks() {
        let is_open_halt = check.name() == CheckName::TerminalHasHumanAuthorisedTransition;
        let expected = if is_open_halt { status.halts.len() } else { 0 };
        assert_eq!(check.violations().len(), expected, "{check:?}");
    }
    assert!(reader.replay().unwrap().confirms_all());
}

/// After a writer's first commit, a second thread flushes the values. `strace` counts by thread.
#[test]
fn a_flush_that_fails_on_the_other_thread_gives_no_allow() {
    let site = Site::support();
    site.decide(&refund(1));
    let values = site.path(VALUES).canonicalize().unwrap();
    let mut vsl = site.start(&format!(
        "strace -f -o trace -P '{}' -e inject=fdatasync:error=EIO:when=2 vsl decide",
        values.display()
    ));
    let rulings = [0; 4].map(|_| ruling(&vsl.ask(&refund(1))));
    assert_eq!(rulings, ["allow", "allow", "deny vsl:store", "allow"]);
    assert_eq!(vsl.finish(), Some(2));
    site.vsl("audit");
}
