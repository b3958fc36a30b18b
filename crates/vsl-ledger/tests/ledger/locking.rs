//! Writers that share a file.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use vsl_ledger::store::{JsonlStore, Store};
use vsl_ledger::{Error, Ledger};

use crate::support::{Scratch, entries, note, notes, output_of, python};

const BRIEFLY: Duration = Duration::from_millis(20);

/// Appends as vsl-core does. It says when it first holds the lock, and then waits for its input to end.
const WRITER: &str = r#"
import fcntl, hashlib, json, sys, time, uuid
for number in range(int(sys.argv[2])):
    with open(sys.argv[1] + ".lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if number == 0:
            print("locked", flush=True)
            sys.stdin.read()
        entry = json.loads(open(sys.argv[1]).readlines()[-1])
        entry.update(prev_hash=entry.pop("entry_hash"), sequence=entry["sequence"] + 1)
        entry.update(entry_id=str(uuid.uuid4()), identity_key="python", timestamp=time.time())
        entry["entry_hash"] = hashlib.sha256(json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        with open(sys.argv[1], "a") as file:
            print(json.dumps(entry, sort_keys=True), file=file)
"#;

const PROBE: &str = r#"
import fcntl, sys
try:
    fcntl.flock(open(sys.argv[1] + ".lock", "a"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("free")
except BlockingIOError:
    print("held")
"#;

#[test]
fn python_and_we_exclude_each_other_and_extend_one_chain() {
    let scratch = Scratch::holding("python-writer", notes(1));
    let mut ledger = scratch.ledger();
    let probe = || output_of(python(PROBE).arg(&scratch.path));
    let writer = ledger.begin(|_| {}).unwrap();
    assert_eq!(probe(), "held\n");
    drop(writer);
    assert_eq!(probe(), "free\n");

    let mut child = python(WRITER)
        .arg(&scratch.path)
        .arg("200")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "locked");
    assert_times_out(scratch.store());
    assert_eq!(scratch.verify().entries(), 1);

    drop(child.stdin.take());
    for number in 0..200 {
        ledger.append(note(number)).unwrap();
    }
    assert!(child.wait().unwrap().success());
    let entries = entries(&scratch.store());
    let theirs = entries
        .iter()
        .filter(|entry| entry.identity_key() == "python");
    assert_eq!((entries.len(), theirs.count()), (401, 200));
}

#[test]
fn a_writer_that_timed_out_wrote_nothing_and_keeps_no_lock() {
    let scratch = Scratch::holding("timeout", notes(1));
    let before = scratch.text();
    let lock = File::create(scratch.beside("lock")).unwrap();
    lock.lock().unwrap();
    assert_times_out(scratch.store());
    assert_eq!(scratch.text(), before);
    lock.unlock().unwrap();
    assert_eq!(scratch.ledger().append(note(1)).unwrap().sequence(), 1);
}

#[test]
fn a_link_leads_to_the_same_ledger_and_the_same_exclusion() {
    let scratch = Scratch::new("symlink");
    let elsewhere = scratch.path.with_file_name("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let link = elsewhere.join("link.jsonl");
    symlink(&scratch.path, &link).unwrap();
    let mut linked = Ledger::new(Arc::new(JsonlStore::new(&link)));
    linked.append(note(0)).unwrap();
    scratch.ledger().append(note(1)).unwrap();

    let held = scratch.store().begin().unwrap();
    assert_times_out(JsonlStore::new(&link));
    drop(held);

    scratch.set(scratch.text() + "{\"caused");
    linked.append(note(3)).unwrap();
    assert!(link.is_symlink());
    assert_eq!(entries(&scratch.store()).len(), 4);
}

#[test]
fn eight_threads_make_one_chain() {
    let scratch = Scratch::new("threads");
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let mut ledger = scratch.ledger();
            scope.spawn(move || {
                for number in 0..25 {
                    ledger.append(note(thread * 25 + number)).unwrap();
                }
            });
        }
    });
    let number = |entry: &vsl_ledger::Entry| {
        entry
            .payload()
            .get("number")
            .unwrap()
            .json()
            .parse()
            .unwrap()
    };
    let mut numbers: Vec<u32> = entries(&scratch.store()).iter().map(number).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, (0..200).collect::<Vec<_>>());
}

#[track_caller]
fn assert_times_out(store: JsonlStore) {
    let Err(Error::Store(error)) =
        Ledger::new(Arc::new(store.lock_timeout(BRIEFLY))).append(note(0))
    else {
        panic!("the lock was ignored");
    };
    let kind = error.cause().downcast_ref().map(io::Error::kind);
    assert_eq!(kind, Some(io::ErrorKind::TimedOut), "{error}");
    assert!(
        error.to_string().contains("held the lock for 20ms"),
        "{error}"
    );
}
